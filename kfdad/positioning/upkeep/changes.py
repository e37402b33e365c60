"""What has changed in a site since its survey, and where that now matters."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import TINY, Array
from kfdad.positioning.model import Model
from kfdad.positioning.upkeep.learner import Learner
from kfdad.positioning.upkeep.reserve import grafted_routers, routers_by_place

# Furniture and doors do not change a level by this much in several areas at once.
_NOTABLE_SHIFT_DB = 6.0
# A place is weak once it has less than this share of the routers that it was surveyed with, counting adopted ones.
_WEAK_SHARE = 0.5
# A network heard in fewer lessons than this was passing by.
_NEW_LESSONS = 1.0


class Status(StrEnum):
    GONE = "gone"
    CHANGED = "changed"  # louder or fainter
    NEW = "new"  # heard, but not yet often enough
    ADOPTED = "adopted"


class Change(NamedTuple):
    bssid: str
    ssid: str | None  # known here only for new networks
    status: Status
    near: str  # where it is or was loudest
    shift_db: int


class Changes(NamedTuple):
    offset_db: float
    networks: list[Change]
    weak: list[str]  # the places that have too few routers left


def _named(model: Model, place: int) -> str:
    point_m, floor, room, _ = model.places.take(np.array(place))
    return model.rooms[room] if room >= 0 else f"{point_m.real:.0f},{point_m.imag:.0f} on floor {model.floors[floor]}"


def _loudest_place(place: Array, ap: Array, dbm: Array, count: int) -> Array:
    """[access points] -1 where it is not heard at all."""
    loudest, order = np.full(count, -1), np.argsort(dbm, kind="stable")
    loudest[ap[order]] = place[order]
    return loudest


def changes(learner: Learner, model: Model, site: int) -> Changes:
    prints, grafts, count = model.fingerprints, learner.grafts, len(learner.grafts.bssids)
    cells = grafts.cells.take(grafts.cells.presence > 0)
    place, ap, dbm = map(
        np.concatenate,
        ([prints.place[prints.row_of_entry()], cells.place], [prints.ap, cells.ap], [prints.dbm, cells.dbm]),
    )
    own = model.places.site[place] == site
    near = _loudest_place(place[own], ap[own], dbm[own], count)
    shift_db = np.pad(learner.card.shift_db, (0, count - len(model.bssids)))
    gone, adopted, surveyed = learner.absences.gone, learner.adopted(), np.arange(count) < len(model.bssids)
    alive = ~learner.absences.suspected
    statuses = {
        Status.GONE: gone & (surveyed | adopted),
        Status.CHANGED: alive & (np.abs(shift_db) > _NOTABLE_SHIFT_DB),
        Status.ADOPTED: ~gone & adopted,
        Status.NEW: alive & ~surveyed & ~adopted & (grafts.heard >= _NEW_LESSONS),
    }
    networks = [
        Change(
            bssid := grafts.bssids[ap], grafts.names.get(bssid), status, _named(model, near[ap]), round(shift_db[ap])
        )
        for status, chosen in statuses.items()
        for ap in np.flatnonzero(chosen & (near >= 0)).tolist()
    ]
    weak = np.flatnonzero((_kept_share(learner, model) < _WEAK_SHARE) & (model.places.site == site))
    names = dict.fromkeys(_named(model, place) for place in weak.tolist())
    return Changes(round(learner.card.offset_db, 1), sorted(networks), list(names))


def _kept_share(learner: Learner, model: Model) -> Array:
    """[places] the routers that each can go by now, against those that it was surveyed with."""
    missed = learner.absences.suspected
    surveyed, left = (routers_by_place(model, each) for each in (np.isinf(model.networks.born_s), ~missed))
    grafted = grafted_routers(
        model, learner.grafts.cells, learner.routers(), (learner.adopted() | learner.short_lived) & ~missed
    )
    # A point borrows from those around it.
    for floor in range(len(model.floors)):
        here = np.flatnonzero((model.places.floor == floor) & ~np.isnan(model.places.point_m))
        taught = here[grafted[here] > 0]
        for place in here[(grafted[here] == 0) & (left[here] < surveyed[here])].tolist() if len(taught) else ():
            near = np.abs(model.places.point_m[taught] - model.places.point_m[place]) < 2 * model.settings.blur_m
            grafted[place] = grafted[taught[near]].max(initial=0)
    return (left + grafted + TINY) / (surveyed + TINY)
