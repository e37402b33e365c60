"""What other programs talk to: the sockets and D-Bus, and who may use them."""
