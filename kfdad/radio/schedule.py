"""When to scan next, and for how long. It has no clock of its own, so an hour can be tested at once."""

import math

from kfdad.records import Fix

MOVING_INTERVAL_S = 2.0
# With the scans that confirm a move, this shows one within 30 s.
RESTING_INTERVAL_S = 20.0
# On battery, or where every scan is a sweep. Below the gap after which the tracker forgets.
THRIFTY_INTERVAL_S = 45.0
UNKNOWN_INTERVALS_S = (5.0, 300.0)
FAILURE_INTERVALS_S = (1.0, 30.0)
SWEEP_INTERVAL_S = 900.0
_RESTING_AFTER_S = 20.0
# At rest a scan only has to notice a move. These are times off the home channel.
MOVING_BUDGET_S = 0.75
RESTING_BUDGET_S = 0.33
_MIN_MOVE_M = 2.0


def _grown(interval_s: float, bounds_s: tuple[float, float]) -> float:
    return min(max(2 * interval_s, bounds_s[0]), bounds_s[1])


class Schedule:
    def __init__(self) -> None:
        self.on_battery = False
        self.restart()

    def restart(self) -> None:
        """Sweep at once, as after a resume or on a new network."""
        self.due_s = -math.inf
        self._anchor: Fix | None = None  # where the laptop came to rest
        self._moved_s = self._swept_s = -math.inf
        self._unknown_s = self._failure_s = 0.0
        self._sweeps_only = False

    def budget_s(self, now_s: float) -> float | None:
        """How long the next scan may take; None for a full sweep."""
        if self._anchor is None or now_s - self._swept_s > SWEEP_INTERVAL_S:
            return None
        return MOVING_BUDGET_S if now_s - self._moved_s < _RESTING_AFTER_S else RESTING_BUDGET_S

    def failed(self, now_s: float) -> None:
        self._failure_s = _grown(self._failure_s, FAILURE_INTERVALS_S)
        self.due_s = now_s + self._failure_s

    def scanned(
        self, started_s: float, now_s: float, fix: Fix, swept: bool, in_doubt: bool, overheard: bool = False
    ) -> None:
        self._failure_s = 0.0
        if not overheard:
            self._sweeps_only = swept and self.budget_s(started_s) is not None
        if swept:
            self._swept_s = now_s
        if fix.state != "located":
            self._anchor = None
            self._unknown_s = _grown(self._unknown_s, UNKNOWN_INTERVALS_S) if swept else self._unknown_s
            self.due_s = now_s + (self._unknown_s if swept else 0)
            return
        self._unknown_s = 0.0
        if self._anchor is None or _moved(self._anchor, fix):
            self._anchor, self._moved_s = fix, now_s
        longest_s = THRIFTY_INTERVAL_S if self.on_battery or self._sweeps_only else RESTING_INTERVAL_S
        resting_s = now_s - self._moved_s - _RESTING_AFTER_S
        self.due_s = started_s + (0 if in_doubt else min(max(resting_s, MOVING_INTERVAL_S), longest_s))


def _moved(anchor: Fix, fix: Fix) -> bool:
    if (anchor.site, anchor.floor, anchor.room) != (fix.site, fix.floor, fix.room):
        return True
    if anchor.x is None or anchor.y is None or fix.x is None or fix.y is None:
        return False
    return math.hypot(fix.x - anchor.x, fix.y - anchor.y) > max(fix.radius_m or 0, _MIN_MOVE_M)
