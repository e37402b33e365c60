"""The levels of access points at places whose survey could not have heard them.

Only running means by place are kept, with no times and no order, and the table has a fixed size.
"""

from collections.abc import Sequence

import numpy as np

from kfdad.positioning.amendments import Cells
from kfdad.positioning.features import TINY, Array
from kfdad.positioning.model import Model, spans

# There is room for as many new access points as the survey has, within these bounds.
_NEWCOMERS = (256, 2048)
MAX_CELLS = 200_000
# A cell is a running mean of at most this many lessons.
MAX_LESSONS = 20.0


class Grafts:
    """New access points take the numbers after the survey's."""

    def __init__(self, model: Model) -> None:
        self._surveyed, self._places = len(model.bssids), len(model.places.room)
        self.bssids = [*model.bssids, *[""] * int(np.clip(self._surveyed, *_NEWCOMERS))]
        self.index = {bssid: ap for ap, bssid in enumerate(model.bssids)}
        self.names: dict[str, str] = {}  # of the new ones, by BSSID
        self.cells = Cells.none()  # ascending by place, and then by access point; the weights count lessons
        self.heard: Array = np.zeros(len(self.bssids))  # [access points] in how many of those lessons
        self._keys: Array = np.zeros(0, np.intp)

    def heard_at(self, places: Array) -> Array:
        """The access points that have been heard at any of these places."""
        start = np.searchsorted(self.cells.place, np.arange(self._places + 1))
        cells = spans(start, places)[1]
        return self.cells.ap[cells[self.cells.presence[cells] > 0]]

    def enrol(self, bssids: Sequence[str], worth: Array) -> Array:
        """Numbers for new networks, taken from those that are worth least. None is taken from one of infinite worth."""
        spare = self._surveyed + np.argsort(worth[self._surveyed :], kind="stable")[: len(bssids)]
        spare = spare[np.isfinite(worth[spare])]
        if any(self.bssids[ap] for ap in spare.tolist()):
            kept = np.ones(len(self.bssids), bool)
            kept[spare], self.heard[spare] = False, 0
            self.cells, self._keys = self.cells.take(kept[self.cells.ap]), self._keys[kept[self.cells.ap]]
        for ap, bssid in zip(spare.tolist(), bssids, strict=False):
            self.index.pop(self.bssids[ap], None)
            self.names.pop(self.bssids[ap], None)
            self.bssids[ap], self.index[bssid] = bssid, ap
        return spare

    def add(self, more: Cells) -> Cells:
        """`more` has each cell once, in the order of `cells`. Gives those cells as they now are."""
        keys = more.place * len(self.bssids) + more.ap
        at = np.searchsorted(self._keys, keys)
        missing = at == np.searchsorted(self._keys, keys, "right")
        if len(self._keys) + missing.sum() > MAX_CELLS:
            more, at = more.take(~missing), at[~missing]
        elif missing.any():
            blank = more._replace(weight=0 * more.weight).take(missing)
            self.cells = Cells(*(np.insert(old, at[missing], new) for old, new in zip(self.cells, blank, strict=True)))
            self._keys = np.insert(self._keys, at[missing], keys[missing])
            at = at + np.cumsum(missing) - missing
        cells, old = self.cells, self.cells.take(at)
        kept = np.minimum(old.weight, MAX_LESSONS - more.weight)
        before, now = kept * old.presence, more.weight * more.presence
        cells.weight[at] = kept + more.weight
        cells.presence[at] = (before + now) / cells.weight[at]
        cells.dbm[at] = (before * old.dbm + now * more.dbm) / (before + now + TINY)
        np.add.at(self.heard, more.ap, before + now - old.weight * old.presence)
        return cells.take(at)
