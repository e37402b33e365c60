"""Split a survey so that no scan is judged by its own near twins.

Scans of one visit share their errors, and so do all stands at one point. Holding out
single scans instead claims a third of the true error.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import TINY, Array, Observation, strength, voices
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.answer import best_point, room_chances
from kfdad.positioning.tracking.matcher import Matcher, Matching, Scores
from kfdad.positioning.tracking.recognition import Fit
from kfdad.positioning.training.clustering import build_model
from kfdad.positioning.training.survey import Survey, stretches

FOLDS = 5
_GROUND_M = 5.0
_MIN_CROSSED_SHARE = 0.3
_STRETCH_SCANS = 4
_SAMPLE_SCANS = 800
# One fold of a large site is sample enough. Folds are tried until they add up to this.
_FINGERPRINT_BUDGET = 3000
# A visit is outdated once this share of what it heard is gone.
_OUTDATED_SHARE = 0.25


class Trial(NamedTuple):
    """How held-out scans fared, each judged alone."""

    scan: Array  # its row in the survey
    unit: Array  # scans of one unit err together
    visits: Array  # how many its place has had
    error_m: Array  # NaN without coordinates
    spread_m: Array
    fits: list[Fit]
    room: Array  # the true one, or -1
    answer: Array  # the likeliest room


def _distinct_per(group: Array, values: Array, counted: Array) -> Array:
    """For each row, how many distinct values the counted rows of its group have."""
    pairs = np.unique(np.stack([group[counted], values[counted]]), axis=1)
    return np.bincount(pairs[0], minlength=group.max() + 1)[group]


def _current(survey: Survey) -> Array:
    """[scans] False for a visit from before the routers changed, if its place has had another since."""
    scans = survey.scans
    features, visit = scans.presence * strength(scans.dbm, 2), survey.visit[scans.row_of_entry()]
    gone, heard = (
        np.bincount(visit, each, survey.visit.max() + 1)
        for each in (features * survey.networks.gone_chance[scans.ap], features)
    )
    fresh = (gone / (heard + TINY) < _OUTDATED_SHARE)[survey.visit]
    return fresh | (np.bincount(scans.place, fresh) == 0)[scans.place]


def assign_folds(survey: Survey) -> tuple[Array, Array]:
    """[scans] the unit that each scan is held out with, and the fold in which that happens; -1 for never."""
    place, visit, current = survey.scans.place, survey.visit, _current(survey)
    mapped = ~np.isnan(survey.point_m)
    standing = mapped & (_distinct_per(visit, place, mapped) == 1)
    unit = np.unique(np.where(standing, -1 - place, visit), return_inverse=True)[1]
    fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % FOLDS

    # A room's only visit can only be held out stretch by stretch. So can walks that each cover
    # their own ground: held out whole, they would measure the survey's gaps and not its accuracy.
    walking = mapped & ~standing
    cells = [survey.point_m.real // _GROUND_M, survey.point_m.imag // _GROUND_M, survey.places.floor[place]]
    ground = np.unique(np.nan_to_num(cells), axis=1, return_inverse=True)[1].ravel()
    seldom_crossed = (_distinct_per(ground, unit, current)[walking] > 1).sum() < _MIN_CROSSED_SHARE * walking.sum()
    alone = np.where(mapped, walking & seldom_crossed, _distinct_per(place, visit, current) == 1)
    stretch = stretches(visit, np.maximum(np.bincount(visit) // _STRETCH_SCANS, FOLDS))
    fold = np.where(alone, stretch % FOLDS, fold)
    return unit, np.where(current | standing, fold, -1)


class HoldOut:
    """Models that each lack one fold, and what they say of its scans."""

    def __init__(self, survey: Survey, settings: Settings, fingerprint_count: int, stages: Matching | None) -> None:
        self._survey, self._stages = survey, stages
        self._unit, fold = assign_folds(survey)
        numbers = np.unique(fold[fold >= 0])[: max(_FINGERPRINT_BUDGET // fingerprint_count, 1)]
        current, self._folds = _current(survey), []
        self._visits = _distinct_per(survey.scans.place, survey.visit, current)
        self._weighed: list[tuple[Matcher, int, list[Scores], Fit]] = []
        truth = survey.places.take(survey.scans.place)
        for number in numbers if fold.min() < fold.max() else ():
            rest = survey.take(np.flatnonzero(fold != number))
            model = build_model(rest, settings)
            # A room or floor that went out whole cannot be found, whatever the settings.
            findable = np.isin(truth.floor, truth.floor[current & (fold != number)])
            findable &= ~np.isnan(truth.point_m) | np.isin(truth.room, truth.room[current & (fold != number)])
            rows = np.flatnonzero((fold == number) & findable & current)
            rows = rows[:: max(len(rows) * len(numbers) // _SAMPLE_SCANS, 1)]
            known = (np.bincount(rest.scans.ap, minlength=len(survey.bssids)) > 0) & (survey.networks.gone_chance < 0.5)
            asked = [(row, self._observation(row, known)) for row in rows.tolist()]
            # In order of cluster, so that a small cache is enough.
            select = Matcher(model, stages=stages).selector.select
            self._folds.append((model, sorted((select(seen)[0][0], row, seen) for row, seen in asked if len(seen.aps))))

    def _observation(self, row: int, known: Array) -> Observation:
        scans = self._survey.scans
        entries = np.arange(scans.start[row], scans.start[row + 1])
        entries = entries[known[scans.ap[entries]]]
        aps, presence = scans.ap[entries], scans.presence[entries]
        router = self._survey.networks.router[aps]
        return Observation(aps, router, scans.dbm[entries], presence, voices(router, presence))

    def weigh(self, settings: Settings, max_clusters: int | None = None) -> None:
        """Fitting clusters is most of the cost, so this may keep to some of them, spread evenly."""
        self._weighed = []
        for untuned, asked in self._folds:
            model = replace(untuned, settings=settings)
            matcher, merger = Matcher(model, stages=self._stages), Matcher(model)  # the second holds no clusters
            stride = math.ceil(model.clusters.centroids.shape[1] / max_clusters) if max_clusters else 1
            for _, row, seen in (each for each in asked if each[0] % stride == 0):
                evidence = matcher.weigh(seen)
                self._weighed.append((merger, row, evidence.scores, evidence.fit))

    def trial(self, settings: Settings) -> Trial:
        """The answers from the last weighing. Only the weights of its scores may differ in `settings`."""
        survey, figures = self._survey, []
        for matcher, row, scores, _ in self._weighed:
            places, likelihood, *_ = matcher.merge(scores, settings)
            point = best_point(matcher.model, places, likelihood)
            room = room_chances(matcher.model, places, likelihood)[:-1].argmax() if survey.rooms else -1
            figures.append(
                (abs(point.point_m - survey.point_m[row]), point.spread_m, room) if point else (np.nan, np.nan, room)
            )
        scan = np.array([row for _, row, _, _ in self._weighed], int)
        error_m, spread_m, answer = np.array(figures, float).reshape(-1, 3).T
        fits, room = [fit for *_, fit in self._weighed], survey.places.room[survey.scans.place[scan]]
        return Trial(scan, self._unit[scan], self._visits[scan], error_m, spread_m, fits, room, answer.astype(int))
