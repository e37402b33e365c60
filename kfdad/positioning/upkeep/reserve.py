"""Which of the networks that the survey only partly knows get a say in a fix.

Such a network favours the places where it is known over those where it is not. Those places then get the lessons,
and so learning would feed on itself. It is therefore held in reserve until it is known nearly everywhere, or needed.
"""

import numpy as np

from kfdad.positioning.amendments import Cells
from kfdad.positioning.features import TINY, Array
from kfdad.positioning.model import Model

# A network is widely known once this share of the places have had this many lessons on it, or a visit in its life.
_WIDELY = 0.75
_KNOWING_LESSONS = 2.0
_MANY_GONE = 0.2


def routers_by_place(model: Model, counted: Array) -> Array:
    """[places] how many routers a scan of the survey heard, among the access points that are `counted`."""
    prints, router = model.fingerprints, model.networks.router
    place, voice = prints.place[prints.row_of_entry()], counted[: len(router)] / np.bincount(router)[router]
    return np.bincount(place, prints.presence * voice[prints.ap], len(model.places.room)) / np.bincount(prints.place)


def grafted_routers(model: Model, cells: Cells, router: Array, counted: Array) -> Array:
    """[places] the same, by the grafts."""
    voice = counted / np.bincount(router)[router]
    return np.bincount(cells.place, cells.presence * voice[cells.ap], len(model.places.room))


def worth_dropping(model: Model, gone: Array) -> Array:
    """A gone network counts against no place as it is. Where many are gone, fitting anew without them is better."""
    if not gone.any():
        return gone
    prints = model.fingerprints
    lost = routers_by_place(model, gone) / (routers_by_place(model, np.ones(len(gone))) + TINY)
    excess = np.bincount(prints.ap, lost[prints.place[prints.row_of_entry()]] - _MANY_GONE, len(gone))
    return gone & (excess >= 0)


def released(model: Model, cells: Cells, router: Array, adopted: Array, missed: Array) -> Array:
    """[access points] those that have a say. `missed` marks those that are probably gone."""
    surveyed_count, networks = len(model.bssids), model.networks
    in_use = np.arange(len(adopted)) < surveyed_count
    # A point borrows what is known around it, so only a room can be at such a disadvantage against a visit.
    partial = np.zeros(len(adopted), bool)
    if np.isnan(model.places.point_m).all():
        partial[:surveyed_count] = networks.short_lived
    if not (adopted.any() and missed.any()) and not partial.any():
        return in_use
    widely_known = _known_share(model, cells, partial) >= _WIDELY
    in_use &= ~partial | widely_known
    at_first = routers_by_place(model, np.isinf(networks.born_s)) + TINY
    left = routers_by_place(model, in_use & ~missed)

    # Where each is heard: by the grafts, and by the survey.
    prints = model.fingerprints
    place, ap = np.append(cells.place, prints.place[prints.row_of_entry()]), np.append(cells.ap, prints.ap)
    weight = np.append(cells.weight * cells.presence, prints.presence)

    def needed(routers_left: Array) -> Array:
        lost = np.bincount(ap, weight * (1 - routers_left / at_first).clip(0, 1)[place], len(adopted))
        return lost >= model.settings.reserve_share * np.bincount(ap, weight, len(adopted))

    first_call = adopted & widely_known & needed(left)
    left += grafted_routers(model, cells, router, (first_call | (partial & in_use)) & ~missed)
    return in_use | first_call | ((adopted | partial) & needed(left))


def _known_share(model: Model, cells: Cells, partial: Array) -> Array:
    """[access points] of the places."""
    places, prints, aps = len(model.places.room), model.fingerprints, np.flatnonzero(partial)
    known = cells.take(cells.weight >= _KNOWING_LESSONS)
    alive = (model.networks.born_s[aps, None] <= prints.time_s) & (prints.time_s <= model.networks.died_s[aps, None])
    ap, row = alive.nonzero()
    pairs = np.union1d(known.ap * places + known.place, aps[ap] * places + prints.place[row])
    return np.bincount(pairs // places, minlength=len(partial)) / places
