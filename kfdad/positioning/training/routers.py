"""Tell apart routers whose addresses are alike. A batch bought together may be numbered in sequence."""

from dataclasses import replace

import numpy as np

from kfdad.positioning.features import TINY
from kfdad.positioning.model import average, spans
from kfdad.positioning.training.survey import Survey

_UNHEARD_DBM = -95.0
# From place to place, two networks of one router rise and fall together, even across bands.
_MIN_CORRELATION = 0.6
_APART_DB = 6.0


def with_distinct_routers(survey: Survey) -> Survey:
    router = survey.networks.router
    order = np.argsort(router, kind="stable")
    groups = [aps for aps in np.split(order, np.flatnonzero(np.diff(router[order])) + 1) if len(aps) > 1]
    if not groups:
        return survey
    means = average(survey.scans, survey.scans.place)
    (start, entries), row = means.by_access_point(len(router)), means.row_of_entry()
    above_db = means.presence * (means.dbm - _UNHEARD_DBM)
    own = order[np.searchsorted(router[order], router)]  # each router is numbered by its first network
    for aps in groups:
        own_start, chosen = spans(start, aps)
        places, place = np.unique(row[entries[chosen]], return_inverse=True)
        levels_db = np.zeros((len(aps), len(places)))
        levels_db[np.repeat(np.arange(len(aps)), np.diff(own_start)), place] = above_db[entries[chosen]]
        levels_db -= levels_db.sum(axis=1, keepdims=True) / max(len(places), 1)
        covariance = levels_db @ levels_db.T / max(len(places), 1)
        spread_db = np.sqrt(covariance.diagonal())
        differing = spread_db**2 + spread_db[:, None] ** 2 - 2 * covariance > _APART_DB**2
        # One that hardly varies, or is hardly heard, shows nothing.
        telling = np.minimum(spread_db, spread_db[:, None]) > _APART_DB / 2
        apart = differing & telling & (covariance / (spread_db * spread_db[:, None] + TINY) < _MIN_CORRELATION)
        own[aps] = aps[apart.argmin(axis=1)]
    return replace(survey, networks=survey.networks._replace(router=own.astype(np.int32)))
