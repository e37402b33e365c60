"""Split a survey so that no scan is judged by its own near twins.

Scans of one visit share their errors, and so do all stands at one point. Holding out
single scans instead claims a third of the true error.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kfdad.positioning import estimate
from kfdad.positioning.clustering import build_model
from kfdad.positioning.features import Array, Observation
from kfdad.positioning.matcher import Matcher
from kfdad.positioning.settings import Settings
from kfdad.positioning.survey import Survey, stretches

FOLDS = 5
_GROUND_M = 5.0
_MIN_CROSSED_SHARE = 0.3
_STRETCH_SCANS = 4
_SAMPLE_SCANS = 800
# One fold of a large site is sample enough. Folds are tried until they add up to this.
_FINGERPRINT_BUDGET = 3000


class Trial(NamedTuple):
    """How held-out scans fared, each judged alone."""

    scan: Array  # its row in the survey
    unit: Array  # scans of one unit err together
    error_m: Array  # NaN without coordinates
    spread_m: Array
    strangeness: Array
    room: Array  # the true one, or -1
    room_probability: Array  # [scans, rooms]


def _distinct_per(group: Array, values: Array) -> Array:
    """For each row, how many distinct values its group has."""
    pairs = np.unique(np.stack([group, values]), axis=1)
    return np.bincount(pairs[0])[group]


def assign_folds(survey: Survey) -> tuple[Array, Array]:
    """[scans] the unit that each scan is held out with, and the fold in which that happens."""
    place, visit = survey.scans.place, survey.visit
    mapped = ~np.isnan(survey.point_m)
    standing = mapped & (_distinct_per(visit, place) == 1)
    unit = np.unique(np.where(standing, -1 - place, visit), return_inverse=True)[1]
    fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % FOLDS

    # A room's only visit can only be held out stretch by stretch. So can walks that each cover
    # their own ground: held out whole, they would measure the survey's gaps and not its accuracy.
    walking = mapped & ~standing
    cells = [survey.point_m.real // _GROUND_M, survey.point_m.imag // _GROUND_M, survey.places.floor[place]]
    ground = np.unique(np.nan_to_num(cells), axis=1, return_inverse=True)[1].ravel()
    seldom_crossed = (_distinct_per(ground, unit)[walking] > 1).sum() < _MIN_CROSSED_SHARE * walking.sum()
    alone = np.where(mapped, walking & seldom_crossed, _distinct_per(place, visit) == 1)
    stretch = stretches(visit, np.maximum(np.bincount(visit) // _STRETCH_SCANS, FOLDS))
    return unit, np.where(alone, stretch % FOLDS, fold)


class HoldOut:
    """Models that each lack one fold, ready to judge its scans under any settings."""

    def __init__(self, survey: Survey, settings: Settings, fingerprint_count: int) -> None:
        self._survey = survey
        self._unit, fold = assign_folds(survey)
        numbers = np.unique(fold)[: max(_FINGERPRINT_BUDGET // fingerprint_count, 1)]
        self._folds = []
        for number in numbers if fold.min() < fold.max() else ():
            rest = survey.take(np.flatnonzero(fold != number))
            model = build_model(rest, "", settings)
            # A room or floor that went out whole cannot be found, whatever the settings.
            truth = survey.places.take(survey.scans.place)
            findable = np.isin(truth.floor, rest.places.floor)
            findable &= ~np.isnan(truth.point_m) | np.isin(truth.room, rest.places.room)
            rows = np.flatnonzero((fold == number) & findable)
            rows = rows[:: max(len(rows) * len(numbers) // _SAMPLE_SCANS, 1)]
            known = np.bincount(rest.scans.ap, minlength=len(survey.bssids)) > 0
            asked = [(row, self._observation(row, known)) for row in rows.tolist()]
            # In order of cluster, so that a small cache of projectors is enough.
            select = Matcher(model).select
            self._folds.append((model, sorted((select(seen)[0][0], row, seen) for row, seen in asked)))

    def _observation(self, row: int, known: Array) -> Observation:
        scans = self._survey.scans
        entries = np.arange(scans.start[row], scans.start[row + 1])
        entries = entries[known[scans.ap[entries]]]
        blind = np.broadcast_to(np.float32(0), known.shape)
        return Observation(scans.ap[entries], scans.dbm[entries], scans.presence[entries], blind)

    def trial(self, settings: Settings, max_clusters: int | None = None) -> Trial:
        """Fitting projectors is most of the cost, so a trial may keep to some clusters, spread evenly."""
        survey = self._survey
        rows, figures = [], []
        rooms: list[Array] = []
        for untuned, asked in self._folds:
            model = replace(untuned, settings=settings)
            matcher = Matcher(model)
            stride = math.ceil(model.clusters.centroids.shape[1] / max_clusters) if max_clusters else 1
            for _, row, seen in (each for each in asked if each[0] % stride == 0):
                evidence = matcher.weigh(seen)
                probability = evidence.likelihood / evidence.likelihood.sum()
                point = estimate.best_point(model, evidence.places, probability) or estimate.Point(np.nan, -1, np.nan)
                room = estimate.room_probabilities(model, evidence.places, probability)
                rows.append(row)
                figures.append((abs(point.point_m - survey.point_m[row]), point.spread_m, evidence.strangeness))
                rooms.append(np.empty(0) if room is None else room[:-1])
        scan = np.array(rows, int)
        error_m, spread_m, strangeness = np.reshape(figures, (-1, 3)).T
        room = survey.places.room[survey.scans.place[scan]]
        room_probability = np.reshape(rooms, (len(scan), len(survey.rooms)))
        return Trial(scan, self._unit[scan], error_m, spread_m, strangeness, room, room_probability)
