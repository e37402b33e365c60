"""Accuracy on the public sets: rooms beside whereami, points beside k-NN, and two years of one building."""

import tempfile
from pathlib import Path

from benchmarks import harness, trials
from benchmarks.common import arguments, print_table
from benchmarks.harness import Variant, error_ratio
from benchmarks.peers import Whereami
from benchmarks.sets import find_sets, for_each
from kfdad.evaluation.baselines import Neighbours
from kfdad.evaluation.experiment import judged, single
from kfdad.evaluation.metrics import summarise


def rooms(public):
    with tempfile.TemporaryDirectory() as folder:
        whereami = Whereami(Path(folder, "whereami"), public.survey, lambda place: place.room, public.test[0])
        theirs = judged(whereami.rooms(public.test), public.test)
    learned = {scan.place.room for scan in public.survey}
    figures = {"whereami": harness.right(theirs, learned), "its changes": harness.changes(theirs, public.test, learned)}
    return figures | harness.room_figures(public, Variant()) | harness.changed_routers(public, Variant())


def points(public):
    variant, test = Variant(), public.test
    model, neighbours = variant.model(public), Neighbours(public.survey)
    outcomes = variant.track(model, test)
    if not public.mapped:
        return {
            "room": summarise(outcomes)["room"],
            "RADAR's room": summarise(judged(neighbours.radar(test), test))["room"],
        }
    halved = variant.model(public, survey=trials.every_second(public.survey))
    return {
        **harness.point_figures(public, outcomes),
        **harness.unsurveyed_floor(public, variant),
        "RADAR (m)": public.radar_m(),
        "kfdad (m)": error_ratio(public, outcomes) * public.radar_m(),
        "weighted k-NN": error_ratio(public, judged(neighbours.weighted(test), test)),
        "single": error_ratio(public, judged(single(model, test), test)),
        "weaker card": error_ratio(public, variant.track(model, trials.weaker_card(test))),
        "new routers": error_ratio(public, variant.track(model, trials.new_routers(test))),
        "half the survey": error_ratio(public, variant.track(halved, test)),
    }


def years(public):
    variant = Variant()
    model = variant.model(public)
    churned = variant.track(model, trials.churn(public.test))
    runs = {"as recorded": variant.track(model, public.test), "every router replaced": churned[-len(churned) // 10 :]}
    return {name: harness.point_figures(public, outcomes) for name, outcomes in runs.items()}


def show(results, columns):
    rows = {name: figures for name, figures in results.items() if figures.keys() & columns}
    rows["mean"] = harness.summary(list(rows.values()))
    print_table([["set", *columns], *([name, *(each.get(key, "") for key in columns)] for name, each in rows.items())])


def main():
    parts = {"rooms": rooms, "data": points, "years": years}
    options = arguments(__doc__, only={"nargs": "+", "choices": parts, "default": list(parts)})
    for part in options.only:
        results = {
            public.name: found for public, found in for_each(parts[part], find_sets(options.data / part)).items()
        }
        if part == "rooms":
            show(results, ["whereami", "right", "sure", "its changes", "changes", "unlearned", "sure wrong"])
            show(results, ["dropouts", "replaced", "relearned", "elsewhere"])
        elif part == "data":
            show(
                results,
                ["RADAR (m)", "kfdad (m)", "weighted k-NN", "single", "error", "radius", "in_radius", "located"],
            )
            show(
                results,
                ["weaker card", "new routers", "half the survey", "floor", "unknown there", "located elsewhere"],
            )
            show(results, ["room", "RADAR's room"])
        else:
            runs = {f"{name}, {run}": figures for name, each in results.items() for run, figures in each.items()}
            show(runs, ["error", "located", "in_radius", "radius"])


if __name__ == "__main__":
    main()
