"""Table 1 and Figures 2, 3, 5 and 6 of Ngo, Park and Kim (2015), on a simulated corridor and on hcxy.

The paper's protocol: 20 scans at each reference point, tested at 50 of those same points with m scans averaged.
"""

import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from benchmarks.common import arguments, print_table, public_set
from fakes.building import CORRIDOR_TURNS, Laptop, along, corridor
from fakes.surveyed import trained
from kfdad.evaluation import plots
from kfdad.evaluation.baselines import Neighbours
from kfdad.evaluation.experiment import first_scans, judged, single, tracked
from kfdad.evaluation.metrics import summarise
from kfdad.positioning.settings import DEFAULT, PAPER
from kfdad.records import Reading

OFFLINE_SCANS, TEST_POINTS, M = 20, 50, 5
PUBLISHED = {"k-NN (k = 3)": "2.16, 2.84", "KFDA": "1.24, 1.32", "KFDA and filter": "1.12, 0.89"}


def averaged(scans):
    levels = defaultdict(list)
    for reading in (reading for scan in scans for reading in scan.readings):
        levels[reading.bssid].append(reading.dbm)
    return scans[-1]._replace(readings=tuple(Reading(bssid, fmean(heard)) for bssid, heard in levels.items()))


def split(scans):
    """Each point's first 20 scans are the survey. Its later ones are a test, less any that repeat the survey's."""
    at = defaultdict(list)
    for scan in scans:
        at[scan.place].append(scan)
    tests = []
    for own in random.Random(0).sample(list(at.values()), len(at)):
        known = [scan.levels() for scan in own[:OFFLINE_SCANS]]
        if len(later := [scan for scan in own[OFFLINE_SCANS:] if scan.levels() not in known]) >= M:
            tests.append(later)
    return [scan for own in at.values() for scan in own[:OFFLINE_SCANS]], tests[:TEST_POINTS]


def reproduce(name, scans, output):
    survey, tests = split(scans)
    means, stream = [averaged(own[-M:]) for own in tests], [scan for own in tests for scan in own]
    paper, default = trained(survey, PAPER), trained(survey, DEFAULT)

    def filtered(model):
        return list({outcome.truth: outcome for outcome in judged(tracked(model, stream), stream)}.values())

    outcomes = {
        "k-NN (k = 3)": judged(Neighbours(survey).radar(means), means),
        "KFDA": judged(single(paper, means), means),
        "KFDA and filter": filtered(paper),
        "default, no filter": judged(single(default, means), means),
        "default": filtered(default),
    }
    figure = Figure((11, 8), layout="constrained")
    figure.suptitle(name)
    (raw, projected), (cdf, effort) = figure.subplots(2, 2)
    plots.projection(raw, projected, paper)
    plots.error_cdf(cdf, outcomes)
    cut = {f"{count} scans": trained(first_scans(survey, count), PAPER) for count in (2, 5, 10, 15, 20)}
    plots.error_cdf(effort, {label: judged(single(model, means), means) for label, model in cut.items()})
    titles = "Figure 2: as heard", "Figure 3: after KFDA", "Figure 5: error", "Figure 6: KFDA, by offline scans"
    for axes, title in zip((raw, projected, cdf, effort), titles, strict=True):
        axes.set_title(title)
    figure.savefig(output / f"paper-{name.split()[-1]}.png", dpi=80)
    return {method: "{mean_m:.2f}, {variance_m2:.2f}".format(**summarise(each)) for method, each in outcomes.items()}


def main():
    options = arguments(__doc__, output={"type": Path, "default": Path("build"), "help": "where the figures go"})
    options.output.mkdir(exist_ok=True)
    building = corridor()
    sets = {"simulated corridor": Laptop(building).survey([building.at(x, y) for x, y in along(CORRIDOR_TURNS, 1)], 30)}
    if hcxy := public_set(options.data, "hcxy"):
        sets["hcxy"] = hcxy[0]
    results = {name: reproduce(name, scans, options.output) for name, scans in sets.items()}
    methods = results["simulated corridor"]
    rows = [[method, PUBLISHED.get(method, ""), *(each[method] for each in results.values())] for method in methods]
    print_table([["Mean error (m), variance", "the paper's corridor", *results], *rows])
    print(f"\nThe figures are in {options.output}/.")


if __name__ == "__main__":
    main()
