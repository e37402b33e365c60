"""What a survey's owner can act on, from held-out scans and from what the tracker has learned."""

from typing import Any

import numpy as np

from kfdad.positioning.features import Array
from kfdad.positioning.holdout import Trial
from kfdad.positioning.model import Model
from kfdad.positioning.survey import Survey
from kfdad.positioning.tracker import Tracker

_CONFUSED_SHARE = 0.15
_NOTABLE_SHIFT_DB = 6.0


def held_out_findings(survey: Survey, trial: Trial) -> dict[str, Any]:
    """The mean error, the error at each held-out point, and the rooms that are taken for others."""
    mapped = np.isfinite(trial.error_m)
    places, place = np.unique(survey.scans.place[trial.scan[mapped]], return_inverse=True)
    errors_m = np.bincount(place, trial.error_m[mapped]) / np.bincount(place)
    where = survey.places.take(places)
    named = trial.room >= 0
    counts = np.zeros((len(survey.rooms),) * 2)
    if named.any():
        np.add.at(counts, (trial.room[named], trial.room_probability[named].argmax(axis=1)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "error_m": round(float(trial.error_m[mapped].mean()), 2) if mapped.any() else None,
        "room_hits": round(float(counts.trace() / counts.sum()), 3) if counts.any() and len(counts) > 1 else None,
        "errors": [
            {"x": point.real, "y": point.imag, "floor": survey.floors[floor], "error_m": round(error_m, 2)}
            for point, floor, error_m in zip(where.point_m.tolist(), where.floor, errors_m.tolist(), strict=True)
        ],
        "confused": [
            {"room": survey.rooms[room], "taken_for": survey.rooms[other], "share": round(shares[room, other], 2)}
            for room, other in np.argwhere(shares >= _CONFUSED_SHARE)
            if room != other
        ],
    }


def _loudest_place(model: Model, ap: int) -> str:
    prints = model.fingerprints
    entries = np.flatnonzero(prints.ap == ap)
    place = prints.place[np.searchsorted(prints.start, entries[prints.dbm[entries].argmax()], "right") - 1]
    point_m, floor, room = model.places.take(place)
    return model.rooms[room] if room >= 0 else f"{point_m.real:.0f},{point_m.imag:.0f} on floor {model.floors[floor]}"


def learned_findings(tracker: Tracker) -> dict[str, Any]:
    """What has changed since the survey, and where it matters most."""
    model, learned = tracker.model, tracker.adaptation.learned

    def listed(chosen: Array) -> list[dict[str, Any]]:
        return [
            {"bssid": model.bssids[ap], "near": _loudest_place(model, ap), "shift_db": round(float(shift_db))}
            for ap, shift_db in zip(np.flatnonzero(chosen).tolist(), learned.shift_db[chosen], strict=True)
        ]

    travelling = learned.travel > 0
    return {
        "offset_db": round(learned.applied_offset_db, 1),
        "gone": listed(learned.gone),
        "changed": listed((np.abs(learned.shift_db) > _NOTABLE_SHIFT_DB) & ~learned.gone & ~travelling),
        "travelling": listed(travelling),
    }
