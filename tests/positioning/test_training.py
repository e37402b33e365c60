"""From a survey to a model: holding out, tuning, and leaving out what misleads."""

import math
import random
from statistics import fmean

import pytest

from fakes.building import FLAT_ROOMS, AccessPoint, Building, Laptop, flat, grid
from fakes.surveyed import FLAT, flat_model, flat_survey, trained
from kfdad.errors import InputError
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.positioning.training.holdout import assign_folds
from kfdad.positioning.training.survey import tabulate
from kfdad.records import Place, Reading, Scan, router_of
from tests.positioning.situations import (
    HOTSPOT,
    LAP,
    OFFICES,
    error_m,
    findings,
    mean_error_m,
    office_survey,
    rooms_survey,
    stand_in,
    tour,
    with_hotspot,
)


def test_a_network_masked_in_the_survey_is_taken_at_its_loudest_or_else_left_out():
    scans = [
        Scan(0, (Reading("a", -50), Reading("b", -70)), Place(room="hall"), masked=("never measured",)),
        Scan(9, (Reading("b", -60),), Place(room="den"), masked=("a",)),
    ]
    survey = tabulate(scans, 1.0)
    assert (survey.scans.start.tolist(), survey.scans.dbm.tolist()) == ([0, 2, 4], [-50, -70, -60, -50])
    assert Tracker(trained(scans)).step(scans[0]).room == "hall"


@pytest.mark.parametrize("seed", range(10))
def test_two_names_for_one_spot_are_called_confused_and_real_rooms_are_not(seed):
    scans = Laptop(FLAT, seed).learn_rooms(["kitchen", "office", "bedroom"], 8, spots=1)
    again = Laptop(FLAT, 100 + seed).learn_rooms(["kitchen"], 8, spots=1)
    found = findings(scans + [scan._replace(place=Place(room="pantry"), time=scan.time + 1e4) for scan in again])
    assert (found.confused, found.latest_twin) == ([("kitchen", "pantry")], "kitchen")


def test_stands_at_one_point_and_whole_walks_are_held_out_together():
    laptop = Laptop(FLAT)
    stands = laptop.survey(grid(FLAT, 3) * 2, 3)
    walks = [scan for y in (1.2, 3.2, 4.2, 6.2, 8.2) for scan in laptop.walk([(0.2, y), (13, y)])]
    _, folds = assign_folds(tabulate(stands + walks, 1.0))
    groups = [scan.place for scan in stands] + [scan.visit for scan in walks]
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == 5


def test_walks_that_never_cross_still_give_a_tight_radius():
    legs = [[(1, 4), (23, 4)], [(25, 4), (47, 4)], [(47, 12), (25, 12)], [(23, 12), (1, 12)]]
    laptop = Laptop(OFFICES)
    tracker = Tracker(trained([scan for leg in legs for scan in laptop.walk(leg, speed_m_s=0.6)]))
    pairs = [(error_m(fix := tracker.step(scan), scan), fix.radius_m) for leg in legs for scan in laptop.walk(leg)]
    assert fmean(error <= radius for error, radius in pairs) > 0.85 and fmean(radius for _, radius in pairs) < 5


def test_an_empty_survey_is_refused():
    with pytest.raises(InputError, match="the survey is empty"):
        trained([Scan(0, HOTSPOT), Scan(1, (), Place(room="hall"))])


@pytest.mark.parametrize("survey", [rooms_survey, flat_survey])
def test_training_never_overrides_a_setting_that_was_given(survey):
    given = {"blur_m": 2.0, "power": 2.0, "sharpness": 1.5, "usual_error_m": 4.0, "usual_novelty": 0.4, "memory": 0.3}
    free, bound = (vars(trained(survey(), settings).settings) for settings in (DEFAULT, DEFAULT.giving(**given)))
    assert bound.items() >= given.items() and not free.items() >= given.items()


def test_a_slip_in_a_coordinate_is_named_and_widens_no_radius():
    wrong = flat_survey()[100].place
    slipped = [s._replace(place=wrong._replace(x=100 * wrong.x)) if s.place == wrong else s for s in flat_survey()]
    [point] = findings(slipped).misplaced
    assert (point.x, point.y) == pytest.approx((100 * wrong.x, wrong.y))
    assert math.dist((point.like_x, point.like_y), wrong[:2]) < 4
    scans = tour(Laptop(FLAT, 1))
    radii = [[fix.radius_m for fix in map(Tracker(model).step, scans)] for model in (flat_model(), trained(slipped))]
    assert max(radii[1]) < 1.3 * max(radii[0])


def test_a_far_point_that_sounds_far_is_kept():
    shed = Laptop(flat(9)).stand(FLAT.at(1, 1), 8)
    assert not findings(flat_survey() + [scan._replace(place=Place(300, 0, "0")) for scan in shed]).misplaced


def test_a_hotspot_that_was_on_throughout_places_nothing():
    mesh = [AccessPoint(f"02:01:aa:00:0{n}:00", x, y, 0, 2412) for n, (x, y) in enumerate([(1, 1), (13, 1), (8, 8)])]
    house, rng = Building(FLAT_ROOMS, mesh), random.Random(0)

    def carried(scans):
        return [
            s._replace(readings=(*s.readings, *(r._replace(dbm=r.dbm + rng.randint(-4, 4)) for r in HOTSPOT)))
            for s in scans
        ]

    model = trained(carried(Laptop(house).learn_rooms(house.rooms)))
    assert set(model.travellers) == {each.bssid for each in HOTSPOT}
    cafe = carried([scan._replace(readings=scan.readings[:1]) for scan in stand_in(Laptop(flat(9)), "hall", 20)])
    assert {(fix.state, fix.site) for fix in map(Tracker(model).step, cafe)} == {("unknown", None)}
    assert list(map(Tracker(model).step, carried(stand_in(Laptop(house, 1), "office", 5))))[-1].room == "office"


@pytest.mark.parametrize("rooms", [("living room", "kitchen"), ("kitchen", "office"), ("bedroom",)])
@pytest.mark.parametrize("survey", [rooms_survey, flat_survey])
def test_a_hotspot_that_was_on_for_a_part_does_not_drag_the_position(survey, rooms):
    tracker = Tracker(trained([with_hotspot([scan])[0] if scan.place.room in rooms else scan for scan in survey()]))
    for room in ("office", "bathroom", "kitchen", "bedroom"):
        stay = with_hotspot(Laptop(FLAT, 16, time=2e9).survey([FLAT.rooms[room].place(0.4, 0.45)], 6))
        assert [tracker.step(scan).room for scan in stay][2:] == [room] * 4


def test_routers_that_are_numbered_in_sequence_are_told_apart():
    numbers = {ap.bssid: f"02:00:00:00:00:{n:02x}" for n, ap in enumerate(OFFICES.aps[:16])}
    survey = [
        scan._replace(readings=tuple(r._replace(bssid=numbers[r.bssid]) for r in scan.readings if r.bssid in numbers))
        for scan in office_survey()
        if scan.place.floor == "0"
    ]
    assert len(set(trained(survey).networks.router)) > 2
    assert len(set(flat_model().networks.router)) == len({router_of(bssid) for bssid in flat_model().bssids})


def test_two_cards_make_one_survey():
    points = grid(OFFICES, 2.0)
    first = [s._replace(device="old") for s in Laptop(OFFICES).survey([p for p in points if p.x < 30], 4)]

    def error_with_m(offset_db, device):
        laptop = Laptop(OFFICES, 1, offset_db=offset_db)
        second = [
            s._replace(device=device, visit=f"n{s.visit}") for s in laptop.survey([p for p in points if p.x > 24], 4)
        ]
        return mean_error_m(Tracker(trained(first + second)).judge_alone, Laptop(OFFICES, 2).walk(LAP * 3))

    assert error_with_m(-9, "new") < min(1.15 * error_with_m(0, "new"), error_with_m(-9, "old"))
