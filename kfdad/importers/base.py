"""What every importer takes and gives."""

import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kfdad.positioning.upkeep.memory import Learned
from kfdad.records import EARLIEST_REAL_TIME, Place, Reading, Scan
from kfdad.site import Site

_SCAN_S = 3.0
_BETWEEN_PLACES_S = 3600.0


@dataclass(frozen=True)
class Options:
    columns: dict[str, str] = field(default_factory=dict)  # a role, and the header of the column that has it
    unheard: float | None = None
    scanner: str = "nmcli"
    day_first: bool | None = None
    header: str | None = None
    coordinates: Path | None = None
    sheet: str | None = None
    latitude: str | None = None  # x or y


@dataclass
class Imported:
    format: str
    scans: Iterable[Scan]  # kfdad's own formats are read as these are taken, once, and so may fail late
    site: Site = field(default_factory=Site)
    images: dict[str, bytes] = field(default_factory=dict)  # by floor
    learned: Learned = field(default_factory=Learned)
    is_whole_site: bool = False  # so that what it lacks, the site should not have
    revision: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    is_table: bool = False


class Landmark(NamedTuple):
    """Where a walker was at one time."""

    time_s: float
    x: float
    y: float
    floor: str | None


def place_between(landmarks: list[Landmark], time_s: float) -> Place | None:
    """None before the first landmark, after the last, and on the stairs."""
    if not (landmarks and landmarks[0].time_s <= time_s <= landmarks[-1].time_s):
        return None
    index = bisect.bisect_left(landmarks, time_s, key=lambda landmark: landmark.time_s)
    after = landmarks[index]
    before = after if after.time_s == time_s else landmarks[index - 1]
    share = (time_s - before.time_s) / (after.time_s - before.time_s or 1)
    x, y = before.x + share * (after.x - before.x), before.y + share * (after.y - before.y)
    return Place(round(x, 2), round(y, 2), after.floor) if before.floor == after.floor else None


@lru_cache(maxsize=1 << 17)
def shared(reading: Reading) -> Reading:
    """One object for equal readings: millions of them have only thousands of values."""
    return reading


def in_order_of_time(scans: Iterable[Scan]) -> list[Scan]:
    """Real times are sorted. A stopwatch that starts again with each walk is made to run on."""
    ordered: list[Scan] = []
    shift_s = 0.0
    for scan in scans:
        if ordered and scan.time < EARLIEST_REAL_TIME and scan.time + shift_s < ordered[-1].time:
            shift_s = ordered[-1].time + _BETWEEN_PLACES_S - scan.time
        ordered.append(scan._replace(time=scan.time + shift_s) if scan.time < EARLIEST_REAL_TIME else scan)
    return sorted(ordered, key=lambda scan: scan.time)


def with_made_up_times(scans: Iterable[Scan]) -> Iterator[Scan]:
    """For files with no clock. They are the same on every import, so that a second one adds nothing."""
    time, place = 0.0, None
    for scan in scans:
        time += _SCAN_S if scan.place == place and place else _BETWEEN_PLACES_S
        place = scan.place
        yield scan._replace(time=time)
