"""One cluster's answer to a scan: how likely each of its places is."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning import kfda
from kfdad.positioning.features import LOUDEST_DBM, TINY, Array, Observation, closeness, sorensen, strength
from kfdad.positioning.levels import LevelMap
from kfdad.positioning.model import Model

# Without this, a densely surveyed corridor attracts scans from the rooms beside it.
_DENSITY_POWER = 0.7
_MIN_SCORE = 0.01
_MIN_SHARED_APS = 3
# Of features, about 2 dB. Where all fingerprints are alike, less would magnify rounding errors.
_MIN_VARIANCE = 1e-3


class Match(NamedTuple):
    """A scan held against one cluster."""

    projector: "Projector"
    log_likelihood: Array  # [cluster's places]
    offset_db: Array  # [cluster's places] how much louder the scan is than each
    novelty: float  # 0 to 1: the part of the scan that no mix of fingerprints explains


class Projector:
    """The fitted discriminant of one cluster, and its map of expected levels."""

    def __init__(self, model: Model, cluster: int) -> None:
        self._settings = settings = model.settings
        self.places = model.clusters.places(cluster)
        prints = model.fingerprints.take(np.flatnonzero(np.isin(model.fingerprints.place, self.places)))
        self.aps, ap = np.unique(prints.ap, return_inverse=True)
        # Tables have a last, empty row for the access points that the cluster never heard.
        self.row_of_ap = np.full(len(model.bssids), len(self.aps), np.int32)
        self.row_of_ap[self.aps] = np.arange(len(self.aps))

        presence, dbm = np.zeros((2, len(self.aps) + 1, len(prints.place)), np.float32)
        entries = ap, prints.row_of_entry()
        presence[entries], dbm[entries] = prints.presence, np.minimum(prints.dbm, LOUDEST_DBM)
        membership = (prints.place[:, None] == self.places).astype(np.float32)
        to_places = membership / membership.sum(axis=0)
        places = model.places.take(self.places)
        points_m, mapped = places.laid_out_m(), ~np.isnan(places.point_m)
        self._mapped = mapped if mapped.any() and not mapped.all() else None
        blur = closeness(points_m, points_m, settings.blur_m)
        blur[blur < TINY] = 0
        self.levels = LevelMap(presence, dbm, to_places @ blur)

        self._used = _shared_aps(presence @ to_places) if settings.shared_aps_only else np.ones(len(dbm), bool)
        features = presence * strength(dbm, settings.power) * self._used[:, None]
        self.features = features / (features.sum(axis=0) + TINY) ** settings.levelling
        self._totals = self.features.sum(axis=0)
        self._variance = max(2 * float(self.features.var(axis=1).sum()), _MIN_VARIANCE)

        kernel = self.kernel_matrix()
        precision = kfda.regularised_inverse(kernel, settings.ridge)
        if settings.classes == "soft":
            projection = kfda.optimal_scoring(precision, membership @ (blur / blur.sum(axis=0) ** _DENSITY_POWER))
        else:
            projection = kfda.nearest_mean(kernel, membership, settings.ridge)
        self._precision = precision.astype(np.float32)
        self.project = kfda.Projection(*(part.astype(np.float32) for part in projection))

    @property
    def nbytes(self) -> int:
        tables = [*vars(self).values(), *vars(self.levels).values(), *self.project]
        return sum(table.nbytes for table in tables if isinstance(table, np.ndarray))

    def kernel_matrix(self) -> Array:
        columns = np.ascontiguousarray(self.features.T)
        heard = (np.flatnonzero(column) for column in columns)
        return np.stack([self._kernel(rows, column[rows]) for rows, column in zip(heard, columns, strict=True)])

    def match(self, seen: Observation) -> Match:
        settings = self._settings
        rows = self.row_of_ap[seen.aps]
        level_fit, offset_db = self.levels.fit(rows, seen)
        features = seen.presence * strength(seen.dbm, settings.power)
        if settings.shared_aps_only:
            features = features * self._used[rows]
        silent = self._used.copy()
        silent[rows] = False
        guessed = self.levels.guess(silent[:-1], seen.blind[self.aps], seen.deaf_below_dbm, level_fit, settings.power)
        rows, features = np.concatenate([rows, guessed[0]]), np.concatenate([features, guessed[1]])

        kernel_values = self._kernel(rows, features / (float(features.sum()) + TINY) ** settings.levelling)
        scores = self.project(kernel_values)
        if settings.classes == "soft":
            log_scores = np.log(np.maximum(scores, _MIN_SCORE * max(float(scores.max()), _MIN_SCORE)))
        else:
            log_scores = scores - scores.max()
        log_likelihood = settings.sharpness * log_scores + settings.level_weight * level_fit
        if self._mapped is not None:
            # A learned room and a point within it are no rivals, although the discriminant tells them apart.
            other_kind = self._mapped != self._mapped[log_likelihood.argmax()]
            by_levels = level_fit - level_fit.max() + log_likelihood.max()
            log_likelihood = np.where(other_kind, np.maximum(log_likelihood, by_levels), log_likelihood)
        novelty = 1 - float(kernel_values @ self._precision @ kernel_values)
        return Match(self, log_likelihood, offset_db, novelty)

    def _kernel(self, rows: Array, features: Array) -> Array:
        """[fingerprints]"""
        columns = self.features[rows]
        if self._settings.kernel == "sorensen":
            distances = sorensen(features, columns, self._totals)
        else:
            squares = np.einsum("ij,ij->j", self.features, self.features)
            distances = (squares - 2 * features @ columns + features @ features) / self._variance
        return np.exp(-self._settings.gamma * distances)


def _shared_aps(presence: Array) -> Array:
    """The access points that every place hears or, if too few, those that most places hear."""
    places_hearing = np.count_nonzero(presence, axis=1)
    return places_hearing >= max(1, np.sort(places_hearing)[-_MIN_SHARED_APS:][0])
