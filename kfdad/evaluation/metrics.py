"""Compare fixes with the truth."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kfdad.positioning.survey import DEFAULT_FLOOR
from kfdad.records import Fix, Place


class Outcome(NamedTuple):
    fix: Fix
    truth: Place

    @property
    def error_m(self) -> float | None:
        """In the plane: a wrong floor is counted apart."""
        fix, truth = self
        if fix.x is None or fix.y is None or truth.x is None or truth.y is None:
            return None
        return math.hypot(fix.x - truth.x, fix.y - truth.y)


def errors_m(outcomes: Iterable[Outcome]) -> list[float]:
    return [error_m for outcome in outcomes if (error_m := outcome.error_m) is not None]


def summarise(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Errors are over the scans that were located. For a room, `unknown` counts as a miss."""
    measured = [(*outcome, error_m) for outcome in outcomes if (error_m := outcome.error_m) is not None]
    figures = {}
    if errors := errors_m(outcomes):
        percentiles = np.percentile(errors, [50, 75, 90]).tolist()
        figures = {"mean_m": fmean(errors), "variance_m2": float(np.var(errors))}
        figures.update(zip(("p50_m", "p75_m", "p90_m"), percentiles, strict=True))
    shares = {
        "located": [fix.state == "located" for fix, _ in outcomes],
        "floor": [fix.floor == (truth.floor or DEFAULT_FLOOR) for fix, truth, _ in measured],
        "room": [fix.room == truth.room for fix, truth in outcomes if truth.room],
        "in_radius": [error_m <= fix.radius_m for fix, _, error_m in measured if fix.radius_m is not None],
    }
    figures.update((name, fmean(hits)) for name, hits in shares.items() if hits)
    return {name: round(value, 3) for name, value in figures.items()}


COLUMNS = {
    "mean_m": "mean m",
    "variance_m2": "variance",
    "p50_m": "median",
    "p75_m": "75%",
    "p90_m": "90%",
    "floor": "floor",
    "room": "room",
    "in_radius": "in radius",
    "located": "located",
}


def table(summaries: dict[str, dict[str, float]]) -> list[list[str]]:
    """Rows of text, the header first, without the columns that no method has."""
    keys = [key for key in COLUMNS if any(key in figures for figures in summaries.values())]
    rows = [["method", *(COLUMNS[key] for key in keys)]]
    for method, figures in summaries.items():
        formats = {key: ".2f" if "_m" in key else ".1%" for key in keys}
        rows.append([method, *(format(figures[key], formats[key]) if key in figures else "-" for key in keys)])
    return rows
