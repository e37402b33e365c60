"""A surveyed place, another part of the building, or elsewhere."""

import itertools
from statistics import fmean

import pytest

from fakes.building import Laptop, flat
from fakes.surveyed import FLAT, flat_model, trained
from kfdad.positioning.tracking.explanation import explain
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.positioning.upkeep.memory import Learned, recall
from kfdad.records import router_of
from kfdad.storage.scanlog import read_log
from tests.positioning.situations import (
    HOTSPOT,
    LAP,
    OFFICES,
    office_model,
    rooms_model,
    rooms_survey,
    stand_in,
    with_hotspot,
)
from tests.support import FIXTURES


@pytest.mark.parametrize("known", [0, 1, 2])
def test_an_unfamiliar_place_is_unknown_even_with_a_known_network_or_two(known):
    familiar = sorted(stand_in(Laptop(FLAT), "kitchen", 1)[0].readings, key=lambda each: -each.dbm)[:known]
    tracker = Tracker(flat_model())
    for scan in stand_in(Laptop(flat(9)), "kitchen", 20):
        assert tracker.step(scan._replace(readings=(*scan.readings, *familiar))).state == "unknown"


def test_an_unsurveyed_floor_is_unknown_and_stays_so():
    tracker = Tracker(office_model())
    assert fmean(tracker.step(scan).state == "unknown" for scan in Laptop(OFFICES, 5).walk(LAP * 5, floor=2)) > 0.9


def replayed(name):
    tracker = Tracker(trained(read_log(FIXTURES / "faults" / f"{name}-survey.jsonl", survey=True)))
    return tracker, list(map(tracker.step, read_log(FIXTURES / "faults" / f"{name}-log.jsonl")))


def test_three_faint_networks_never_make_a_room():
    _, fixes = replayed("elsewhere")
    assert {(fix.state, fix.site, fix.room) for fix in fixes} == {("unknown", None, None)}


def test_a_still_laptop_whose_readings_drop_out_changes_room_at_most_once():
    rooms = [fix.room for fix in replayed("still")[1]]
    assert sum(before != after for before, after in itertools.pairwise(rooms)) <= 1 and rooms[-1] == "den"


def test_after_a_move_of_house_no_room_is_sure_and_nothing_is_learned():
    tracker, fixes = replayed("moved")
    tracker.learn()
    assert max(fix.room_probability or 0 for fix in fixes) < 0.9
    assert not any(recall(tracker.sites[0].learner, tracker.sites[0].model, 0, Learned())[:4])


def test_a_room_that_was_never_learned_is_in_a_known_site_and_never_surely_another():
    fixes = []
    for room in FLAT.rooms:
        tracker = Tracker(trained([scan for scan in rooms_survey() if scan.place.room != room]))
        fixes += list(map(tracker.step, stand_in(Laptop(FLAT, 4), room, 12)))[-1:]
    assert sum(fix.state == "unknown" for fix in fixes) >= 2 and {fix.site for fix in fixes} == {"home"}
    assert max(fix.room_probability or 0 for fix in fixes) < 0.9


def test_with_one_room_learned_it_is_named_and_the_next_is_not():
    laptop = Laptop(FLAT, 5)
    tracker = Tracker(trained(laptop.learn_rooms(["office"])))
    assert [list(map(tracker.step, stand_in(laptop, room, 8)))[-1].room for room in ("office", "living room")] == [
        "office",
        None,
    ]


def test_rooms_lists_the_likeliest_first_and_leaves_the_chance_of_being_elsewhere():
    tracker = Tracker(trained(Laptop(OFFICES).learn_rooms(list(OFFICES.rooms)[:12], spots=1)))
    fixes = [fix for fix in map(tracker.step, Laptop(OFFICES, 1).walk(LAP * 2)) if fix.rooms]
    for fix in fixes:
        chances = list(fix.rooms.values())
        assert len(chances) <= 5 and chances == sorted(chances, reverse=True) and sum(chances) <= 1.003
        assert fix.room_probability == fix.rooms.get(fix.room)
    assert {fix.state for fix in fixes} == {"located", "unknown"}


def test_a_scan_that_is_merely_unlike_the_surveys_gets_a_wider_radius():
    def radii(**noise):
        tracker = Tracker(office_model())
        return [tracker.judge_alone(scan).radius_m for scan in Laptop(OFFICES, 6, **noise).walk(LAP * 2)]

    usual, unlike = radii(), radii(fading_db=6)
    assert fmean(radius is not None for radius in unlike) > 0.95
    assert fmean(filter(None, unlike)) > 1.1 * fmean(usual)


def test_the_networks_of_one_router_are_one_witness():
    def multiplied(scans):
        """The first router gets eight more networks."""
        first = FLAT.aps[4].bssid
        return [
            scan._replace(
                readings=(
                    *scan.readings,
                    *(
                        r._replace(bssid=f"{first[:-1]}{n + 1}")
                        for r in scan.readings
                        if r.bssid == first
                        for n in range(8)
                    ),
                )
            )
            for scan in scans
        ]

    [scan] = stand_in(Laptop(FLAT, 7, dropout=0), "kitchen", 1)
    plain, more = Tracker(rooms_model()), Tracker(trained(multiplied(rooms_survey())))
    plain.step(scan), more.step(*multiplied([scan]))
    assert more.reasoning.evidence.fit.routers == pytest.approx(plain.reasoning.evidence.fit.routers)
    assert more.reasoning.evidence.fit.misfit == pytest.approx(plain.reasoning.evidence.fit.misfit, abs=0.01)


def test_why_names_the_networks_for_and_against():
    loud, quiet = FLAT.aps[2].bssid, FLAT.aps[0].bssid  # the routers in the office and in the living room
    tracker = Tracker(rooms_model())
    scans = with_hotspot(stand_in(Laptop(FLAT, 8), "office", 8))
    fix = list(map(tracker.step, scans))[-1]
    first, second, *_ = (found := explain(tracker.reasoning)).candidates
    assert (first.room, first.probability) == ("office", fix.room_probability)
    assert router_of(loud) in [router_of(each.bssid) for each in first.for_]
    assert all(abs(each.heard_dbm - each.expected_dbm) <= 7 for each in first.for_)
    assert len(second.against) > len(first.against) and len(first.for_) == len(
        {router_of(each.bssid) for each in first.for_}
    )
    assert quiet not in [each.bssid for each in found.unused]
    assert [(each.bssid, each.heard_dbm) for each in found.unused] == [each[:2] for each in HOTSPOT]
