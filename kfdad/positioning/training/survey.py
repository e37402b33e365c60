"""A survey as arrays: its places, its distinct scans, and their averages."""

import hashlib
from array import array
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kfdad.errors import InputError
from kfdad.names import folded
from kfdad.positioning.features import LOUDEST_DBM, TINY, Array, freshness
from kfdad.positioning.model import Anchors, Fingerprints, Label, Networks, Places, average
from kfdad.records import Place, Reading, Scan, router_of

MAX_ACCESS_POINTS = 50_000
# Scans with no visit of their own belong to one visit until a pause this long.
VISIT_GAP_S = 60.0
# A site with few places spends this many fingerprints on keeping their variety.
_SMALL_SITE_FINGERPRINTS = 400
# But a place gets at most the scans of two `learn`s: the discriminant favours whichever has more fingerprints.
_MOST_SPARE = 25
# A place gets a fingerprint for each visit, up to this many.
_MOST_VISITS = 5


class SiteScans(NamedTuple):
    label: Label
    scans: Iterable[Scan]
    ignored: Collection[str] = ()
    # What use has shown since the earlier visits.
    new: Collection[str] = ()
    gone: Collection[str] = ()


class Stands(NamedTuple):
    """Each visit to a place."""

    heard: Fingerprints
    visit: Array  # [stands] numbered with no gaps
    scans: Array  # [stands] how many
    of_scan: Array  # [scans]


class Stray(NamedTuple):
    """A point that disagrees with its scans."""

    site: int
    floor: str
    point_m: complex
    sounds_like_m: complex


@dataclass(frozen=True)
class Survey:
    sites: tuple[Label, ...]
    bssids: tuple[str, ...]
    floors: tuple[str, ...]
    rooms: tuple[str, ...]
    networks: Networks
    places: Places
    scans: Fingerprints  # one row for each scan
    point_m: Array  # [scans] exactly where it was taken
    visit: Array  # [scans]
    device: Array  # [scans] -1 where it is not known
    key: Array  # [scans] for the first scan of a visit to a place, its hash; otherwise 0
    travellers: tuple[str, ...] = ()
    new: frozenset[str] = frozenset()
    gone: frozenset[str] = frozenset()
    strays: tuple[Stray, ...] = ()

    def take(self, rows: Array) -> "Survey":
        """Only these scans and their places. Access points keep their numbers."""
        scans = self.scans.take(rows)
        kept, place = np.unique(scans.place, return_inverse=True)
        columns = {name: getattr(self, name)[rows] for name in ("point_m", "visit", "device", "key")}
        return replace(self, places=self.places.take(kept), scans=scans._replace(place=place), **columns)

    def stands(self) -> Stands:
        places = len(self.places.room)
        groups, group = np.unique(self.visit.astype(np.int64) * places + self.scans.place, return_inverse=True)
        visit = np.unique(groups // places, return_inverse=True)[1]
        return Stands(average(self.scans, group), visit, np.bincount(group), group)

    def anchors(self) -> Anchors:
        return Anchors(self.key[self.key != 0], self.scans.place[self.key != 0].astype(np.int32))

    def fingerprints(self, per_place: int) -> Fingerprints:
        """Average each place's scans, in order, into a few fingerprints.

        This also keeps a place with very many scans from outvoting its neighbours.
        """
        place = self.scans.place
        counts = np.bincount(place)
        visits = np.bincount(np.unique(self.visit.astype(np.int64) * len(counts) + place) % len(counts))
        spare = min(_SMALL_SITE_FINGERPRINTS // len(counts), _MOST_SPARE)
        shares = np.minimum(counts, np.maximum(np.clip(visits, per_place, max(_MOST_VISITS, per_place)), spare))
        return average(self.scans, (np.cumsum(shares) - shares)[place] + stretches(place, shares))


def stretches(group: Array, pieces: Array) -> Array:
    """Cut each group's rows, in order, into its number of `pieces`; gives each row's piece."""
    counts = np.bincount(group)
    rank = np.argsort(np.argsort(group, kind="stable")) - (np.cumsum(counts) - counts)[group]
    return rank * pieces[group] // counts[group]


def with_visits(scans: Iterable[Scan]) -> Iterable[Scan]:
    """Name a visit for each scan that has none: one for each room, floor and device, until a pause."""
    open_visits: dict[object, tuple[str, float]] = {}
    for number, scan in enumerate(scans, 1):
        area = scan.place and (folded(scan.place.floor), folded(scan.place.room), scan.device)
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


def numbered(keys: Iterable[Hashable]) -> Array:
    """A number for each distinct key, in order of appearance; -1 for None."""
    index: dict[Hashable, int] = {}
    return np.array([-1 if key is None else index.setdefault(key, len(index)) for key in keys], np.int32)


def _names(names: Sequence[str | None], numbers: Array) -> tuple[str, ...]:
    distinct_numbers, first = np.unique(numbers, return_index=True)
    return tuple(str(names[row]) for row in first[distinct_numbers >= 0].tolist())


def _hash(scan: Scan) -> int:
    """From what was heard and when, which no edit changes."""
    text = repr((scan.time, sorted((bssid, float(dbm)) for bssid, dbm in scan.levels().items())))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest()) or 1


def tabulate(scans: Iterable[Scan], cell_m: float, name: str = "site") -> Survey:
    return tabulate_sites([SiteScans(Label(name), scans)], cell_m)


def tabulate_sites(sites: Sequence[SiteScans], cell_m: float) -> Survey:
    """Reads the scans once and keeps none: as objects, a mall's readings would take ten times the memory."""
    ignored = {bssid for site in sites for bssid in site.ignored}
    index: dict[str, int] = {}
    entries, facts, stood = array("f"), [], set()
    for number, site in enumerate(sites):
        for scan in distinct(site.scans):
            heard = [*scan.readings, *(Reading(bssid, np.nan) for bssid in scan.masked)]
            heard = [reading for reading in heard if reading.bssid not in ignored] if ignored else heard
            for bssid, dbm, mhz, age_s, _ in heard:
                entries.extend((index.setdefault(bssid, len(index)), dbm, mhz or 0, age_s - scan.took_s))
            if len(index) > MAX_ACCESS_POINTS:
                raise InputError(f"the survey has over {MAX_ACCESS_POINTS:,} access points; split it into sites")
            visit = number, scan.visit
            key = 0 if (visit, scan.place) in stood else _hash(scan)
            stood.add((visit, scan.place))
            facts.append((len(heard), scan.time, number, scan.place, visit, scan.device, key))
    numbers, levels_dbm, channels_mhz, ages_s = np.frombuffer(entries, np.float32).reshape(-1, 4).T
    ap, ap_mhz = numbers.astype(np.int32), np.zeros(len(index), np.int32)
    ap_mhz[ap[channels_mhz > 0]] = channels_mhz[channels_mhz > 0]
    levels_dbm = np.minimum(_unmasked(ap, levels_dbm), LOUDEST_DBM)
    if np.isnan(levels_dbm).all():
        raise InputError("the survey is empty: it needs full scans that have a place and heard an access point")

    sizes, times_s, site_numbers, where, visits, devices, keys = zip(*facts, strict=True)
    floors, rooms, point_m, place, places = _locate_scans(where, np.array(site_numbers, np.int32), cell_m)
    rows = Fingerprints(
        place, np.array(times_s, float), np.cumsum([0, *sizes]), ap, levels_dbm, freshness(ages_s) + TINY
    )
    networks = Networks(
        ap_mhz,
        numbered(map(router_of, index)),
        np.full(len(index), -np.inf),
        np.full(len(index), np.inf),
        np.zeros(len(index)),
    )
    return Survey(
        *(tuple(site.label for site in sites), tuple(index), floors, rooms, networks, places),
        *(rows.keep(~np.isnan(levels_dbm)), point_m, numbered(visits), numbered(devices), np.array(keys, np.int64)),
        tuple(sorted(ignored)),
        frozenset().union(*(site.new for site in sites)),
        frozenset().union(*(site.gone for site in sites)),
    )


def _locate_scans(
    where: Sequence[Place], site: Array, cell_m: float
) -> tuple[tuple[str, ...], tuple[str, ...], Array, Array, Places]:
    floors = [place.on_a_floor().floor for place in where]
    floor = numbered(name and (number, folded(name)) for number, name in zip(site.tolist(), floors, strict=True))
    room = numbered(folded(place.room) for place in where)
    x, y = np.array([place[:2] for place in where], float).T
    cells = np.nan_to_num(np.floor(np.stack([x / cell_m, y / cell_m, floor, room, site], axis=1) + 0.5), nan=np.inf)
    _, first, inverse = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    place = inverse.ravel()
    centre_m = (np.bincount(place, x) + 1j * np.bincount(place, y)) / np.bincount(place)
    places = Places(centre_m, floor[first], room[first], site[first])
    return _names(floors, floor), _names([place.room for place in where], room), x + 1j * y, place, places


def _unmasked(ap: Array, dbm: Array) -> Array:
    """A masked network is the connected one: not silent, and probably about as loud as it ever gets."""
    masked = np.isnan(dbm)
    if not masked.any():
        return dbm
    loudest_dbm = np.full(ap.max() + 1, np.nan, np.float32)
    np.fmax.at(loudest_dbm, ap, dbm)
    return np.where(masked, loudest_dbm[ap], dbm)
