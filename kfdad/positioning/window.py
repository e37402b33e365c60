"""Average the last m scans, and fewer of them the faster the laptop moves.

Two signs of motion decide how fast old scans fade, as in a Kalman filter. Neither needs a
threshold in decibels, and a driver that repeats cached readings makes both average less,
which is the safe way to be wrong.

- Drift, for steady walking: noise makes any two scans differ alike, whereas motion makes a
  scan differ more from older ones than from the one before.
- Surprise, for setting off: the scan is further from the average than the noise explains.
"""

import math
from collections import deque

import numpy as np

from kfdad.positioning.features import TINY, Array, Observation, strength

_LAG_SCANS = 3
_SMOOTHING = 0.15
_FIRST_DRIFT = 0.1
# Scans drift apart about this fast at a walk, where averaging only adds lag.
_WALKING_DRIFT = 0.4
_FIRST_NOISE_DB2 = 9.0
_MIN_NOISE_DB2 = 1.0
_NOISE_SMOOTHING = 0.1
# One reading counts as at most this many times the noise, so that a single fade is no move.
_MAX_SURPRISE = 18.0
# Small excesses add up, with this much carried over, until they pass this many standard errors.
_CARRY = 0.8
_STANDARD_ERRORS = 2.5
_GAIN = 1.5
_MIN_PRESENCE = 0.01


class Window:
    def __init__(self, ap_count: int, scans: int, adaptive: bool) -> None:
        self._adaptive = adaptive
        # [scans, (listened for, presence, presence * dBm), access points]
        self._ring = np.zeros((scans, 3, ap_count), np.float32)
        self._weights = np.zeros(scans, np.float32)
        self._mean = self._ring[0].copy()
        self._slot, self._span = 0, 0.0
        self._recent: deque[tuple[Array, Array]] = deque(maxlen=_LAG_SCANS)
        self._drift = _FIRST_DRIFT
        self._noise_db2 = _FIRST_NOISE_DB2
        self._excess = 0.0
        self.motion = 0.0  # 0 at rest, 1 at a walk or after a jump

    @property
    def fullness(self) -> float:
        """The share of m that the average now spans."""
        return self._span / len(self._weights)

    def reset(self) -> None:
        self._weights[:] = 0
        self._recent.clear()
        self._excess = self.motion = 0.0

    def add(self, seen: Observation) -> Observation:
        listened = 1 - seen.blind
        if self._adaptive:
            surprise = self._surprise(seen) if self._recent else 0.0
            self.motion = min(max(self._measure_drift(seen, listened) / _WALKING_DRIFT, surprise), 1.0)
            self._weights *= 1 - self.motion
        self._slot = (self._slot + 1) % len(self._ring)
        row = self._ring[self._slot]
        row[0], row[1:] = listened, 0
        row[1, seen.aps], row[2, seen.aps] = seen.presence, seen.presence * seen.dbm
        self._weights[self._slot] = 1
        self._span = float(self._weights.sum())

        self._mean = (self._weights / self._span @ self._ring.reshape(len(self._ring), -1)).reshape(3, -1)
        listened, presence, levels = self._mean
        aps = (presence > _MIN_PRESENCE).nonzero()[0]
        heard = presence[aps]
        return Observation(aps, levels[aps] / heard, heard / listened[aps], 1 - listened, seen.deaf_below_dbm)

    def _surprise(self, seen: Observation) -> float:
        """From 0, if the levels are as the average and the noise lead one to expect, to 1."""
        from_mean_db2, readings = self._mean_square_db2(seen, self._mean)
        from_last_db2, shared = self._mean_square_db2(seen, self._ring[self._slot])
        if min(readings, shared) < 1:
            return 1.0
        # The average has noise of its own: this share of one scan's.
        share = float(self._weights @ self._weights) / self._span**2
        excess = from_mean_db2 / (self._noise_db2 * (1 + share)) - 1 + _CARRY * self._excess
        self._excess = min(max(excess, 0), 1)
        noise_db2 = min(max(from_last_db2 / 2, _MIN_NOISE_DB2), 2 * self._noise_db2)
        self._noise_db2 += _NOISE_SMOOTHING * (noise_db2 - self._noise_db2)
        moved = _GAIN * max(excess - _STANDARD_ERRORS * math.sqrt(2 / readings), 0)
        return moved / (moved + share)

    def _mean_square_db2(self, seen: Observation, row: Array) -> tuple[float, float]:
        """The mean squared difference in level, and how many readings it rests on."""
        presence = row[1][seen.aps]
        weight = np.minimum(presence, seen.presence)
        squares = np.minimum((seen.dbm - row[2][seen.aps] / (presence + TINY)) ** 2, _MAX_SURPRISE * self._noise_db2)
        readings = float(weight.sum())
        return float(weight @ squares) / (readings + TINY), readings

    def _measure_drift(self, seen: Observation, listened: Array) -> float:
        features = np.zeros(len(listened), np.float32)
        features[seen.aps] = seen.presence * strength(seen.dbm, 2)
        if len(self._recent) > 1:
            near, far = (_change(features, listened, *self._recent[lag]) for lag in (-1, 0))
            growth = 2 * (far - near) / (far + near + TINY) / (len(self._recent) - 1)
            self._drift += _SMOOTHING * (growth - self._drift)
        self._recent.append((features, listened))
        return max(self._drift, 0.0)


def _change(features: Array, listened: Array, other_features: Array, other_listened: Array) -> float:
    """The relative squared difference of two scans, over what both listened for."""
    both = listened * other_listened
    return float((features - other_features) ** 2 @ both) / (float((features + other_features) ** 2 @ both) + TINY)
