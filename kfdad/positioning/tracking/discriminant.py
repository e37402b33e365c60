"""One cluster's kernel Fisher discriminant: a score for each of its places."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning import kfda
from kfdad.positioning.features import TINY, Array, Observation, strength
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.tables import Tables

# Scores are regression estimates, and below this share of the best they are only noise.
_MIN_SCORE = 0.01
_MIN_SHARED_APS = 3
# A sound scan lacks about this share of its nearest fingerprint. Excusing less than the least is not worth the time.
_USUALLY_LACKING = 0.15
_MIN_EXCUSED, _MAX_EXCUSED = 0.1, 0.9
# Of features, about 2 dB. Where all fingerprints are alike, less would magnify rounding errors.
_MIN_VARIANCE = 1e-3
# Of features: more than their rounding errors, and less than any reading.
_SLIGHT = 1e-4


class Likeness(NamedTuple):
    """The kernel between a scan and each fingerprint."""

    strict: Array
    lenient: Array  # with some of the scan's silences excused
    excused: float  # that share


class Discriminant:
    def __init__(self, tables: Tables, settings: Settings) -> None:
        self._settings, self._aps = settings, tables.aps
        presence, dbm, self._known = tables.fingerprints
        self._used = _shared_aps(presence @ tables.membership) if settings.shared_aps_only else None
        self._features = presence**settings.presence_power * strength(dbm, settings.power)
        if self._used is not None:
            self._features *= self._used[:, None]
        # What counts towards a fingerprint's total.
        self._counted = self._features if self._known is None else self._features * self._known
        self._totals = self._counted.sum(axis=0)
        self._partly_known: Array = np.zeros(0, bool) if self._known is None else self._known.min(axis=1) < 1
        self._variance = max(2 * float(self._features.var(axis=1).sum()), _MIN_VARIANCE)

        kernel = self.kernel_matrix()
        precision = kfda.regularised_inverse(kernel, settings.ridge)
        if settings.classes == "soft":
            classes = tables.membership @ (tables.blur / tables.blur.sum(axis=0) ** settings.evenness)
            projection = kfda.optimal_scoring(precision, classes)
        else:
            projection = kfda.nearest_mean(kernel, tables.membership, settings.ridge)
        self._precision = precision.astype(np.float32)
        self.project = kfda.Projection(*(part.astype(np.float32) for part in projection))

    def kernel_matrix(self) -> Array:
        """[fingerprints, fingerprints]"""
        if self._settings.kernel == "gaussian":
            return np.array([self._kernel(column, self._features, None, self._totals) for column in self._features.T])
        # [i, j] fingerprint j's total, over what i could have heard
        totals = self._totals[None] if self._known is None else self._known.T @ self._counted
        gain = self._gain(totals, totals.T)
        shared = np.zeros(gain.shape, np.float32)
        for number, column in enumerate(np.ascontiguousarray(self._features.T)):
            rows = column.nonzero()[0]
            common = np.minimum(self._features[rows, number:], column[rows, None] * gain[number, number:])
            if self._known is None:
                shared[number, number:] = common.sum(axis=0)
            else:
                shared[number, number:] = self._known[rows, number] @ (common * self._known[rows, number:])
        kernel = self._likeness(shared, totals + totals.T * gain)
        return np.triu(kernel) + np.triu(kernel, 1).T

    def compare(self, rows: Array, seen: Observation) -> Likeness:
        settings = self._settings
        features = seen.presence**settings.presence_power * strength(seen.dbm, settings.power)
        if self._used is not None:
            features *= self._used[rows]
        columns, known, totals = self._features.take(rows, axis=0), None, self._totals
        if self._known is not None and self._partly_known[rows].any():
            known = self._known.take(rows, axis=0)
        if seen.blind is not None:
            totals = np.maximum(totals - seen.blind[self._aps].dot(self._counted[:-1]), 0)
        values = self._kernel(features, columns, known, totals)
        # If even the nearest fingerprint has much that the scan lacks, the scan was cut short or routers are gone.
        nearest = values.argmax()
        lacking = 1 - float(self._counted[:, nearest][rows].sum()) / (float(totals[nearest]) + TINY)
        excused = min(settings.leniency * (lacking - _USUALLY_LACKING), _MAX_EXCUSED)
        if excused < _MIN_EXCUSED:
            return Likeness(values, values, 0.0)
        totals = totals + excused * (self._counted[rows].sum(axis=0) - totals)
        return Likeness(values, self._kernel(features, columns, known, totals), excused)

    def log_scores(self, likeness: Likeness) -> Array:
        """[places]"""
        scores = self.project(likeness.lenient)
        if self._settings.classes == "hard":
            return scores - scores.max()
        return np.log(np.maximum(scores, _MIN_SCORE * max(float(scores.max()), _MIN_SCORE)))

    def novelty(self, kernel_values: Array) -> float:
        """From 0 to 1: the variance that a Gaussian process on the fingerprints leaves at the scan."""
        return 1 - float((kernel_values.dot(self._precision)).dot(kernel_values))

    def _kernel(self, features: Array, columns: Array, known: Array | None, totals: Array) -> Array:
        """Over the access points that both sides could have heard. The tables hold only those that the scan did."""
        settings = self._settings
        if settings.kernel == "gaussian":
            squares = np.einsum("ij,ij->j", self._features, self._features)
            return np.exp(
                -settings.gamma * (squares - (2 * features).dot(columns) + features.dot(features)) / self._variance
            )
        own_totals = float(features.sum()) if known is None else features.dot(known)
        gain = self._gain(totals, own_totals)
        shared = np.minimum(columns, features[:, None] * gain)
        shared = shared.sum(axis=0) if known is None else np.einsum("ij,ij->j", shared, known)
        return self._likeness(shared, totals + own_totals * gain)

    def _gain(self, totals: Array, own_totals: Array | float) -> Array:
        """Levelling scales both sides by their totals. Only the ratio matters, so one side takes it all."""
        return ((totals + _SLIGHT) / (own_totals + _SLIGHT)) ** self._settings.levelling

    def _likeness(self, shared: Array, both: Array) -> Array:
        """exp(-gamma * Sørensen distance)"""
        return np.exp((shared / (both + _SLIGHT) - 0.5) * (2 * self._settings.gamma))


def _shared_aps(presence: Array) -> Array:
    """The access points that every place hears or, if too few, those that most places hear."""
    places_hearing = np.count_nonzero(presence, axis=1)
    return places_hearing >= max(1, np.sort(places_hearing)[-_MIN_SHARED_APS:][0])
