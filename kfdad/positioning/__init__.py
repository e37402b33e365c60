"""Scans in, fixes out, with no I/O, clock, thread or global random state.

training/   survey -> model; start at trainer.py
tracking/   scan -> fix; start at tracker.py
upkeep/     what a site learns by itself after its survey; start at learner.py
"""
