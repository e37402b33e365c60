"""The k-nearest-neighbour methods that kfdad is measured against."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_matrix

from kfdad.positioning.features import SILENT_DBM, TINY, Array, sorensen, strength
from kfdad.records import DEFAULT_FLOOR, Fix, Place, Scan

_RADAR_K = 3
_WEIGHTED_K = 5


class Neighbours:
    """Searches the mean fingerprint of each surveyed place."""

    def __init__(self, survey: Sequence[Scan]) -> None:
        self._index: dict[str, int] = {}
        places: dict[Place, int] = {}
        placed = [(places.setdefault(scan.place, len(places)), scan.readings) for scan in survey if scan.place]
        self._places = list(places)
        aps = [self._index.setdefault(each.bssid, len(self._index)) for _, readings in placed for each in readings]
        place = np.array([number for number, readings in placed for _ in readings])
        dbm = np.array([each.dbm for _, readings in placed for each in readings])
        share = 1 / np.bincount([number for number, _ in placed])[place]
        shape = len(self._index), len(places)
        self._levels = csr_matrix((share * (dbm - SILENT_DBM), (aps, place)), shape)
        self._features = csr_matrix((share * strength(dbm, 2), (aps, place)), shape)
        self._squares = np.ravel(self._levels.power(2).sum(axis=0))
        self._totals = np.ravel(self._features.sum(axis=0))

    def radar(self, scans: Sequence[Scan]) -> Iterator[Fix]:
        """Bahl and Padmanabhan, 2000: the plain mean of the three nearest by Euclidean distance in dBm."""
        for scan in scans:
            aps, dbm = self._known(scan)
            distances = self._squares - 2 * (dbm - SILENT_DBM) @ self._levels[aps]
            nearest = np.argsort(distances, kind="stable")[:_RADAR_K]
            yield self._vote(scan, nearest, np.ones(len(nearest)))

    def weighted(self, scans: Sequence[Scan]) -> Iterator[Fix]:
        """The five nearest by Sørensen distance on squared strengths, weighted by its inverse."""
        for scan in scans:
            aps, dbm = self._known(scan)
            distances = sorensen(strength(dbm, 2), self._features[aps].toarray(), self._totals)
            nearest = np.argsort(distances, kind="stable")[:_WEIGHTED_K]
            yield self._vote(scan, nearest, 1 / (np.maximum(distances[nearest], 0) + TINY))

    def _known(self, scan: Scan) -> tuple[Array, Array]:
        known = [reading for reading in scan.readings if reading.bssid in self._index]
        return np.array([self._index[each.bssid] for each in known], int), np.array([each.dbm for each in known], float)

    def _vote(self, scan: Scan, nearest: Array, weights: Array) -> Fix:
        voters: list[tuple[Place, float]] = [(self._places[row], w) for row, w in zip(nearest, weights, strict=True)]
        rooms: dict[str | None, float] = defaultdict(float)
        floors: dict[str, float] = defaultdict(float)
        points = [(complex(place.x, place.y), w) for place, w in voters if place.x is not None and place.y is not None]
        for place, weight in voters:
            rooms[place.room] += weight
            floors[place.floor or DEFAULT_FLOOR] += weight
        fix = Fix(scan.time, "located", room=max(rooms, key=rooms.__getitem__))
        if not points:
            return fix
        mean = sum(point * weight for point, weight in points) / sum(weight for _, weight in points)
        return fix._replace(x=mean.real, y=mean.imag, floor=max(floors, key=floors.__getitem__))
