"""The figures of a report. Each function draws on the axes that it is given."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from kfdad.evaluation.metrics import Outcome, errors_m, natural
from kfdad.positioning.amendments import Amendments
from kfdad.positioning.features import SILENT_DBM, Array
from kfdad.positioning.model import Model
from kfdad.positioning.tracking.discriminant import Discriminant
from kfdad.positioning.tracking.tables import tabulate_cluster

# Room names are text, even with dollar signs in them.
matplotlib.rcParams.update({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
_SHOWN_PLACES = 6
_LABEL_CHARACTERS = 24


def error_cdf(axes: Axes, outcomes: Mapping[str, Sequence[Outcome]]) -> None:
    widest_m = 1.0
    for method, each in outcomes.items():
        if errors := sorted(errors_m(each)):
            # Over all scans, so that a method gains nothing by saying `unknown`.
            shares = np.arange(1, len(errors) + 1) / sum(outcome.truth.x is not None for outcome in each)
            axes.step(errors, shares, where="post", label=method, linestyle="--" if "single" in method else "-")
            widest_m = max(widest_m, float(np.percentile(errors, 90)))
    axes.set(xlabel="error (m)", ylabel="share of scans within it", xlim=(0, 1.3 * widest_m), ylim=(0, 1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")


def error_map(axes: Axes, outcomes: Sequence[Outcome], surveyed_m: Array, worst_m: float) -> None:
    """For one floor."""
    at = defaultdict(list)
    for outcome in outcomes:
        at[outcome.truth.x, outcome.truth.y].append(outcome)
    errors = {point: fmean(found) for point, each in at.items() if (found := errors_m(each))}
    axes.scatter(surveyed_m.real, surveyed_m.imag, s=4, c="0.75", label="surveyed")
    if errors:
        x, y = np.array(sorted(errors, key=errors.__getitem__), float).T
        dots = axes.scatter(x, y, c=sorted(errors.values()), s=26, cmap="viridis_r", vmin=0, vmax=worst_m)
        axes.figure.colorbar(dots, ax=axes, label="mean error (m)", extend="max", shrink=0.8)
    if lost := [point for point in at if point not in errors]:
        x, y = np.array(lost, float).T
        axes.scatter(x, y, marker="x", c="crimson", s=20, label="unknown")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", "datalim")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False)


def room_confusion(axes: Axes, outcomes: Sequence[Outcome]) -> None:
    pairs = [(truth.room, fix.room) for fix, truth in outcomes if truth.room]
    rooms = sorted({room for pair in pairs for room in pair if room}, key=natural)
    index = {room: number for number, room in enumerate([*rooms, None])}
    counts = np.zeros((len(rooms), len(index)))
    for room, answer in pairs:
        counts[index[room], index[answer]] += 1
    image = axes.imshow(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), cmap="Blues", vmin=0, vmax=1)
    axes.figure.colorbar(image, ax=axes, label="share of the room's scans", shrink=0.8)
    labels, size = [room[:_LABEL_CHARACTERS] for room in rooms], min(10, 260 / len(index))
    axes.set_xticks(range(len(index)), [*labels, "(no room)"], rotation=90, fontsize=size)
    axes.set_yticks(range(len(rooms)), labels, fontsize=size)
    axes.set(xlabel="answer", ylabel="true room")


def projection(before: Axes, after: Axes, model: Model) -> None:
    """The fingerprints of a few similar places: as heard, and as the scores that the tracker gives them."""
    tables = tabulate_cluster(model, 0, Amendments.as_surveyed(model))
    discriminant, membership = Discriminant(tables, model.settings), tables.membership
    kernel, sizes = discriminant.kernel_matrix(), membership.sum(axis=0)
    similarity = (kernel @ membership / sizes)[membership[:, sizes.argmax()] > 0].mean(axis=0)
    shown = np.argsort(-similarity)[:_SHOWN_PLACES]
    rows = np.flatnonzero(membership[:, shown].any(axis=1))
    heard_dbm = tables.fingerprints.presence * (tables.fingerprints.dbm - SILENT_DBM)
    for axes, values in ((before, heard_dbm.T[rows]), (after, discriminant.project(kernel[rows]))):
        components, spreads, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
        x, y = np.pad(components * spreads, ((0, 0), (0, 2))).T[:2]
        for place in shown:
            point_m, _, room, _ = model.places.take(tables.places[place])
            label = f"{point_m.real:.1f}, {point_m.imag:.1f}"
            label = model.rooms[room][:_LABEL_CHARACTERS] if np.isnan(point_m) else label
            own = membership[rows, place] > 0
            axes.scatter(x[own], y[own], s=18, label=f" {label}")  # matplotlib hides labels that start with _
        axes.set(xlabel="first principal component", ylabel="second principal component")
    before.set_title("Levels as heard (dB)")
    after.set_title("The discriminant's scores")
    after.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def survey_effort(axes: Axes, figures: Mapping[int, Mapping[str, float]]) -> None:
    key, label = (
        ("mean_m", "mean error (m)") if any("mean_m" in each for each in figures.values()) else ("room", "rooms right")
    )
    counts = [count for count in figures if key in figures[count]]
    axes.plot(counts, [figures[count][key] for count in counts], marker="o")
    axes.set(xlabel="distinct scans at each place", ylabel=label, xticks=counts)
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    axes.grid(alpha=0.3)
