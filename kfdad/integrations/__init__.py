"""Consumers of the position. They are clients, and run as the user."""
