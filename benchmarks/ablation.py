"""What each stage and heuristic gives: the figures on all public sets with one taken out at a time."""

import functools

from benchmarks import harness
from benchmarks.common import arguments, print_table
from benchmarks.harness import Variant
from benchmarks.sets import find_sets, for_each
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.tracking.tracker import Stages
from kfdad.positioning.training.lifetimes import with_lifetimes
from kfdad.positioning.training.trainer import CLEANING

_NO_PAST = {"memory": 0.0, "inertia": 0.0, "loyalty": 1.0}
VARIANTS = {
    "nothing": Variant(),
    "the discriminant": Variant({"sharpness": 0.0}),
    "the level map": Variant({"level_weight": 0.0}),
    "the whole filter": Variant({"window_scans": 1, "odd_chance": 0.0, "habit": 0.0, **_NO_PAST}),
    "averaging": Variant({"window_scans": 1}),
    "prediction": Variant({"memory": 0.0}),
    "inertia": Variant({"inertia": 0.0}),
    "loyalty": Variant({"loyalty": 1.0}),
    "glitches": Variant({"odd_chance": 0.0}),
    "noticing walks": Variant({"walking_drift": 1000.0}),
    "habit": Variant({"habit": 0.0}),
    "excusing silences": Variant({"leniency": 0.0}),
    "evenness": Variant({"evenness": 0.0}),
    "tuning the blur": Variant({"blur_m": DEFAULT.blur_m}),
    "learning": Variant(stages=Stages(learning=False)),
    "lifetimes": Variant(cleaning=tuple(each for each in CLEANING if each is not with_lifetimes)),
}
# Those that change no model are cheap to try on a floor left out as well.
_ON_FLOORS = ("nothing", "habit", "the whole filter")
COLUMNS = ("error", "located", "unknown there", "right", "changes", "dropouts", "unlearned", "sure wrong", "relearned")


def measure(names, public):
    if not public.mapped:
        return [harness.room_figures(public, VARIANTS[n]) | harness.changed_routers(public, VARIANTS[n]) for n in names]
    rows = []
    for name in names:
        variant = VARIANTS[name]
        rows.append(harness.point_figures(public, variant.track(variant.model(public), public.test)))
        rows[-1] |= harness.unsurveyed_floor(public, variant) if name in _ON_FLOORS else {}
    return rows


def main():
    options = arguments(
        __doc__,
        sets={"nargs": "+", "help": "by default all"},
        without={"nargs": "+", "choices": VARIANTS, "default": list(VARIANTS)},
    )
    sets = [each for each in find_sets(options.data / "data", options.sets) if each.mapped]
    results = for_each(
        functools.partial(measure, options.without), sets + find_sets(options.data / "rooms", options.sets)
    )
    summaries = [harness.summary(rows) for rows in zip(*results.values(), strict=True)]
    rows = [
        [name, *(each.get(key, "") for key in COLUMNS)] for name, each in zip(options.without, summaries, strict=True)
    ]
    print_table([["Without", *COLUMNS], *rows])


if __name__ == "__main__":
    main()
