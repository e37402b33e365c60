"""Stand-ins for the radio and for other programs, for tests and benchmarks. kfdad never imports them."""
