"""Name the room, without flapping between two that are about as likely."""

import math

from kfdad.positioning.features import Array

# Log odds for a rival room add up until they reach this. One scan cannot supply it all.
_SWITCH_ODDS = 2.0
_MAX_ODDS_PER_SCAN = 1.5
# At rest, a rival must lead by this much before its lead counts at all.
_RESTING_SLACK = 3.0


class RoomChoice:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._room: int | None = None
        self._doubt = 0.0

    @property
    def in_doubt(self) -> bool:
        return self._doubt > 0

    def step(self, probability: Array, rest: float) -> int:
        """`rest` runs from 0, just after a move, to 1."""
        best = int(probability.argmax())
        if self._room is None or self._room == best:
            self._room, self._doubt = best, 0.0
        else:
            lead = math.log(probability[best] / probability[self._room]) - _RESTING_SLACK * rest
            self._doubt = max(self._doubt + min(lead, _MAX_ODDS_PER_SCAN), 0.0)
            if self._doubt > _SWITCH_ODDS:
                self._room, self._doubt = best, 0.0
        return self._room
