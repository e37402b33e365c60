"""Name the room, without flapping between two that are about as likely."""

import math

from kfdad.positioning.features import Array

# Log odds for a rival room add up until they reach this.
_SWITCH_ODDS = 1.0
# So one odd scan cannot supply it all, unless the laptop was on the move already.
_MAX_ODDS_PER_SCAN = 0.8
# At rest, a rival must lead by this much before its lead counts at all.
_RESTING_SLACK = 5.0


class RoomChoice:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._room: int | None = None
        self._doubt = 0.0

    @property
    def in_doubt(self) -> bool:
        return self._doubt > 0

    def step(self, probability: Array, rest: float, walking: bool) -> int:
        """`rest` runs from 0, just after a move, to 1."""
        best = int(probability.argmax())
        if self._room is None or self._room == best:
            self._room, self._doubt = best, 0.0
        else:
            lead = math.log(probability[best] / probability[self._room]) - _RESTING_SLACK * rest**2
            self._doubt = max(self._doubt + (lead if walking else min(lead, _MAX_ODDS_PER_SCAN)), 0.0)
            if self._doubt > _SWITCH_ODDS:
                self._room, self._doubt = best, 0.0
        return self._room
