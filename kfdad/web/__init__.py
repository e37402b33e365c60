"""The map: a page on loopback, served as the user, that speaks to the daemon for them."""
