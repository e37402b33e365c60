"""Sites that overlap, and `kfdad why`, through the command line and a real daemon."""

import json

import pytest

from fakes.building import Laptop
from fakes.processes import kfdad
from kfdad import client, manage
from tests.positioning.situations import OFFICES

ROOMS = {"kitchen": "home", "living room": "home", "bathroom": "home", "office": "work", "bedroom": "work"}


def sites():
    return {site["name"]: len(site["visits"]) for site in manage.ask("list")["sites"]}


def settled_fix(daemon, room):
    daemon.carry_to(room)
    manage.ask("pause"), manage.ask("resume")
    return client.get_position()


def test_one_flat_as_two_sites_gives_each_room_with_its_site(daemon):
    daemon.start()
    for room, site in ROOMS.items():
        daemon.carry_to(room)
        said = kfdad("learn", room, "--site", site).stdout
    assert 'The site "home" hears the same networks as "work". They stay two' in said
    assert {(fix := settled_fix(daemon, room)).room: fix.site for room in ROOMS} == ROOMS
    assert manage.ask("status")["sites"] == 2 and len(list(daemon.state.glob("*.model"))) == 1

    kfdad("survey", "forget", "home", "--yes")
    assert settled_fix(daemon, "office")[3] == "work"
    [model] = daemon.state.glob("*.model")
    assert model.name == "site-2.model" and "kitchen" not in kfdad("why", status=None).stdout


@pytest.fixture
def two_wings(daemon):
    """Two ends of a building that have no network in common, and a spot between them that hears both."""
    laptop = Laptop(OFFICES)
    heard = laptop.scan(OFFICES.at(24, 8)).readings

    def learn(*arguments, wings):
        daemon.set_world(readings=[each for n, each in enumerate(heard) if n % 2 in wings])
        return kfdad("learn", *arguments).stdout

    daemon.start()
    learn("west", wings=[0])
    assert "Started the new site" in learn("east", wings=[1])
    return learn


def test_a_recording_that_links_two_sites_joins_them_and_undo_parts_them(two_wings):
    kfdad("survey", "rename", "site-2", "work")
    assert 'so they are now one: "work"' in two_wings("middle", wings=[0, 1])
    assert sites() == {"work": 3}
    kfdad("survey", "undo")
    assert sum(sites().values()) == 3
    kfdad("survey", "undo")
    assert sites() == {"site-1": 1, "work": 1} and manage.ask("status")["sites"] == 2


def test_sites_that_were_both_named_stay_two(two_wings):
    kfdad("survey", "rename", "site-1", "lab")
    kfdad("survey", "rename", "site-2", "work")
    assert "They stay two" in two_wings("middle", wings=[0, 1])
    assert sorted(sites().values()) == [1, 2]


def test_forgetting_a_joined_site_leaves_no_trace_of_either_part(two_wings, daemon):
    two_wings("middle", wings=[0, 1])
    kfdad("survey", "forget", *sites(), "--yes")
    left = b"".join(path.read_bytes() for path in daemon.state.iterdir())
    assert not any(word in left for word in (b"west", b"east", b"02:02:"))


def test_forgetting_one_of_two_parted_sites_leaves_no_trace_in_the_others_history(two_wings, daemon):
    kfdad("survey", "rename", "site-2", "work")
    two_wings("middle", wings=[0, 1])
    kfdad("survey", "undo")
    kfdad("survey", "forget", "site-1", "--yes")
    assert list(sites()) == ["work"] and b"west" not in b"".join(path.read_bytes() for path in daemon.state.iterdir())


def test_why_shows_heard_beside_expected(surveyed):
    lines = kfdad("why").stdout.splitlines()
    assert (
        lines[0].startswith("kitchen (")
        and "routers for" in lines[2]
        and lines[3].split()[-2:] == ["heard", "expected"]
    )
    assert lines[4].split()[0] == "for" and lines[4].count(" dBm") == 2
    found = json.loads(kfdad("why", "--json").stdout)
    best, second, *_ = found["candidates"]
    assert (best["room"], best["probability"]) == (found["fix"]["room"], found["fix"]["room_probability"])
    assert best["for"][0].keys() == {"bssid", "ssid", "heard_dbm", "expected_dbm"} and second["against"]


def test_why_in_another_building_and_while_paused(surveyed):
    surveyed.set_world(building="cafe", at=(3, 3))
    assert "None of the networks in range is in any survey" in kfdad("why", status=3).stdout
    kfdad("pause")
    assert kfdad("why", status=4).stdout.startswith("unavailable: paused")


def test_in_a_part_that_was_never_surveyed_where_names_the_site_and_the_nearest_room(daemon):
    daemon.start()
    for room in ("kitchen", "living room"):
        daemon.carry_to(room)
        kfdad("learn", room, "--site", "home")
    daemon.set_world(building="flat", at=(9, 7))
    assert kfdad("where", status=3).stdout.startswith("unknown: in home, but at no surveyed place")
