"""How this card, and the power of each access point, differ from the survey's.

Each area of the site has one vote, however long the laptop stays there. A desk differs from the surveyed spot beside
it, and only what several areas agree on is the card's doing.
"""

import numpy as np

from kfdad.positioning.features import TINY, Array
from kfdad.positioning.model import Model

MAX_AREAS = 32
_MIN_AREAS = 3
# Enough for the offset to have settled.
_KNOWN_AREAS = 7
# Fixes at one desk scatter over the site's usual error, and over about a room at least.
_MIN_AREA_M = 5.0
# A vote is a running mean of at most this many lessons.
_MEMORY = 4.0
# Smaller differences are as likely to come from furniture, and are left alone.
_MIN_OFFSET_DB = 2.0
_MIN_SHIFT_DB = 2.0
# Near the noise floor only the lucky readings arrive, which would pass for gain.
_CLEAR_DB = 8.0
# Every card hears down to here. A quiet street must not pass for a deaf card.
_DEAFEST_DBM = -83.0
_DEAFNESS_MARGIN_DB = 3.0
# The faintest reading is forgotten this fast, for each lesson, in case the card has been changed.
_FORGETTING_DB = 0.05


class Card:
    def __init__(self, model: Model) -> None:
        self._points_m, self._area_m = model.places.laid_out_m(), max(model.settings.usual_error_m, _MIN_AREA_M)
        self._survey_faintest_dbm = float(np.percentile(model.fingerprints.dbm, 1))
        self.places: list[int] = []  # one in each area
        # [areas, surveyed access points] how much louder each is than the survey expects
        self.residual_db, self.weight = np.zeros((2, MAX_AREAS, len(model.bssids)), np.float32)
        self.faintest_dbm = _DEAFEST_DBM
        self.offset_db = 0.0
        self.shift_db: Array = np.zeros(len(model.bssids), np.float32)

    @property
    def is_known(self) -> bool:
        return len(self.places) >= _KNOWN_AREAS

    @property
    def correction_db(self) -> Array:
        """[surveyed access points] besides the offset."""
        return self.shift_db - self.shift_db.clip(-_MIN_SHIFT_DB, _MIN_SHIFT_DB)

    @property
    def deaf_below_dbm(self) -> float:
        """In the survey's levels. Minus infinity if this card hears all that the survey's did."""
        faintest_dbm = self.faintest_dbm - self.offset_db
        deaf = len(self.places) >= _MIN_AREAS and faintest_dbm > self._survey_faintest_dbm + _DEAFNESS_MARGIN_DB
        return faintest_dbm if deaf else -np.inf

    @property
    def floor_dbm(self) -> float:
        """About where both cards' hearing ends."""
        return max(self.deaf_below_dbm, self._survey_faintest_dbm)

    def heard(self, dbm: Array) -> None:
        self.faintest_dbm = min(self.faintest_dbm + _FORGETTING_DB, _DEAFEST_DBM, float(dbm.min()))

    def area_of(self, place: int) -> int:
        distances_m = np.abs(self._points_m[self.places] - self._points_m[place])
        if len(self.places) < MAX_AREAS and distances_m.min(initial=np.inf) > self._area_m:
            self.places.append(place)
            return len(self.places) - 1
        return int(distances_m.argmin())

    def vote(self, area: int, aps: Array, dbm: Array, expected_dbm: Array, weight: Array) -> None:
        """`dbm` is as the card reported it, so that the corrections do not feed on themselves."""
        weight = weight * (expected_dbm > self.floor_dbm + _CLEAR_DB)
        total = self.weight[area, aps] = np.minimum(self.weight[area, aps] + weight, _MEMORY)
        self.residual_db[area, aps] += (dbm - expected_dbm - self.residual_db[area, aps]) * weight / (total + TINY)
        self.count_votes()

    def count_votes(self) -> None:
        areas = len(self.places)
        if areas < _MIN_AREAS:
            return
        weight = np.minimum(self.weight[:areas], 1)
        weighted_db = weight * self.residual_db[:areas]
        common_db = weighted_db.sum(axis=1) / (weight.sum(axis=1) + TINY)
        # The median, with one vote for no change.
        offset_db = sorted([0.0, *common_db.tolist()])[(areas + int(common_db.sum() < 0)) // 2]
        self.offset_db = offset_db * min(max(abs(offset_db) / _MIN_OFFSET_DB - 1, 0), 1) or 0.0
        votes = weight.sum(axis=0)
        self.shift_db = (weighted_db.sum(axis=0) - common_db @ weight) / (votes + _MIN_AREAS) * (votes >= _MIN_AREAS)
