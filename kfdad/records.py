"""The immutable values that pass between all other parts."""

from collections.abc import Callable, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from kfdad.reasons import Reason

T = TypeVar("T")
# In MHz; None for all of them.
Channels = tuple[int, ...] | None

# Imported surveys that had no clock count from zero, and stay below this.
EARLIEST_REAL_TIME = 9e8
DEFAULT_FLOOR = "0"


class Reading(NamedTuple):
    """One access point, heard once."""

    bssid: str
    dbm: float
    mhz: int | None = None
    age_s: float = 0.0
    ssid: str | None = None

    @property
    def opted_out(self) -> bool:
        """Its owner asks, by the usual convention, that it not be used for positioning."""
        return self.ssid is not None and self.ssid.endswith("_nomap")


class Place(NamedTuple):
    """A room, or x and y in metres on a floor, or both."""

    x: float | None = None
    y: float | None = None
    floor: str | None = None
    room: str | None = None

    def on_a_floor(self) -> "Place":
        return self if self.x is None or self.floor else self._replace(floor=DEFAULT_FLOOR)


class Scan(NamedTuple):
    """What was heard at one time. Scans of a survey also say where."""

    time: float
    readings: tuple[Reading, ...]
    place: Place | None = None
    visit: str | None = None
    device: str | None = None
    # None for a full sweep. Silence on any other channel means nothing.
    channels_mhz: Channels = None
    # Heard, but at an unknown level: neither a reading nor silence.
    masked: tuple[str, ...] = ()
    # It ended at `time`. A reading that is older than this came from a cache; one that is not is as good as any.
    took_s: float = 0.0

    def levels(self) -> dict[str, float]:
        """Equal for two scans when the second only repeats a cache."""
        return {reading.bssid: reading.dbm for reading in self.readings}


class Fix(NamedTuple):
    """The answer to "where am I?"; docs/interfaces.md describes the fields."""

    time: float
    state: Literal["located", "unknown", "unavailable"]
    reason: str | None = None
    site: str | None = None
    floor: str | None = None
    x: float | None = None
    y: float | None = None
    radius_m: float | None = None
    room: str | None = None
    room_probability: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    rooms: dict[str, float] | None = None
    code: Reason | None = None  # of the reason

    @classmethod
    def unavailable(cls, time: float, code: Reason, detail: object = "") -> "Fix":
        return cls(round(time, 3), "unavailable", code.text(detail), code=code)

    def to_dict(self) -> dict[str, Any]:
        return {"type": "fix", **known_fields(self)}

    @classmethod
    def from_dict(cls, message: dict[str, Any]) -> "Fix":
        return cls._make(map(message.get, cls._fields))


class Event(NamedTuple):
    """A room or a site was entered or left."""

    time: float
    change: Literal["enter", "leave"]
    kind: Literal["room", "site"]
    name: str
    site: str
    observed: bool  # False if it happened unwatched, as in a suspend or a pause

    def to_dict(self) -> dict[str, Any]:
        return {"type": "event", **self._asdict()}


class Area(NamedTuple):
    """Where the events so far have left the laptop. Away from every site, it has neither name."""

    time: float
    site: str | None = None
    room: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"type": "area", **known_fields(self)}

    def events_since(self, old: "Area", observed: bool) -> list[Event]:
        events, moved, changed_site = [], self[1:] != old[1:], self.site != old.site
        if old.site and old.room and moved:
            events.append(Event(self.time, "leave", "room", old.room, old.site, observed))
        if old.site and changed_site:
            events.append(Event(self.time, "leave", "site", old.site, old.site, observed))
        if self.site and changed_site:
            events.append(Event(self.time, "enter", "site", self.site, self.site, observed))
        if self.site and self.room and moved:
            events.append(Event(self.time, "enter", "room", self.room, self.site, observed))
        return events


# All that a subscriber is told.
News = Fix | Event | Area


def once(encode: Callable[[News], T]) -> Callable[[News], T]:
    """Every subscriber is sent the same object in turn, so it is encoded for the first alone."""
    last: list[tuple[News, T]] = []

    def encoded(news: News) -> T:
        if not (last and last[0][0] is news):
            last[:] = [(news, encode(news))]
        return last[0][1]

    return encoded


def is_probed(mhz: int) -> bool:
    """Asked for a list, Intel's drivers skip each 6 GHz channel that is not a preferred one, and do not say so."""
    return mhz < 5930 or mhz % 80 == 5975 % 80


def router_of(bssid: str) -> str:
    """The networks of one router differ only in the first and last bytes of their addresses."""
    return bssid[3:14] if len(bssid) == 17 else bssid


def plain(value: Any) -> Any:
    """Records within records, as the dicts and lists of JSON."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {name.rstrip("_"): plain(each) for name, each in zip(value._fields, value, strict=True)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def decoded(kind: type[T], value: Any) -> T:
    """The reverse of `plain`, for what kfdad wrote itself."""
    return cast(T, _decoder(cast(Any, kind))(value))


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # only with None
        present = _decoder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin in (list, Sequence):
        return lambda values: list(map(_decoder(arguments[0]), values))
    if origin is dict:
        return lambda values: {key: _decoder(arguments[1])(each) for key, each in dict(values).items()}
    if origin is tuple:
        return tuple
    if hasattr(kind, "_fields"):
        parts = [(name, name.rstrip("_"), _decoder(hint)) for name, hint in get_type_hints(kind).items()]
        return lambda raw: kind(**{name: decode(raw[key]) for name, key, decode in parts if key in raw})
    return lambda value: value


def known_fields(record: NamedTuple) -> dict[str, Any]:
    """What is not known is left out of every format."""
    return {name: value for name, value in zip(record._fields, record, strict=True) if value is not None}
