"""Average the last m scans, and fewer of them the faster the laptop moves.

Noise makes any two scans differ alike, whereas motion makes a scan differ more from older
ones than from the one before. That growth measures drift against noise, and so how fast
old scans should fade. It needs no threshold in decibels, and a driver that repeats cached
readings makes it average less, which is the safe way to be wrong.
"""

from collections import deque

import numpy as np

from kfdad.positioning.features import TINY, Array, Observation, strength

_LAG_SCANS = 3
_SMOOTHING = 0.15
_FIRST_GROWTH = 0.1
# Scans drift apart about this fast at a walk, where averaging only adds lag.
_WALKING_GROWTH = 0.4
# A change this many times the usual one is a move to somewhere else.
_JUMP_RATIO = 3.5
_MIN_USUAL_CHANGE = 0.002
_MIN_PRESENCE = 0.01


class Window:
    def __init__(self, ap_count: int, scans: int, adaptive: bool) -> None:
        self._adaptive = adaptive
        # [scans, (listened for, presence, presence * dBm), access points]
        self._ring = np.zeros((scans, 3, ap_count), np.float32)
        self._weights = np.zeros(scans, np.float32)
        self._slot = 0
        self._recent: deque[tuple[Array, Array]] = deque(maxlen=_LAG_SCANS)
        self._growth = _FIRST_GROWTH
        self._usual_change: float | None = None
        self.motion = 1.0  # 0 at rest, 1 at a walk or after a jump

    @property
    def fullness(self) -> float:
        """The share of m that the average now spans."""
        return float(self._weights.mean())

    def reset(self) -> None:
        self._weights[:] = 0
        self._recent.clear()

    def add(self, seen: Observation) -> Observation:
        self._slot = (self._slot + 1) % len(self._ring)
        listened = 1 - seen.blind
        row = self._ring[self._slot]
        row[0], row[1:] = listened, 0
        row[1, seen.aps], row[2, seen.aps] = seen.presence, seen.presence * seen.dbm
        if self._adaptive:
            self.motion = self._measure_motion(seen, listened)
            self._weights *= 1 - self.motion
        self._weights[self._slot] = 1

        mean = self._weights / self._weights.sum() @ self._ring.reshape(len(self._ring), -1)
        listened, presence, levels = mean.reshape(3, -1)
        aps = (presence > _MIN_PRESENCE).nonzero()[0]
        blind = 1 - listened if seen.blind.any() else seen.blind
        return Observation(aps, levels[aps] / presence[aps], presence[aps] / listened[aps], blind, seen.deaf_below_dbm)

    def _measure_motion(self, seen: Observation, listened: Array) -> float:
        features = np.zeros(len(listened), np.float32)
        features[seen.aps] = seen.presence * strength(seen.dbm, 2)
        jumped = False
        if self._recent:
            near = _change(features, listened, *self._recent[-1])
            usual = near if self._usual_change is None else self._usual_change
            jumped = near > _JUMP_RATIO * max(usual, _MIN_USUAL_CHANGE)
            self._usual_change = usual + _SMOOTHING * (min(near, _JUMP_RATIO * usual + _MIN_USUAL_CHANGE) - usual)
            if jumped:
                self._recent.clear()
            elif len(self._recent) > 1:
                far = _change(features, listened, *self._recent[0])
                growth = 2 * (far - near) / (far + near + TINY) / (len(self._recent) - 1)
                self._growth += _SMOOTHING * (growth - self._growth)
        self._recent.append((features, listened))
        return 1.0 if jumped else min(max(self._growth / _WALKING_GROWTH, 0.0), 1.0)


def _change(features: Array, listened: Array, other_features: Array, other_listened: Array) -> float:
    """The relative squared difference of two scans, over what both listened for."""
    both = listened * other_listened
    return float((features - other_features) ** 2 @ both) / (float((features + other_features) ** 2 @ both) + TINY)
