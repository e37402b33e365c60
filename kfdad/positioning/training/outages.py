"""Fill in a network that one visit missed altogether, although another visit to the same place heard it clearly.

Its router was off, or that visit's card cannot hear its band. Either way the silence says nothing of the place.
"""

from dataclasses import replace

import numpy as np

from kfdad.positioning.model import Fingerprints, spans
from kfdad.positioning.training.survey import Survey

# A visit of this many scans does not miss by chance what is this steady, and this far above the noise floor.
_MIN_SCANS = 4
_STEADY = 0.8
_CLEAR_DB = 15.0


def without_outages(survey: Survey) -> Survey:
    stands, scans, width = survey.stands(), survey.scans, len(survey.bssids)
    long = np.flatnonzero(stands.scans >= _MIN_SCANS)
    heard = stands.heard.take(long)
    clear = heard.keep((heard.presence > _STEADY) & (heard.dbm > np.percentile(scans.dbm, 10) + _CLEAR_DB))
    cells, first = np.unique(clear.place[clear.row_of_entry()].astype(np.int64) * width + clear.ap, return_index=True)

    # What each long stand should have heard, less what it did.
    start, expected = spans(np.searchsorted(cells // width, np.arange(len(survey.places.room) + 1)), heard.place)
    stand, ap, dbm = np.repeat(long, np.diff(start)), cells[expected] % width, clear.dbm[first[expected]]
    time_s = stands.heard.time_s[stand]
    missed = ~np.isin(stand * width + ap, long[heard.row_of_entry()] * width + heard.ap)
    missed &= (survey.networks.born_s[ap] <= time_s) & (time_s <= survey.networks.died_s[ap])
    if not missed.any():
        return survey

    start, filled = spans(np.searchsorted(stand[missed], np.arange(len(stands.scans) + 1)), stands.of_scan)
    at = np.repeat(scans.start[1:], np.diff(start))
    more = ap[missed][filled], dbm[missed][filled], np.ones(len(filled))
    columns = (np.insert(old, at, new) for old, new in zip((scans.ap, scans.dbm, scans.presence), more, strict=True))
    return replace(survey, scans=Fingerprints(scans.place, scans.time_s, scans.start + start, *columns))
