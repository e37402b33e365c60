"""Hold a scan against the clusters near it, and merge what they say. Clusters are fitted on first use, and cached."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kfdad.positioning.amendments import Amendments
from kfdad.positioning.features import Array, Observation
from kfdad.positioning.model import Model
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.discriminant import Discriminant
from kfdad.positioning.tracking.levels import LevelMap
from kfdad.positioning.tracking.recognition import Fit, measure_fit
from kfdad.positioning.tracking.selection import Selector
from kfdad.positioning.tracking.tables import Tables, tabulate_cluster

# Enough for the three clusters around a walker on uji, where each takes 1.5 MB.
CACHE_BYTES = 5 << 20
# Work on files jumps about.
BATCH_CACHE_BYTES = 256 << 20
# Where silences are excused, the levels that were heard must say more: up to this many times as much again.
_LEVELS_FOR_SILENCES = 3.0
# Grafted levels are smoother than surveyed ones, so they are believed this much less.
_GRAFT_DISCOUNT = 0.3


@dataclass(frozen=True)
class Matching:
    """The stages that weigh a scan. A caller may replace any with a class that has the same methods."""

    selector: Callable[[Model, Amendments], Selector] = Selector
    discriminant: Callable[[Tables, Settings], Discriminant] = Discriminant
    level_map: Callable[[Tables, Settings], LevelMap] = LevelMap


class Cluster(NamedTuple):
    places: Array
    aps: Array
    row_of_ap: Array  # [site's access points] in the tables of the two stages
    discriminant: Discriminant
    levels: LevelMap

    @property
    def nbytes(self) -> int:
        tables = [*self, *vars(self.discriminant).values(), *vars(self.levels).values(), *self.discriminant.project]
        return sum(table.nbytes for table in tables if isinstance(table, np.ndarray))


class Scores(NamedTuple):
    """What one cluster says of each of its places, as logarithms."""

    places: Array
    weight: float
    by_discriminant: Array
    by_levels: Array


class Evidence(NamedTuple):
    """What one observation says of one model, whatever came before."""

    seen: Observation
    places: Array  # [candidates] ascending
    likelihood: Array  # [candidates] about 1 for the best
    scores: list[Scores]
    cluster: Cluster  # the one that holds the best place
    best: int  # that place, among the cluster's
    mapped: bool  # whether it has coordinates
    fit: Fit  # to it
    grafted: float  # the share of the routers heard that the survey lacks


class Matcher:
    def __init__(self, model: Model, cache_bytes: int = CACHE_BYTES, stages: Matching | None = None) -> None:
        self.model, self._cache_bytes, self._stages = model, cache_bytes, stages or Matching()
        self._mapped = ~np.isnan(model.places.point_m)
        self._mixed = self._mapped.any() and not self._mapped.all()
        self.amend(Amendments.as_surveyed(model))

    def amend(self, amendments: Amendments) -> None:
        self._amendments = amendments
        self._grafted = bool((amendments.grafts.ap >= len(self.model.bssids)).any())
        self.selector = self._stages.selector(self.model, amendments)
        self._cache: dict[int, Cluster] = {}  # least recently used first

    @property
    def cached_bytes(self) -> int:
        return sum(cluster.nbytes for cluster in self._cache.values())

    def cluster(self, number: int) -> Cluster:
        cluster = self._cache.pop(number, None)
        if cluster is None:
            self._make_room()
            cluster = self._fit(number)
        self._cache[number] = cluster
        return cluster

    def _make_room(self) -> None:
        """For one more cluster of the usual size, and before fitting it, which is when memory peaks."""
        while (count := len(self._cache)) > self.model.settings.selected_clusters:
            if self.cached_bytes * (count + 1) / count <= self._cache_bytes:
                break
            del self._cache[next(iter(self._cache))]

    def _fit(self, number: int) -> Cluster:
        tables, settings = tabulate_cluster(self.model, number, self._amendments), self.model.settings
        row_of_ap = np.full(len(self._amendments.dropped), len(tables.aps), np.int32)
        row_of_ap[tables.aps] = np.arange(len(tables.aps))
        stages = self._stages.discriminant(tables, settings), self._stages.level_map(tables, settings)
        return Cluster(tables.places, tables.aps, row_of_ap, *stages)

    def weigh(self, seen: Observation) -> Evidence:
        compared, scores = [], []
        grafted = 0.0
        if self._grafted:
            grafted = float(seen.voice @ (seen.aps >= len(self.model.bssids)) / seen.voice.sum())
        trust = 1 - _GRAFT_DISCOUNT * grafted
        for number, weight in self.selector.select(seen):
            cluster = self.cluster(number)
            rows = cluster.row_of_ap[seen.aps]
            likeness = cluster.discriminant.compare(rows, seen)
            by_levels = cluster.levels.fit(rows, seen) * (trust * (1 + _LEVELS_FOR_SILENCES * likeness.excused))
            scores.append(Scores(cluster.places, weight, cluster.discriminant.log_scores(likeness) * trust, by_levels))
            compared.append((cluster, rows, likeness))
        places, likelihood, winner, best = self.merge(scores, self.model.settings)
        cluster, rows, likeness = compared[winner]
        mapped = bool(self._mapped[cluster.places[best]])
        # Another floor shows most in what is silent there. The next room hears much the same, and shows in the levels.
        novelty = cluster.discriminant.novelty(likeness.strict if mapped else likeness.lenient)
        fit = measure_fit(seen, cluster.levels, rows, best, novelty, mapped)
        return Evidence(seen, places, likelihood, scores, cluster, best, mapped, fit, grafted)

    def merge(self, scores: Sequence[Scores], settings: Settings) -> tuple[Array, Array, int, int]:
        """The candidates and their likelihoods; the cluster with the best place, and that place within it."""
        logs = [self._log_likelihood(each, settings) for each in scores]
        bests = [int(each.argmax()) for each in logs]
        peaks = [float(each[best]) for each, best in zip(logs, bests, strict=True)]
        winner = peaks.index(max(peaks))
        if len(scores) == 1:
            return scores[0].places, np.exp(logs[0] - peaks[0]), 0, bests[0]
        total, weight = np.zeros((2, len(self._mapped)), np.float32)
        for each, log in zip(scores, logs, strict=True):
            total[each.places] += each.weight * np.exp(log - peaks[winner])
            weight[each.places] += each.weight
        places = weight.nonzero()[0]
        # Hard scores compare only within a cluster, so nearness decides between clusters.
        likelihood = total[places] if settings.classes == "hard" else total[places] / weight[places]
        return places, likelihood, winner, bests[winner]

    def _log_likelihood(self, scores: Scores, settings: Settings) -> Array:
        log = settings.sharpness * scores.by_discriminant + settings.level_weight * scores.by_levels
        if not self._mixed:
            return log
        # A learned room and a point within it are no rivals, although the discriminant tells them apart.
        mapped = self._mapped[scores.places]
        by_levels = scores.by_levels - scores.by_levels.max() + log.max()
        return np.where(mapped != mapped[log.argmax()], np.maximum(log, by_levels), log)
