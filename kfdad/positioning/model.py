"""A trained survey: plain arrays, from which each cluster's stages are fitted when first needed.

Sites that hear the same networks share one model, so that splitting a survey changes no answer.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kfdad.geo import GeoReference
from kfdad.positioning.features import Array
from kfdad.positioning.settings import Settings

_FAR_M = 1e9
_SURELY = 0.95


class Label(NamedTuple):
    """What a user has said of a site."""

    name: str
    geo: GeoReference | None = None
    ignored_names: tuple[str, ...] = ()  # networks of these names are no part of it, whatever their BSSIDs


class Networks(NamedTuple):
    """The access points, in the order of Model.bssids."""

    mhz: Array  # 0 where the survey has no channel
    router: Array  # the same number for all networks of one router
    born_s: Array  # a scan from before this time, or after the next, could not have heard it
    died_s: Array
    gone_chance: Array  # that it no longer existed when the survey ended

    @property
    def gone(self) -> Array:
        return self.gone_chance > _SURELY

    @property
    def short_lived(self) -> Array:
        """Those that some of the survey could not have heard."""
        return np.isfinite(self.born_s) | np.isfinite(self.died_s)


class Places(NamedTuple):
    """The classes of the discriminant."""

    point_m: Array  # [places] x + iy, NaN where only the room is known
    floor: Array  # [places] index into Model.floors, or -1. Two sites never share a floor
    room: Array  # [places] index into Model.rooms, or -1
    site: Array  # [places] index into Model.sites

    def take(self, chosen: Array) -> "Places":
        return Places(*(column[chosen] for column in self))

    def laid_out_m(self) -> Array:
        """All in one plane, with each floor, and each room that has no coordinates, far from the rest."""
        alone = -1 - np.arange(len(self.floor))
        return np.where(np.isnan(self.point_m), alone * _FAR_M, self.point_m + self.floor * _FAR_M)


class Fingerprints(NamedTuple):
    """Scans or averages of scans, as the rows of a sparse table."""

    place: Array  # [rows]
    time_s: Array  # [rows]
    start: Array  # [rows + 1] row i owns the entries from start[i] to start[i + 1]
    ap: Array  # [entries]
    dbm: Array  # [entries]
    presence: Array  # [entries]

    def row_of_entry(self) -> Array:
        return np.repeat(np.arange(len(self.place)), np.diff(self.start))

    def take(self, rows: Array) -> "Fingerprints":
        start, entries = spans(self.start, rows)
        return Fingerprints(
            self.place[rows], self.time_s[rows], start, self.ap[entries], self.dbm[entries], self.presence[entries]
        )

    def keep(self, entries: Array) -> "Fingerprints":
        """The same rows, with only the entries that are marked True."""
        start = np.concatenate(([0], np.cumsum(entries)))[self.start]
        return self._replace(start=start, ap=self.ap[entries], dbm=self.dbm[entries], presence=self.presence[entries])

    def by_access_point(self, count: int) -> tuple[Array, Array]:
        """The table on its side: where each access point starts, in a list of all entries."""
        order = np.argsort(self.ap, kind="stable")
        return np.searchsorted(self.ap[order], np.arange(count + 1)), order


def spans(start: Array, rows: Array) -> tuple[Array, Array]:
    """For some rows of a sparse table: where each starts among them, and all their entries."""
    sizes = start[rows + 1] - start[rows]
    own_start = np.concatenate(([0], np.cumsum(sizes)))
    return own_start, np.repeat(start[rows] - own_start[:-1], sizes) + np.arange(own_start[-1])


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
        np.bincount(group, rows.time_s) / sizes,
        np.searchsorted(cells // width, np.arange(len(sizes) + 1)),
        (cells % width).astype(np.int32),
        dbm.astype(np.float32),
        (weight / sizes[cells // width]).astype(np.float32),
    )


class Clusters(NamedTuple):
    """Overlapping sets of places, each with the centroid of its core."""

    centroids: Array  # [access points, clusters]
    core: Array  # [places] the cluster whose core holds it
    start: Array  # [clusters + 1]
    members: Array  # cluster i holds the places from start[i] to start[i + 1], ascending

    def places(self, cluster: int) -> Array:
        return self.members[self.start[cluster] : self.start[cluster + 1]]


class Anchors(NamedTuple):
    """Scans by which a place is known again, however it is renamed, moved or renumbered."""

    key: Array  # [anchors] a hash of the first scan of a visit to a place
    place: Array  # [anchors]


@dataclass(frozen=True)
class Model:
    sites: tuple[Label, ...]
    settings: Settings
    bssids: tuple[str, ...]
    floors: tuple[str, ...]
    rooms: tuple[str, ...]
    networks: Networks
    places: Places
    fingerprints: Fingerprints
    clusters: Clusters
    anchors: Anchors
    travellers: tuple[str, ...] = ()  # networks that are ignored, or say nothing of place
