"""What a survey's owner can act on, from held-out scans and from what the tracker has learned."""

from collections import Counter
from statistics import fmean
from typing import Any

import numpy as np

from kfdad.positioning.features import Array, sorensen, strength
from kfdad.positioning.holdout import Trial
from kfdad.positioning.model import Model
from kfdad.positioning.survey import Survey, average
from kfdad.positioning.tracker import Tracker

_CONFUSED_SHARE = 0.15
_DAY_TO_DAY_DISTANCE = 0.1
_MAX_COMPARED_ROOMS = 1000
_NOTABLE_SHIFT_DB = 6.0


def _alike(survey: Survey) -> list[tuple[int, int]]:
    """Rooms that differ by no more than one spot does from day to day.

    Within a single visit to each they are easily told apart, so holding scans out does not show this.
    """
    if not 1 < len(survey.rooms) <= _MAX_COMPARED_ROOMS:
        return []
    room = survey.places.room[survey.scans.place]
    named = np.flatnonzero(room >= 0)
    means = average(survey.scans.take(named), room[named])
    features = np.zeros((len(survey.bssids), len(survey.rooms)), np.float32)
    features[means.ap, means.row_of_entry()] = means.presence * strength(means.dbm, 2)
    totals, pairs = features.sum(axis=0), []
    for first, column in enumerate(features.T):
        distances = sorensen(column[column > 0], features[column > 0], totals)
        pairs += [(first, second) for second in np.flatnonzero(distances < _DAY_TO_DAY_DISTANCE).tolist()]
    return pairs


def held_out_findings(survey: Survey, trial: Trial) -> dict[str, Any]:
    """The mean error, the error at each held-out point, and the pairs of rooms that are confused."""
    mapped = np.isfinite(trial.error_m)
    places, place = np.unique(survey.scans.place[trial.scan[mapped]], return_inverse=True)
    errors_m = np.bincount(place, trial.error_m[mapped]) / np.bincount(place)
    where = survey.places.take(places)
    hits = [
        (room, int(probability.argmax()))
        for room, probability in zip(trial.room.tolist(), trial.room_probability, strict=True)
        if room >= 0 and len(survey.rooms) > 1
    ]
    asked = Counter(room for room, _ in hits)
    mistaken = [pair for pair, count in Counter(hits).items() if count >= _CONFUSED_SHARE * asked[pair[0]]]
    pairs = {tuple(sorted(pair)) for pair in (*mistaken, *_alike(survey)) if pair[0] != pair[1]}
    return {
        "error_m": round(float(trial.error_m[mapped].mean()), 2) if mapped.any() else None,
        "room_hits": round(fmean(room == answer for room, answer in hits), 3) if hits else None,
        "errors": [
            {"x": point.real, "y": point.imag, "floor": survey.floors[floor], "error_m": round(error_m, 2)}
            for point, floor, error_m in zip(where.point_m.tolist(), where.floor, errors_m.tolist(), strict=True)
        ],
        "confused": [[survey.rooms[room] for room in pair] for pair in sorted(pairs)],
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
