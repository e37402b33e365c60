"""The immutable values that pass between all other parts."""

import unicodedata
from typing import Any, Literal, NamedTuple

# Imported surveys that had no clock count from zero, and stay below this.
EARLIEST_REAL_TIME = 9e8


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


def folded(name: str | None) -> str | None:
    """Rooms and sites are the same if this is, whatever their letter case."""
    return name and unicodedata.normalize("NFC", name).casefold()


def plain(value: Any) -> Any:
    """Records within records, as the dicts and lists of JSON."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {name.rstrip("_"): plain(each) for name, each in zip(value._fields, value, strict=True)}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def known_fields(record: NamedTuple) -> dict[str, Any]:
    """What is not known is left out of every format."""
    return {name: value for name, value in zip(record._fields, record, strict=True) if value is not None}
