"""Learning, correcting, importing and exporting, through the command line and a real daemon."""

import csv
import json
import os
import random
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes.building import Laptop, offices
from kfdad import client, manage
from kfdad.errors import KfdadError
from kfdad.service import edits
from kfdad.service.recording import MAX_SCANS, MIN_SCANS
from kfdad.storage.scanlog import write_log
from tests.support import FIXTURES, FLAT, KFDAD, kfdad, running, until

ROUTER = [[f"02:00:00:00:01:0{n}", -50 - n] for n in range(3)]
NASTY = '=1+1;"x", <b>\'); DROP TABLE scans;-- \x1b[2J\n☕'


def learn(daemon, room, name=None):
    daemon.carry_to(room)
    return kfdad("learn", name or room).stdout


def visits():
    return [visit for site in manage.ask("list")["sites"] for visit in site["visits"]]


def rooms():
    return [visit["room"] for visit in visits()]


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
    manage.Session("learn", place={"room": "hall"}).finish(news.append)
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
        manage.Session("learn", place={"room": "hall"}).finish(
            lambda news: news.get("scans") == 2 and manage.ask("pause")
        )
    assert visits()[0]["scans"] >= 2


def test_a_walk_places_its_scans_between_the_clicks_by_time(daemon):
    daemon.start().carry_to("hall", scan_s=0.05)
    session = manage.Session("walk", place={"x": 0, "y": 0, "floor": "1"})
    for turn in ({"x": 10, "y": 0}, {"x": 10, "y": 5}, {}):
        time.sleep(0.7)
        session.send(turn)
    assert session.finish()["scans"] > 6
    kfdad("export", daemon.folder / "walk.jsonl")
    places = [json.loads(line)["place"] for line in (daemon.folder / "walk.jsonl").read_text().splitlines()]
    assert all((place["y"] == 0 or place["x"] == 10) and place["floor"] == "1" for place in places)
    travelled = [place["x"] + place["y"] for place in places]
    assert travelled == sorted(travelled) and travelled[0] < 5 and travelled[-1] > 11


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
        manage.ask("undo")
    assert rooms() == ["kitchen", "office"] and "site-1: 2 visits" in kfdad("survey", "list").stdout


@pytest.mark.parametrize("words", [["survey", "undo"], ["survey", "forget", "home"]])
def test_on_a_terminal_it_asks_before_erasing(surveyed, words):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    assert "[y/N]" in kfdad(*words, stdin=terminal, status=1).stderr
    assert visits()


def test_forget_leaves_no_trace_on_disk(surveyed):
    learn(surveyed, "kitchen", "secret lair")
    kfdad("survey", "forget", "home")
    assert "no survey" in client.get_position().reason
    left = b"".join(path.read_bytes() for path in surveyed.state.iterdir())
    assert b"lair" not in left and b"02:01:" not in left and not list(surveyed.state.glob("site-*"))


def test_undo_after_forget_erases_no_other_site(surveyed):
    kfdad("learn", "desk", "--site", "old")
    kfdad("survey", "forget", "old")
    for _ in range(2):
        assert "forgetting a site cannot be undone" in kfdad("survey", "undo", status=2).stderr
    assert client.get_position().site == "home"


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


@pytest.mark.parametrize("damage", [b"", b"PK\x03\x04 and no more", None])
def test_a_damaged_or_missing_model_is_rebuilt(surveyed, damage):
    surveyed.stop()
    [model] = surveyed.state.glob("*.model")
    model.unlink() if damage is None else model.write_bytes(damage)
    assert surveyed.start() and client.get_position().room == "kitchen"


def test_stopping_in_the_middle_of_training_is_clean(surveyed):
    manage.ask("rename", old="hall", new="lobby", wait=False)
    time.sleep(0.05)
    surveyed.stop()
    assert "Traceback" not in surveyed.log and surveyed.start() and "lobby" in rooms()


def test_the_same_file_twice_adds_nothing_and_a_bad_file_adds_nothing(surveyed, survey_file):
    before = visits()
    assert "Stored 0 scans" in kfdad("import", survey_file).stdout
    write_log(survey_file, Laptop(FLAT, 5, time=1.9e9).learn_rooms(["hall"]))
    survey_file.write_text(survey_file.read_text() + '{"time": 2e9, "aps": [{"bssid": "a", "dbm": 3}]}\n')
    assert "survey.jsonl:21: dbm must be" in kfdad("import", survey_file, status=2).stderr
    assert visits() == before
    assert "Undid the import" in kfdad("survey", "undo").stdout and not visits()


def replayed_fixes(daemon, log):
    daemon.stop()
    with daemon.start("--replay", log, "--speed", 1000).subscribe() as subscriber:
        return [subscriber.read() for _ in log.read_text().splitlines()]


@pytest.mark.parametrize("name", ["home.kfdad", "home.jsonl.gz", "home.csv"])
def test_export_then_import_on_an_empty_machine_gives_the_same_fixes(surveyed, folder, name):
    learn(surveyed, "hall", NASTY)
    manage.ask("outline", floor="0", room="corner", corners=[[0, 0], [3, 0], [3, 3]])
    kfdad("survey", "rename", "--", "kitchen", "-1+2")
    if name.endswith("kfdad"):
        kfdad("survey", "georeference", "--point", "0,0,52,13", "--point", "14,0,52,13.0002")
    write_log(folder / "walk.jsonl", Laptop(FLAT, 1).walk([(1, 1), (13, 1), (10, 4.5), (1, 8)]))
    kfdad("export", folder / name)
    here = replayed_fixes(surveyed, folder / "walk.jsonl")
    surveyed.stop()
    shutil.rmtree(surveyed.state)
    surveyed.start()
    kfdad("import", folder / name, *([] if name.endswith("kfdad") else ["--site", "home"]))
    assert replayed_fixes(surveyed, folder / "walk.jsonl") == here
    assert ("latitude" in here[0]) == name.endswith("kfdad")


def test_names_stay_text_on_a_terminal_and_in_a_spreadsheet(daemon):
    daemon.start()
    printed = learn(daemon, "hall", NASTY) + kfdad("where").stdout + kfdad("survey", "list").stdout
    assert "\x1b" not in printed and "DROP TABLE scans;-- \\x1b[2J\\n☕" in printed
    assert json.loads(kfdad("where", "--json").stdout)["room"] == NASTY
    kfdad("export", daemon.folder / "out.csv")
    with (daemon.folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["room"] for row in csv.DictReader(file)} == {"'" + NASTY}


@pytest.mark.parametrize("stored_as", ["store", "site file"])
def test_format_version_1_opens_whole(daemon, stored_as):
    if stored_as == "store":
        daemon.state.mkdir()
        shutil.copy(FIXTURES / "version-1" / "surveys.sqlite3", daemon.state)
    daemon.start()
    if stored_as == "site file":
        kfdad("import", FIXTURES / "version-1" / "home.kfdad")
    [site] = manage.ask("list")["sites"]
    assert (site["name"], len(site["visits"]), sum(visit["scans"] for visit in site["visits"])) == ("home", 13, 52)
    assert site["plans"] == {"0": {"x": -0.5, "y": -0.5, "width_m": 15, "turn_deg": 0}}
    assert [outline["room"] for outline in site["outlines"]] == ["kitchen"] and site["ignored"] == ["02:01:00:00:00:00"]
    fix = client.get_position()
    assert fix.room == "kitchen" and fix.latitude == pytest.approx(52.00006, abs=3e-5)
    if stored_as == "store":
        assert manage.ask("undo")["undone"] == "removing scans" and len(visits()) == 14


def test_a_store_from_the_future_is_left_alone(surveyed):
    surveyed.stop()
    with closing(sqlite3.connect(surveyed.state / "surveys.sqlite3")) as database:
        database.execute("PRAGMA user_version = 1000")
    surveyed.start()
    assert "from a newer kfdad" in kfdad("survey", "undo", status=1).stderr


def test_on_a_disk_that_is_full_from_the_start_the_models_still_serve(surveyed):
    surveyed.stop()
    surveyed.start(prefix=["prlimit", "--fsize=4000"])
    assert client.get_position().room == "kitchen"
    assert "free some disk space" in kfdad("learn", "hall", status=1).stderr


def test_a_failed_training_is_reported_and_tried_again(daemon, survey_file):
    daemon.start()
    manage.ask("health")
    (daemon.state / "site-1.model").mkdir()
    assert "training failed" in kfdad("import", survey_file).stderr
    assert "no survey could be trained" in client.get_position().reason
    (daemon.state / "site-1.model").rmdir()
    assert "position: kitchen" in kfdad("doctor").stdout


def record_until_failure():
    """How many scans the daemon acknowledged."""
    acknowledged = [0]
    with pytest.raises(KfdadError) as failure:
        while True:
            acknowledged.append(0)
            session = manage.Session("learn", place={"room": f"room {len(acknowledged)}"})
            session.finish(lambda news: acknowledged.__setitem__(-1, news.get("scans", acknowledged[-1])))
    return sum(acknowledged), str(failure.value)


@pytest.mark.parametrize("seed", range(4))
def test_kills_at_random_moments_lose_no_acknowledged_scan(daemon, seed):
    """25 kills for each seed, in recording and in retraining."""
    rng, acknowledged = random.Random(seed), 0
    for _ in range(25):
        daemon.start()
        assert sum(visit["scans"] for visit in visits()) >= acknowledged
        acknowledged = sum(visit["scans"] for visit in visits())
        killer = threading.Timer(rng.uniform(0, 0.45), daemon.stop, [True])
        killer.start()
        acknowledged += record_until_failure()[0]
        killer.join()
    daemon.start()
    assert sum(visit["scans"] for visit in visits()) >= acknowledged > 25
    manage.ask("settle")
    assert client.get_position().state == "located" and not list(daemon.state.glob(".*"))


def test_a_full_disk_loses_no_acknowledged_scan(daemon):
    daemon.start()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
    acknowledged, complaint = record_until_failure()
    assert "free some disk space" in complaint
    assert sum(visit["scans"] for visit in visits()) == acknowledged > 0
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    learn(daemon, "office")
    daemon.stop(kill=True)
    assert daemon.start() and sum(visit["scans"] for visit in visits()) > acknowledged


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["home", "kitchen", "0", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(
                ["x", "y", "room", "floor", "visits", "since", "width_m", "turn_deg", "latitude", "longitude"]
            ),
            inner,
        )
    ),
    max_leaves=8,
)
keys = [
    "site",
    "where",
    "to",
    "old",
    "new",
    "network",
    "geo",
    "floor",
    "room",
    "corners",
    "plan",
    "bytes",
    "create",
    "place",
]
ops = sorted(
    {*edits.QUERIES, *edits.CHANGES, *edits.UPLOADS, *edits.DOWNLOADS, "learn", "walk", "reset", "networks", "why", "x"}
    - {"undo", "forget"}
)
requests = st.builds(
    lambda op, more: json.dumps({"op": op, "wait": False, **more}).encode(),
    st.sampled_from(ops),
    st.dictionaries(st.sampled_from(keys), json_values),
)


def test_no_control_request_upsets_the_daemon(surveyed):
    @given(
        requests
        | st.binary(max_size=30)
        | st.sampled_from([b"[" * 60_000, b"x" * 70_000, b'{"op": ' + b"9" * 5000 + b"}"])
    )
    def answered(request):
        with socket.socket(socket.AF_UNIX) as sock:
            sock.settimeout(30)
            sock.connect(str(surveyed.socket.with_name("control.sock")))
            sock.sendall(request + b"\n")
            sock.shutdown(socket.SHUT_WR)
            assert json.loads(sock.makefile("rb").readline())["type"]

    answered()
    assert manage.ask("health")["sites"]
