"""Removing, renaming and ignoring."""

import csv
import io
import json
import socket

from fakes.make_demo import plan_png
from fakes.processes import kfdad
from kfdad import client, manage
from tests.service.surveys import NASTY, learn, rooms, visits
from tests.support import ROOT


def test_undo_rename_and_remove_by_visit_room_device_and_time(daemon):
    daemon.start()
    for room in ("kitchen", "office", "bedroom"):
        learn(daemon, room)
    assert "Undid learning bedroom" in kfdad("survey", "undo").stdout
    daemon.carry_to("office")
    kfdad("survey", "rename", "Office", "study", "--site", "Site-1")
    kfdad("survey", "rename", "site-1", "home")
    assert client.get_position()._asdict().items() >= {"site": "home", "room": "study"}.items()
    for condition, left in (
        (["Kitchen"], ["study"]),
        (["--visit", visits()[0]["visit"], "--visit", visits()[1]["visit"]], []),
        (["--visit", visits()[1]["visit"]], ["kitchen"]),
        (["--device", socket.gethostname()], []),
        (["--since", "2020-01-01"], []),
    ):
        kfdad("survey", "remove", *condition)
        assert rooms() == left
        kfdad("survey", "undo")
    assert "no scans match" in kfdad("survey", "remove", "--until", "2020-01-01", status=2).stderr
    assert "say which scans" in kfdad("survey", "remove", status=2).stderr
    for _ in range(2):
        kfdad("survey", "undo")
    assert rooms() == ["kitchen", "office"] and "site-1: 2 visits" in kfdad("survey", "list").stdout


def test_a_removed_mistake_no_longer_draws_recordings_to_its_site(surveyed):
    surveyed.set_world(building="offices", at=(5, 5))
    kfdad("learn", "desk", "--site", "home")
    kfdad("survey", "remove", "desk")
    assert "Started the new site" in kfdad("learn", "desk").stdout


def test_networks_can_be_listed_and_ignored(daemon):
    daemon.start()
    learn(daemon, "kitchen")
    network = manage.ask("networks")["networks"][0]
    kfdad("survey", "ignore", network["ssid"])
    assert f"{network['bssid']}  ignored" in kfdad("survey", "networks").stdout
    kfdad("survey", "ignore", "--off", network["bssid"].upper())
    assert f"{network['bssid']}  in use" in kfdad("survey", "networks").stdout


def test_names_stay_text_on_a_terminal_and_in_a_spreadsheet(daemon):
    daemon.start()
    printed = learn(daemon, "hall", NASTY) + kfdad("where").stdout + kfdad("survey", "list").stdout
    assert "\x1b" not in printed and "DROP TABLE scans;-- \\x1b[2J\\n☕" in printed
    assert json.loads(kfdad("where", "--json").stdout)["room"] == NASTY
    kfdad("export", daemon.folder / "out.csv")
    with (daemon.folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["room"] for row in csv.DictReader(file)} == {"'" + NASTY}


def listed_rooms():
    return {room["room"]: room["scans"] for room in json.loads(kfdad("survey", "list", "--json").stdout)[0]["rooms"]}


def test_a_name_in_another_case_is_the_same_room(surveyed):
    before = listed_rooms()
    kfdad("survey", "rename", "office", "Kitchen")
    manage.ask("outline", floor="0", room="KITCHEN", corners=[[0, 0], [3, 0], [3, 3]])
    assert listed_rooms()["kitchen"] == before["kitchen"] + before["office"] and len(listed_rooms()) == len(before) - 1
    kfdad("survey", "rename", "kitchen", "Kitchen")
    assert "Kitchen" in listed_rooms() and manage.ask("list")["sites"][0]["outlines"][0]["room"] == "Kitchen"


def test_a_visit_a_floor_and_a_point_can_be_corrected(surveyed):
    manage.ask("plan", upload=io.BytesIO(plan_png()), floor="0", plan={"x": 0, "y": 0, "width_m": 15, "turn_deg": 0})
    first = visits()[0]
    assert "Moved the scans of visit 1 to attic" in kfdad("survey", "rename", "--visit", first["visit"], "attic").stdout
    assert rooms().count("attic") == 1
    assert "Renamed the floor 0 to ground" in kfdad("survey", "rename", "--floor", "0", "ground").stdout
    assert client.get_position().floor == "ground" and list(manage.ask("list")["sites"][0]["plans"]) == ["ground"]
    assert manage.ask("image", download=(image := io.BytesIO()), floor="ground") and image.read() == plan_png()
    reply = json.loads(kfdad("survey", "remove", "--at", f"{first['x'] + 0.04},{first['y']}", "--json").stdout)
    assert (reply["changed"], reply["scans"]) == (True, 8) and "attic" not in rooms()
    assert "no scans match" in kfdad("survey", "remove", "--at", "99,99", status=2).stderr


def test_drawn_rooms_are_listed_and_removed_as_rooms(daemon):
    with (ROOT / "kfdad" / "demo" / "flat.site").open("rb") as file:
        daemon.start() and manage.ask("import", upload=file)
    before = listed_rooms()
    assert before["kitchen"] == 8 * rooms().count("kitchen") > 0
    assert f"Removed {before.pop('kitchen')} scans" in kfdad("survey", "remove", "Kitchen").stdout
    assert listed_rooms() == before


def test_an_edit_that_changes_nothing_says_so_and_is_not_logged(surveyed):
    said = [json.loads(kfdad("survey", "ignore", "phone", "--json").stdout)["changed"] for _ in range(2)]
    assert said == [True, False] and len(manage.ask("log")["changes"]) == 2
