"""Notice a move by the connected access point's level, which costs no scan."""

from collections import deque
from statistics import fmean, median

from kfdad.records import Reading

# At a reading a second, the last half minute.
_REMEMBERED = 30
_RECENT = 2
# Noise is taken to be this much until the readings at this spot, with this many imagined ones, say otherwise.
_USUAL_NOISE_DB, _IMAGINED = 3.0, 3
# In the public homes, the loudest access point differs by 6 dB or more between most pairs of rooms.
_LEAST_CHANGE_DB = 5.0
# Times the spot's mean deviation. In the simulated flat, lower spends the scans on noise, and higher misses moves.
_SURPRISE = 2.6


class Motion:
    def __init__(self) -> None:
        self.link: Reading | None = None
        self._levels: deque[float] = deque(maxlen=_REMEMBERED)

    def settle(self) -> None:
        """The laptop has moved, so earlier levels say nothing of where it is now."""
        for _ in range(len(self._levels) - _RECENT):
            self._levels.popleft()

    def change(self, link: Reading | None) -> float:
        """From 1 up, it is a sign of a move."""
        before, self.link = self.link, link
        if not (link and before and link.bssid == before.bssid):
            self._levels.clear()
            return 1.0 if link and before else 0.0
        self._levels.append(link.dbm)
        if len(self._levels) <= _RECENT:
            return 0.0
        *earlier, previous, _ = self._levels
        usual_dbm = median(earlier)
        deviations_db = [abs(each - usual_dbm) for each in earlier] + [_USUAL_NOISE_DB] * _IMAGINED
        return abs((previous + link.dbm) / 2 - usual_dbm) / max(_SURPRISE * fmean(deviations_db), _LEAST_CHANGE_DB)
