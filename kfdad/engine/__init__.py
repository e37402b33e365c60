"""When to scan, what is fresh, whom to tell, and what was entered or left. No clock, socket or thread.

`Engine.handle(event, now)` gives the actions to carry out; messages.py lists both.
"""
