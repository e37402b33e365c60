"""Measure one variant of the pipeline on one public set."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass, field, replace
from statistics import fmean, geometric_mean, median

from benchmarks import trials
from kfdad.evaluation.experiment import judged
from kfdad.evaluation.metrics import Outcome, summarise
from kfdad.positioning.settings import DEFAULT, TRACKING_ONLY
from kfdad.positioning.tracking.matcher import BATCH_CACHE_BYTES
from kfdad.positioning.tracking.tracker import Stages, Tracker
from kfdad.positioning.training.survey import tabulate
from kfdad.positioning.training.trainer import CLEANING, train

SURE = 0.9
# A stay's first scans may still show the move.
_SETTLING_SCANS = 3


@dataclass(frozen=True)
class Variant:
    given: dict = field(default_factory=dict)  # settings
    stages: Stages = field(default_factory=Stages)
    cleaning: tuple = CLEANING

    def model(self, public, without=(), survey=None):
        """From the set's survey, less some floors or rooms; or from another."""
        trained = tuple((name, value) for name, value in self.given.items() if name not in TRACKING_ONLY)
        how = trained, self.cleaning, self.stages.matching
        model = _train(tabulate(survey, 1.0), *how) if survey else _trained(public, tuple(without), *how)
        return replace(model, settings=model.settings.giving(**self.given))

    def tracker(self, model):
        return Tracker(model, cache_bytes=BATCH_CACHE_BYTES, stages=self.stages)

    def track(self, model, scans):
        return judged(map(self.tracker(model).step, scans), scans)


def _train(table, given, cleaning, matching):
    return train(table, DEFAULT.giving(**dict(given)), cleaning=cleaning, stages=matching).model


@functools.lru_cache(32)
def _trained(public, without, *how):
    kept = (scan for scan in public.survey if trials.area(scan) not in without)
    return _train(tabulate(kept, 1.0) if without else public.table(), *how)


def error_ratio(public, outcomes):
    """The mean error over RADAR's. A scan that is not located costs twice RADAR's mean."""
    return fmean(2 if each.error_m is None else each.error_m / public.radar_m() for each in outcomes)


def point_figures(public, outcomes):
    shares = {key: value for key, value in summarise(outcomes).items() if "_m" not in key}
    radius_m = median([fix.radius_m for fix, _ in outcomes if fix.radius_m] or [float("nan")])
    return {"error": error_ratio(public, outcomes), "radius": radius_m / public.radar_m(), **shares}


def unsurveyed_floor(public, variant):
    for without in trials.gaps(public.survey):
        outcomes = variant.track(variant.model(public, without), public.test)
        return {
            "unknown there": fmean(fix.state != "located" for fix, truth in outcomes if truth.floor in without),
            "located elsewhere": fmean(fix.state == "located" for fix, truth in outcomes if truth.floor not in without),
        }
    return {}


def by_room(outcomes, test):
    """The share of the outcomes that pass, as a mean over their true rooms."""
    passed = defaultdict(list)
    for fix, truth in outcomes:
        passed[truth.room].append(test(fix, truth))
    return fmean(map(fmean, passed.values()))


def right(outcomes, rooms, least=0):
    learned = [each for each in outcomes if each.truth.room in rooms]
    return by_room(learned, lambda fix, truth: fix.room == truth.room and (fix.room_probability or 0) >= least)


def changes(outcomes, scans, rooms):
    """Of answer, for each 100 scans of a stay."""
    stays = itertools.groupby(zip(scans, outcomes, strict=True), lambda pair: (pair[0].visit, pair[0].place.room))
    answers = [[each.fix.room for _, each in stay][_SETTLING_SCANS:] for (_, room), stay in stays if room in rooms]
    count = sum(before != after for stay in answers for before, after in itertools.pairwise(stay))
    return 100 * count / max(sum(map(len, answers)), 1)


def room_figures(public, variant):
    model, test = variant.model(public), public.test
    outcomes = variant.track(model, test)
    outside = [each for each in outcomes if each.truth.room not in model.rooms]
    for without in trials.gaps(public.survey):
        scans = _leading_to(test, without)
        outside += [each for each in variant.track(variant.model(public, without), scans) if each.truth.room in without]
    return {
        "right": right(outcomes, model.rooms),
        "sure": right(outcomes, model.rooms, SURE),
        "changes": changes(outcomes, test, model.rooms),
        "dropouts": right(variant.track(model, trials.dropouts(test)), model.rooms),
        "unlearned": by_room(outside, lambda fix, _: fix.room is None),
        "sure wrong": by_room(outside, lambda fix, _: (fix.room_probability or 0) >= SURE),
    }


def _leading_to(scans, rooms):
    """The scans in these rooms, and enough of those before for the tracker to have a past."""
    inside = [number for number, scan in enumerate(scans) if scan.place.room in rooms]
    wanted = {number - back for number in inside for back in range(2 * DEFAULT.window_scans)}
    return [scan for number, scan in enumerate(scans) if number in wanted]


def stays_elsewhere(public, scans_each=60):
    for room in sorted({scan.place.room for scan in public.survey})[:7]:
        if away := trials.elsewhere([scan for scan in public.test if scan.place.room == room]):
            yield [scan._replace(time=3.0 * n) for n, scan in zip(range(scans_each), itertools.cycle(away))]


def changed_routers(public, variant):
    """Rooms in another building, after routers were replaced, and after one room was then learned again."""
    if len(trials.routers_by_loudness(public.survey)) < 8:
        return {}
    model, later = variant.model(public), trials.loudest_replaced(public.survey, public.test)
    again = next(scan.place.room for scan in later if scan.place.room in model.rooms)
    recording = [scan._replace(visit="again") for scan in later if scan.place.room == again][:10]
    others = set(model.rooms) - {again}
    figures = {
        "replaced": right(variant.track(model, later), others),
        "relearned": right(variant.track(variant.model(public, survey=public.survey + recording), later), others),
    }
    away: list[Outcome] = [each for stay in stays_elsewhere(public) for each in variant.track(model, stay)]
    return figures | ({"elsewhere": by_room(away, lambda fix, _: fix.room is not None)} if away else {})


_RATIOS = ("error", "radius", "single", "weaker card", "new routers", "half the survey", "weighted k-NN", "churn")


def summary(rows):
    """A geometric mean of ratios and of metres, and a plain mean of shares."""
    keys = dict.fromkeys(key for row in rows for key in row)
    means = {key: geometric_mean if key in _RATIOS or "(m)" in key else fmean for key in keys}
    return {key: mean([row[key] for row in rows if key in row]) for key, mean in means.items()}
