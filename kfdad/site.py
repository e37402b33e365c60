"""All that a user has said about one site, apart from its scans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from kfdad import fields
from kfdad.errors import InputError
from kfdad.geo import Anchor, GeoReference
from kfdad.names import same
from kfdad.records import Place, Scan

MAX_IMAGE_BYTES = 25 << 20
MAX_IMAGE_PIXELS = 64_000_000
MAX_CORNERS = 200
MAX_PLANS = 200
_MAX_ENTRIES = 10_000
IMAGE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}


class Plan(NamedTuple):
    """Where a floor's image lies: its bottom left corner, its size and its anticlockwise turn."""

    x: float
    y: float
    width_m: float
    turn_deg: float


class Outline(NamedTuple):
    floor: str
    room: str
    corners: list[tuple[float, float]]

    def _edges(self) -> Iterator[tuple[tuple[float, float], tuple[float, float]]]:
        return zip(self.corners, self.corners[1:] + self.corners[:1], strict=True)

    def contains(self, x: float, y: float) -> bool:
        crossings = sum(
            (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1) for (x1, y1), (x2, y2) in self._edges()
        )
        return crossings % 2 == 1

    def area_m2(self) -> float:
        return abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in self._edges())) / 2


@dataclass
class Site:
    name: str | None = None
    geo: GeoReference | None = None
    plans: dict[str, Plan] = field(default_factory=dict)  # by floor
    outlines: list[Outline] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # BSSIDs
    ignored_names: list[str] = field(default_factory=list)

    def ignores(self, bssid: str, ssid: str | None) -> bool:
        return bssid in self.ignored or ssid in self.ignored_names

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "geo": self.geo and [anchor._asdict() for anchor in self.geo],
            "plans": {floor: plan._asdict() for floor, plan in self.plans.items()},
            "outlines": [outline._asdict() for outline in self.outlines],
            "ignored": self.ignored,
            "ignored_names": self.ignored_names,
        }

    @classmethod
    def from_dict(cls, raw: dict[str, Any]) -> "Site":
        plans = fields.mapping(raw.get("plans", {}), "plans")
        fields.sequence(list(plans), "plans", MAX_PLANS)
        return cls(
            fields.optional_name(raw.get("name"), "the site's name"),
            parse_geo(raw.get("geo")),
            {fields.name(floor, "floor"): parse_plan(plan) for floor, plan in plans.items()},
            [parse_outline(each) for each in fields.sequence(raw.get("outlines", []), "outlines", _MAX_ENTRIES)],
            [fields.bssid(each) for each in fields.sequence(raw.get("ignored", []), "ignored", _MAX_ENTRIES)],
            [
                fields.name(each, "a network")
                for each in fields.sequence(raw.get("ignored_names", []), "names", _MAX_ENTRIES)
            ],
        )

    def absorb(self, other: "Site") -> None:
        """Take whatever the other has and this lacks, except drawings made in other metres."""
        self.ignored = sorted({*self.ignored, *other.ignored})
        self.ignored_names = sorted({*self.ignored_names, *other.ignored_names})
        if self.geo and other.geo and self.geo != other.geo:
            return
        drawn, shapes = {each[:2] for each in self.outlines}, [(each.floor, each.corners) for each in self.outlines]
        self.geo = self.geo or other.geo
        self.plans = self.plans | {floor: plan for floor, plan in other.plans.items() if floor not in self.plans}
        self.outlines = self.outlines + [
            each for each in other.outlines if each[:2] not in drawn and (each.floor, each.corners) not in shapes
        ]

    def names(self) -> list[Place]:
        """The floors and rooms that are drawn."""
        drawn = [Place(floor=outline.floor, room=outline.room) for outline in self.outlines]
        return drawn + [Place(floor=floor) for floor in self.plans]

    def in_own_metres(self, place: Place, source: "Site") -> Place:
        """Two surveys of one building may have different origins; their geo-references tie them together."""
        if self.geo and source.geo and self.geo != source.geo and place.x is not None and place.y is not None:
            x, y = self.geo.to_metres(*source.geo.to_degrees(place.x, place.y))
            return place._replace(x=x, y=y)
        return place

    def with_room(self, place: Place) -> Place:
        """A point that has no room is in the smallest one that is drawn around it."""
        if place.room or place.x is None or place.y is None or not self.outlines:
            return place
        floor = place.on_a_floor().floor
        around = [each for each in self.outlines if same(each.floor, floor) and each.contains(place.x, place.y)]
        return place._replace(room=min(around, key=Outline.area_m2).room) if around else place

    def with_rooms(self, scans: Iterable[Scan]) -> Iterator[Scan]:
        with_room = lru_cache(maxsize=1)(self.with_room)
        return (scan._replace(place=with_room(scan.place)) if scan.place else scan for scan in scans)


def parse_geo(value: object) -> GeoReference | None:
    if value is None:
        return None
    anchors = [fields.mapping(each, "a point") for each in fields.sequence(value, "the geo-reference", 2)]
    if len(anchors) != 2:
        raise InputError("a geo-reference needs two points")
    geo = GeoReference(*(Anchor(*(fields.coordinate(raw.get(key), key) for key in Anchor._fields)) for raw in anchors))
    geo.check()
    return geo


def parse_plan(value: object) -> Plan:
    raw = fields.mapping(value, "a plan")
    return Plan(
        fields.coordinate(raw.get("x"), "x"),
        fields.coordinate(raw.get("y"), "y"),
        float(fields.number(raw.get("width_m"), "the plan's width in metres", 0.5, 100_000)),
        float(fields.number(raw.get("turn_deg"), "turn_deg", -360, 360)),
    )


def parse_outline(value: object) -> Outline:
    raw = fields.mapping(value, "an outline")
    pairs = [
        fields.sequence(each, "a corner", 2) for each in fields.sequence(raw.get("corners"), "corners", MAX_CORNERS)
    ]
    if len(pairs) < 3 or any(len(pair) < 2 for pair in pairs):
        raise InputError("a room needs at least three corners, each with x and y")
    corners = [(fields.coordinate(x, "x"), fields.coordinate(y, "y")) for x, y in pairs]
    return Outline(fields.name(raw.get("floor"), "floor"), fields.name(raw.get("room"), "room"), corners)


def image_type(image: bytes) -> str:
    if len(image) > MAX_IMAGE_BYTES:
        raise InputError(f"the plan is over {MAX_IMAGE_BYTES >> 20} MB; save it smaller")
    for magic, mime in IMAGE_TYPES.items():
        if image.startswith(magic):
            return mime
    raise InputError("a plan must be a PNG, JPEG, PDF or SVG file")
