"""Run every method on the same scans: a test log, or the survey's own visits held out in turn."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kfdad.errors import InputError
from kfdad.evaluation.baselines import Neighbours
from kfdad.evaluation.metrics import Outcome, summarise
from kfdad.positioning.model import Model
from kfdad.positioning.settings import DEFAULT, PAPER, Settings
from kfdad.positioning.tracking.matcher import BATCH_CACHE_BYTES
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.positioning.training.clustering import build_model
from kfdad.positioning.training.holdout import assign_folds
from kfdad.positioning.training.lifetimes import with_lifetimes
from kfdad.positioning.training.survey import distinct, tabulate
from kfdad.positioning.training.trainer import train
from kfdad.records import Fix, Place, Scan

OURS, RADAR, WEIGHTED = "kfdad", "RADAR (3-NN)", "weighted k-NN"
SINGLE = ", single scans"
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
    _, folds = assign_folds(with_lifetimes(tabulate(usable, DEFAULT.cell_m)))
    if folds.min() == folds.max():
        raise InputError("the survey is too small to hold any of it out; give a test log with --test")
    stride = max(len(usable) // _MOST_HELD_OUT_SCANS, 1)
    splits: list[Split] = []
    for fold in sorted(set(folds.tolist()) - {-1}):
        out = [scan for scan, its in zip(usable, folds, strict=True) if its == fold]
        visits = set(list(dict.fromkeys(scan.visit for scan in out))[::stride])
        rest = [scan for scan, its in zip(usable, folds, strict=True) if its != fold]
        splits.append((rest, [scan for scan in out if scan.visit in visits]))
    return splits


def how_held_out(splits: Sequence[Split]) -> str:
    if any({scan.visit for scan in survey} & {scan.visit for scan in test} for survey, test in splits):
        return f"held out in {len(splits)} folds. Some visits had to be cut in pieces, so the figures flatter"
    return f"held out by whole visits in {len(splits)} folds"


def trained(survey: Sequence[Scan], settings: Settings = DEFAULT, site: str = "site") -> Model:
    return train(tabulate(survey, settings.cell_m, site), settings).model


def tracked(model: Model, scans: Sequence[Scan]) -> Iterator[Fix]:
    """Each visit is a stream of its own: held-out neighbours in the list were not neighbours in time."""
    tracker, visit = Tracker(model, cache_bytes=BATCH_CACHE_BYTES), None
    for scan in scans:
        if scan.visit != visit:
            tracker.reset()
        visit = scan.visit
        yield tracker.step(scan)


def single(model: Model, scans: Sequence[Scan]) -> Iterator[Fix]:
    return map(Tracker(model, cache_bytes=BATCH_CACHE_BYTES).judge_alone, scans)


def judged(fixes: Iterator[Fix], scans: Sequence[Scan]) -> list[Outcome]:
    return [Outcome(fix, scan.place) for fix, scan in zip(fixes, scans, strict=True) if scan.place]


def runs_per_split(configurations: int) -> int:
    return 6 + configurations


def compare(
    splits: Sequence[Split], configurations: Mapping[str, Settings], on_run: Callable[[], object] = lambda: None
) -> Experiment:
    """The defaults, each configuration, and the baselines."""
    experiment = Experiment()
    for survey, test in splits:
        if not any(scan.place for scan in test):
            raise InputError("no scan of the test log has a place, so there is nothing to compare with")
        experiment.models.append(ours := trained(survey))
        for method, fixes in _runs(ours, survey, test, configurations):
            experiment.outcomes[method] += judged(fixes, test)
            on_run()
    return experiment


def _runs(
    ours: Model, survey: Sequence[Scan], test: Sequence[Scan], configurations: Mapping[str, Settings]
) -> Iterator[tuple[str, Iterator[Fix]]]:
    yield OURS, tracked(ours, test)
    for name, settings in configurations.items():
        yield name, tracked(trained(survey, settings), test)
    yield OURS + SINGLE, single(ours, test)
    paper, neighbours = trained(survey, PAPER), Neighbours(survey)
    yield "paper", tracked(paper, test)
    yield "paper" + SINGLE, single(paper, test)
    yield RADAR, neighbours.radar(test)
    yield WEIGHTED, neighbours.weighted(test)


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
        model = build_model(tabulate(first_scans(survey, count), settings.cell_m), settings)
        figures[count] = summarise(judged(single(model, test), test))
    return figures
