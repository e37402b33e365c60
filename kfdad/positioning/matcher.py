"""Select the clusters near a scan, and merge what their cached projectors say."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import Array, Observation, sorensen, strength
from kfdad.positioning.model import Model
from kfdad.positioning.projector import Match, Projector

# Enough for the clusters around a walker. Work on files jumps about, and asks for more.
CACHE_BYTES = 12 << 20
BATCH_CACHE_BYTES = 256 << 20
_MISFIT_WEIGHT = 0.65


class Evidence(NamedTuple):
    """What one observation says, before any tracking."""

    places: Array  # [candidates] ascending
    likelihood: Array  # [candidates] the best is 1
    match: Match  # with the cluster that holds the best place
    best: int  # that place, among the cluster's
    misfit: float  # 0 to 1: of the levels heard to those expected there

    @property
    def strangeness(self) -> float:
        """Large when the scan is like no fingerprint and the best place explains it badly."""
        return self.match.novelty + _MISFIT_WEIGHT * self.misfit


class Matcher:
    def __init__(self, model: Model, cache_bytes: int = CACHE_BYTES) -> None:
        self._model, self._cache_bytes = model, cache_bytes
        self._centroid_totals = model.clusters.centroids.sum(axis=0)
        self._cache: dict[int, Projector] = {}  # least recently used first

    @property
    def cached_bytes(self) -> int:
        return sum(projector.nbytes for projector in self._cache.values())

    def select(self, seen: Observation) -> list[tuple[int, float]]:
        """The nearest clusters, each with a weight that falls to zero at the margin."""
        settings = self._model.settings
        if len(self._centroid_totals) == 1:
            return [(0, 1.0)]
        features = seen.presence * strength(seen.dbm, settings.power)
        distances = sorensen(features, self._model.clusters.centroids[seen.aps], self._centroid_totals)
        nearest = distances.argsort()[: settings.selected_clusters]
        weights = 1 - (distances[nearest] - distances[nearest[0]]) / settings.selection_margin
        return [pair for pair in zip(nearest.tolist(), weights.tolist(), strict=True) if pair[1] > 0]

    def projector(self, cluster: int) -> Projector:
        projector = self._cache.pop(cluster, None)
        if projector is None:
            projector = Projector(self._model, cluster)
            spared = self._model.settings.selected_clusters
            while len(self._cache) > spared and self.cached_bytes + projector.nbytes > self._cache_bytes:
                del self._cache[next(iter(self._cache))]
        self._cache[cluster] = projector
        return projector

    def weigh(self, seen: Observation) -> Evidence:
        selected = self.select(seen)
        matches = [self.projector(cluster).match(seen) for cluster, _ in selected]
        peaks = [float(match.log_likelihood.max()) for match in matches]
        match = matches[peaks.index(max(peaks))]
        likelihoods = [np.exp(each.log_likelihood - max(peaks)) for each in matches]
        if len(matches) == 1:
            places, likelihood = match.projector.places, likelihoods[0]
        else:
            places, index = np.unique(np.concatenate([each.projector.places for each in matches]), return_inverse=True)
            weight = np.repeat([weight for _, weight in selected], list(map(len, likelihoods)))
            likelihood = np.bincount(index, weight * np.concatenate(likelihoods)) / np.bincount(index, weight)
            if self._model.settings.classes == "hard":
                # Such scores compare only within a cluster, so nearness decides between clusters.
                likelihood *= np.bincount(index, weight)
        best = int(match.log_likelihood.argmax())
        rows = match.projector.row_of_ap[seen.aps]
        misfit = match.projector.levels.misfit(rows, seen, best, float(match.offset_db[best]))
        return Evidence(places, likelihood, match, best, misfit)
