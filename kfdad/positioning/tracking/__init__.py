"""From a scan to a fix, a file for each stage. `tracker.py` runs them in order."""
