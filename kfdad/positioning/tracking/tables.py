"""One cluster's fingerprints as dense tables, brought up to date. The discriminant and level map start here."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning.amendments import Amendments
from kfdad.positioning.features import TINY, Array, closeness
from kfdad.positioning.model import Model

# Ground counts as known for an access point once this much of it, in places, was listened at nearby.
_KNOWN_PLACES = 0.5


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
    wanted = np.isin(amendments.grafts.place, places) & ~amendments.dropped[amendments.grafts.ap]
    grafts = amendments.grafts.take(wanted)
    aps = np.union1d(prints.ap, grafts.ap[grafts.presence > 0])
    grafts = grafts.take(np.isin(grafts.ap, aps))

    presence, dbm = np.zeros((2, len(aps) + 1, len(prints.place)), np.float32)
    entries = np.searchsorted(aps, prints.ap), prints.row_of_entry()
    presence[entries], dbm[entries] = prints.presence * _audible(prints.dbm, amendments.deaf_below_dbm), prints.dbm
    known = np.ones(presence.shape, np.float32)
    surveyed = aps[aps < len(model.bssids), None]
    known[: len(surveyed)] = (model.networks.born_s[surveyed] <= prints.time_s) & (
        prints.time_s <= model.networks.died_s[surveyed]
    )
    known[len(surveyed) : -1] = 0
    known[entries] = 1

    membership = (prints.place[:, None] == places).astype(np.float32)
    points_m = model.places.take(places).laid_out_m()
    blur = closeness(points_m, points_m, model.settings.blur_m)
    blur[blur < TINY] = 0
    sums = np.stack([known, presence, presence * dbm]) @ (membership / membership.sum(axis=0))
    cells = np.searchsorted(aps, grafts.ap), np.searchsorted(places, grafts.place)
    # Where the survey knows an access point, it has the last word.
    weight = grafts.weight * (sums[0][cells] == 0)
    sums[:, *cells] += weight * [np.ones(len(weight)), grafts.presence, grafts.presence * grafts.dbm]
    listened, heard, levels = sums @ blur
    pooled = Levels(heard / (listened + TINY), levels / (heard + TINY), None)
    router = amendments.router[aps]
    if known.all():
        return Tables(places, aps, router, membership, blur, Levels(presence, dbm, None), pooled)

    # A fingerprint that could not have heard an access point borrows what was heard around it at other times.
    ground = np.minimum(listened / _KNOWN_PLACES, 1)
    own, known = known > 0, np.maximum(known, ground @ membership.T)
    presence, dbm = (
        np.where(own, presence, pooled.presence @ membership.T),
        np.where(own, dbm, pooled.dbm @ membership.T),
    )
    return Tables(places, aps, router, membership, blur, Levels(presence, dbm, known), pooled._replace(known=ground))


def _audible(dbm: Array, deaf_below_dbm: float) -> Array:
    """A card's hearing fades out over the few decibels by which a level varies."""
    return 0.5 + 0.5 * np.tanh((dbm - deaf_below_dbm) / 4)
