"""Indoor position for Linux laptops, from Wi-Fi alone."""

__version__ = "0.2.0"
