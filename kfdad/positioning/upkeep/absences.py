"""Which access points are gone: those that stay silent where they are expected. Hearing one settles it at once."""

from collections import deque

import numpy as np

from kfdad.positioning.features import TINY, Array

# `silence` is the log likelihood ratio for being gone. It is even odds at the first of these, and sure at the second.
_EVEN = 3.0
SURE_SILENCE = 6.0
MAX_SILENCE = 10.0
# Even a network that a place always hears is missing from some scans, and one that it seldom hears says nothing.
_RELIABILITY = 0.85
_MIN_EXPECTED = 0.3
# A desk may well not hear what the spot beside it does, unless that is this far above the noise floor.
_CLEAR_DB = 20.0
_USUAL_AREAS = 3


class Absences:
    def __init__(self, gone_chance: Array) -> None:
        log_odds = np.log((gone_chance + TINY) / (1 - gone_chance + TINY))
        self.silence: Array = (_EVEN + log_odds).clip(0, MAX_SILENCE).astype(np.float32)
        self._recent_areas: deque[int] = deque(maxlen=_USUAL_AREAS)  # never stored

    @property
    def gone(self) -> Array:
        return self.silence >= SURE_SILENCE

    @property
    def suspected(self) -> Array:
        return self.silence >= _EVEN

    def chances(self) -> Array:
        return (self.silence > 0) / (1 + np.exp(_EVEN - self.silence))

    def expected(self, area: int, aps: Array, presence: Array, margin_db: Array, worth: Array) -> None:
        """Count these as silent. Call `heard` afterwards for those that were not."""
        presence = presence * (presence > _MIN_EXPECTED) * (margin_db > 0)
        ceiling: Array | float = MAX_SILENCE
        if area in self._recent_areas or len(self._recent_areas) < _USUAL_AREAS:
            # The same few spots, day after day, say no more than they did at first.
            ceiling = np.maximum(MAX_SILENCE * presence * np.minimum(margin_db / _CLEAR_DB, 1), self.silence[aps])
        if area not in self._recent_areas:
            self._recent_areas.append(area)
        self.silence[aps] = np.minimum(self.silence[aps] - worth * np.log1p(-_RELIABILITY * presence), ceiling)

    def heard(self, aps: Array) -> None:
        self.silence[aps] = 0
