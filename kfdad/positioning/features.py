"""From dBm to features, and the distances between features."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SILENT_DBM = -105.0
# Levels are cut off here, so that standing beside a router does not drown the rest.
LOUDEST_DBM = -30.0
_UNIT_DB = 70.0
_FRESHNESS_S = 10.0
TINY = 1e-9


class Observation(NamedTuple):
    """One scan, or an average of scans, in a site's numbering of access points."""

    aps: Array  # [heard]
    dbm: Array  # [heard]
    presence: Array  # [heard] share of the scans that heard it, less for old readings
    blind: Array  # [site's access points] 1 where silence is no evidence, 0 where it is
    deaf_below_dbm: float = SILENT_DBM

    def without(self, aps: Array) -> "Observation":
        """As if nobody had listened for these access points."""
        kept = ~np.isin(self.aps, aps)
        blind = self.blind.copy()
        blind[aps] = 1
        return Observation(self.aps[kept], self.dbm[kept], self.presence[kept], blind, self.deaf_below_dbm)


def freshness(age_s: Array) -> Array:
    return np.exp(age_s / -_FRESHNESS_S)


def strength(dbm: Array, power: float) -> Array:
    """Zero for silence and about one beside an access point."""
    return (np.maximum(np.minimum(dbm, LOUDEST_DBM) - SILENT_DBM, 0) / _UNIT_DB) ** power


def closeness(rows_m: Array, columns_m: Array, width_m: float) -> Array:
    """[rows, columns] a Gaussian of the distance between points that are given as x + iy."""
    distances_m = np.abs(rows_m[:, None] - columns_m).astype(np.float32)
    return np.exp(np.maximum(distances_m**2 * (-0.5 / width_m**2), -50))  # capped: subnormal numbers are slow


def sorensen(features: Array, columns: Array, column_totals: Array) -> Array:
    """Distances, from 0 to 1, between a scan and many fingerprints.

    `features` [heard] and `columns` [heard, fingerprints] need hold only the access points
    that the scan heard: the others enter through the fingerprints' totals.
    """
    shared = np.minimum(columns, features[:, None]).sum(axis=0)
    return 1 - 2 * shared / (column_totals + (float(features.sum()) + TINY))
