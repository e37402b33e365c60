"""Leave out routers that are equally loud wherever they are heard: a phone's hotspot says nothing of place."""

from dataclasses import replace

import numpy as np

from kfdad.positioning.features import STEADY_DB, is_pocketed, moments
from kfdad.positioning.model import average
from kfdad.positioning.training.survey import Survey

_UNHEARD_DBM = -95.0


def without_travellers(survey: Survey) -> Survey:
    means = average(survey.scans, survey.scans.place)
    means = means.keep(means.presence > 0.25)
    count, router, place = len(survey.bssids), survey.networks.router, means.row_of_entry()
    places, _, spread_db = moments(means.ap, means.dbm, count)
    steady = (places > 1) & (spread_db < STEADY_DB)
    travels = np.zeros(count, bool)
    for ap in np.flatnonzero(is_pocketed(means.ap, means.dbm, count)):
        # Unless those places are all alike, as two spots beside a fixed router are.
        there = np.isin(place, place[means.ap == ap])
        heard, level_dbm, own_db = moments(means.ap[there], means.dbm[there], count)
        share = heard / places[ap]
        others_db = np.sqrt(share * own_db**2 + share * (1 - share) * (level_dbm - _UNHEARD_DBM) ** 2)
        if others_db[router != router[ap]].max(initial=0) > 2 * STEADY_DB:
            travels |= steady & (router == router[ap])
    scans = survey.scans.keep(~travels[survey.scans.ap])
    if not (travels.any() and len(scans.ap)):
        return survey
    bssids = [survey.bssids[ap] for ap in np.flatnonzero(travels)]
    return replace(survey, scans=scans, travellers=(*survey.travellers, *bssids))
