"""A new router is often put where the old one was. If its grafts follow the map of one that is gone, it inherits that.

The survey's map has true positions, and covers the places that have had no lesson yet.
"""

import numpy as np

from kfdad.positioning.amendments import Cells
from kfdad.positioning.features import TINY, Array
from kfdad.positioning.model import Model, average

_FLOOR_DBM = -100.0
# It must have been heard at this many places, rise and fall with the old map, and be about as loud. Chosen on the
# library's years, with the routers replaced in three different orders.
_MIN_PLACES = 5
_MIN_CORRELATION = 0.7
_MAX_OFFSET_DB = 5.0


def inherited(model: Model, grafts: Cells, gone: Array) -> Cells:
    """The grafts, with those of each successor replaced by its predecessor's survey."""
    new = grafts.take(grafts.ap >= len(model.bssids))
    if not (len(new.ap) and gone[: len(model.bssids)].any()):
        return grafts
    means = average(model.fingerprints.keep(gone[model.fingerprints.ap]), model.fingerprints.place)
    surveyed = Cells(means.row_of_entry(), means.ap, np.ones(len(means.ap), np.float32), means.presence, means.dbm)
    places, heirs, forebears = np.unique(new.place), np.unique(new.ap), np.unique(surveyed.ap)
    weight, heard_db = _dense(new, heirs, places)
    _, mapped_db = _dense(surveyed.take(np.isin(surveyed.place, places)), forebears, places)

    # [heirs, forebears], each over the places that have had lessons on the heir
    weight /= weight.sum(axis=1, keepdims=True)
    mean_db, their_mean_db = (weight * heard_db).sum(axis=1, keepdims=True), weight @ mapped_db.T
    variance, their_variance = (
        (weight * (heard_db - mean_db) ** 2).sum(axis=1, keepdims=True),
        weight @ mapped_db.T**2 - their_mean_db**2,
    )
    correlation = (
        (weight * (heard_db - mean_db)) @ mapped_db.T / np.sqrt(variance * np.maximum(their_variance, 0) + TINY)
    )
    fitting = (correlation > _MIN_CORRELATION) & (np.abs(mean_db - their_mean_db) < _MAX_OFFSET_DB)
    fitting &= (np.count_nonzero(heard_db, axis=1) >= _MIN_PLACES)[:, None]

    parts, core = [], model.clusters.core
    for heir in np.flatnonzero(fitting.any(axis=1)).tolist():
        forebear = int((correlation[heir] * fitting[heir]).argmax())
        own = surveyed.take(surveyed.ap == forebears[forebear])
        # With the silences around it.
        around = np.flatnonzero(np.isin(core, core[own.place]))
        presence, dbm = np.zeros((2, len(around)), np.float32)
        at, offset_db = np.searchsorted(around, own.place), mean_db[heir, 0] - their_mean_db[heir, forebear]
        presence[at], dbm[at] = own.presence, own.dbm + offset_db
        parts.append(Cells(around, np.full(len(around), heirs[heir]), np.ones_like(dbm), presence, dbm))
    rest = grafts.take(~np.isin(grafts.ap, heirs[fitting.any(axis=1)]))
    return Cells(*map(np.concatenate, zip(rest, *parts, strict=True)))


def _dense(cells: Cells, aps: Array, places: Array) -> Array:
    """[weight and level above the floor; access points; places]"""
    tables = np.zeros((2, len(aps), len(places)), np.float32)
    levels_db = cells.presence * np.maximum(cells.dbm - _FLOOR_DBM, 0)
    tables[:, np.searchsorted(aps, cells.ap), np.searchsorted(places, cells.place)] = cells.weight, levels_db
    return tables
