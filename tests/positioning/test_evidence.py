"""What scans say of places, in simulated buildings."""

import json
import math
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes.building import Laptop, grid
from fakes.surveyed import FLAT, flat_survey, trained
from kfdad.positioning.settings import DEFAULT, PAPER
from kfdad.positioning.tracking.levels import LevelMap
from kfdad.positioning.tracking.matcher import Matcher, Matching
from kfdad.positioning.tracking.tracker import Stages, Tracker
from kfdad.records import Place, Reading, Scan
from tests.positioning.situations import (
    LAP,
    OFFICES,
    error_m,
    mean_error_m,
    office_model,
    office_survey,
    rooms_model,
    stand_in,
)


def test_the_radius_is_honest_and_tight():
    tracker, scans = Tracker(office_model()), Laptop(OFFICES, 2).walk(LAP * 6)
    pairs = [(error_m(fix := tracker.step(scan), scan), fix.radius_m or 0) for scan in scans]
    assert fmean(error <= radius for error, radius in pairs) > 0.86
    assert fmean(radius for _, radius in pairs) < 4.5 * fmean(error for error, _ in pairs)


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
    one = Matcher(office_model()).cluster(0).nbytes
    assert small.sites[0].matcher.cached_bytes < 3.5 * one < large.sites[0].matcher.cached_bytes


def test_a_position_between_two_surveyed_wings_is_never_given():
    wings = [scan for scan in flat_survey() if not 4 < scan.place.x < 10]
    tracker = Tracker(trained(wings))
    fixes = [tracker.step(scan) for scan in Laptop(FLAT, 1).walk([(2, 4.5), (12, 4.5)] * 4, speed_m_s=0.3)]
    surveyed = {(scan.place.x, scan.place.y) for scan in wings}
    assert max(min(math.dist((fix.x, fix.y), point) for point in surveyed) for fix in fixes if fix.x) < 2.5


def test_a_channel_that_was_not_scanned_is_not_silence():
    scans = [Laptop(OFFICES, 11).scan(OFFICES.at(x, 4), channels_mhz=(2412, 2437, 2462, 5180)) for x in range(2, 46)]
    told = mean_error_m(Tracker(office_model()).judge_alone, scans)
    untold = mean_error_m(Tracker(office_model()).judge_alone, [scan._replace(channels_mhz=None) for scan in scans])
    assert told < 2.5 and told < 0.9 * untold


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


def test_even_the_first_scan_is_located_after_half_the_access_points_were_replaced():
    kept = {ap.bssid for ap in OFFICES.aps[::2]}
    scans = [
        scan._replace(readings=[r if r.bssid in kept else r._replace(bssid="new " + r.bssid) for r in scan.readings])
        for scan in Laptop(OFFICES, 14, offset_db=5).walk(LAP)
    ]
    assert fmean(fix.state == "located" for fix in map(Tracker(office_model()).judge_alone, scans)) > 0.95


def test_a_small_room_is_found_beside_one_with_25_times_the_scans():
    laptop = Laptop(FLAT)
    tracker = Tracker(trained(laptop.learn_rooms(["bedroom"], 100) + laptop.learn_rooms(["bathroom"], 4)))
    rooms = [tracker.judge_alone(scan).room for scan in stand_in(laptop, "bathroom", 40)]
    assert "bedroom" not in rooms and rooms.count("bathroom") > 36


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


def test_the_paper_preset_finds_its_own_reference_points():
    tracker, scans = Tracker(trained(flat_survey(), PAPER)), Laptop(FLAT, 19).survey(grid(FLAT, 2.0), 5)
    assert mean_error_m(tracker.step, scans) < 1.5  # of points 2 m apart


def test_a_caller_can_replace_a_stage():
    class Contrary(LevelMap):
        def fit(self, rows, seen):
            return -100 * super().fit(rows, seen)

    [scan] = stand_in(Laptop(FLAT, 1), "office", 1)
    stages = Stages(matching=Matching(level_map=Contrary), recognise=lambda *_: (1e9, 0))
    assert Tracker(rooms_model()).step(scan).room == "office" != Tracker(rooms_model(), stages=stages).step(scan).room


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
