"""Is this a surveyed place, another part of the same building, or elsewhere?

The discriminant and the level map only compare places with each other. Here the scan is held against the best of
them, and three logistic regressions turn that into odds. `python -m benchmarks.recognition` fits their weights.
"""

import math
import operator
from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import TINY, Array, Observation, strength
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.levels import LevelMap

# These shape the misfit. They were varied on the public sets of rooms, where the optimum is flat.
_MISFIT_DB = 8.0
# A scan's offset is believed as if this many routers had shown none. The floor above is fainter throughout.
_POINT_OFFSET_PRIOR, _ROOM_OFFSET_PRIOR = 8.0, 1.5
_FAMILIARITY, _UNFAMILIAR = 0.3, 0.02
# Added before a logarithm is taken: what is smaller than these is no better.
_LEAST_MISFIT = 0.1
_LEAST_DB = 2.0
_LEAST_NOVELTY = 0.05
_TYPICAL_MISFIT = -1.0
# No single stay is believed beyond these odds.
_MAX_LOG_ODDS = 12.0


class Fit(NamedTuple):
    """How a scan fits a place. The first six are logarithms."""

    misfit: float  # of each router's level
    remoteness: float  # the misfit to the mean of all places nearby
    contrast: float  # between the levels that the place expects: a bold pattern is hard to match by chance
    variety: float  # of those levels from place to place
    novelty: float  # the part of the scan that no mix of fingerprints explains
    routers: float  # how many known ones were heard
    strangers: float  # the share of the routers heard that are unknown
    uncompared: float  # the share of the signal that comes from routers unknown at this place
    missing: float  # the share of the routers expected that are silent
    loudest: float  # the feature of the loudest known network
    offset_db: float  # how much louder the scan is


def measure_fit(seen: Observation, levels: LevelMap, rows: Array, place: int, novelty: float, mapped: bool) -> Fit:
    """What only a room's recognition needs is left at 0 for a point."""
    expected_dbm, presence = levels.dbm[:, place][rows], levels.presence[:, place][rows]
    weight, compared = seen.voice * (presence + _UNFAMILIAR) ** _FAMILIARITY, 1 - seen.stranger_loudness
    if levels.known is not None and (known := levels.known[:, place][rows]).min() < 1:
        features = seen.presence * strength(seen.dbm, 2)
        weight, compared = weight * known, compared * float(features.dot(known)) / (float(features.sum()) + TINY)
    weight /= float(weight.sum()) + TINY
    familiar, router_weight = seen.voice * presence, np.bincount(seen.router, weight)
    familiar /= float(familiar.sum()) + (_POINT_OFFSET_PRIOR if mapped else _ROOM_OFFSET_PRIOR)

    def misfit(residual_db: Array) -> tuple[float, float]:
        """A move changes all networks of a router alike, whereas another card or another echo does not."""
        offset_db = float(familiar.dot(residual_db))
        router_db = np.bincount(seen.router, weight * residual_db) / (router_weight + TINY) - offset_db
        return math.log(float(router_weight.dot(np.log1p((router_db / _MISFIT_DB) ** 2))) + _LEAST_MISFIT), offset_db

    to_place, offset_db = misfit(seen.dbm - expected_dbm)
    pattern_db, routers = expected_dbm - weight.dot(expected_dbm), float(seen.voice.sum())
    expected = levels.expected_routers(place, seen.blind)
    return Fit(
        to_place,
        0.0 if mapped else misfit(seen.dbm - levels.mean_dbm[rows])[0],
        math.log(math.sqrt(float(weight.dot(pattern_db**2))) + _LEAST_DB),
        0.0 if mapped else math.log(float(weight.dot(levels.variety_db[rows])) + _LEAST_DB),
        math.log(max(novelty, 0) + _LEAST_NOVELTY),
        math.log(routers + 1),
        seen.strangers / (seen.strangers + routers + TINY),
        1 - compared,
        1 - float(expected[rows].sum()) / (float(expected.sum()) + TINY),
        float(strength(seen.dbm.max(), 1)),
        offset_db,
    )


def room_terms(fit: Fit, settings: Settings) -> tuple[float, ...]:
    novelty = fit.novelty - math.log(settings.usual_novelty)
    return 1, fit.misfit, fit.remoteness, fit.contrast, fit.variety, novelty, fit.uncompared


def point_terms(fit: Fit, settings: Settings) -> tuple[float, ...]:
    """A good fit vouches for a place only as far as there are routers to fit."""
    vouching = (fit.misfit - _TYPICAL_MISFIT) * fit.routers
    return 1, vouching, fit.contrast, fit.novelty, fit.missing, fit.strangers, fit.routers, fit.loudest


def elsewhere_terms(fit: Fit) -> tuple[float, ...]:
    """New networks alone are common, and so are missing ones. In another building they come together."""
    return 1, min(fit.strangers, fit.missing), fit.strangers, fit.uncompared, fit.routers


def _weighted(weights: tuple[float, ...], terms: tuple[float, ...]) -> float:
    return min(max(sum(map(operator.mul, weights, terms)), -_MAX_LOG_ODDS), _MAX_LOG_ODDS)


class Recogniser(NamedTuple):
    """The weights of those terms."""

    room: tuple[float, ...] = (8.88, 2.42, 0.77, -1.41, -1.62, 1.38, -2.68)
    point: tuple[float, ...] = (5.28, 1.81, -1.37, 5.37, 3.29, -1.24, -0.88, -2.7)
    elsewhere: tuple[float, ...] = (-5.57, 4.99, 4.02, 3.68, -1.86)

    def unsurveyed_log_odds(self, fit: Fit, settings: Settings, mapped: bool) -> float:
        """Against the best place, which is a point if `mapped` and otherwise a room."""
        if mapped:
            return _weighted(self.point, point_terms(fit, settings)) + settings.point_doubt
        return settings.room_firmness * _weighted(self.room, room_terms(fit, settings)) + settings.room_doubt

    def odds(self, fit: Fit, settings: Settings, mapped: bool) -> tuple[float, float]:
        """The odds on a surveyed place, and on an unsurveyed part of the site, each against elsewhere."""
        if not settings.adaptive:
            return math.exp(_MAX_LOG_ODDS), 0.0
        here = math.exp(-_weighted(self.elsewhere, elsewhere_terms(fit)))
        log_odds = self.unsurveyed_log_odds(fit, settings, mapped) - settings.tolerance
        unsurveyed = math.exp(min(log_odds, _MAX_LOG_ODDS))
        return here / (1 + unsurveyed), here * unsurveyed / (1 + unsurveyed)
