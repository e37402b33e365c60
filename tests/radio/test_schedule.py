"""What listening costs, on a simulated clock."""

import itertools

import pytest

from fakes.building import Laptop, flat
from fakes.day import SWEEP_S, listen
from kfdad.radio.schedule import Schedule
from kfdad.records import Fix
from tests.support import FLAT, flat_model

KITCHEN, OFFICE = FLAT.rooms["kitchen"].place(), FLAT.rooms["office"].place()


def off_channel_s(place, building=FLAT, **options):
    return sum(
        step.off_channel_s for step in listen(flat_model(), Laptop(building, 1), lambda _: place, 3600, **options)
    )


@pytest.mark.parametrize("room", FLAT.rooms)
def test_a_still_hour_costs_under_a_tenth_of_a_sweep_every_ten_seconds(room):
    assert off_channel_s(FLAT.rooms[room].place()) < 0.1 * 360 * SWEEP_S


def test_it_backs_off_further_on_battery():
    assert off_channel_s(KITCHEN, on_battery=True) < 0.75 * off_channel_s(KITCHEN)


@pytest.mark.parametrize("moved_s", range(1200, 1224, 3))
def test_a_move_after_a_long_rest_shows_within_30_seconds(moved_s):
    steps = listen(flat_model(), Laptop(FLAT, moved_s), lambda now_s: KITCHEN if now_s < moved_s else OFFICE, 1300)
    assert next(step.ended_s for step in steps if step.fix.room == "office") - moved_s <= 30


def test_while_unknown_it_slows_to_a_sweep_in_five_minutes():
    ends_s = [step.ended_s for step in listen(flat_model(), Laptop(flat(9)), lambda _: KITCHEN, 3600)]
    gaps_s = [after - before - SWEEP_S for before, after in itertools.pairwise(ends_s)]
    assert gaps_s[:8] == pytest.approx([5, 10, 20, 40, 80, 160, 300, 300])


def test_an_overheard_sweep_does_not_slow_the_resting_pace():
    schedule, fix = Schedule(), Fix(0, "located", room="hall")
    schedule.scanned(0, 3, fix, swept=True, in_doubt=False)
    schedule.scanned(500, 500, fix, swept=True, in_doubt=False, overheard=True)
    assert schedule.due_s == 520


def test_failures_back_off_and_a_restart_sweeps_at_once():
    schedule, delays_s = Schedule(), []
    for _ in range(7):
        schedule.failed(100)
        delays_s.append(schedule.due_s - 100)
    assert delays_s == [1, 2, 4, 8, 16, 30, 30]
    schedule.restart()
    assert schedule.due_s < 0 and schedule.budget_s(100) is None
