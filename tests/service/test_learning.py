"""Recording rooms, points and walks, through the command line and a real daemon."""

import json
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest

from fakes.building import Laptop, offices
from fakes.processes import KFDAD, kfdad, running, until
from kfdad import client, manage
from kfdad.errors import KfdadError
from kfdad.service.surveys.recording import MAX_SCANS, MIN_SCANS, Recording
from tests.service.surveys import learn, rooms, visits

ROUTER = [[f"02:00:00:00:01:0{n}", -50 - n] for n in range(3)]


def test_three_rooms_from_nothing(daemon):
    daemon.start()
    assert "no survey" in kfdad("where", status=4).stdout
    assert 'Started the new site "site-1"' in learn(daemon, "kitchen")
    learn(daemon, "office")
    assert "No rooms are confused" in (said := learn(daemon, "bedroom")) and "from the others" in said
    assert kfdad("where").stdout.startswith("bedroom")
    learn(daemon, "bedroom", "Bedroom")
    assert rooms() == ["kitchen", "office", "bedroom", "bedroom"]
    assert all(MIN_SCANS <= visit["scans"] <= MAX_SCANS for visit in visits())
    assert "FAULT" not in kfdad("doctor").stdout


def test_it_says_which_rooms_are_confused(daemon):
    daemon.start()
    learn(daemon, "kitchen")
    daemon.carry_to("kitchen")
    done = kfdad("learn", "pantry")
    assert "It is hard to tell from kitchen" in done.stdout
    assert "sounds just like kitchen" in done.stderr and "`kfdad survey undo`" in done.stderr
    daemon.carry_to("office")
    assert "Still confused: kitchen and pantry" in kfdad("learn", "office").stdout


def test_a_point_is_learned_with_its_floor(daemon):
    daemon.start()
    kfdad("learn", "--at", "-12.5,3", "--floor", "2")
    assert client.get_position()[4:7] == ("2", -12.5, 3)


def test_a_new_building_starts_a_new_site_even_with_a_hotspot_in_both(daemon):
    daemon.start()
    learn(daemon, "kitchen")
    hotspot = next(iter(manage.ask("networks")["networks"]))["bssid"]
    heard = Laptop(offices()).scan(offices().at(5, 5)).readings
    daemon.set_world(readings=[[hotspot, -35], *heard])
    assert 'Started the new site "site-2"' in kfdad("learn", "desk").stdout
    assert client.get_position().site == "site-2"
    assert 'Adding to the site "site-1"' in learn(daemon, "office")
    assert "with --site; the sites are 'site-1', 'site-2'" in kfdad("export", daemon.folder / "x", status=2).stderr


@pytest.mark.parametrize(("heard", "cause"), [([], "heard no network"), (ROUTER[:1], "only one network")])
def test_learning_fails_at_the_first_useless_scan(daemon, heard, cause):
    daemon.start().set_world(readings=heard)
    assert cause in kfdad("learn", "hall", status=4).stderr
    assert manage.ask("list")["sites"] == []


def test_one_router_gets_a_warning_first_and_repeats_count_once(daemon):
    daemon.start().set_world(readings=ROUTER)
    news = []
    manage.Session("learn", {"place": {"room": "hall"}}).finish(news.append)
    assert "only one router" in news[0]["message"]
    assert [visit["scans"] for visit in visits()] == [1]
    assert "only 1 distinct scan, where 8 are wanted" in kfdad("learn", "hall").stderr
    assert len(manage.ask("list")["sites"]) == 1


def test_ctrl_c_keeps_what_was_recorded(daemon):
    daemon.start().carry_to("hall", scan_s=0.5)
    with running(*KFDAD, "learn", "hall", stderr=subprocess.PIPE, text=True) as learning:
        until(lambda: visits() and visits()[0]["scans"] > 1)
        assert "another recording" in kfdad("learn", "office", status=1).stderr
        learning.send_signal(signal.SIGINT)
        assert "Kept" in learning.communicate()[1]
    assert learning.returncode == 130
    assert client.get_position().room == "hall"


def test_a_scan_error_keeps_what_was_recorded(daemon):
    daemon.start().carry_to("hall", scan_s=0.2)
    with pytest.raises(KfdadError, match="paused"):
        manage.Session("learn", {"place": {"room": "hall"}}).finish(
            lambda news: news.get("scans") == 2 and manage.ask("pause")
        )
    assert visits()[0]["scans"] >= 2


def test_a_walk_places_its_scans_between_the_clicks_by_time(daemon):
    daemon.start().carry_to("hall", scan_s=0.05)
    session = manage.Session("walk", {"place": {"x": 0, "y": 0, "floor": "1"}})
    for turn in ({"x": 10, "y": 0}, {"x": 10, "y": 5}, {}):
        time.sleep(0.7)
        session.send(turn)
    assert session.finish()["scans"] > 6
    kfdad("export", daemon.folder / "walk.jsonl")
    places = [json.loads(line)["place"] for line in (daemon.folder / "walk.jsonl").read_text().splitlines()]
    assert all((place["y"] == 0 or place["x"] == 10) and place["floor"] == "1" for place in places)
    travelled = [place["x"] + place["y"] for place in places]
    assert travelled == sorted(travelled) and travelled[0] < 5 and travelled[-1] > 11


def test_a_walk_is_timed_by_a_clock_that_cannot_step(monkeypatch):
    recording, real = Recording(None, SimpleNamespace(keeper=SimpleNamespace(transact=None)), None, print), time.time
    monkeypatch.setattr(time, "time", lambda: real() - 3600)
    assert recording._now() == pytest.approx(real(), abs=5)
