"""Which scans a request means."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from kfdad import fields
from kfdad.errors import InputError
from kfdad.names import same
from kfdad.records import Place
from kfdad.storage.store import Entry, Store
from kfdad.words import when

# Lists show points to a tenth of a metre.
_SAME_POINT_M = 0.1


class Selection(NamedTuple):
    """Scans that meet every condition given. A point that has no room is in the one drawn around it."""

    visits: list[int] | None = None
    room: str | None = None
    floor: str | None = None
    device: str | None = None
    since: float | None = None
    until: float | None = None
    point: tuple[float, float] | None = None

    @classmethod
    def parsed(cls, where: object) -> "Selection":
        raw = fields.mapping(where, "where")
        visits = fields.sequence(raw.get("visits") or [], "visits", 1000)
        since, until = (
            fields.number(raw[key], key, -1e10, fields.MAX_TIME_S) if key in raw else None for key in ("since", "until")
        )
        selection = cls(
            [int(fields.number(each, "visit", 0, 1e12)) for each in visits] or None,
            fields.optional_name(raw.get("room"), "room"),
            fields.optional_name(raw.get("floor"), "floor"),
            fields.optional_name(raw.get("device"), "device"),
            since,
            until,
            (fields.coordinate(raw["x"], "x"), fields.coordinate(raw.get("y"), "y")) if "x" in raw else None,
        )
        if selection == cls():
            raise InputError("say which scans: by visit, room, point, floor, device or time")
        return selection

    def __str__(self) -> str:
        parts = [
            self.visits and f"of visit {', '.join(map(str, self.visits))}",
            self.room and f"in {self.room}",
            self.point and "at {:g},{:g}".format(*self.point),
            self.floor and f"on floor {self.floor}",
            self.device and f"from {self.device}",
            self.since is not None and f"since {when(self.since)}",
            self.until is not None and f"until {when(self.until)}",
        ]
        return " ".join(part for part in parts if part)

    def entries(self, store: Store, site: int) -> Iterator[Entry]:
        details, point = store.details(site), self.point and self._nearest_point(store, site)

        @lru_cache(maxsize=1)
        def is_meant(place: Place) -> bool:
            return (
                (self.point is None or place[:2] == point)
                and (self.floor is None or same(place.floor, self.floor))
                and (self.room is None or same(details.with_room(place).room, self.room))
            )

        return (
            entry
            for entry in store.entries(site)
            if (self.visits is None or entry.visit in self.visits)
            and (self.device is None or same(entry.device, self.device))
            and (self.since is None or entry.time >= self.since)
            and (self.until is None or entry.time < self.until)
            and is_meant(entry.place)
        )

    def _nearest_point(self, store: Store, site: int) -> tuple[float, float] | None:
        assert self.point
        near = [
            (distance_m, (x, y), floor)
            for x, y, floor, _ in store.places(site)
            if x is not None and y is not None and (self.floor is None or same(floor, self.floor))
            if (distance_m := math.dist((x, y), self.point)) <= _SAME_POINT_M
        ]
        if self.floor is None and not self.visits and len(floors := sorted({str(each[2]) for each in near})) > 1:
            raise InputError(f"the floors {', '.join(floors)} each have that point; choose one with --floor")
        return min(near)[1] if near else None
