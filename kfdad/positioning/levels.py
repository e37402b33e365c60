"""A cluster's map of expected levels. Unlike the discriminant, it can judge a scan without its silences."""

import numpy as np

from kfdad.positioning.features import LOUDEST_DBM, TINY, Array, Observation, strength

# An access point that a place never heard is expected this faint, and this weakly so.
_UNHEARD_DBM = -100.0
_UNHEARD_WEIGHT = 0.01
# Levels scatter around the map like Student's t, so that one wild reading counts little.
_SCATTER_DB = 10.0
# Readings err together, so a hundred of them are worth hardly more than ten.
_WORTH = 5.5
_TEMPERING = 0.8
# A scan's common offset is believed as if this many more readings had shown none.
_OFFSET_PRIOR = 2.0
# A card's hearing fades out over a few decibels, and readings that just missed it were above their mean.
_DEAFNESS_EDGE_DB = 4.0
_DEAFNESS_GAIN = 1.3
_GUESS_SHARPNESS = 2.0
# Less than these is not worth the time.
_MIN_BLIND = 0.05
_MIN_GUESS = 0.003


class LevelMap:
    """Its tables are [access points + 1, places]. The last row stands for all that the cluster never heard."""

    def __init__(self, presence: Array, dbm: Array, pooling: Array) -> None:
        """`pooling` [fingerprints, places] lets neighbours share what they heard."""
        heard = presence @ pooling
        self.dbm = ((presence * dbm) @ pooling + _UNHEARD_WEIGHT * _UNHEARD_DBM) / (heard + _UNHEARD_WEIGHT)
        self.presence = heard / pooling.sum(axis=0)

    def fit(self, rows: Array, seen: Observation) -> tuple[Array, Array]:
        """Each place's log likelihood of the levels heard, whatever the card's gain; and that gain in dB."""
        residual_db = np.minimum(seen.dbm, LOUDEST_DBM)[:, None] - self.dbm[rows]
        weight = self.presence[rows]
        offset_db = np.einsum("ij,ij->j", weight, residual_db) / (weight.sum(axis=0) + _OFFSET_PRIOR)
        residual_db -= offset_db
        surprise = np.log(residual_db**2 / _SCATTER_DB**2 + 1)
        return seen.presence @ surprise * (-_WORTH / (float(seen.presence.sum()) + 1) ** _TEMPERING), offset_db

    def misfit(self, rows: Array, seen: Observation, place: int, offset_db: float) -> float:
        """The Sørensen distance to a place, over the access points heard alone."""
        heard, expected = strength(seen.dbm, 2), strength(self.dbm[rows, place] + offset_db, 2)
        return float(seen.presence @ np.abs(heard - expected) / (seen.presence @ (heard + expected) + TINY))

    def guess(
        self, silent: Array, blind: Array, deaf_below_dbm: float, fit: Array, power: float
    ) -> tuple[Array, Array]:
        """Rows and features for the silences that are no evidence: what the places that fit the rest would hear.

        So one cached projector serves partial scans, deaf cards and sites that lost access points.
        """
        deaf = deaf_below_dbm > _UNHEARD_DBM
        rows = (silent if deaf else silent & (blind > _MIN_BLIND)).nonzero()[0]
        if not len(rows):
            return rows, blind[:0]
        belief = np.exp(_GUESS_SHARPNESS * (fit - fit.max()))
        belief /= belief.sum()
        dbm = self.dbm[rows] @ belief
        features = blind[rows] * strength(dbm, power)
        if deaf:
            inaudible = 0.5 + 0.5 * np.tanh((deaf_below_dbm - dbm) / _DEAFNESS_EDGE_DB - 1)
            features = np.maximum(
                features, _DEAFNESS_GAIN * inaudible * strength(np.minimum(dbm, deaf_below_dbm), power)
            )
        features *= self.presence[rows] @ belief
        worthwhile = features > _MIN_GUESS
        return rows[worthwhile], features[worthwhile]
