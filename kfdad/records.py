"""The immutable values that pass between all other parts."""

from collections.abc import Callable, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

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
    channels_mhz: tuple[int, ...] | None = None
    # Heard, but at an unknown level: neither a reading nor silence.
    masked: tuple[str, ...] = ()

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

    def to_dict(self) -> dict[str, Any]:
        return {"type": "fix", **known_fields(self)}

    @classmethod
    def from_dict(cls, message: dict[str, Any]) -> "Fix":
        return cls._make(map(message.get, cls._fields))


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
