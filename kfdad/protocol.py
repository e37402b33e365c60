"""What the daemon replies on its control socket. service/api/operations.py lists the requests. Not a public API."""

from collections.abc import Sequence
from typing import NamedTuple

from kfdad.geo import Anchor
from kfdad.records import Fix
from kfdad.reports import Explanation, Misplaced, PointError, RoomFinding
from kfdad.site import Outline, Plan

# The distinct scans that a recording at one place needs.
MIN_SCANS = 8


class Done(NamedTuple):
    """For requests that have nothing to say."""


class Revision(NamedTuple):
    site: str
    revision: str
    imported: str | None  # the revision of the site file that last changed it


class Status(NamedTuple):
    """Says nothing of where the laptop is."""

    state: str
    reason: str | None
    backend: str
    paused: bool
    paused_until: float | None
    listeners: int
    scans: int
    sites: int
    revisions: Sequence[Revision] | None = None


class Probe(NamedTuple):
    backend: str
    networks: int
    routers: int


class Card(NamedTuple):
    """What `kfdad doctor --radio` measures. Nothing in it names a network or a place."""

    backend: str
    driver: str | None
    kernel: str
    connected: bool
    networks: int
    sweeps_s: list[float]
    short_scans_s: list[float]  # each on three channels
    short_scans_listed: bool  # the back end took their channel list
    boot_stamps: bool | None  # the driver says when it heard each network
    age_spread_s: float  # between the readings of one sweep
    random_address: bool | None  # None if it was not tried, as while connected
    levels_dbm: list[float]  # of the connected access point
    level_in_scan_dbm: float | None


class Places(NamedTuple):
    rooms: dict[str, list[str]]  # by site


class Why(NamedTuple):
    fix: Fix
    explanation: Explanation


# Surveys


class Visit(NamedTuple):
    visit: int
    time: float
    scans: int
    device: str | None
    room: str | None
    floor: str | None
    x: float | None
    y: float | None
    walk: int


class Room(NamedTuple):
    room: str
    scans: int
    drawn: bool


class SiteListing(NamedTuple):
    id: int
    name: str
    revision: str
    geo: list[Anchor] | None
    plans: dict[str, Plan]
    images: dict[str, int]  # for each floor, a number that changes with its image
    outlines: list[Outline]
    ignored: list[str]
    ignored_names: list[str]
    rooms: list[Room]
    floors: list[str]  # those that have points or drawings
    visits: list[Visit]


class Listing(NamedTuple):
    sites: list[SiteListing]


class Point(NamedTuple):
    floor: str
    x: float
    y: float
    scans: int
    measured: int  # whether any came with metres of its own, and was not clicked on a plan


class Points(NamedTuple):
    points: list[Point]


class Change(NamedTuple):
    number: int
    site: str
    what: str
    time: float | None
    scans: int  # that it added
    undone: bool


class Log(NamedTuple):
    changes: list[Change]  # the oldest first


class Latest(NamedTuple):
    """What undo would take back, and what redo would bring back."""

    undo: Change | None
    redo: Change | None


class Edited(NamedTuple):
    site: str
    changed: bool
    change: Change | None = None
    scans: int = 0  # that it removed or relabelled
    networks: int = 0  # of the survey, that it ignored or took up again


class Imported(NamedTuple):
    site: str
    changed: bool
    new: bool  # the site is
    revision: str
    scans: int  # that were added
    duplicates: int
    updated: int
    removed: int
    kept: int  # the user's own scans, which a replacement leaves
    conflicts: list[str]  # what only a replacement would change


class Download(NamedTuple):
    site: str
    scans: int = 0
    mime: str | None = None


# Health


class Network(NamedTuple):
    bssid: str | None
    ssid: str | None
    status: str
    ignored: bool = False
    near: str | None = None  # where it is or was loudest
    shift_db: int = 0


class Networks(NamedTuple):
    networks: list[Network]


class SiteHealth(NamedTuple):
    """docs/interfaces.md describes the fields."""

    failure: str | None = None
    trained: bool = False
    reliable: bool = True
    weak: Sequence[str] = ()
    offset_db: float = 0.0
    error_m: float | None = None
    room_hits: float | None = None
    errors: Sequence[PointError] = ()
    confused: Sequence[tuple[str, str]] = ()
    rooms: Sequence[RoomFinding] = ()
    misplaced: Sequence[Misplaced] = ()
    latest_twin: str | None = None
    gone: Sequence[Network] = ()
    changed: Sequence[Network] = ()
    new: Sequence[Network] = ()
    adopted: Sequence[Network] = ()
    travelling: Sequence[Network] = ()
    networks: Sequence[Network] = ()


class Damage(NamedTuple):
    """The store was damaged, and the user has not yet dealt with that."""

    time: float
    set_aside: str  # the folder that has the damaged files
    copied: float | None  # when the copy that took their place was made
    stranded: list[str]  # model files that still serve, although their surveys are lost


class Health(NamedTuple):
    sites: dict[str, SiteHealth]
    damage: Damage | None
    lost_sites: list[str]  # those of the stranded models
    trouble: str | None  # with the state directory


class Recorded(NamedTuple):
    scans: int
    change: int | None
    health: SiteHealth
