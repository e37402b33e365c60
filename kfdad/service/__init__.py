"""The daemon. `daemon.py` wires the parts together, and `engine.py` takes each scan to its listeners."""
