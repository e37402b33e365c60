"""From a scan to a fix, a file for each stage. `tracker.py` runs them in order.

The arrays here are small, so the overhead of each numpy call is most of the cost: `a.dot(b)` has half that of `a @ b`.
"""
