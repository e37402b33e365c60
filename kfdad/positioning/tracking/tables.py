"""One cluster's fingerprints as dense tables, brought up to date. The discriminant and level map start here."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning.amendments import Amendments, Cells
from kfdad.positioning.features import TINY, Array, closeness
from kfdad.positioning.model import Fingerprints, Model

# Ground counts as known for an access point once this much of it, in places, was listened at nearby.
_KNOWN_PLACES = 0.5
# Lessons are fewer than a survey's scans and less exactly placed. Chosen on the library's years and simulated offices.
_GRAFT_BLUR_M = 2.0
_FAR_FROM_LESSONS = 0.005
# A card's hearing fades out over this span, and is half gone this far above its faintest reading.
_FADING_DB = 6.0
_HALF_HEARD_DB = 4.0


class Levels(NamedTuple):
    """Each is [access points + 1, columns]. The last row stands for all that the cluster never heard."""

    presence: Array
    dbm: Array
    known: Array | None  # 0 where nobody listened while the access point existed; None if that is nowhere


class Tables(NamedTuple):
    places: Array  # [places] ascending
    aps: Array  # [access points] ascending
    router: Array  # [access points]
    membership: Array  # [fingerprints, places]
    blur: Array  # [places, places]
    fingerprints: Levels
    pooled: Levels  # at each place, with what its neighbours heard


def tabulate_cluster(model: Model, cluster: int, amendments: Amendments) -> Tables:
    places = model.clusters.places(cluster)
    prints = model.fingerprints.take(np.flatnonzero(np.isin(model.fingerprints.place, places)))
    prints = prints.keep(~amendments.dropped[prints.ap])
    grafts = amendments.grafts.take(np.isin(amendments.grafts.place, places))
    aps = np.union1d(prints.ap, grafts.ap[grafts.presence > 0])
    presence, dbm, known = _dense(model, prints, aps, amendments.deaf_below_dbm)

    membership = (prints.place[:, None] == places).astype(np.float32)
    points_m = model.places.take(places).laid_out_m()
    blur = closeness(points_m, points_m, model.settings.blur_m)
    blur[blur < TINY] = 0
    sums = np.stack([known, presence, presence * dbm]) @ (membership / membership.sum(axis=0))
    _add_grafts(sums, grafts.take(np.isin(grafts.ap, aps)), aps, places)
    listened, heard, levels = pooled_sums = sums @ blur
    ground = np.minimum(listened / _KNOWN_PLACES, 1)
    if len(new := np.flatnonzero(aps >= len(model.bssids))):
        pooled_sums[:, new] = sums[:, new] @ closeness(points_m, points_m, max(model.settings.blur_m, _GRAFT_BLUR_M))
        # A new access point is taken to be out of range of the points that are far from every lesson on it.
        at_points = np.ix_(new, np.flatnonzero(~np.isnan(model.places.point_m[places])))
        ground[at_points], listened[at_points] = 1, listened[at_points] + _FAR_FROM_LESSONS
    pooled = Levels(heard / (listened + TINY), levels / (heard + TINY), ground)

    # A fingerprint that could not have heard an access point borrows what was heard around it at other times.
    if not known.all():
        place, was_known = membership.argmax(axis=1), known > 0
        presence = np.where(was_known, presence, pooled.presence[:, place])
        dbm = np.where(was_known, dbm, pooled.dbm[:, place])
        known = np.where(was_known, known, ground[:, place])
    fingerprints = Levels(presence, dbm, known)
    if (known == 1).all():
        fingerprints, pooled = fingerprints._replace(known=None), pooled._replace(known=None)
    return Tables(places, aps, amendments.router[aps], membership, blur, fingerprints, pooled)


def _dense(model: Model, prints: Fingerprints, aps: Array, deaf_below_dbm: float) -> Array:
    """[presence, dBm and known; access points + 1; fingerprints]"""
    presence, dbm, known = tables = np.zeros((3, len(aps) + 1, len(prints.place)), np.float32)
    surveyed = aps[aps < len(model.bssids), None]
    born_s, died_s = model.networks.born_s[surveyed], model.networks.died_s[surveyed]
    known[: len(surveyed)], known[-1] = (born_s <= prints.time_s) & (prints.time_s <= died_s), 1
    entries = np.searchsorted(aps, prints.ap), prints.row_of_entry()
    audible = 0.5 + 0.5 * np.tanh((prints.dbm - deaf_below_dbm - _HALF_HEARD_DB) / _FADING_DB)
    presence[entries], dbm[entries], known[entries] = prints.presence * audible, prints.dbm, 1
    return tables


def _add_grafts(sums: Array, grafts: Cells, aps: Array, places: Array) -> None:
    cells = np.searchsorted(aps, grafts.ap), np.searchsorted(places, grafts.place)
    # Where the survey knows an access point, it has the last word.
    weight = grafts.weight * (sums[0][cells] == 0)
    sums[:, *cells] += weight * [np.ones(len(weight)), grafts.presence, grafts.presence * grafts.dbm]
