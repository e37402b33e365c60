"""One HTML page, with its figures inside it."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping
from html import escape

import numpy as np
from matplotlib.figure import Figure

from kfdad.evaluation import plots
from kfdad.evaluation.experiment import OURS, RADAR, SINGLE, WEIGHTED, Experiment, Split, by_survey_effort
from kfdad.evaluation.metrics import by_room, columns, errors_m, natural, table
from kfdad.records import DEFAULT_FLOOR

_MOST_FLOORS = 30
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .6rem; text-align: right; border-bottom: 1px solid #d8dde4 }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% } h2 { margin: 2rem 0 0 } p, dd { color: #4a5563 }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem; font-size: .9rem } dd { margin: 0 }
.wide { overflow-x: auto }
"""


_METHODS = {
    OURS: "The daemon's tracker with its default settings, which follows the scans of each visit in order.",
    OURS + SINGLE: "The same model, with each scan judged alone.",
    "paper": "The same pipeline with the choices of Ngo, Park and Kim (2015).",
    "paper" + SINGLE: "Those choices, with each scan judged alone.",
    RADAR: "The mean of the three places that are nearest in dBm (Bahl and Padmanabhan 2000).",
    WEIGHTED: "The five nearest places by Sørensen distance, weighted by nearness.",
}
_CONFIGURED = "The daemon's tracker with the settings in that file."


def _table(rows: list[list[str]]) -> str:
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th"] + ["td"] * len(rows), rows, strict=False)
    )
    return f"<div class=wide><table><tr>{'</tr><tr>'.join(lines)}</tr></table></div>"


def _glossary(terms: Mapping[str, str]) -> str:
    return f"<dl>{''.join(f'<dt>{escape(term)}</dt><dd>{escape(text)}</dd>' for term, text in terms.items())}</dl>"


def _image(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a name with letters that the font lacks
        figure.savefig(png, format="png", dpi=110)
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'


def _figure(height_in: float = 4.2) -> Figure:
    return Figure((8, height_in), layout="constrained")


def _sections(experiment: Experiment, split: Split) -> Iterator[str]:
    ours, model = experiment.outcomes[OURS], experiment.models[0]
    if rooms := by_room(ours):
        yield "<h2>Rooms</h2><p>How kfdad fares in each. Taken for is the wrong room that it names most.</p>"
        yield _table(table(rooms, "true room"))
        plots.room_confusion((figure := _figure(6.5)).subplots(), ours)
        yield f"<p>Colour off the diagonal is confusion.</p>{_image(figure, 'Room confusion matrix')}"
    if errors := errors_m(ours):
        plots.error_cdf((figure := _figure()).subplots(), experiment.outcomes)
        yield f"<h2>Error</h2><p>Higher is better.</p>{_image(figure, 'Cumulative distribution of error')}"
        yield "<h2>Where to survey more</h2><p>Dark points are where kfdad errs most.</p>"
        for number, floor in sorted(enumerate(model.floors), key=lambda pair: natural(pair[1]))[:_MOST_FLOORS]:
            if here := [
                each for each in ours if each.truth.x is not None and (each.truth.floor or DEFAULT_FLOOR) == floor
            ]:
                axes = (figure := _figure(4.8)).subplots()
                plots.error_map(
                    axes, here, model.places.point_m[model.places.floor == number], float(np.percentile(errors, 95))
                )
                axes.set_title(f"Floor {floor}")
                yield _image(figure, f"Error map of floor {floor}")

    before, after = (figure := _figure(3.6)).subplots(1, 2)
    plots.projection(before, after, model)
    yield "<h2>What the projection does</h2>"
    yield "<p>The survey's own fingerprints at a few similar places, before and after the tracker's projection.</p>"
    yield _image(figure, "Fingerprints before and after projection")

    yield "<h2>How many scans are worth taking</h2>"
    if effort := by_survey_effort(split, model.settings):
        plots.survey_effort((figure := _figure(3.2)).subplots(), effort)
        yield f"<p>Single test scans, against a survey cut short.</p>{_image(figure, 'Accuracy by survey effort')}"
    else:
        yield "<p>This survey has one scan at each place, so there is nothing to leave out.</p>"


def report(title: str, protocol: str, experiment: Experiment, first_split: Split) -> str:
    summaries = experiment.summaries()
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>kfdad: {escape(title)}</title>',
            f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>',
            f"<h1>How well kfdad does on {escape(title)}</h1><p>{escape(protocol)}</p>",
            _table(table(summaries)),
            _glossary({method: _METHODS.get(method, _CONFIGURED) for method in summaries}),
            _glossary({column.title: column.meaning for column in columns(summaries).values()}),
            *_sections(experiment, first_split),
            "</html>",
        ]
    )
