"""Situations that broke similar tools, in simulated buildings."""

import functools
import itertools
import json
import math
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes.building import Laptop, flat, grid, offices
from kfdad.errors import InputError
from kfdad.positioning.findings import held_out_findings, learned_findings
from kfdad.positioning.holdout import assign_folds
from kfdad.positioning.locator import Locator
from kfdad.positioning.matcher import Matcher
from kfdad.positioning.settings import DEFAULT, PAPER
from kfdad.positioning.survey import tabulate
from kfdad.positioning.tracker import Tracker
from kfdad.positioning.training import train
from kfdad.records import Place, Reading, Scan
from tests.support import FLAT, flat_model, flat_survey, trained

OFFICES = offices()
LAP = [(2, 4), (46, 4), (46, 12), (2, 12), (2, 4)]
HOTSPOT = Reading("02:ff:00:00:00:01", -34, 2437)


@functools.cache
def office_survey():
    return Laptop(OFFICES).survey(grid(OFFICES, 2.0, floors=(0, 1)), 4)


@functools.cache
def office_model():
    return trained(office_survey(), site="office")


@functools.cache
def rooms_model():
    return trained(Laptop(FLAT).learn_rooms(FLAT.rooms))


def error_m(fix, scan):
    return math.hypot(fix.x - scan.place.x, fix.y - scan.place.y) if fix.state == "located" else 10


def mean_error_m(step, scans):
    return fmean(error_m(step(scan), scan) for scan in scans)


def stand_in(laptop, room, scans):
    return laptop.stand(laptop.building.rooms[room].place(0.4, 0.45), scans)


def adapted_error_m(laptop, change=lambda scan: scan):
    tracker = Tracker(office_model())
    mean_error_m(tracker.step, map(change, laptop.walk(LAP * 2)))
    return tracker, mean_error_m(tracker.step, map(change, laptop.walk(LAP * 3)))


def test_tracking_helps_at_rest_and_does_not_hurt_on_a_walk():
    laptop, model = Laptop(OFFICES, 1), office_model()
    resting = laptop.survey([OFFICES.at(x + 0.7, 5.2) for x in range(2, 46, 3)], 20)
    assert mean_error_m(Tracker(model).step, resting) < 0.95 * mean_error_m(Tracker(model).judge_alone, resting)
    walking = laptop.walk(LAP * 4)
    assert mean_error_m(Tracker(model).step, walking) < 1.05 * mean_error_m(Tracker(model).judge_alone, walking)


def test_the_radius_is_honest_and_tight():
    tracker, scans = Tracker(office_model()), Laptop(OFFICES, 2).walk(LAP * 6)
    pairs = [(error_m(fix := tracker.step(scan), scan), fix.radius_m or 0) for scan in scans]
    assert fmean(error <= radius for error, radius in pairs) > 0.86
    assert fmean(radius for _, radius in pairs) < 3.5 * fmean(error for error, _ in pairs)


def test_clusters_cost_at_most_two_percent():
    clustered = office_model()
    whole = trained(office_survey(), replace(DEFAULT, cluster_fingerprints=3000))
    assert clustered.clusters.centroids.shape[1] > 2 > whole.clusters.centroids.shape[1]
    scans = [scan for floor in (0, 1) for scan in Laptop(OFFICES, 3).walk(LAP * 4, floor)]
    whole = replace(whole, settings=clustered.settings)
    assert mean_error_m(Tracker(clustered).judge_alone, scans) < 1.02 * mean_error_m(Tracker(whole).judge_alone, scans)


def test_the_projector_cache_is_bounded_and_changes_no_answer():
    small, large = Tracker(office_model(), cache_bytes=1), Tracker(office_model(), cache_bytes=1 << 30)
    scans = [scan for floor in (0, 1) for scan in Laptop(OFFICES, 3).walk(LAP, floor)]
    assert list(map(small.step, scans)) == list(map(large.step, scans))
    one = Matcher(office_model()).projector(0).nbytes
    assert small.matcher.cached_bytes < 3.5 * one < large.matcher.cached_bytes


def test_it_recovers_at_once_when_carried_to_another_floor():
    laptop, tracker = Laptop(OFFICES, 4), Tracker(office_model())
    list(map(tracker.step, laptop.stand(OFFICES.at(4, 4, 0), 30)))
    fixes = [(tracker.step(scan), scan) for scan in laptop.stand(OFFICES.at(40, 12, 1), 2)]
    assert fixes[1][0].floor == "1" and error_m(*fixes[1]) < 3


def test_a_position_between_two_surveyed_wings_is_never_given():
    wings = [scan for scan in flat_survey() if not 4 < scan.place.x < 10]
    tracker = Tracker(trained(wings))
    fixes = [tracker.step(scan) for scan in Laptop(FLAT, 1).walk([(2, 4.5), (12, 4.5)] * 4, speed_m_s=0.3)]
    surveyed = {(scan.place.x, scan.place.y) for scan in wings}
    assert max(min(math.dist((fix.x, fix.y), point) for point in surveyed) for fix in fixes if fix.x) < 2.5


@pytest.mark.parametrize("known", [0, 1, 2])
def test_an_unfamiliar_place_is_unknown_even_with_a_known_network_or_two(known):
    familiar = sorted(stand_in(Laptop(FLAT), "kitchen", 1)[0].readings, key=lambda each: -each.dbm)[:known]
    tracker = Tracker(flat_model())
    for scan in stand_in(Laptop(flat(9)), "kitchen", 20):
        assert tracker.step(scan._replace(readings=(*scan.readings, *familiar))).state == "unknown"


def test_an_unsurveyed_floor_is_unknown_and_stays_so():
    tracker = Tracker(office_model())
    assert fmean(tracker.step(scan).state == "unknown" for scan in Laptop(OFFICES, 5).walk(LAP * 5, floor=2)) > 0.9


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
    assert list(map(often.step, repeated))[-1][1:] == pytest.approx(list(map(once.step, scans))[-1][1:], abs=0.02)
    assert len(tabulate(repeated, 1.0).visit) == 3


def test_a_channel_that_was_not_scanned_is_not_silence():
    scans = [Laptop(OFFICES, 11).scan(OFFICES.at(x, 4), channels_mhz=(2412, 2437, 2462, 5180)) for x in range(2, 46)]
    told = mean_error_m(Tracker(office_model()).judge_alone, scans)
    untold = mean_error_m(Tracker(office_model()).judge_alone, [scan._replace(channels_mhz=None) for scan in scans])
    assert told < 2.5 and told < 0.7 * untold


def test_a_masked_network_is_not_silence():
    scans = [
        scan._replace(readings=sorted(scan.readings, key=lambda each: -each.dbm))
        for scan in Laptop(OFFICES, 12).walk(LAP)
    ]
    silent = [scan._replace(readings=scan.readings[1:]) for scan in scans]
    masked = [each._replace(masked=(scan.readings[0].bssid,)) for each, scan in zip(silent, scans, strict=True)]
    assert mean_error_m(Tracker(office_model()).judge_alone, masked) < 0.9 * mean_error_m(
        Tracker(office_model()).judge_alone, silent
    )


def test_a_network_masked_in_the_survey_is_taken_at_its_loudest_or_else_left_out():
    scans = [
        Scan(0, (Reading("a", -50), Reading("b", -70)), Place(room="hall"), masked=("never measured",)),
        Scan(9, (Reading("b", -60),), Place(room="den"), masked=("a",)),
    ]
    survey = tabulate(scans, 1.0)
    assert (survey.scans.start.tolist(), survey.scans.dbm.tolist()) == ([0, 2, 4], [-50, -70, -60, -50])
    assert Tracker(trained(scans)).step(scans[0]).room == "hall"


@pytest.mark.parametrize("offset_db", [-8, 8])
def test_another_laptop_is_nearly_as_accurate(offset_db):
    tracker, with_other_card_m = adapted_error_m(Laptop(OFFICES, 13, offset_db=offset_db))
    assert with_other_card_m < 1.15 * adapted_error_m(Laptop(OFFICES, 13))[1]
    assert learned_findings(tracker)["offset_db"] == pytest.approx(offset_db, abs=1.5)


def test_replaced_access_points_are_noticed_and_allowed_for():
    replaced = {ap.bssid for ap in OFFICES.aps[:16:3]}

    def replace_them(scan):
        return scan._replace(
            readings=[r._replace(bssid="new " + r.bssid) if r.bssid in replaced else r for r in scan.readings]
        )

    tracker, after_m = adapted_error_m(Laptop(OFFICES, 14), replace_them)
    assert after_m < 1.5 * adapted_error_m(Laptop(OFFICES, 14))[1]
    gone = learned_findings(tracker)["gone"]
    assert {ap["bssid"] for ap in gone} == replaced
    assert all(ap["near"] in OFFICES.rooms for ap in gone)
    mean_error_m(tracker.step, Laptop(OFFICES, 14, time=2e9).walk(LAP))
    assert not learned_findings(tracker)["gone"]


def test_even_the_first_scan_is_located_after_half_the_access_points_were_replaced():
    kept = {ap.bssid for ap in OFFICES.aps[::2]}
    scans = [
        scan._replace(readings=[r if r.bssid in kept else r._replace(bssid="new " + r.bssid) for r in scan.readings])
        for scan in Laptop(OFFICES, 14, offset_db=5).walk(LAP)
    ]
    assert fmean(fix.state == "located" for fix in map(Tracker(office_model()).judge_alone, scans)) > 0.95


def test_a_change_of_power_is_noticed():
    turned_down = OFFICES.aps[2].bssid

    def turn_down(scan):
        return scan._replace(readings=[r._replace(dbm=r.dbm - 12 * (r.bssid == turned_down)) for r in scan.readings])

    [changed] = learned_findings(adapted_error_m(Laptop(OFFICES, 15), turn_down)[0])["changed"]
    assert changed["bssid"] == turned_down and changed["shift_db"] == pytest.approx(-12, abs=3)


def test_a_hotspot_that_travels_does_not_drag_the_position():
    def with_hotspot(scan):
        return scan._replace(readings=(*scan.readings, HOTSPOT))

    survey = [with_hotspot(scan) if scan.place.room in ("kitchen", "living room") else scan for scan in flat_survey()]
    tracker, laptop = Tracker(trained(survey)), Laptop(FLAT, 16)
    for room in ("office", "bathroom", "kitchen", "bedroom"):
        scans = list(map(with_hotspot, stand_in(laptop, room, 6)))
        assert [tracker.step(scan).room for scan in scans][2:] == [room] * 4
    assert [ap["bssid"] for ap in learned_findings(tracker)["travelling"]] == [HOTSPOT.bssid]


def test_weeks_at_one_desk_and_away_teach_nothing_about_the_rest():
    tracker, desk = Tracker(office_model()), Laptop(OFFICES, 17)
    for _ in range(20):
        desk.time += 86_400
        tracker.adaptation.restore(tracker.adaptation.learned)  # as a restart each morning does
        list(map(tracker.step, desk.stand(OFFICES.at(2.3, 2.1), 250)))
        list(map(tracker.step, stand_in(Laptop(flat(9), time=desk.time + 3600), "hall", 30)))
        list(map(tracker.step, Laptop(OFFICES, 17, time=desk.time + 7200).walk(LAP, floor=2)))
    findings = learned_findings(tracker)
    assert (findings["gone"], findings["travelling"], findings["offset_db"]) == ([], [], 0)
    walk = Laptop(OFFICES, 18, time=desk.time + 86_400).walk(LAP * 2, floor=1)
    assert mean_error_m(tracker.step, walk) < 1.05 * mean_error_m(Tracker(office_model()).step, walk)


def test_a_small_room_is_found_beside_one_with_25_times_the_scans():
    laptop = Laptop(FLAT)
    tracker = Tracker(trained(laptop.learn_rooms(["bedroom"], 100) + laptop.learn_rooms(["bathroom"], 4)))
    assert fmean(tracker.judge_alone(scan).room == "bathroom" for scan in stand_in(laptop, "bathroom", 40)) > 0.9


def test_rooms_and_points_live_together_in_one_site():
    points = [scan._replace(place=scan.place._replace(room=None)) for scan in flat_survey() if scan.place.x > 6]
    tracker, laptop = Tracker(trained(points + Laptop(FLAT, 1).learn_rooms(["kitchen"]))), Laptop(FLAT, 2)
    kitchen, office = (tracker.judge_alone(stand_in(laptop, room, 1)[0]) for room in ("kitchen", "office"))
    assert (kitchen.room, kitchen.x) == ("kitchen", None)
    assert office.room is None and office.x == pytest.approx(9.2, abs=2)


@pytest.mark.parametrize("seed", range(6))
def test_a_point_inside_a_learned_room_takes_neither_its_name_nor_its_position_away(seed):
    laptop, spots = Laptop(FLAT, seed), {"kitchen": (3, 7), "office": (10, 2), "living room": (3, 2)}
    survey = [
        scan._replace(place=Place(room=room)) for room, at in spots.items() for scan in laptop.survey([FLAT.at(*at)], 8)
    ]
    tracker = Tracker(trained(survey + laptop.survey([Place(3, 7, "0")], 8)))
    assert {(fix.room, fix.x) for fix in map(tracker.step, laptop.stand(FLAT.at(3, 7), 30))} == {("kitchen", 3)}
    assert [(fix.room, fix.x) for fix in map(tracker.step, laptop.stand(FLAT.at(10, 2), 4))][-1] == ("office", None)


def test_outside_every_drawn_room_there_is_none():
    survey = [
        scan if scan.place.room == "kitchen" else scan._replace(place=scan.place._replace(room=None))
        for scan in flat_survey()
    ]
    tracker, laptop = Tracker(trained(survey)), Laptop(FLAT, 1)
    assert [list(map(tracker.step, stand_in(laptop, room, 3)))[-1].room for room in ("kitchen", "office")] == [
        "kitchen",
        None,
    ]


@pytest.mark.parametrize("seed", range(10))
def test_two_names_for_one_spot_are_called_confused_and_real_rooms_are_not(seed):
    scans = Laptop(FLAT, seed).learn_rooms(["kitchen", "office", "bedroom"], 8, spots=1)
    again = Laptop(FLAT, 100 + seed).learn_rooms(["kitchen"], 8, spots=1)
    survey = tabulate(scans + [scan._replace(place=Place(room="pantry")) for scan in again], 1.0)
    assert held_out_findings(survey, train(survey, "home", DEFAULT)[1])["confused"] == [["kitchen", "pantry"]]


def test_sites_are_told_apart_by_what_is_heard():
    locator = Locator()
    locator.trackers.update({1: Tracker(flat_model()), 2: Tracker(office_model())})
    scans = stand_in(Laptop(FLAT), "hall", 2) + Laptop(OFFICES).stand(OFFICES.at(9, 4), 2)
    assert [locator.step(scan).site for scan in scans] == ["home", "home", "office", "office"]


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


def test_the_paper_preset_finds_its_own_reference_points():
    tracker, scans = Tracker(trained(flat_survey(), PAPER)), Laptop(FLAT, 19).survey(grid(FLAT, 2.0), 5)
    assert mean_error_m(tracker.step, scans) < 1.5  # of points 2 m apart


def test_an_empty_survey_is_refused():
    with pytest.raises(InputError, match="the survey is empty"):
        trained([Scan(0, (HOTSPOT,)), Scan(1, (), Place(room="hall"))])


readings = st.dictionaries(st.sampled_from("abcd"), st.sampled_from([-150, -105, -70, -69, -30, 0]), max_size=4).map(
    lambda levels: tuple(Reading(*pair) for pair in levels.items())
)
places = st.sampled_from(
    [Place(room="a"), Place(room="b", floor="1"), Place(0, 0), Place(0, 1, "1", "a"), Place(1e7, 5)]
)


@given(
    st.lists(st.tuples(readings.filter(bool), places), min_size=1, max_size=12),
    st.lists(readings, max_size=8),
    st.sampled_from([DEFAULT, PAPER]),
)
def test_any_tiny_survey_gives_sensible_answers_and_never_nan(survey, asked, settings):
    tracker = Tracker(trained([Scan(40.0 * n, *entry) for n, entry in enumerate(survey)], settings))
    for n, heard in enumerate(asked):
        fix = tracker.step(Scan(float(n), heard))
        json.dumps(fix.to_dict(), allow_nan=False)
        assert fix.state == "unknown" or fix.room or fix.radius_m > 0


@pytest.mark.parametrize("rooms", [["hall"], ["hall", "office", "kitchen"]])
@pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])
def test_one_scan_or_identical_scans_everywhere(rooms, settings):
    scan = stand_in(Laptop(FLAT), "hall", 1)[0]
    fix = Tracker(trained([scan._replace(place=Place(room=room)) for room in rooms], settings)).step(scan)
    assert fix.room in rooms and fix.room_probability == pytest.approx(1 / len(rooms), abs=0.02)
