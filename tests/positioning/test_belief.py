"""One belief over time: rests, moves, glitches and gaps."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from fakes.building import Laptop, flat
from fakes.surveyed import FLAT, flat_model, trained
from kfdad.positioning.model import Places
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.tracking.belief import Belief, Claim
from kfdad.positioning.tracking.tracker import Stages, Tracker
from kfdad.positioning.tracking.window import Stay
from kfdad.positioning.training.survey import tabulate
from kfdad.records import Place
from tests.positioning.situations import (
    LAP,
    OFFICES,
    error_m,
    mean_error_m,
    office_model,
    rooms_model,
    stand_in,
)


def test_tracking_helps_at_rest_and_does_not_hurt_on_a_walk():
    laptop, model = Laptop(OFFICES, 1), office_model()
    resting = laptop.survey([OFFICES.at(x + 0.7, 5.2) for x in range(2, 46, 3)], 20)
    assert mean_error_m(Tracker(model).step, resting) < 0.95 * mean_error_m(Tracker(model).judge_alone, resting)
    walking = laptop.walk(LAP * 4)
    assert mean_error_m(Tracker(model).step, walking) < 1.05 * mean_error_m(Tracker(model).judge_alone, walking)


def test_it_recovers_at_once_when_carried_to_another_floor():
    laptop, tracker = Laptop(OFFICES, 4), Tracker(office_model())
    list(map(tracker.step, laptop.stand(OFFICES.at(4, 4, 0), 30)))
    fixes = [(tracker.step(scan), scan) for scan in laptop.stand(OFFICES.at(40, 12, 1), 2)]
    assert fixes[1][0].floor == "1" and error_m(*fixes[1]) < 3


@pytest.mark.parametrize("spot", [(3, 5.5), (6, 2), (9, 3.5)])
def test_the_room_does_not_flap_in_half_an_hour_between_two(spot):
    laptop, tracker = Laptop(FLAT, 6), Tracker(rooms_model())
    rooms = [tracker.step(laptop.scan(FLAT.at(*spot), after_s=10)).room for _ in range(180)]
    assert sum(before != after for before, after in itertools.pairwise(rooms[3:])) <= 1


@pytest.mark.parametrize(
    ("start", "end"), list(itertools.permutations(["kitchen", "office", "bedroom", "living room"], 2))
)
def test_a_real_move_shows_within_three_scans(start, end):
    laptop, tracker = Laptop(FLAT, 7), Tracker(rooms_model())
    assert [tracker.step(scan).room for scan in stand_in(laptop, start, 40)][-1] == start
    assert [tracker.step(scan).room for scan in stand_in(laptop, end, 3)][-1] == end


@pytest.mark.parametrize("odd", ["empty", "cafe", "office", "one network"])
def test_one_odd_scan_among_good_ones_changes_no_room(odd):
    laptop, tracker = Laptop(FLAT, 8), Tracker(rooms_model())
    scans = stand_in(laptop, "kitchen", 21)
    elsewhere = {"cafe": stand_in(Laptop(flat(9)), "hall", 1), "office": stand_in(laptop, "office", 1)}
    readings = elsewhere[odd][0].readings if odd in elsewhere else scans[10].readings[: odd != "empty"]
    scans[10] = scans[10]._replace(readings=readings)
    assert {tracker.step(scan).room for scan in scans} == {"kitchen"}


def test_after_a_sleep_nothing_old_is_believed():
    laptop, tracker = Laptop(FLAT, 9), Tracker(flat_model())
    list(map(tracker.step, stand_in(laptop, "office", 10)))
    assert tracker.step(Laptop(flat(9), time=laptop.time + 3600).scan(FLAT.at(1, 1))).state == "unknown"


def test_repeated_cached_readings_count_once():
    scans = stand_in(Laptop(FLAT, 10), "hall", 3)
    once, often = Tracker(flat_model()), Tracker(flat_model())
    repeated = [scan._replace(time=scan.time + extra / 100) for scan in scans for extra in range(20)]
    *_, found = map(often.step, repeated)
    *_, wanted = map(once.step, scans)
    assert found.rooms == pytest.approx(wanted.rooms, abs=0.02)
    assert (found.x, found.y, found.radius_m) == pytest.approx((wanted.x, wanted.y, wanted.radius_m), abs=0.02)
    assert len(tabulate(repeated, 1.0).visit) == 3


class Forgetful(Belief):
    """The filter taken out: each step stands alone."""

    def step(self, stay, claims, elapsed_s):
        self.reset()
        super().step(stay._replace(glitch=0.0), claims, elapsed_s)


def room_changes(tracker, scans):
    return sum(before != after for before, after in itertools.pairwise([tracker.step(scan).room for scan in scans][3:]))


def test_without_the_filter_a_laptop_between_two_rooms_flaps():
    spots = [(3, 5.5), (6, 2), (9, 3.5), (11, 7), (6, 7), (8, 5.5)]
    stays = [Laptop(FLAT, seed).stand(FLAT.at(*spot), 150) for seed, spot in enumerate(spots)]
    with_it, without = (
        sum(room_changes(Tracker(rooms_model(), stages=stages), stay) for stay in stays)
        for stages in (Stages(), Stages(belief=Forgetful))
    )
    assert with_it < 0.6 * without


def test_the_past_decides_between_two_wings_that_sound_alike():
    settings = replace(DEFAULT, window_scans=1, memory=1.0, inertia=0.0, reach_m=2.0)
    wings = Places(np.array([0, 2, 40, 42]) + 0j, *np.zeros((3, 4), int))
    belief, moved = Belief([SimpleNamespace(places=wings, settings=settings)], settings), Stay(None, np.ones(1), 0.0)
    for likelihood in ([0.01, 0.01, 1, 0.01], [0.01, 1, 0.01, 1]):
        belief.step(moved, [Claim(0, np.arange(4), np.array(likelihood), 1e9, 0.0)], 1.0)
    assert belief.likeliest().probability[3] > 0.9


def test_a_long_stay_grows_no_surer_than_its_average_allows():
    """A filter that multiplied the same evidence in again and again would reach certainty."""
    between = Laptop(FLAT, 3, fading_db=0.5, slow_fading_db=0, dropout=0).stand(FLAT.at(3, 7), 200)
    twins = [scan._replace(place=Place(room="ab"[n % 2]), visit="ab"[n % 2]) for n, scan in enumerate(between[:20])]
    tracker = Tracker(trained(twins))
    assert max(max(tracker.step(scan).rooms.values()) for scan in between[20:]) < 0.8


@pytest.mark.parametrize("failures", [1, 2, 5])
def test_scans_that_hear_nothing_are_no_evidence_of_leaving(failures):
    tracker, scans = Tracker(rooms_model()), stand_in(Laptop(FLAT, 1), "office", 12)
    scans[5 : 5 + failures] = [scan._replace(readings=()) for scan in scans[5 : 5 + failures]]
    assert {tracker.step(scan).room for scan in scans} == {"office"}


def test_a_minute_of_hearing_nothing_is_unknown():
    tracker, scans = Tracker(rooms_model()), stand_in(Laptop(FLAT, 1), "office", 40)
    fixes = [tracker.step(scan if n < 5 else scan._replace(readings=())) for n, scan in enumerate(scans)]
    assert [fix.time for fix in fixes] == [scan.time for scan in scans]
    assert (fixes[34].room, fixes[35].state, tracker.in_doubt) == ("office", "unknown", False)


def test_a_move_shows_although_the_driver_repeats_the_first_scan_there():
    laptop, tracker = Laptop(FLAT, 2), Tracker(rooms_model())
    list(map(tracker.step, stand_in(laptop, "office", 20)))
    [first] = stand_in(laptop, "kitchen", 1)
    assert [tracker.step(first._replace(time=first.time + n)).room for n in range(2)] == ["office", "kitchen"]


@pytest.mark.parametrize("shared", [0, 3])
def test_leaving_the_building_shows_within_three_scans(shared):
    laptop, tracker = Laptop(FLAT, 3), Tracker(rooms_model())
    *_, last = stay = stand_in(laptop, "office", 30)
    faint = sorted(last.readings, key=lambda each: each.dbm)[:shared]
    away = stand_in(Laptop(flat(9), time=last.time), "hall", 3)
    fixes = list(map(tracker.step, stay + [scan._replace(readings=(*scan.readings, *faint)) for scan in away]))
    assert (fixes[-1].state, fixes[-1].site) == ("unknown", None)


@pytest.mark.parametrize("rest_scans", [1, 2, 5])
def test_a_sweep_from_before_a_move_does_not_stand_in_for_the_channels_not_scanned_since(rest_scans):
    tracker = Tracker(flat_model())
    *_, last = map(tracker.step, stand_in(Laptop(FLAT), "office", rest_scans))
    away = Laptop(flat(9), time=last.time).scan(FLAT.at(3, 3), channels_mhz=(2412, 2437, 2462, 5180))
    assert tracker.step(away).state == "unknown" or tracker.in_doubt
