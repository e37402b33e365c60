"""The public sets, as FOLDER/SET/survey.jsonl.gz and test.jsonl.gz. docs/accuracy.md says where they come from."""

import functools
import gc
import multiprocessing
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from kfdad.evaluation.baselines import Neighbours
from kfdad.evaluation.experiment import judged
from kfdad.evaluation.metrics import errors_m
from kfdad.positioning.training.survey import tabulate
from kfdad.storage.scanlog import read_log

# Sets from one building are left out together. The others are named BUILDING or BUILDING-PART.
_SAME_BUILDING = {"tut1": "tampere", "tut2": "tampere", "tut5": "tampere"}


class PublicSet(NamedTuple):
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @property
    def building(self):
        return _SAME_BUILDING.get(self.name, self.name.partition("-")[0])

    @property
    def survey(self):
        return _scans(self.folder / "survey.jsonl.gz")

    @property
    def test(self):
        return _scans(self.folder / "test.jsonl.gz")

    @property
    @functools.cache  # noqa: B019
    def mapped(self):
        return next(read_log(self.folder / "survey.jsonl.gz", survey=True)).place.x is not None

    @functools.lru_cache(1)  # noqa: B019
    def table(self):
        return tabulate(self.survey, 1.0)

    @functools.cache  # noqa: B019
    def radar_m(self):
        return fmean(errors_m(judged(Neighbours(self.survey).radar(self.test), self.test)))


@functools.lru_cache(2)
def _scans(path):
    scans = list(read_log(path, survey=True))
    gc.freeze()  # millions of readings, with no cycles
    return scans


def find_sets(folder, names=None):
    found = [PublicSet(path.parent) for path in sorted(folder.glob("*/survey.jsonl.gz"))]
    if not found:
        raise SystemExit(f"{folder} has no SET/survey.jsonl.gz; docs/accuracy.md says where to get the sets")
    return [each for each in found if not names or each.name in names]


def for_each(work, sets):
    """On every core, the largest first."""
    order = sorted(sets, key=lambda each: -(each.folder / "test.jsonl.gz").stat().st_size)
    with multiprocessing.Pool() as pool:
        results = dict(zip(order, pool.map(work, order, 1), strict=True))
    return {each: results[each] for each in sets}
