"""Visits from before and after routers were replaced make one survey."""

from statistics import fmean

import numpy as np
import pytest

from fakes.building import Laptop
from fakes.surveyed import FLAT, trained
from kfdad.positioning.tracking.tracker import Tracker
from tests.positioning.situations import findings, replacing, rooms_model, rooms_survey, tour

LOUD = [ap.bssid for ap in FLAT.aps[:5]]  # three routers
YEAR_S = 3e7


def hits(model, scans):
    tracker = Tracker(model)
    return fmean(tracker.step(scan).room == scan.place.room for scan in scans)


def learned_again(rooms, replaced=LOUD, after_s=YEAR_S):
    return replacing(replaced, Laptop(FLAT, 1, time=rooms_survey()[-1].time + after_s).learn_rooms(rooms))


# Without the earlier visit to the same room, only the time that has passed speaks for a change of routers.
@pytest.mark.parametrize(("keeping", "after_s"), [(True, 60), (True, YEAR_S), (False, 86_400), (False, YEAR_S)])
@pytest.mark.parametrize("room", ["office", "hall", "kitchen"])
def test_learning_one_room_again_harms_no_other(room, keeping, after_s):
    earlier = [scan for scan in rooms_survey() if keeping or scan.place.room != room]
    later = replacing(LOUD, tour(Laptop(FLAT, 2, time=2e9)))
    assert hits(trained(earlier + learned_again([room], after_s=after_s)), later) >= hits(rooms_model(), later) - 0.1


def test_it_finds_what_was_put_up_and_taken_down_and_nothing_else():
    model = trained(rooms_survey() + learned_again(["hall"]))
    born, gone = (
        {model.bssids[ap] for ap in np.flatnonzero(each)}
        for each in (np.isfinite(model.networks.born_s), model.networks.gone)
    )
    assert gone == set(LOUD) and born == {f"02:ee{bssid[5:]}" for bssid in LOUD}
    assert np.isinf([rooms_model().networks.born_s, rooms_model().networks.died_s]).all()


@pytest.mark.parametrize("replaced", [LOUD, [ap.bssid for ap in FLAT.aps]], ids=["some", "all"])
def test_after_every_room_is_learned_again_the_held_out_figure_is_true(replaced):
    survey = rooms_survey() + learned_again(FLAT.rooms, replaced)
    assert hits(trained(survey), replacing(replaced, tour(Laptop(FLAT, 2, time=2e9)))) > 0.85
    assert findings(survey).room_hits >= 0.75 * findings(rooms_survey()).room_hits


def test_a_visit_by_a_card_that_hears_one_band_harms_no_room():
    narrow = Laptop(FLAT, 1, gone={ap.bssid for ap in FLAT.aps if ap.mhz > 5000}, time=rooms_survey()[30].time + 5)
    later = tour(Laptop(FLAT, 2, time=2e9))
    assert hits(trained(rooms_survey() + narrow.learn_rooms(["office"])), later) >= hits(rooms_model(), later) - 0.03
