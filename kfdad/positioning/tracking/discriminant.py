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
        self._features = presence * strength(dbm, settings.power)
        if self._used is not None:
            self._features *= self._used[:, None]
        # What counts towards a fingerprint's total.
        self._counted = self._features if self._known is None else self._features * self._known
        self._totals = self._counted.sum(axis=0)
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
        totals = np.broadcast_to(self._totals, (len(self._totals),) * 2)
        if self._known is not None:
            totals = self._known.T @ self._counted
        kernel = []
        for number, column in enumerate(np.ascontiguousarray(self._features.T)):
            rows = column.nonzero()[0]
            known = None if self._known is None else self._known[rows] * self._known[rows, number, None]
            kernel.append(self._kernel(column[rows], self._features[rows], known, totals[number]))
        return (np.array(kernel) + np.transpose(kernel)) / 2

    def compare(self, rows: Array, seen: Observation) -> Likeness:
        settings = self._settings
        features = seen.presence * strength(seen.dbm, settings.power)
        if self._used is not None:
            features *= self._used[rows]
        columns, known, totals = self._features[rows], None if self._known is None else self._known[rows], self._totals
        if seen.blind is not None:
            totals = np.maximum(totals - seen.blind[self._aps] @ self._counted[:-1], 0)
        values = self._kernel(features, columns, known, totals)
        # If even the nearest fingerprint has much that the scan lacks, the scan was cut short or routers are gone.
        nearest = values.argmax()
        lacking = 1 - float(self._counted[rows, nearest].sum()) / (float(totals[nearest]) + TINY)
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

    def novelty(self, likeness: Likeness) -> float:
        """From 0 to 1: the variance that a Gaussian process on the fingerprints leaves at the scan."""
        return 1 - float(likeness.strict @ self._precision @ likeness.strict)

    def _kernel(self, features: Array, columns: Array, known: Array | None, totals: Array) -> Array:
        """Over the access points that both sides could have heard. The tables hold only those that the scan did."""
        settings = self._settings
        if settings.kernel == "gaussian":
            squares = np.einsum("ij,ij->j", self._features, self._features)
            return np.exp(-settings.gamma * (squares - 2 * features @ columns + features @ features) / self._variance)
        own_totals = features.sum() if known is None else features @ known
        # Levelling scales both sides by their totals. Only the ratio matters, so one side takes it all.
        gain = ((totals + _SLIGHT) / (own_totals + _SLIGHT)) ** settings.levelling
        shared = np.minimum(columns, features[:, None] * gain)
        shared = shared.sum(axis=0) if known is None else np.einsum("ij,ij->j", shared, known)
        return np.exp((shared / (totals + own_totals * gain + _SLIGHT) - 0.5) * (2 * settings.gamma))


def _shared_aps(presence: Array) -> Array:
    """The access points that every place hears or, if too few, those that most places hear."""
    places_hearing = np.count_nonzero(presence, axis=1)
    return places_hearing >= max(1, np.sort(places_hearing)[-_MIN_SHARED_APS:][0])
