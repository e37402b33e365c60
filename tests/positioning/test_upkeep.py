"""What a site learns by itself, and what it must not."""

import random
from statistics import fmean

import pytest

from fakes.building import Laptop, grid
from fakes.surveyed import FLAT, flat_model, trained
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.positioning.upkeep.changes import changes
from kfdad.positioning.upkeep.memory import Learned, recall, restored
from kfdad.records import Place, Reading
from kfdad.storage.learned import learned_json, parse_learned
from tests.positioning.situations import (
    LAP,
    OFFICES,
    changed,
    error_m,
    mean_error_m,
    office_model,
    replacing,
    rooms_model,
    rooms_survey,
    stand_in,
    tour,
    with_hotspot,
)

DAY_S = 86_400


def stays(laptop, step=1):
    """All over the ground floor of the offices."""
    return laptop.survey(grid(OFFICES, 4.0)[::step], 6)


def adapted_error_m(laptop, change=list):
    tracker = Tracker(office_model())
    mean_error_m(tracker.step, change(stays(laptop)))
    return tracker, mean_error_m(tracker.step, change(laptop.walk(LAP * 3)))


def learned(tracker):
    tracker.learn()
    return recall(tracker.sites[0].learner, tracker.sites[0].model, 0, Learned())


@pytest.mark.parametrize("offset_db", [-8, 8])
def test_another_laptop_is_nearly_as_accurate(offset_db):
    tracker, with_other_card_m = adapted_error_m(Laptop(OFFICES, 13, offset_db=offset_db))
    assert with_other_card_m < 1.15 * adapted_error_m(Laptop(OFFICES, 13))[1]
    assert tracker.sites[0].learner.card.offset_db == pytest.approx(offset_db, abs=1.5)


def test_replaced_access_points_are_noticed_and_their_return_too():
    replaced = {ap.bssid for ap in OFFICES.aps[:16:3]}
    tracker, after_m = adapted_error_m(Laptop(OFFICES, 14), lambda scans: replacing(replaced, scans))
    assert after_m < 1.5 * adapted_error_m(Laptop(OFFICES, 14))[1]
    assert {each.bssid for each in changed(tracker, "gone")} == replaced
    assert all(each.near in OFFICES.rooms for each in changed(tracker, "gone"))
    assert {each.bssid for each in changed(tracker, "adopted")} >= {f"02:ee{bssid[5:]}" for bssid in replaced}
    mean_error_m(tracker.step, stays(Laptop(OFFICES, 14, time=2e9)))
    assert not replaced & {each.bssid for each in changed(tracker, "gone")}


def test_a_change_of_power_is_noticed():
    turned_down = OFFICES.aps[2].bssid

    def turn_down(scans):
        return [
            s._replace(readings=[r._replace(dbm=r.dbm - 12 * (r.bssid == turned_down)) for r in s.readings])
            for s in scans
        ]

    [change] = changed(adapted_error_m(Laptop(OFFICES, 15), turn_down)[0], "changed")
    assert change.bssid == turned_down and change.shift_db == pytest.approx(-12, abs=3)


def test_points_are_still_located_after_every_access_point_was_replaced():
    laptop, tracker, bssids = Laptop(OFFICES, 16), Tracker(office_model()), [ap.bssid for ap in OFFICES.aps]
    random.Random(0).shuffle(bssids)
    for count in range(4, len(bssids) + 1, 4):
        list(map(tracker.step, replacing(bssids[:count], stays(laptop))))
    scans = stays(laptop)
    fixes = list(zip(map(tracker.step, replacing(bssids, scans)), scans, strict=True))
    assert fmean(error_m(*pair) for pair in fixes) < 2 * mean_error_m(Tracker(office_model()).step, scans)
    assert fmean(error_m(fix, scan) <= (fix.radius_m or 0) for fix, scan in fixes) > 0.85


def at_one_desk(laptop):
    """Its corner is shielded, and unlike the survey for a few networks."""
    scans = laptop.stand(OFFICES.at(2.3, 2.1), 120)
    bias_db = {ap.bssid: -6 + (n % 3 - 1) * 5 for n, ap in enumerate(OFFICES.aps)}
    return [
        s._replace(readings=tuple(r._replace(dbm=dbm) for r in s.readings if (dbm := r.dbm + bias_db[r.bssid]) > -93))
        for s in scans
    ]


def router_off_at_night(laptop):
    day = laptop.stand(OFFICES.at(20, 5), 60)
    laptop.time, laptop.gone = laptop.time + 40_000, {max(day[0].readings, key=lambda each: each.dbm).bssid}
    night, laptop.gone = laptop.stand(OFFICES.at(20, 5), 60), set()
    return day + night


def in_the_new_house(laptop):
    """With four routers that came along."""
    own = {each.bssid for each in sorted(laptop.scan(OFFICES.at(9, 4)).readings, key=lambda each: -each.dbm)[:4]}
    return replacing({ap.bssid for ap in OFFICES.aps} - own, laptop.stand(OFFICES.at(9, 4), 120))


LONG_RUNS = {
    "one desk": at_one_desk,
    "next door": lambda laptop: laptop.stand(OFFICES.at(53, 4), 120),
    "the floor above": lambda laptop: laptop.walk(LAP * 2, floor=2),
    "a router off each night": router_off_at_night,
    "a move of house": in_the_new_house,
}


@pytest.mark.parametrize("name", LONG_RUNS)
def test_weeks_of_this_leave_a_later_tour_as_good(name):
    tracker, laptop = Tracker(office_model()), Laptop(OFFICES, 17)
    for _ in range(28):
        laptop.time += DAY_S
        tracker.sites[0].restore(restored(office_model(), [learned(tracker)]))  # as a restart each morning does
        list(map(tracker.step, LONG_RUNS[name](laptop)))
    assert tracker.sites[0].learner.card.offset_db == 0 and not changed(tracker, "changed")
    assert not changes(tracker.sites[0].learner, office_model(), 0).weak
    scans = stays(Laptop(OFFICES, 18, time=laptop.time + DAY_S))
    assert mean_error_m(tracker.step, scans) < 1.03 * mean_error_m(Tracker(office_model()).step, scans)


def test_weeks_in_an_unlearned_room_do_not_make_it_a_learned_one():
    tracker, laptop = Tracker(trained([s for s in rooms_survey() if s.place.room != "bathroom"])), Laptop(FLAT, 1)
    sureness = []
    for _ in range(28):
        laptop.time += DAY_S
        sureness.append(
            fmean(sum((tracker.step(scan).rooms or {}).values()) for scan in stand_in(laptop, "bathroom", 100))
        )
    assert fmean(sureness[-7:]) < fmean(sureness[:7]) + 0.1


@pytest.mark.parametrize("model", [rooms_model, flat_model])
def test_a_quiet_week_changes_nothing(model):
    tracker, laptop = Tracker(model()), Laptop(FLAT, 2)
    for _ in range(7):
        list(map(tracker.step, tour(laptop, 30) + stand_in(laptop, "office", 300)))
    tracker.learn()
    assert changes(tracker.sites[0].learner, model(), 0) == (0, [], [])


def test_a_new_hotspot_is_never_adopted():
    tracker, laptop = Tracker(rooms_model()), Laptop(FLAT, 3)
    list(map(tracker.step, with_hotspot(tour(laptop, 30))))
    assert not changed(tracker, "adopted")


def test_a_site_that_has_lost_most_routers_says_where():
    tracker, laptop = Tracker(rooms_model()), Laptop(FLAT, 4)
    for count in range(4, 23, 3):
        laptop.gone = {ap.bssid for ap in FLAT.aps[::-1][:count]}
        list(map(tracker.step, tour(laptop, 24)))
    assert len(changes(tracker.sites[0].learner, rooms_model(), 0).weak) > 3


def test_what_is_learned_holds_through_renaming_and_retraining_and_tells_no_order():
    scans = replacing([ap.bssid for ap in FLAT.aps[:5]], tour(Laptop(FLAT, 5), 30))
    tracker = Tracker(rooms_model())
    list(map(tracker.step, scans))
    before = parse_learned(learned_json(learned(tracker)))
    assert before.grafts and all(list(part) == sorted(part) for part in before[:4])

    renamed = trained(
        [
            s._replace(place=Place(room=s.place.room.upper() + "!"))
            for s in sorted(rooms_survey(), key=lambda s: s.place.room)
        ]
    )
    assert recall(restored(renamed, [before]), renamed, 0, Learned()).grafts == before.grafts
    without = trained([scan for scan in rooms_survey() if scan.place.room != "office"])
    assert recall(restored(without, [before]), without, 0, before).grafts == before.grafts


def test_among_ever_new_access_points_what_is_learned_stays_bounded():
    tracker, laptop, sizes = Tracker(rooms_model()), Laptop(FLAT, 6), []
    for turn in range(120):
        passing = [Reading(f"02:{turn:02x}:77:00:{n:02x}:00", -80 - n) for n in range(6)]
        scans = tour(laptop, 6)
        fixes = [tracker.step(scan._replace(readings=(*scan.readings, *passing))) for scan in scans]
        sizes.append(len(learned_json(learned(tracker))))
    assert (
        max(sizes[90:]) < 1.1 * max(sizes[50:70]) and len(tracker.sites[0].learner.grafts.index) <= len(FLAT.aps) + 256
    )
    assert fmean(fix.room == scan.place.room for fix, scan in zip(fixes, scans, strict=True)) > 0.85
