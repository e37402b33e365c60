"""Decide, once for everybody, when a room or a site was entered or left."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kfdad.engine.schedule import UNKNOWN_INTERVALS_S
from kfdad.positioning.features import Array
from kfdad.positioning.model import Model
from kfdad.positioning.tracking.tracker import FORGET_AFTER_S
from kfdad.records import Area, Event, Fix

# A room is left once the belief gives it less than this chance. In benchmarks.events, higher gives false events in
# the public classrooms, and lower only misses moves.
_LEFT_CHANCE = 0.2
# A card may hear nothing for a scan or two. This many in a row are the truth.
_SILENT_SCANS = 3


class Areas:
    """The belief is all that smooths: an event comes with the first fix that is sure enough, and after no delay."""

    def __init__(self) -> None:
        self.area: Area | None = None
        self.is_current = False  # the listeners can take it that the laptop is there now
        self._watched = False  # without a break, since the laptop was last seen there
        self._last: Fix | None = None
        self._silent = 0
        self._anchors: Array | None = None  # of the area, while it is looked for in new models

    def interrupt(self, unwatched: bool) -> None:
        """Listeners have been told that there is no position."""
        self.is_current = False
        self._watched &= not unwatched

    def step(self, fix: Fix, heard: bool) -> list[Event] | None:
        """The events, which may be none, if there is news of the area; otherwise None."""
        self._silent = 0 if heard else self._silent + 1
        if self.area and 0 < self._silent < _SILENT_SCANS:
            return None
        last, self._last = self._last, fix
        longest_gap_s = FORGET_AFTER_S + (UNKNOWN_INTERVALS_S[1] if last and last.state == "unknown" else 0)
        self._watched &= last is not None and abs(fix.time - last.time) <= longest_gap_s
        old, new = self.area or Area(0), Area(fix.time, fix.site, fix.room)
        if in_doubt := bool(old.room and fix.room != old.room and fix.site == old.site and _may_be_in(fix, old.room)):
            new = old._replace(time=fix.time)
        events = new.events_since(old, self._watched)
        is_news = bool(events) or not self.is_current
        self.area, self.is_current, self._anchors = new, True, None
        self._watched |= not in_doubt
        return events if is_news else None

    def carry_over(self, old: Sequence[Model], new: Sequence[Model]) -> None:
        """Follow the area into new models, where it may have another name, by the scans that were taken in it."""
        self._watched = False  # what a new model makes of the same place is no move
        area = self.area
        if not (area and area.site):
            return
        if self._anchors is None:
            self._anchors = np.concatenate([_anchors_of(model, area) for model in old] or [np.zeros(0, np.int64)])
        names = Counter(name for model in new for name in _names_at(model, self._anchors))
        # A visit may have been put in another room, while the rest stayed.
        if not names or any(site == area.site and area.room in (None, room) for site, room in names):
            return
        [((site, room), _)] = names.most_common(1)
        self.area = area._replace(site=site, room=area.room and (room or area.room))


def _may_be_in(fix: Fix, room: str) -> bool:
    return (fix.rooms or {}).get(room, 0) >= _LEFT_CHANCE


def _anchors_of(model: Model, area: Area) -> Array:
    at = model.anchors.place
    inside = np.array([label.name == area.site for label in model.sites])[model.places.site[at]]
    if area.room:
        inside &= np.array([*(room == area.room for room in model.rooms), False])[model.places.room[at]]
    return model.anchors.key.compress(inside)


def _names_at(model: Model, keys: Array) -> list[tuple[str, str | None]]:
    at, rooms = model.anchors.place[np.isin(model.anchors.key, keys)], [*model.rooms, None]
    pairs = zip(model.places.site[at].tolist(), model.places.room[at].tolist(), strict=True)
    return [(model.sites[site].name, rooms[room]) for site, room in pairs]
