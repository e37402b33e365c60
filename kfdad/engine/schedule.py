"""When the next scan is due and how long it may take, by how the laptop has been moving and what scans have cost."""

import math

from kfdad.records import Fix

# These come from a search on the simulated flat, for the quickest moves within a twentieth of a sweep every 10 s.
MOVING_INTERVAL_S = 2.0
# At rest: with nothing else to notice a move by, and while a connected access point's level is followed.
RESTING_INTERVAL_S = 20.0
FOLLOWED_INTERVAL_S = 35.0
# On battery, or where scans are slow. Below the gap after which the tracker forgets.
THRIFTY_INTERVAL_S = 45.0
# At rest, scans are at least this many times as far apart as they take.
_RESTING_RATIO = 40
UNKNOWN_INTERVALS_S = (5.0, 300.0)
SWEEP_INTERVAL_S = 1800.0
_RESTING_AFTER_S = 10.0
# At rest a scan only has to notice a move. These are times off the home channel.
MOVING_BUDGET_S = 0.75
RESTING_BUDGET_S = 0.33
# Noise prompts most of these. Two channels miss some moves, which the next resting scan then finds.
PROMPTED_BUDGET_S = 0.13
_MIN_MOVE_M = 2.0
# Scans that a restless level prompts may take this share of the time, and this long in a burst.
_PROMPTED_SHARE, _PROMPTED_BURST_S, _MOST_BURSTS = 0.008, 4.0, 5


def grown(interval_s: float, bounds_s: tuple[float, float]) -> float:
    return min(max(2 * interval_s, bounds_s[0]), bounds_s[1])


class Schedule:
    def __init__(self) -> None:
        self._swept_s = self._prompted_until_s = -math.inf
        self.restart()

    def restart(self) -> None:
        """Scan at once, knowing nothing."""
        self.anchor: Fix | None = None  # where the laptop came to rest
        self._scanned_s = self._moved_s = self._unknown_until_s = -math.inf
        self._unknown_s = self._took_s = 0.0
        self.prompted = False

    def due_s(self, on_battery: bool, followed: bool) -> float:
        if self.prompted:
            return -math.inf
        if self.anchor is None:
            return self._unknown_until_s
        calm_s = THRIFTY_INTERVAL_S if on_battery else FOLLOWED_INTERVAL_S if followed else RESTING_INTERVAL_S
        longest_s = min(max(calm_s, _RESTING_RATIO * self._took_s), THRIFTY_INTERVAL_S)
        resting_s = self._scanned_s - self._moved_s - _RESTING_AFTER_S
        return self._scanned_s + min(max(resting_s, MOVING_INTERVAL_S), longest_s)

    def budget_s(self, now_s: float) -> float | None:
        """How long the next scan may take; None for a full sweep."""
        if self.anchor is None:
            return MOVING_BUDGET_S if self.prompted or not self._unknown_s else None
        if now_s - self._swept_s > SWEEP_INTERVAL_S and not self.prompted:
            return None
        if now_s - self._moved_s < _RESTING_AFTER_S:
            return MOVING_BUDGET_S
        return PROMPTED_BUDGET_S if self.prompted else RESTING_BUDGET_S

    @property
    def is_lost(self) -> bool:
        """A sweep has shown that this is no surveyed place."""
        return bool(self._unknown_s)

    def prompt(self, now_s: float, strength: float = 1.0) -> None:
        """There is a sign of a move. A strong one gets its scan even after noise has used up the share."""
        burst_s = _PROMPTED_BURST_S * min(strength**3, _MOST_BURSTS)
        self.prompted |= self._prompted_until_s - now_s < burst_s / _PROMPTED_SHARE

    def paid(self, now_s: float, took_s: float) -> None:
        """For a scan of our own."""
        if self.prompted:
            self._prompted_until_s = max(self._prompted_until_s, now_s) + took_s / _PROMPTED_SHARE
        self._took_s, self.prompted = took_s, False

    def scanned(self, started_s: float, now_s: float, fix: Fix, swept: bool) -> bool:
        """Gives whether the laptop has moved."""
        self._scanned_s = started_s
        if swept:
            self._swept_s = now_s
        if fix.state != "located":
            moved, self.anchor = self.anchor is not None, None
            if swept:
                self._unknown_s = grown(self._unknown_s, UNKNOWN_INTERVALS_S)
                self._unknown_until_s = now_s + self._unknown_s
            return moved
        self._unknown_s, self._unknown_until_s = 0.0, -math.inf
        if moved := self.anchor is None or _moved(self.anchor, fix):
            self.anchor, self._moved_s = fix, now_s
        return moved


def _moved(anchor: Fix, fix: Fix) -> bool:
    if (anchor.site, anchor.floor, anchor.room) != (fix.site, fix.floor, fix.room):
        return True
    if anchor.x is None or anchor.y is None or fix.x is None or fix.y is None:
        return False
    return math.hypot(fix.x - anchor.x, fix.y - anchor.y) > max(fix.radius_m or 0, _MIN_MOVE_M)
