"""One cluster's map of expected levels. Unlike the discriminant, it judges only what was heard, and in decibels."""

import math

import numpy as np

from kfdad.positioning.features import TINY, Array, Observation, strength
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.tables import Tables

# An access point that a place seldom hears is expected near the noise floor, as if heard there in this share of scans.
_UNHEARD_PRESENCE = 0.02
# Readings err together, so a hundred of them are worth hardly more than ten.
_WORTH = 5.5
_TEMPERING = 0.8
# A scan's common offset is believed as if this many more routers had shown none.
_OFFSET_PRIOR = 1.0
# Where an access point is not known, it counts as if it were off by as much as a reading typically is.
_TYPICAL_ERROR_DB = 6.0

# Where a site has too few places to show how levels vary among them: about the median of the public sets of rooms.
_TYPICAL_VARIETY_DB = 7.0
_TYPICAL_PLACES = 0.3


class LevelMap:
    """Its tables are [access points + 1, places]."""

    def __init__(self, tables: Tables, settings: Settings) -> None:
        presence, dbm, self.known = tables.pooled
        self.dbm = (presence * dbm + _UNHEARD_PRESENCE * settings.unheard_dbm) / (presence + _UNHEARD_PRESENCE)
        self.presence = presence if self.known is None else presence * self.known
        self._scatter_db, self._aps = settings.scatter_db, tables.aps
        self.strength = (self.presence * strength(self.dbm, 2)).sum(axis=1)[:-1]
        known = np.ones_like(self.dbm) if self.known is None else self.known
        self._partly_known: Array = known.min(axis=1) < 1
        places = known.sum(axis=1) + TINY
        self.mean_dbm = (known * self.dbm).sum(axis=1) / places
        squares = (known * (self.dbm - self.mean_dbm[:, None]) ** 2).sum(axis=1)
        squares += _TYPICAL_PLACES * _TYPICAL_VARIETY_DB**2
        self.variety_db = np.sqrt(squares / (places + _TYPICAL_PLACES))
        # [places, access points + 1] Squared, so that a network that is seldom heard is hardly expected.
        self._routers = np.zeros(self.dbm.T.shape, np.float32)
        networks = np.zeros((tables.router.max(initial=0) + 1, self.dbm.shape[1]), np.float32)
        np.add.at(networks, tables.router, self.presence[:-1])
        self._routers[:, :-1] = (self.presence[:-1] ** 2 / np.maximum(networks[tables.router], 1)).T

    def expected_routers(self, place: int, blind: Array | None) -> Array:
        """[access points + 1] the share of a router that each stands for, if it should be heard at this place."""
        if blind is None:
            return self._routers[place]
        expected = self._routers[place].copy()
        expected[:-1] *= 1 - blind[self._aps]
        return expected

    def fit(self, rows: Array, seen: Observation) -> Array:
        """[places] the log likelihood of the levels heard, whatever the card's gain."""
        return self._fit(rows, seen)[0]

    def best_offset_db(self, rows: Array, seen: Observation) -> float:
        """That gain, at the place whose pattern fits best."""
        log_likelihood, offset_db = self._fit(rows, seen)
        return float(offset_db[log_likelihood.argmax()])

    def _fit(self, rows: Array, seen: Observation) -> tuple[Array, Array]:
        residual_db = seen.dbm[:, None] - self.dbm.take(rows, axis=0)
        presence = self.presence.take(rows, axis=0)
        offset_db = seen.voice.dot(presence * residual_db) / (seen.voice.dot(presence) + _OFFSET_PRIOR)
        residual_db -= offset_db
        # Student's t, so that one wild reading counts little.
        surprise = np.log(residual_db * residual_db * self._scatter_db**-2 + 1)
        if self.known is not None and self._partly_known[rows].any():
            typical = math.log1p((_TYPICAL_ERROR_DB / self._scatter_db) ** 2)
            surprise = typical + self.known[rows] * (surprise - typical)
        return seen.voice.dot(surprise) * (-_WORTH / (float(seen.voice.sum()) + 1) ** _TEMPERING), offset_db
