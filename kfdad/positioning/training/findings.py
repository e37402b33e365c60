"""What held-out scans say of a survey, for its owner to act on."""

from collections import Counter
from statistics import fmean

import numpy as np

from kfdad.positioning.features import Array, sorensen, strength
from kfdad.positioning.model import average
from kfdad.positioning.training.survey import Survey
from kfdad.positioning.training.trainer import Trained
from kfdad.reports import Findings, Misplaced, PointError, RoomFinding

_CONFUSED_SHARE = 0.15
# In the public sets of rooms, the Sørensen distance of a spot from itself is about 0.1 to 0.17, and that of the
# nearest other room seldom under 0.18.
_SAME_SPOT = 0.14
_MAX_COMPARED = 1000


def _features(survey: Survey, rows: Array, group: Array) -> Array:
    """[access points, groups] over the networks that still exist, and if possible only those that always did."""
    scans, networks = survey.scans.take(rows), survey.networks
    means = average(scans, group)
    features = np.zeros((len(survey.bssids), len(means.place)), np.float32)
    features[means.ap, means.row_of_entry()] = means.presence * strength(means.dbm, 2)
    alive = networks.gone_chance < 0.5
    always = alive & np.isinf(networks.born_s)
    return features[always if features[always].any(axis=0).all() else alive]


def _distances(column: Array, features: Array) -> Array:
    return sorensen(column[column > 0], features[column > 0], features.sum(axis=0))


def _room_distances(survey: Survey) -> Array:
    """[rooms, rooms]"""
    if not 1 < len(survey.rooms) <= _MAX_COMPARED:
        return np.full((len(survey.rooms), 1), np.inf)
    distances, room = np.full((len(survey.rooms),) * 2, np.inf), survey.places.room[survey.scans.place]
    rooms, group = np.unique(room[room >= 0], return_inverse=True)
    features = _features(survey, np.flatnonzero(room >= 0), group)
    for first, column in zip(rooms, features.T, strict=True):
        distances[first, rooms] = _distances(column, features)
    np.fill_diagonal(distances, np.inf)
    return distances


def _latest_twin(survey: Survey, site: int) -> str | None:
    """Visit against visit, since a mislabelled one is lost in its room's mean."""
    room, own = survey.places.room[survey.scans.place], survey.places.site[survey.scans.place] == site
    if not own.any():
        return None
    latest = np.flatnonzero(own)[survey.scans.time_s[own].argmax()]
    rows = np.flatnonzero((room >= 0) & ((room != room[latest]) | (survey.visit == survey.visit[latest])))
    stands, group = np.unique(np.stack([room[rows], survey.visit[rows]]), axis=1, return_inverse=True)
    is_latest = stands[0] == room[latest]
    if not (is_latest.any() and 1 < len(is_latest) <= _MAX_COMPARED):
        return None
    features = _features(survey, rows, group.ravel())
    distances = np.where(is_latest, np.inf, _distances(features[:, is_latest.argmax()], features))
    return survey.rooms[stands[0, distances.argmin()]] if distances.min() < _SAME_SPOT else None


def findings_for_sites(trained: Trained) -> list[Findings]:
    distances = _room_distances(trained.survey)
    return [_findings(trained, site, distances) for site in range(len(trained.survey.sites))]


def _findings(trained: Trained, site: int, distances: Array) -> Findings:
    _, survey, trial = trained
    place, names = survey.scans.place, survey.rooms
    own = survey.places.site[place[trial.scan]] == site
    mapped = own & np.isfinite(trial.error_m)
    places, index = np.unique(place[trial.scan[mapped]], return_inverse=True)
    errors_m, where = np.bincount(index, trial.error_m[mapped]) / np.bincount(index), survey.places.take(places)
    named = own & (trial.room >= 0) & (len(names) > 1)
    answers = Counter(zip(trial.room[named].tolist(), trial.answer[named].tolist(), strict=True))
    asked = Counter(trial.room[named].tolist())

    rooms, pairs = [], {pair for pair, count in answers.items() if count >= _CONFUSED_SHARE * asked[pair[0]]}
    room_of_scan = np.where(survey.places.site[place] == site, survey.places.room[place], -1)
    for room in np.unique(room_of_scan[room_of_scan >= 0]).tolist():
        # Within a single visit to each, rooms are easily told apart. So holding scans out does not show these.
        pairs.update((room, other) for other in np.flatnonzero(distances[room] < _SAME_SPOT).tolist())
        nearest, visits = int(distances[room].argmin()), survey.visit[room_of_scan == room]
        rival = (names[nearest], round(float(distances[room, nearest]), 3))
        hits = round(answers[room, room] / asked[room], 3) if asked[room] else None
        counts = len(visits), len(np.unique(visits))
        rooms.append(RoomFinding(names[room], *counts, hits, *(rival if np.isfinite(rival[1]) else (None, None))))
    return Findings(
        round(float(trial.error_m[mapped].mean()), 2) if mapped.any() else None,
        round(fmean(trial.room[named] == trial.answer[named]), 3) if named.any() else None,
        [
            PointError(point.real, point.imag, survey.floors[floor], round(error_m, 2))
            for point, floor, error_m in zip(where.point_m.tolist(), where.floor, errors_m.tolist(), strict=True)
        ],
        [(names[one], names[other]) for one, other in sorted({(min(p), max(p)) for p in pairs}) if one != other],
        rooms,
        [
            Misplaced(point.real, point.imag, floor, like.real, like.imag)
            for its_site, floor, point, like in survey.strays
            if its_site == site
        ],
        _latest_twin(survey, site),
    )
