"""Sites that keep themselves up to date, through the command line and a real daemon."""

import itertools
import json
import os
import shutil
import zipfile
from statistics import fmean

import pytest

from fakes.building import FLAT_ROOMS, AccessPoint, Building, Laptop, flat
from fakes.processes import kfdad
from fakes.surveyed import FLAT, flat_survey
from kfdad import client, manage
from kfdad.records import Place, Reading, router_of
from kfdad.storage.scanlog import write_log
from tests.positioning.situations import HOTSPOT, replacing, rooms_survey, stand_in, tour, with_hotspot
from tests.support import start_with_stored

MESH = [ap.bssid for ap in FLAT.aps[:4]]


def live(daemon, scans):
    """A new run of the daemon, through these scans. Gives the share that got the right room."""
    write_log(daemon.folder / "day.jsonl", scans)
    daemon.stop()
    daemon.start("--replay", daemon.folder / "day.jsonl", "--speed", 1e6)
    manage.ask("settle")
    with daemon.subscribe() as subscriber:
        running = itertools.takewhile(lambda fix: fix["state"] != "unavailable", iter(subscriber.read, None))
        fixes = {fix["time"]: fix for fix in running}
    return fmean(fixes[scan.time].get("room") == scan.place.room for scan in scans if scan.time in fixes)


def imported(daemon, scans, *options):
    write_log(daemon.folder / "part.jsonl", scans)
    return kfdad("import", daemon.folder / "part.jsonl", *options)


@pytest.fixture
def home(daemon):
    imported(daemon.start(), rooms_survey(), "--site", "home")
    return daemon


def networks(status, *options):
    listed = json.loads(kfdad("survey", "networks", "--json", *options).stdout)
    return {each["bssid"] for each in listed if each["status"] == status}


def grafts(daemon):
    kfdad("export", daemon.folder / "now.kfdad", "--yes")
    with zipfile.ZipFile(daemon.folder / "now.kfdad") as archive:
        return json.loads(archive.read("learned.json")) if "learned.json" in archive.namelist() else {}


def test_every_router_is_replaced_one_at_a_time_and_the_rooms_are_still_named(home):
    kfdad("export", home.folder / "before.jsonl")
    laptop, routers = Laptop(FLAT, 1), list({router_of(ap.bssid): ap.bssid for ap in FLAT.aps}.values())
    for count in range(1, len(routers) + 1):
        assert live(home, replacing(routers[:count], tour(laptop, 14) + tour(laptop, 14))) > 0.8, count
    assert live(home, replacing(routers, tour(laptop))) > 0.85
    kfdad("export", home.folder / "after.jsonl")
    assert (home.folder / "after.jsonl").read_text() == (home.folder / "before.jsonl").read_text()

    # Another laptop, given the export, needs no survey either.
    kfdad("export", home.folder / "home.kfdad")
    home.stop(kill=True)
    shutil.rmtree(home.state)
    home.start()
    kfdad("import", home.folder / "home.kfdad")
    assert live(home, replacing(routers, tour(laptop))) > 0.85
    kfdad("survey", "reset")
    assert live(home, replacing(routers, tour(laptop))) == 0


def test_the_whole_mesh_is_replaced_at_once(home):
    laptop = Laptop(FLAT, 2)
    assert live(home, replacing(MESH, tour(laptop, 30))) > 0.8
    assert live(home, replacing(MESH, tour(laptop, 30))) > 0.9
    assert networks("gone") == set(MESH) and networks("adopted") == {f"02:ee{bssid[5:]}" for bssid in MESH}


def test_what_is_learned_outlasts_edits_a_lost_model_and_an_import_that_stores_nothing(home):
    live(home, replacing(MESH, tour(Laptop(FLAT, 3), 40)))
    before = grafts(home)
    assert before["grafts"] and before.keys() <= {"grafts", "silences", "names"}
    kfdad("survey", "rename", "kitchen", "galley")
    kfdad("survey", "remove", "office")
    kfdad("survey", "undo")
    assert "Stored 0 scans" in imported(home, rooms_survey()).stdout
    home.stop(kill=True)
    next(home.state.glob("*.model")).unlink()
    home.start()
    assert grafts(home) == before
    kfdad("survey", "reset")
    assert not grafts(home) and not networks("gone")
    kfdad("survey", "undo")
    assert grafts(home) == before


def test_doctor_says_what_changed_and_fails_when_a_site_is_unreliable(home):
    laptop = Laptop(FLAT, 4, offset_db=-8, gone={MESH[0]})
    live(home, tour(laptop, 40) + tour(laptop, 40))
    home.stop()
    home.start().carry_to("kitchen", gone=[MESH[0]], offset_db=-8)
    report = kfdad("doctor").stdout
    assert f"gone, and no longer expected: {MESH[0]}" in report and "this card hears -" in report
    assert "learn" not in report.partition("gone, and")[2]

    for count in range(4, 23, 3):
        laptop.gone = {ap.bssid for ap in FLAT.aps[::-1][:count]}
        live(home, tour(laptop, 26) + tour(laptop, 26))
    home.stop()
    home.start().carry_to("kitchen", gone=list(laptop.gone))
    assert "unreliable, since most routers are gone" in kfdad("doctor", status=1).stdout
    found = json.loads(kfdad("doctor", "--json", status=1).stdout)
    site = found["sites"]["home"]
    assert (found["ok"], site["reliable"]) == (False, False) and len(site["gone"]) > 10 and site["weak"]
    assert {each["bssid"] for each in site["gone"]} <= laptop.gone | {MESH[0]}


@pytest.mark.parametrize("options", [[], ["--replace"]], ids=["added", "replacing"])
def test_learning_one_room_again_after_routers_changed_harms_no_other(daemon, options):
    daemon.start()
    for room in ("kitchen", "bedroom", "office", "living room"):
        daemon.carry_to(room)
        kfdad("learn", room)
    replaced = [ap.bssid for ap in FLAT.aps[:5]]
    daemon.carry_to("office", replaced=replaced)
    said = kfdad("learn", "office", *options).stdout
    visits = [visit["room"] for visit in manage.ask("list")["sites"][0]["visits"]]
    assert (visits.count("office"), "Replaced" in said) == ((1, True) if options else (2, False))
    laptop = Laptop(FLAT, 5)
    later = laptop.survey([FLAT.rooms[room].place() for room in ("kitchen", "bedroom", "office", "living room")], 8)
    assert live(daemon, replacing(replaced, later)) > 0.85
    kfdad("survey", "undo")
    assert [visit["room"] for visit in manage.ask("list")["sites"][0]["visits"]].count("office") == 1


def test_a_hotspot_joins_no_cafe_to_the_house(daemon):
    mesh = [AccessPoint(f"02:01:aa:00:0{n}:00", x, y, 0, 2412) for n, (x, y) in enumerate([(1, 1), (13, 1)])]
    house = Building(FLAT_ROOMS, mesh)
    imported(daemon.start(), with_hotspot(Laptop(house).learn_rooms(house.rooms)), "--site", "home")
    assert networks("travelling") == {each.bssid for each in HOTSPOT}
    daemon.set_world(readings=[*HOTSPOT, *stand_in(Laptop(flat(9)), "hall", 1)[0].readings[:1]])
    assert client.get_position()[1:4] == ("unknown", None, None)
    assert "Started the new site" in kfdad("learn", "cafe").stdout


def test_a_network_can_be_ignored_before_it_is_heard_and_before_any_survey(daemon):
    daemon.start()
    assert "has not heard" in kfdad("survey", "ignore", "My phone").stdout
    kfdad("survey", "ignore", "02-FF-00-00-00-07")
    assert "My phone" in kfdad("survey", "networks").stdout
    phone = [Reading("02:ff:00:00:09:01", -40, 2412, 0, "My phone"), Reading("02:ff:00:00:00:07", -45, 2412)]
    daemon.set_world(readings=[*phone, *stand_in(Laptop(FLAT), "hall", 1)[0].readings])
    assert 'Adding to the site "site-1"' in kfdad("learn", "hall").stdout
    assert networks("ignored") == {each.bssid for each in phone}
    assert [each["bssid"] for each in json.loads(kfdad("why", "--json").stdout)["unused"]] == [r.bssid for r in phone]


def test_doctor_names_a_point_that_disagrees_with_its_scans(daemon):
    wrong = flat_survey()[100].place
    imported(daemon.start(), [s._replace(place=Place(1175, 3)) if s.place == wrong else s for s in flat_survey()])
    assert "left out the point 1175,3 on floor 0, which sounds like" in kfdad("doctor", status=1).stdout


def test_a_point_far_outside_the_site_is_asked_about_first(surveyed):
    keyboard, terminal = os.openpty()
    count = len(manage.ask("points")["points"])
    os.write(keyboard, b"n\n")
    assert "1,162 m from the nearest point" in kfdad("learn", "--at", "1175,3", stdin=terminal, status=1).stderr
    assert len(manage.ask("points")["points"]) == count
    os.write(keyboard, b"y\n")
    assert "left out the point 1175,3" in kfdad("learn", "--at", "1175,3", stdin=terminal).stderr
    assert "[y/N]" not in kfdad("learn", "--at", "11.75,3", stdin=terminal).stderr


@pytest.mark.parametrize("stored_as", ["store", "site file"])
def test_format_version_2_opens_whole(daemon, stored_as):
    start_with_stored(daemon, 2, stored_as)
    [site] = manage.ask("list")["sites"]
    assert (site["name"], len(site["visits"]), site["ignored_names"]) == ("home", 12, ["My phone"])
    assert networks("gone") == set(MESH) and len(networks("adopted")) == 4
