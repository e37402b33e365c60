"""From dBm to features, and the distances between features."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Just below the faintest reading in the public surveys.
SILENT_DBM = -105.0
# Levels are cut off here, so that standing beside a router does not drown the rest.
LOUDEST_DBM = -30.0
_UNIT_DB = 70.0
# About the time in which a walker leaves a room.
_FRESHNESS_S = 10.0
TINY = 1e-9
# A phone within a few metres is this loud, and varies no more than this between one place and the next.
_POCKET_DBM = -60.0
STEADY_DB = 4.0


class Observation(NamedTuple):
    """One scan, or an average of scans, in a site's numbering of access points."""

    aps: Array  # [heard]
    router: Array  # [heard]
    dbm: Array  # [heard] at most LOUDEST_DBM
    presence: Array  # [heard] share of the scans that heard it, less for old readings
    voice: Array  # [heard] presence, shared among the networks of one router
    blind: Array | None = None  # [site's access points] 1 where silence is no evidence, 0 where it is
    strangers: float = 0.0  # routers heard that the site does not know
    stranger_loudness: float = 0.0  # their share of the signal


def freshness(age_s: Array) -> Array:
    """By how long before its scan began a reading was heard."""
    return np.exp(np.maximum(age_s, 0) / -_FRESHNESS_S)


def voices(routers: Array, presence: Array) -> Array:
    """The networks of one router are one witness."""
    return presence / np.maximum(np.bincount(routers, presence)[routers], 1).astype(np.float32)


def moments(ap: Array, dbm: Array, count: int) -> tuple[Array, Array, Array]:
    """For each access point, how many levels there are, their mean and their standard deviation."""
    heard = np.bincount(ap, minlength=count)
    mean_dbm = np.bincount(ap, dbm, count) / (heard + TINY)
    return heard, mean_dbm, np.sqrt(np.bincount(ap, (dbm - mean_dbm[ap]) ** 2, count) / (heard + TINY))


def is_pocketed(ap: Array, dbm: Array, count: int) -> Array:
    """From the levels at several places: which access points are equally loud at all of them."""
    places, mean_dbm, spread_db = moments(ap, dbm, count)
    return (places > 1) & (spread_db < STEADY_DB) & (mean_dbm > _POCKET_DBM)


def strength(dbm: Array, power: float) -> Array:
    """Zero for silence and about one beside an access point."""
    return (np.maximum(dbm - SILENT_DBM, 0) * (1 / _UNIT_DB)) ** power


def closeness(rows_m: Array, columns_m: Array, width_m: float) -> Array:
    """[rows, columns] a Gaussian of the distance between points that are given as x + iy."""
    offsets_m = (rows_m[:, None] - columns_m).astype(np.complex64)
    return np.exp(
        np.maximum((offsets_m.real**2 + offsets_m.imag**2) * (-0.5 / width_m**2), -50)
    )  # capped: subnormal numbers are slow


def sorensen(features: Array, columns: Array, column_totals: Array) -> Array:
    """Distances, from 0 to 1, between a scan and many fingerprints.

    `features` [heard] and `columns` [heard, fingerprints] need hold only the access points
    that the scan heard: the others enter through the fingerprints' totals.
    """
    shared = np.minimum(columns, features[:, None]).sum(axis=0)
    return 1 - 2 * shared / (column_totals + (float(features.sum()) + TINY))
