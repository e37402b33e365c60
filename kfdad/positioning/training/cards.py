"""Bring the scans of several Wi-Fi cards to the levels of the one that recorded most."""

from dataclasses import replace

import numpy as np

from kfdad.positioning.features import LOUDEST_DBM
from kfdad.positioning.model import average
from kfdad.positioning.training.survey import Survey

# Levels are compared within a room, or a square of about a room's size.
_AREA_M = 5.0
# The difference at one spot is believed as if this many more readings had shown none.
_PRIOR_READINGS = 5.0


def on_one_card(survey: Survey) -> Survey:
    device = survey.device + 1
    main = np.bincount(device).argmax()
    if (device == main).all():
        return survey
    area = np.unique(np.round(survey.places.laid_out_m() / _AREA_M), return_inverse=True)[1][survey.scans.place]
    groups, group = np.unique(area * (device.max() + 1) + device, return_inverse=True)
    means = average(survey.scans, group)
    area, card = np.divmod(groups[means.row_of_entry()], device.max() + 1)
    cell = np.unique(area * len(survey.bssids) + means.ap, return_inverse=True)[1]
    main_presence, main_dbm = (np.bincount(cell, each * (card == main))[cell] for each in (means.presence, means.dbm))
    # Only what both cards hear steadily: near the noise floor, just the lucky readings arrive.
    weight = (means.presence * main_presence) ** 4
    total_db, readings = (
        np.bincount(card, each, device.max() + 1) for each in (weight * (means.dbm - main_dbm), weight)
    )
    offset_db = total_db / (readings + _PRIOR_READINGS)
    dbm = survey.scans.dbm - offset_db[device[survey.scans.row_of_entry()]].astype(np.float32)
    return replace(survey, scans=survey.scans._replace(dbm=np.minimum(dbm, LOUDEST_DBM)))
