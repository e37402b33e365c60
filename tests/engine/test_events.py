"""One real move is one event."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.events import measure
from benchmarks.sets import PublicSet
from fakes.building import Laptop, flat
from fakes.surveyed import FLAT, flat_survey, trained
from kfdad.engine import messages as m
from kfdad.engine.areas import Areas
from kfdad.positioning.tracking.site import Site
from kfdad.records import Area, Event, Fix, Scan
from tests.engine.script import Script
from tests.support import shared

ARRIVED = "(+home) (+office)"


@pytest.fixture
def script():
    script = Script().send(m.ListenerCame(0))
    stay(script, "office")
    return script


def stay(script, room):
    script.room = room
    for _ in range(4):
        script.scan()


def test_a_move_is_told_with_the_very_fix_that_shows_it(script):
    stay(script, "kitchen")
    assert script.events() == f"{ARRIVED} -office +kitchen"
    assert script.told(kind=Event)[-1].time == next(fix.time for fix in script.told() if fix.room == "kitchen")
    script.laptop = Laptop(flat(9))
    stay(script, "kitchen")
    assert script.events().endswith("+kitchen -kitchen -home")


def test_a_new_subscriber_first_enters_where_the_laptop_is(script):
    stay(script, "kitchen")
    assert script.send(m.ListenerCame(1)).events(1) == "(+home) (+kitchen)"


@pytest.mark.parametrize("interruption", ["pause", "suspend"])
def test_a_move_that_nobody_watched_is_unobserved_and_no_move_is_no_event(script, interruption):
    for room in ("office", "kitchen"):
        if interruption == "pause":
            script.send(m.PauseSet(float("inf"))).wait(5).send(m.PauseSet(None))
        else:
            script.suspend(5)
        stay(script, room)
    assert script.events() == f"{ARRIVED} (-office) (+kitchen)"


def test_empty_scans_are_no_event_until_they_last(script):
    for _ in range(2):
        script.scan(Scan(script.now().unix_s, ()))
    stay(script, "office")
    assert script.events() == ARRIVED
    for _ in range(40):
        script.scan(Scan(script.now().unix_s, ()))
    assert script.told(kind=Area)[-1].site is None


def test_a_rename_or_a_retraining_is_no_event(script):
    renamed = [s._replace(place=s.place._replace(room=s.place.room.replace("office", "study"))) for s in flat_survey()]
    for model in (trained(flat_survey()), trained(renamed, site="flat")):
        script.send(m.SitesSet([], None)).send(m.SitesSet([Site(model)]))
        stay(script, "office")
    assert script.events() == ARRIVED and script.told(kind=Area)[-1][1:] == ("flat", "study")
    stay(script, "kitchen")
    assert script.events() == f"{ARRIVED} -study +kitchen"


def test_a_room_is_not_left_while_the_belief_wavers():
    areas = Areas()
    chances = [("hall", 0.9), ("den", 0.4), ("hall", 0.5), (None, 0.3), ("den", 0.1)]
    told = [areas.step(Fix(0, "located", site="home", room=room, rooms={"hall": hall}), True) for room, hall in chances]
    assert [events and len(events) for events in told] == [2, None, None, None, 2]


@given(st.integers())
def test_for_each_subscriber_entering_and_leaving_alternate(seed):
    rng, script, listeners = random.Random(seed), Script().send(m.ListenerCame(0)), [0]
    for step in rng.choices(["scan", "move", "pause", "suspend", "come"], [8, 3, 1, 1, 1], k=30):
        if step == "scan":
            script.scan()
        elif step == "move":
            script.room, script.laptop = rng.choice(list(FLAT.rooms)), Laptop(rng.choice([FLAT, FLAT, flat(9)]))
        elif step == "pause":
            script.send(m.PauseSet(script.now().unix_s + 9))
        elif step == "suspend":
            script.suspend(100)
        else:
            listeners.append(len(listeners))
            script.send(m.ListenerCame(listeners[-1]))
    for who in listeners:
        for kind in ("room", "site"):
            events = [each for each in script.told(who, Event) if each.kind == kind]
            assert [each.change for each in events] == (["enter", "leave"] * 30)[: len(events)]
            assert all(left.name == entered.name for entered, left in zip(events[::2], events[1::2], strict=False))


def test_the_long_stays_of_a_real_house_have_under_one_false_leave_an_hour():
    selby = PublicSet(shared("rooms/selby"))
    moves, entered, *_, false_leaves_an_hour, _ = measure(trained(selby.survey), selby.test)
    assert (moves, entered) == (4, 1) and false_leaves_an_hour <= 1
