"""One cluster's answer to a scan: how likely each of its places is."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning import kfda
from kfdad.positioning.features import LOUDEST_DBM, TINY, Array, Observation, closeness, sorensen, strength
from kfdad.positioning.model import Model

# An access point that a place never heard is expected this faint, and this weakly so.
_UNHEARD_DBM = -100.0
_UNHEARD_WEIGHT = 0.01
# Levels scatter around the map like Student's t, so that one wild reading counts little.
_LEVEL_SCALE_DB = 5.0
_LEVEL_FREEDOM = 4.0
_LEVEL_WORTH = 5.5
_LEVEL_TEMPERING = 0.8
# A scan's common offset is believed as if this many more readings had shown none.
_OFFSET_PRIOR = 2.0
_DEAFNESS_EDGE_DB = 4.0
# Without this, a densely surveyed corridor attracts scans from the rooms beside it.
_DENSITY_POWER = 0.7
_MIN_SCORE = 0.01
_MIN_SHARED_APS = 3
# Of features, about 2 dB. Where all fingerprints are alike, less would magnify rounding errors.
_MIN_VARIANCE = 1e-3
_FILL_SHARPNESS = 2.0
_FILL_GAIN = 1.3
_MIN_BLIND = 0.05
_MIN_FILL = 0.003


class Match(NamedTuple):
    """A scan held against one cluster."""

    projector: "Projector"
    log_likelihood: Array  # [cluster's places]
    level_fit: Array  # [cluster's places] the part of it that ignores silence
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
        points_m = model.places.take(self.places).laid_out_m()
        blur = closeness(points_m, points_m, settings.blur_m)
        blur[blur < TINY] = 0

        # Neighbours pool what they heard: [access points + 1, places].
        pooling = to_places @ blur
        heard = presence @ pooling
        self.expected_dbm = ((presence * dbm) @ pooling + _UNHEARD_WEIGHT * _UNHEARD_DBM) / (heard + _UNHEARD_WEIGHT)
        self.expected_presence = heard / blur.sum(axis=0)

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
        tables = [*vars(self).values(), *self.project]
        return sum(table.nbytes for table in tables if isinstance(table, np.ndarray))

    def kernel_matrix(self) -> Array:
        columns = np.ascontiguousarray(self.features.T)
        heard = (np.flatnonzero(column) for column in columns)
        return np.stack([self._kernel(rows, column[rows]) for rows, column in zip(heard, columns, strict=True)])

    def match(self, seen: Observation) -> Match:
        settings = self._settings
        rows = self.row_of_ap[seen.aps]
        level_fit, offset_db = self._fit_levels(rows, seen)
        features = seen.presence * strength(seen.dbm, settings.power)
        if settings.shared_aps_only:
            features = features * self._used[rows]
        rows, features = self._fill_blind_spots(rows, features, seen, level_fit)
        kernel_values = self._kernel(rows, features / (float(features.sum()) + TINY) ** settings.levelling)
        scores = self.project(kernel_values)
        if settings.classes == "soft":
            log_scores = np.log(np.maximum(scores, _MIN_SCORE * max(float(scores.max()), _MIN_SCORE)))
        else:
            log_scores = scores - scores.max()
        log_likelihood = settings.sharpness * log_scores + settings.level_weight * level_fit
        novelty = 1 - float(kernel_values @ self._precision @ kernel_values)
        return Match(self, log_likelihood, level_fit, offset_db, novelty)

    def _kernel(self, rows: Array, features: Array) -> Array:
        """[fingerprints]"""
        columns = self.features[rows]
        if self._settings.kernel == "sorensen":
            distances = sorensen(features, columns, self._totals)
        else:
            squares = np.einsum("ij,ij->j", self.features, self.features)
            distances = (squares - 2 * features @ columns + features @ features) / self._variance
        return np.exp(-self._settings.gamma * distances)

    def _fit_levels(self, rows: Array, seen: Observation) -> tuple[Array, Array]:
        """Each place's log likelihood of the levels heard, whatever the card's gain."""
        residual_db = np.minimum(seen.dbm, LOUDEST_DBM)[:, None] - self.expected_dbm[rows]
        weight = self.expected_presence[rows]
        offset_db = np.einsum("ij,ij->j", weight, residual_db) / (weight.sum(axis=0) + _OFFSET_PRIOR)
        residual_db -= offset_db
        surprise = np.log(residual_db**2 / (_LEVEL_FREEDOM * _LEVEL_SCALE_DB**2) + 1)
        # Readings err together, so a hundred of them are worth hardly more than ten.
        readings = float(seen.presence.sum()) + 1
        return seen.presence @ surprise * (-_LEVEL_WORTH / readings**_LEVEL_TEMPERING), offset_db

    def _fill_blind_spots(
        self, rows: Array, features: Array, seen: Observation, level_fit: Array
    ) -> tuple[Array, Array]:
        """Where silence is no evidence, put what the places that fit the rest would hear.

        So one cached projector serves partial scans, deaf cards and sites that lost access points.
        """
        power, deaf = self._settings.power, seen.deaf_below_dbm > _UNHEARD_DBM
        blind = seen.blind[self.aps]
        fillable = self._used.copy()
        fillable[rows] = False
        silent = (fillable[:-1] if deaf else fillable[:-1] & (blind > _MIN_BLIND)).nonzero()[0]
        if not len(silent):
            return rows, features
        belief = np.exp(_FILL_SHARPNESS * (level_fit - level_fit.max()))
        belief /= belief.sum()
        dbm = self.expected_dbm[silent] @ belief
        fill = blind[silent] * strength(dbm, power)
        if deaf:
            inaudible = 0.5 + 0.5 * np.tanh((seen.deaf_below_dbm - dbm) / _DEAFNESS_EDGE_DB - 1)
            fill = np.maximum(fill, _FILL_GAIN * inaudible * strength(np.minimum(dbm, seen.deaf_below_dbm), power))
        fill *= self.expected_presence[silent] @ belief
        worthwhile = fill > _MIN_FILL
        return np.concatenate([rows, silent[worthwhile]]), np.concatenate([features, fill[worthwhile]])


def _shared_aps(presence: Array) -> Array:
    """The access points that every place hears or, if too few, those that most places hear."""
    places_hearing = np.count_nonzero(presence, axis=1)
    return places_hearing >= max(1, np.sort(places_hearing)[-_MIN_SHARED_APS:][0])
