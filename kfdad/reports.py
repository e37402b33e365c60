"""What positioning finds out for people to read: how good a survey is, and why a fix is what it is."""

from typing import NamedTuple


class PointError(NamedTuple):
    x: float
    y: float
    floor: str
    error_m: float


class Misplaced(NamedTuple):
    """A point that was left out because it sounds like another, far away."""

    x: float
    y: float
    floor: str
    like_x: float
    like_y: float


class RoomFinding(NamedTuple):
    room: str
    scans: int
    visits: int
    hits: float | None  # the share of its held-out scans that were right
    nearest: str | None  # the room that sounds most like it
    distance: float | None  # from that room: 0 for the same sound, and 1 for nothing in common


class Findings(NamedTuple):
    """For one site."""

    error_m: float | None
    room_hits: float | None
    errors: list[PointError]
    confused: list[tuple[str, str]]
    rooms: list[RoomFinding]
    misplaced: list[Misplaced]
    latest_twin: str | None  # another room that its latest visit sounds just like


class Witness(NamedTuple):
    """One network, standing for its router. Both levels are as this card would report them."""

    bssid: str
    ssid: str | None
    heard_dbm: int | None
    expected_dbm: int | None


class Candidate(NamedTuple):
    site: str
    room: str | None
    floor: str | None
    x: float | None  # of the surveyed point that the levels are expected at
    y: float | None
    probability: float
    for_: list[Witness]  # the most telling first
    against: list[Witness]


class Explanation(NamedTuple):
    candidates: list[Candidate]
    unsurveyed: float  # the chance of another part of the building
    elsewhere: float
    unused: list[Witness]  # heard, but unknown to the survey or ignored
