"""Fit the weights in kfdad/positioning/tracking/recognition.py, from real scans whose situation is known."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import trials
from benchmarks.common import arguments
from benchmarks.harness import Variant, stays_elsewhere
from benchmarks.sets import find_sets, for_each
from kfdad.positioning.tracking import recognition
from kfdad.positioning.tracking.recognition import Recogniser
from kfdad.positioning.tracking.tracker import Stages

SURVEYED, UNSURVEYED, ELSEWHERE = range(3)
_STRESSED_SCANS = 500
_RIDGE = 0.01


class Example(NamedTuple):
    situation: int
    weight: float
    terms: tuple  # of the room's or the point's regression
    elsewhere_terms: tuple


class _Oracle:
    """Stands in for recognition, so that the examples do not depend on the weights that are to be fitted."""

    situation = SURVEYED

    def __call__(self, *_):
        return (1e6, 0.0) if self.situation == SURVEYED else (1e-6, 1e6)


def _examples(model, scans, weights, situation=None):
    """`weights` are for each situation, and are shared evenly among the rooms or floors."""
    oracle, found = _Oracle(), []
    tracker = Variant(stages=Stages(recognise=oracle)).tracker(model)
    for scan in scans:
        oracle.situation = situation or (SURVEYED if trials.area(scan) in (model.floors or model.rooms) else UNSURVEYED)
        fix = tracker.step(scan)
        # In a surveyed room, a scan that gets another is no example of fitting well.
        if tracker.reasoning and (oracle.situation or fix.room == scan.place.room) and weights[oracle.situation]:
            found.append(((oracle.situation, scan.place.room), tracker.reasoning.evidence.fit))
    counts = Counter(key for key, _ in found)
    groups = Counter(situation for situation, _ in counts)
    terms = recognition.point_terms if model.floors else recognition.room_terms
    return [
        Example(
            key[0],
            weights[key[0]] / groups[key[0]] / counts[key],
            terms(fit, model.settings),
            recognition.elsewhere_terms(fit),
        )
        for key, fit in found
    ]


def examples(public):
    variant, test = Variant(), public.test
    model, gaps = variant.model(public), trials.gaps(public.survey)
    if public.mapped:
        found = _examples(model, test, (1, 0, 0))
        for stress in (trials.weaker_card, trials.new_routers):
            found += _examples(model, stress(test[:_STRESSED_SCANS]), (0.3, 0, 0))
        away = [each._replace(time=1e3 * n) for n, scan in enumerate(test[::20]) for each in trials.elsewhere([scan])]
        for without in gaps:
            found += _examples(variant.model(public, without), test, (0.3, 2, 0))
    else:
        found = _examples(model, test, (0.7, 0, 0)) + _examples(model, trials.dropouts(test), (0.15, 0, 0))
        if len(trials.routers_by_loudness(public.survey)) >= 8:
            found += _examples(model, trials.loudest_replaced(public.survey, test), (0.25, 0, 0))
        stays = enumerate(stays_elsewhere(public, 20))
        away = [scan._replace(time=scan.time + 1e3 * n) for n, stay in stays for scan in stay]
        for without in gaps:
            inside = [scan for scan in test if scan.place.room in without]
            found += _examples(variant.model(public, without), inside, (0, 0.6 / len(gaps), 0))
    return found + _examples(model, away, (0, 0, 0.3), ELSEWHERE)


def _regression(terms, truth, weight):
    terms, sign, weight = np.array(terms), np.where(truth, 1, -1), np.array(weight)
    penalty = _RIDGE * (np.arange(terms.shape[1]) > 0)

    def loss(weights):
        margin = sign * (terms @ weights)
        slope = -(weight * sign * expit(-margin)) @ terms
        return weight @ np.logaddexp(0, -margin) + penalty @ weights**2, slope + 2 * penalty * weights

    return tuple(minimize(loss, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x.round(2).tolist())


def fitted(examples_by_set):
    """A recogniser from these sets' examples."""
    weights = []
    for mapped in (False, True):
        own = [each for public, found in examples_by_set.items() if public.mapped == mapped for each in found]
        own = [(each.terms, each.situation == UNSURVEYED, each.weight) for each in own if each.situation != ELSEWHERE]
        weights.append(_regression(*zip(*own, strict=True)))
    everything = itertools.chain.from_iterable(examples_by_set.values())
    rows = [(each.elsewhere_terms, each.situation == ELSEWHERE, each.weight) for each in everything]
    return Recogniser(*weights, _regression(*zip(*rows, strict=True)))


def main():
    data = arguments(__doc__).data
    print(fitted(for_each(examples, find_sets(data / "data") + find_sets(data / "rooms"))))


if __name__ == "__main__":
    main()
