"""Compare fixes with the truth."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from kfdad.records import DEFAULT_FLOOR, Fix, Place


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


def by_room(outcomes: Sequence[Outcome]) -> dict[str, dict[str, Any]]:
    """For each true room: its figures, and the wrong answer that it gets most."""
    rooms = defaultdict(list)
    for outcome in outcomes:
        rooms[outcome.truth.room].append(outcome)
    found = {}
    for room in sorted(filter(None, rooms), key=natural):
        mistakes = Counter(fix.room for fix, _ in rooms[room] if fix.room not in (room, None)).most_common(1)
        taken_for = {"taken_for": mistakes[0][0]} if mistakes else {}
        found[room] = {"scans": len(rooms[room]), **summarise(rooms[room]), **taken_for}
    return found


def natural(name: str) -> list[tuple[float, str]]:
    """Sorts -1 before 2, and 2 before 10."""
    parts = re.findall(r"(^-?\d+|\d+)|(\D+)", name.casefold())
    return [(float(number) if number else math.inf, text) for number, text in parts]


class Column(NamedTuple):
    title: str
    form: str
    meaning: str


COLUMNS = {
    "scans": Column("scans", ",", "How many were tested."),
    "room": Column("room", ".1%", "The share of scans that get the right room. Unknown counts as a miss."),
    "mean_m": Column("mean m", ".2f", "The mean error in the plane, in metres, over the scans that were located."),
    "variance_m2": Column("variance", ".2f", "Of that error, in square metres."),
    "p50_m": Column("median", ".2f", "Half of the errors are below this many metres."),
    "p75_m": Column("75%", ".2f", "Three quarters of them are."),
    "p90_m": Column("90%", ".2f", "Nine in ten are."),
    "floor": Column("floor", ".1%", "The share of located scans that get the right floor."),
    "in_radius": Column("in radius", ".1%", "The share of fixes whose radius holds the truth. It should be about 90%."),
    "located": Column("located", ".1%", "The share of scans that get an answer other than unknown."),
    "taken_for": Column("taken for", "", "The wrong room that is named most often."),
}


def columns(rows: Mapping[str, Mapping[str, Any]]) -> dict[str, Column]:
    """Those that some row has."""
    return {key: column for key, column in COLUMNS.items() if any(key in figures for figures in rows.values())}


def table(rows: Mapping[str, Mapping[str, Any]], heading: str = "method") -> list[list[str]]:
    """Rows of text, the header first."""
    shown = columns(rows)
    lines = [[heading, *(column.title for column in shown.values())]]
    for name, figures in rows.items():
        lines.append(
            [name, *(format(figures[key], each.form) if key in figures else "-" for key, each in shown.items())]
        )
    return lines
