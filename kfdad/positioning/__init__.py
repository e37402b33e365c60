"""Scans in, fixes out, with no I/O, clock, thread or global random state.

Start at `tracker.py` for the online half and at `training.py` for the offline half.
"""
