"""Leave out points that lie far outside the site although they sound like a part of it: slips of the keyboard."""

from dataclasses import replace

import numpy as np

from kfdad.positioning.features import TINY, Array, strength
from kfdad.positioning.model import average
from kfdad.positioning.training.survey import Stray, Survey

# Wi-Fi sounds quite different after this distance indoors.
_EARSHOT_M = 30.0
# The Sørensen distance that neighbouring rooms typically stay below.
_ALIKE = 0.5


def outlying(points_m: Array, among_m: Array) -> Array:
    """Which points, as x + iy, lie far beyond the others of their floor."""
    centre_m = np.median(among_m.real) + 1j * np.median(among_m.imag)
    return np.abs(points_m - centre_m) > _EARSHOT_M + 4 * np.median(np.abs(among_m - centre_m))


def without_strays(survey: Survey) -> Survey:
    places = survey.places
    suspect = np.zeros(len(places.floor), bool)
    for floor in range(len(survey.floors)):
        if (here := (places.floor == floor) & ~np.isnan(places.point_m)).sum() > 2:
            suspect[here] = outlying(places.point_m[here], places.point_m[here])
    if not suspect.any():
        return survey
    means = average(survey.scans, survey.scans.place)
    features, row = means.presence * strength(means.dbm, 2), means.row_of_entry()
    totals = np.bincount(row, features, len(suspect))
    strays = {}
    for place in np.flatnonzero(suspect).tolist():
        distances_m = np.abs(places.point_m - places.point_m[place])
        others = (places.floor == places.floor[place]) & (distances_m > 0)
        if distances_m[others].min() < _EARSHOT_M:
            continue
        own = np.bincount(means.ap[row == place], features[row == place], len(survey.bssids))
        shared = np.bincount(row, np.minimum(features, own[means.ap]), len(suspect))
        likeness = others * 2 * shared / (totals + totals[place] + TINY)
        if likeness.max() > 1 - _ALIKE:
            where = int(places.site[place]), survey.floors[places.floor[place]]
            strays[place] = Stray(*where, complex(places.point_m[place]), complex(places.point_m[likeness.argmax()]))
    kept = survey.take(np.flatnonzero(~np.isin(survey.scans.place, list(strays))))
    return replace(kept, strays=tuple(strays.values()))
