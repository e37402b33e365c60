"""Select the clusters whose centroids are nearest to a scan."""

import numpy as np

from kfdad.positioning.amendments import Amendments
from kfdad.positioning.features import TINY, Observation, sorensen, strength
from kfdad.positioning.model import Model


class Selector:
    def __init__(self, model: Model, amendments: Amendments) -> None:
        self._settings, self._centroids = model.settings, model.clusters.centroids
        grafts = amendments.grafts
        if len(grafts.ap) or amendments.dropped[: len(self._centroids)].any():
            features = grafts.weight * grafts.presence * strength(grafts.dbm, model.settings.power)
            cells = grafts.ap, model.clusters.core[grafts.place]
            heard, listened = np.zeros((2, len(amendments.dropped), self._centroids.shape[1]), np.float32)
            np.add.at(heard, cells, features)
            np.add.at(listened, cells, grafts.weight)
            heard /= listened + TINY
            heard[: len(self._centroids)] = np.maximum(heard[: len(self._centroids)], self._centroids)
            self._centroids = heard * ~amendments.dropped[:, None]
        self._totals = self._centroids.sum(axis=0)

    def select(self, seen: Observation) -> list[tuple[int, float]]:
        """Each with a weight that falls to zero at the margin."""
        settings = self._settings
        if len(self._totals) == 1:
            return [(0, 1.0)]
        features = seen.presence * strength(seen.dbm, settings.power)
        distances = sorensen(features, self._centroids.take(seen.aps, axis=0), self._totals)
        nearest = distances.argsort()[: settings.selected_clusters]
        least, *_ = found = distances[nearest].tolist()
        weights = (1 - (distance - least) / settings.selection_margin for distance in found)
        return [pair for pair in zip(nearest.tolist(), weights, strict=True) if pair[1] > 0]
