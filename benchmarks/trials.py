"""What can happen between a survey and its use, done to real scans."""

import random
import zlib
from collections import Counter

from kfdad.records import router_of

_MAX_FOLDS = 7


def _renamed(scan, replaced):
    readings = (each._replace(bssid=_successor(each.bssid)) if replaced(each) else each for each in scan.readings)
    return scan._replace(readings=tuple(readings))


def _successor(bssid):
    return f"{bssid[:3]}zz{bssid[5:]}"


def _lot(reading):
    """From 0 to 1, and the same for all networks of a router."""
    return zlib.crc32(router_of(reading.bssid).encode()) / 2**32


def weaker_card(scans):
    """8 dB weaker, and deaf below -90 dBm."""
    weaker = (s._replace(readings=tuple(r._replace(dbm=r.dbm - 8) for r in s.readings if r.dbm >= -82)) for s in scans)
    return [scan for scan in weaker if scan.readings]


def new_routers(scans):
    """Three routers in ten have been replaced."""
    return [_renamed(scan, lambda reading: _lot(reading) < 0.3) for scan in scans]


def churn(scans):
    """Every router is replaced, each at its own time between a tenth of the way and the last seventh."""
    ages = ((number / len(scans) - 0.1) / 0.75 for number in range(len(scans)))
    return [_renamed(scan, lambda reading, age=age: _lot(reading) < age) for scan, age in zip(scans, ages, strict=True)]


def dropouts(scans):
    """A quarter of the readings are missing."""
    rng = random.Random(0)
    return [scan._replace(readings=tuple(each for each in scan.readings if rng.random() > 0.25)) for scan in scans]


def _levels(scan):
    """Each router's loudest network."""
    return {router_of(each.bssid): each.dbm for each in sorted(scan.readings, key=lambda each: each.dbm)}


def routers_by_loudness(scans):
    loudness = Counter()
    for scan in scans:
        loudness.update({router: dbm + 105 for router, dbm in _levels(scan).items()})
    return [router for router, _ in loudness.most_common()]


def loudest_replaced(survey, scans):
    """The loudest routers have been replaced: a third as many as the fullest scan hears."""
    replaced = set(routers_by_loudness(survey)[: max(len(_levels(scan)) for scan in survey) // 3])
    return [_renamed(scan, lambda reading: router_of(reading.bssid) in replaced) for scan in scans]


def elsewhere(scans):
    """A stay in another building, which shares only three faint routers with this one. Empty if there are few."""
    heard = Counter(router for scan in scans for router in _levels(scan))
    steady = [router for router in routers_by_loudness(scans) if heard[router] > 0.3 * len(scans)]
    kept = set(steady[-3:])
    return [_renamed(scan, lambda reading: router_of(reading.bssid) not in kept) for scan in scans if len(steady) > 8]


def area(scan):
    return scan.place.floor or scan.place.room


def gaps(survey):
    """Areas to leave out of the survey, one list at a time: the top floor, or each room in turn."""
    areas = sorted(set(map(area, survey)))
    if survey[0].place.floor:
        return [areas[-1:]] if len(areas) > 1 else []
    folds = min(len(areas), _MAX_FOLDS)
    return [areas[fold::folds] for fold in range(folds)]


def every_second(survey):
    """Every second point of a standing survey, or else every second visit."""
    standing = len({(scan.visit, scan.place) for scan in survey}) == len({scan.visit for scan in survey})
    units = [scan.place if standing and scan.place.x is not None else scan.visit for scan in survey]
    order = {unit: number for number, unit in enumerate(dict.fromkeys(units))}
    return [scan for scan, unit in zip(survey, units, strict=True) if order[unit] % 2 == 0]
