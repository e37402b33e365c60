"""One HTML page, with its figures inside it."""

import base64
import io
import warnings
from collections.abc import Iterator
from html import escape

import numpy as np
from matplotlib.figure import Figure

from kfdad.evaluation import plots
from kfdad.evaluation.experiment import OURS, Experiment, Split, by_survey_effort
from kfdad.evaluation.metrics import errors_m, table
from kfdad.positioning.survey import DEFAULT_FLOOR

_MOST_FLOORS = 30
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; text-align: right; border-bottom: 1px solid #d8dde4 }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% } h2 { margin: 2rem 0 0 } p { color: #4a5563 }
"""


def _image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a name with letters that the font lacks
        figure.savefig(png, format="png", dpi=110)
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'


def _figure(height_in: float = 4.2) -> Figure:
    return Figure((8, height_in), layout="constrained")


def _sections(experiment: Experiment, split: Split) -> Iterator[str]:
    ours, model = experiment.outcomes[OURS], experiment.models[0]
    if errors := errors_m(ours):
        plots.error_cdf((figure := _figure()).subplots(), experiment.outcomes)
        yield f"<h2>Error</h2><p>Higher is better.</p>{_image(figure, 'Cumulative distribution of error')}"
        yield "<h2>Where to survey more</h2><p>Dark points are where kfdad errs most.</p>"
        for number, floor in list(enumerate(model.floors))[:_MOST_FLOORS]:
            if here := [
                each for each in ours if each.truth.x is not None and (each.truth.floor or DEFAULT_FLOOR) == floor
            ]:
                axes = (figure := _figure(4.8)).subplots()
                plots.error_map(
                    axes, here, model.places.point_m[model.places.floor == number], float(np.percentile(errors, 95))
                )
                axes.set_title(f"Floor {floor}")
                yield _image(figure, f"Error map of floor {floor}")
    if any(outcome.truth.room for outcome in ours):
        plots.room_confusion((figure := _figure(6.5)).subplots(), ours)
        yield f"<h2>Rooms</h2><p>Colour off the diagonal is confusion.</p>{_image(figure, 'Room confusion matrix')}"

    before, after = (figure := _figure(3.6)).subplots(1, 2)
    plots.projection(before, after, model)
    yield "<h2>What the projection does</h2><p>The survey's own fingerprints at a few similar places.</p>"
    yield _image(figure, "Fingerprints before and after projection")

    yield "<h2>How many scans are worth taking</h2>"
    if effort := by_survey_effort(split, model.settings):
        plots.survey_effort((figure := _figure(3.2)).subplots(), effort)
        yield f"<p>Single test scans, against a survey cut short.</p>{_image(figure, 'Accuracy by survey effort')}"
    else:
        yield "<p>This survey has one scan at each place, so there is nothing to leave out.</p>"


def report(title: str, protocol: str, experiment: Experiment, first_split: Split) -> str:
    header, *rows = table(experiment.summaries())
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
    lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>kfdad: {escape(title)}</title>',
            f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
            f"<h1>{escape(title)}</h1><p>{escape(protocol)}</p>",
            f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>",
            *_sections(experiment, first_split),
            "</html>",
        ]
    )
