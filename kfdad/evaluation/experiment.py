"""Run every method on the same scans: a test log, or the survey's own visits held out in turn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from kfdad.errors import InputError
from kfdad.evaluation.baselines import Neighbours
from kfdad.evaluation.metrics import Outcome, summarise
from kfdad.positioning.clustering import build_model
from kfdad.positioning.holdout import assign_folds
from kfdad.positioning.matcher import BATCH_CACHE_BYTES
from kfdad.positioning.model import Model
from kfdad.positioning.settings import DEFAULT, PAPER, Settings
from kfdad.positioning.survey import distinct, tabulate
from kfdad.positioning.tracker import Tracker
from kfdad.positioning.training import train
from kfdad.records import Fix, Place, Scan

OURS = "kfdad"
METHODS = (OURS, "kfdad, single scans", "paper", "paper, single scans", "RADAR (3-NN)", "weighted k-NN")
_SCANS_PER_PLACE = (1, 2, 5, 10, 20)
# Whole visits are sampled down to about this many scans, which pins a mean to about 2%.
_MOST_HELD_OUT_SCANS = 3000

Split = tuple[Sequence[Scan], Sequence[Scan]]  # survey, test


@dataclass
class Experiment:
    outcomes: dict[str, list[Outcome]] = field(default_factory=lambda: defaultdict(list))
    models: list[Model] = field(default_factory=list)  # ours, for each split

    def summaries(self) -> dict[str, dict[str, float]]:
        return {method: summarise(outcomes) for method, outcomes in self.outcomes.items()}


def held_out_splits(scans: Sequence[Scan]) -> list[Split]:
    usable = list(distinct(scans))
    _, folds = assign_folds(tabulate(usable, DEFAULT.cell_m))
    if folds.min() == folds.max():
        raise InputError("the survey is too small to hold any of it out; give a test log with --test")
    stride = max(len(usable) // _MOST_HELD_OUT_SCANS, 1)
    splits: list[Split] = []
    for fold in sorted(set(folds.tolist())):
        out = [scan for scan, its in zip(usable, folds, strict=True) if its == fold]
        visits = set(list(dict.fromkeys(scan.visit for scan in out))[::stride])
        rest = [scan for scan, its in zip(usable, folds, strict=True) if its != fold]
        splits.append((rest, [scan for scan in out if scan.visit in visits]))
    return splits


def how_held_out(splits: Sequence[Split]) -> str:
    if any({scan.visit for scan in survey} & {scan.visit for scan in test} for survey, test in splits):
        return f"held out in {len(splits)} folds. Some visits had to be cut in pieces, so the figures flatter"
    return f"held out by whole visits in {len(splits)} folds"


def tracked(model: Model, scans: Sequence[Scan]) -> Iterator[Fix]:
    """Each visit is a stream of its own: held-out neighbours in the list were not neighbours in time."""
    tracker, visit = Tracker(model, BATCH_CACHE_BYTES), None
    for scan in scans:
        if scan.visit != visit:
            tracker.reset()
        visit = scan.visit
        yield tracker.step(scan)


def single(model: Model, scans: Sequence[Scan]) -> Iterator[Fix]:
    return map(Tracker(model, BATCH_CACHE_BYTES).judge_alone, scans)


def judged(fixes: Iterator[Fix], scans: Sequence[Scan]) -> list[Outcome]:
    return [Outcome(fix, scan.place) for fix, scan in zip(fixes, scans, strict=True) if scan.place]


def compare(splits: Sequence[Split], on_step: Callable[[], object] = lambda: None) -> Experiment:
    """`on_step` is called once for each method and split."""
    experiment = Experiment()
    for survey, test in splits:
        if not any(scan.place for scan in test):
            raise InputError("no scan of the test log has a place, so there is nothing to compare with")
        ours, paper = (train(tabulate(survey, each.cell_m), "site", each)[0] for each in (DEFAULT, PAPER))
        neighbours = Neighbours(survey)
        runs = (
            *(run(model, test) for model in (ours, paper) for run in (tracked, single)),
            neighbours.radar(test),
            neighbours.weighted(test),
        )
        for method, fixes in zip(METHODS, runs, strict=True):
            experiment.outcomes[method] += judged(fixes, test)
            on_step()
        experiment.models.append(ours)
    return experiment


def first_scans(survey: Sequence[Scan], per_place: int) -> list[Scan]:
    counts: Counter[Place | None] = Counter()
    kept = []
    for scan in survey:
        counts[scan.place] += 1
        if counts[scan.place] <= per_place:
            kept.append(scan)
    return kept


def by_survey_effort(split: Split, settings: Settings) -> dict[int, dict[str, float]]:
    """The figures with only the first few scans at each place. Empty for walks, which have one."""
    survey, test = list(distinct(split[0])), split[1]
    most = Counter(scan.place for scan in survey)
    typical = sorted(most.values())[len(most) // 2]
    figures = {}
    for count in sorted({min(each, typical) for each in _SCANS_PER_PLACE}) if typical > 1 else ():
        model = build_model(tabulate(first_scans(survey, count), settings.cell_m), "site", settings)
        figures[count] = summarise(judged(single(model, test), test))
    return figures
