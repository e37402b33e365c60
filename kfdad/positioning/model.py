"""A trained site: plain arrays, from which projectors are fitted when first needed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import Array
from kfdad.positioning.geo import GeoReference
from kfdad.positioning.settings import Settings

_FAR_M = 1e9


class Places(NamedTuple):
    """The classes of the discriminant."""

    point_m: Array  # [places] x + iy, NaN where only the room is known
    floor: Array  # [places] index into Model.floors, or -1
    room: Array  # [places] index into Model.rooms, or -1

    def take(self, chosen: Array) -> "Places":
        return Places(self.point_m[chosen], self.floor[chosen], self.room[chosen])

    def laid_out_m(self) -> Array:
        """All in one plane, with each floor, and each room that has no coordinates, far from the rest."""
        alone = -1 - np.arange(len(self.floor))
        return np.where(np.isnan(self.point_m), alone * _FAR_M, self.point_m + self.floor * _FAR_M)


class Fingerprints(NamedTuple):
    """Scans or averages of scans, as the rows of a sparse table."""

    place: Array  # [rows]
    start: Array  # [rows + 1] row i owns the entries from start[i] to start[i + 1]
    ap: Array  # [entries]
    dbm: Array  # [entries]
    presence: Array  # [entries]

    def row_of_entry(self) -> Array:
        return np.repeat(np.arange(len(self.place)), np.diff(self.start))

    def take(self, rows: Array) -> "Fingerprints":
        sizes = self.start[rows + 1] - self.start[rows]
        start = np.concatenate(([0], np.cumsum(sizes)))
        entries = np.repeat(self.start[rows] - start[:-1], sizes) + np.arange(start[-1])
        return Fingerprints(self.place[rows], start, self.ap[entries], self.dbm[entries], self.presence[entries])


class Clusters(NamedTuple):
    """Overlapping sets of places, each with the centroid of its core."""

    centroids: Array  # [access points, clusters]
    start: Array  # [clusters + 1]
    members: Array  # cluster i holds the places from start[i] to start[i + 1], ascending

    def places(self, cluster: int) -> Array:
        return self.members[self.start[cluster] : self.start[cluster + 1]]


@dataclass(frozen=True)
class Model:
    site: str
    settings: Settings
    bssids: tuple[str, ...]
    floors: tuple[str, ...]
    rooms: tuple[str, ...]
    ap_mhz: Array  # [access points] 0 where the survey has no channel
    places: Places
    fingerprints: Fingerprints
    clusters: Clusters
    geo: GeoReference | None = None
