"""Choose the constants in settings.py, and measure each building with those that the other buildings choose.

Each constant is tried below and above its default, one at a time. A value is taken if it lowers the loss on the sets
that choose by more than two standard errors. The weights of recognition are fitted without that building too.
"""

import functools
import math
from statistics import fmean, stdev

from benchmarks import harness, recognition
from benchmarks.common import arguments, print_table
from benchmarks.harness import Variant
from benchmarks.sets import find_sets, for_each
from kfdad.positioning.tracking.tracker import Stages

FOR_POINTS = {
    "power": (1.8, 2.8),
    "ridge": (0.12, 0.5),
    "levelling": (0.35,),
    "memory": (0.15, 0.5),
    "walking_drift": (0.1, 0.4),
    "reach_m": (10.0,),
}
FOR_ROOMS = {
    "power": (0.8, 1.8),
    "ridge": (0.5, 2.0),
    "levelling": (0.6,),
    "scatter_db": (3.5, 8.0),
    "memory": (0.35, 0.65),
    "loyalty": (2.0, 8.0),
    "move_db": (2.0, 5.0),
}
_STANDARD_ERRORS = 2.0


def loss(figures):
    if "error" in figures:
        return math.log(figures["error"])
    # A wrong answer that is sure costs most, and each change of answer in a hundred scans as much as two misses.
    gains = figures["right"] + figures["dropouts"] / 2 + figures["unlearned"] / 2 + figures["sure"] / 4
    return figures["sure wrong"] + figures["changes"] / 50 - gains


def candidates(public):
    return [(name, value) for name, values in (FOR_POINTS if public.mapped else FOR_ROOMS).items() for value in values]


def figures(public, variant):
    if public.mapped:
        return harness.point_figures(public, variant.track(variant.model(public), public.test))
    return harness.room_figures(public, variant)


def explore(public):
    """What each candidate adds to the loss, and the examples for recognition."""
    base = loss(figures(public, Variant()))
    added = {(name, value): loss(figures(public, Variant({name: value}))) - base for name, value in candidates(public)}
    return added, recognition.examples(public)


def choice(explored, mapped):
    added = [found for public, (found, _) in explored.items() if public.mapped == mapped]
    chosen = {}
    for name, value in sorted(added[0], key=lambda candidate: -fmean(each[candidate] for each in added)):
        changes = [each[name, value] for each in added]
        if fmean(changes) < -_STANDARD_ERRORS * stdev(changes) / math.sqrt(len(changes)):
            chosen[name] = value
    return chosen


def left_out(variants, public):
    variant = variants[public]
    return figures(public, variant) | (harness.unsurveyed_floor if public.mapped else harness.changed_routers)(
        public, variant
    )


def main():
    data = arguments(__doc__).data
    explored = for_each(explore, find_sets(data / "data") + find_sets(data / "rooms"))
    # Single scans of rooms, an hour apart, say nothing of the filter: such a set only helps to fit recognition.
    choosing = {
        public: found for public, found in explored.items() if public.mapped or public.folder.parent.name == "rooms"
    }
    for mapped, kind in ((True, "points"), (False, "rooms")):
        print(f"For {kind}, all sets together would change: {choice(choosing, mapped) or 'nothing'}")
    print(recognition.fitted({public: examples for public, (_, examples) in explored.items()}))

    variants = {}
    for public in choosing:
        others = {other: found for other, found in choosing.items() if other.building != public.building}
        recogniser = recognition.fitted({o: found[1] for o, found in explored.items() if o.building != public.building})
        variants[public] = Variant(choice(others, public.mapped), Stages(recognise=recogniser.odds))
        print(f"Without {public.building}, for {public.name}: {variants[public].given or 'the defaults'}")
    summary = harness.summary(list(for_each(functools.partial(left_out, variants), list(variants)).values()))
    print_table([["With each building left out", ""], *summary.items()])


if __name__ == "__main__":
    main()
