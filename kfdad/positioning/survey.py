"""A survey as arrays: its places, its distinct scans, and their averages."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kfdad.errors import InputError
from kfdad.positioning.features import TINY, Array, freshness
from kfdad.positioning.model import Fingerprints, Places
from kfdad.records import Place, Reading, Scan

MAX_ACCESS_POINTS = 50_000
DEFAULT_FLOOR = "0"
# Scans with no visit of their own belong to one visit until a pause this long.
VISIT_GAP_S = 60.0
# A site with few places spends this many fingerprints on keeping their variety.
_SMALL_SITE_FINGERPRINTS = 400


@dataclass(frozen=True)
class Survey:
    bssids: tuple[str, ...]
    floors: tuple[str, ...]
    rooms: tuple[str, ...]
    ap_mhz: Array  # [access points]
    places: Places
    scans: Fingerprints  # one row for each scan
    point_m: Array  # [scans] exactly where it was taken
    visit: Array  # [scans]

    def take(self, rows: Array) -> "Survey":
        """Only these scans and their places. Access points keep their numbers."""
        scans = self.scans.take(rows)
        kept, place = np.unique(scans.place, return_inverse=True)
        scans = scans._replace(place=place)
        return replace(
            self, places=self.places.take(kept), scans=scans, point_m=self.point_m[rows], visit=self.visit[rows]
        )

    def fingerprints(self, per_place: int) -> Fingerprints:
        """Average each place's scans, in order, into a few fingerprints.

        This also keeps a place with very many scans from outvoting its neighbours.
        """
        place = self.scans.place
        counts = np.bincount(place)
        shares = np.minimum(counts, max(per_place, _SMALL_SITE_FINGERPRINTS // len(counts)))
        return average(self.scans, (np.cumsum(shares) - shares)[place] + stretches(place, shares))


def stretches(group: Array, pieces: Array) -> Array:
    """Cut each group's rows, in order, into its number of `pieces`; gives each row's piece."""
    counts = np.bincount(group)
    rank = np.argsort(np.argsort(group, kind="stable")) - (np.cumsum(counts) - counts)[group]
    return rank * pieces[group] // counts[group]


def average(rows: Fingerprints, group: Array) -> Fingerprints:
    """One fingerprint for each group of rows. Groups are numbered from 0, with no gaps."""
    width = int(rows.ap.max(initial=0)) + 1
    cells, cell = np.unique(group[rows.row_of_entry()] * width + rows.ap, return_inverse=True)
    weight = np.bincount(cell, rows.presence)
    dbm = np.bincount(cell, rows.presence * rows.dbm) / weight
    sizes = np.bincount(group)
    place = np.empty(len(sizes), np.int32)
    place[group] = rows.place
    return Fingerprints(
        place,
        np.searchsorted(cells // width, np.arange(len(sizes) + 1)),
        (cells % width).astype(np.int32),
        dbm.astype(np.float32),
        (weight / sizes[cells // width]).astype(np.float32),
    )


def with_visits(scans: Iterable[Scan]) -> Iterable[Scan]:
    """Name a visit for each scan that has none: one for each room, floor and device, until a pause."""
    open_visits: dict[object, tuple[str, float]] = {}
    for number, scan in enumerate(scans, 1):
        area = scan.place and (scan.place.floor, scan.place.room, scan.device)
        visit, last_time = open_visits.get(area, ("", -np.inf))
        if not 0 <= scan.time - last_time <= VISIT_GAP_S:
            visit = f"from scan {number}"
        open_visits[area] = visit, scan.time
        yield scan if scan.visit else scan._replace(visit=visit)


def distinct(scans: Iterable[Scan]) -> Iterator[Scan]:
    """Without empty, partial or unplaced scans, and without repeats of a driver's cache."""
    last = None
    for scan in with_visits(scans):
        if scan.place and scan.readings and not scan.channels_mhz:
            before, last = last, (scan.visit, scan.place, scan.levels())
            if last != before:
                yield scan


def _numbered(names: Iterable[str | None]) -> tuple[tuple[str, ...], Array]:
    """The distinct names, and each one's index among them; -1 for None."""
    index: dict[str, int] = {}
    numbers = np.array([-1 if name is None else index.setdefault(name, len(index)) for name in names], np.int32)
    return tuple(index), numbers


def _locate_scans(where: list[Place], cell_m: float) -> tuple[tuple[str, ...], tuple[str, ...], Array, Array, Places]:
    floors, floor = _numbered(place.floor or (None if place.x is None else DEFAULT_FLOOR) for place in where)
    rooms, room = _numbered(place.room for place in where)
    x, y = np.array([place[:2] for place in where], float).T
    cells = np.nan_to_num(np.floor(np.stack([x / cell_m, y / cell_m, floor, room], axis=1) + 0.5), nan=np.inf)
    _, first, inverse = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    place = inverse.ravel()
    centre_m = (np.bincount(place, x) + 1j * np.bincount(place, y)) / np.bincount(place)
    return floors, rooms, x + 1j * y, place, Places(centre_m, floor[first], room[first])


def tabulate(scans: Iterable[Scan], cell_m: float, ignored: Collection[str] = ()) -> Survey:
    """Reads the scans once and keeps none: as objects, a mall's readings would take ten times the memory."""
    index: dict[str, int] = {}
    entries, sizes, where, visits = array("f"), [], [], []
    for scan in distinct(scans):
        heard = [*scan.readings, *(Reading(bssid, np.nan) for bssid in scan.masked)]
        heard = [reading for reading in heard if reading.bssid not in ignored] if ignored else heard
        for bssid, dbm, mhz, age_s, _ in heard:
            entries.extend((index.setdefault(bssid, len(index)), dbm, mhz or 0, age_s))
        if len(index) > MAX_ACCESS_POINTS:
            raise InputError(f"the survey has over {MAX_ACCESS_POINTS:,} access points; split it into sites")
        sizes.append(len(heard))
        where.append(scan.place or Place())
        visits.append(scan.visit)
    numbers, levels_dbm, channels_mhz, ages_s = np.frombuffer(entries, np.float32).reshape(-1, 4).T
    ap, ap_mhz = numbers.astype(np.int32), np.zeros(len(index), np.int32)
    ap_mhz[ap[channels_mhz > 0]] = channels_mhz[channels_mhz > 0]
    levels_dbm = _unmasked(ap, levels_dbm)
    known = ~np.isnan(levels_dbm)
    if not known.any():
        raise InputError("the survey is empty: it needs full scans that have a place and heard an access point")

    floors, rooms, point_m, place, places = _locate_scans(where, cell_m)
    start = np.concatenate(([0], np.cumsum(known)))[np.cumsum([0, *sizes])]
    rows = Fingerprints(place, start, ap[known], levels_dbm[known], freshness(ages_s[known]) + TINY)
    return Survey(tuple(index), floors, rooms, ap_mhz, places, rows, point_m, _numbered(visits)[1])


def _unmasked(ap: Array, dbm: Array) -> Array:
    """A masked network is the connected one: not silent, and probably about as loud as it ever gets."""
    masked = np.isnan(dbm)
    if not masked.any():
        return dbm
    loudest_dbm = np.full(ap.max() + 1, np.nan, np.float32)
    np.fmax.at(loudest_dbm, ap, dbm)
    return np.where(masked, loudest_dbm[ap], dbm)
