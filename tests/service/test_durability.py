"""Old formats, kills, full disks and damage."""

import asyncio
import os
import random
import resource
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from fakes.processes import kfdad
from kfdad import client, manage
from kfdad.errors import KfdadError
from kfdad.positioning.settings import DEFAULT
from kfdad.service.surveys.keeper import Keeper, explained
from kfdad.service.surveys.retrain import train_in_child
from tests.service.surveys import learn, rooms, visits
from tests.support import start_with_stored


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


@pytest.mark.parametrize("stored_as", ["store", "site file"])
def test_format_version_1_opens_whole(daemon, stored_as):
    start_with_stored(daemon, 1, stored_as)
    [site] = manage.ask("list")["sites"]
    assert (site["name"], len(site["visits"]), sum(visit["scans"] for visit in site["visits"])) == ("home", 13, 52)
    assert site["plans"] == {"0": {"x": -0.5, "y": -0.5, "width_m": 15, "turn_deg": 0}}
    assert [outline["room"] for outline in site["outlines"]] == ["kitchen"] and site["ignored"] == ["02:01:00:00:00:00"]
    fix = client.get_position()
    assert fix.room == "kitchen" and fix.latitude == pytest.approx(52.00006, abs=3e-5)
    if stored_as == "store":
        history = manage.ask("log")["changes"]
        assert "Undid removing scans" in kfdad("survey", "undo").stdout and len(visits()) == 14
        for change in history[-2::-1]:
            manage.ask("undo", change=change["number"], wait=False)
        assert not manage.ask("list")["sites"]
        for change in history:
            manage.ask("redo", change=change["number"], wait=False)
        assert manage.ask("list")["sites"] == [site]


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
            session = manage.Session("learn", {"place": {"room": f"room {len(acknowledged)}"}})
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


def cut_in_half(content):
    return content[: len(content) // 2]


def with_byte(byte):
    def spoil(content):
        at = content.index(b'"dbm": -', len(content) // 2) + 8
        return content[:at] + byte + content[at + 1 :]

    return spoil


DAMAGE = {
    "cut in half": cut_in_half,
    "one byte that is no text": with_byte(b"\xff"),
    "one wrong digit": with_byte(b"1"),
    "a wrong letter in a room": lambda content: content.replace(b"kitchen", b"kitchem", 1),
    "empty": lambda content: b"",
    "overwritten": lambda content: b"x" * len(content),
}


@pytest.mark.parametrize("spoil", DAMAGE.values(), ids=DAMAGE)
def test_after_damage_the_copy_serves_and_doctor_fails_until_it_is_dealt_with(surveyed, spoil):
    before, store = visits(), surveyed.state / "surveys.sqlite3"
    surveyed.stop()
    store.write_bytes(damaged := spoil(store.read_bytes()))
    surveyed.start()
    said = kfdad("doctor", status=1).stdout
    assert "it was found damaged" in said and "position: kitchen" in said and "disk space" not in said
    assert visits() == before and "02:01" not in surveyed.log
    assert next(surveyed.state.glob("damaged-*/surveys.sqlite3")).read_bytes() == damaged
    kfdad("doctor", "--dismiss")


@pytest.mark.parametrize("kind", ["cut in half", "empty"])
def test_with_no_good_copy_the_model_serves_until_a_backup_is_imported(surveyed, folder, kind):
    before = visits()
    kfdad("export", folder / "backup.kfdad")
    surveyed.stop()
    for path in surveyed.state.glob("*.sqlite3"):
        path.write_bytes(DAMAGE[kind](path.read_bytes()))
    for _ in range(2):
        surveyed.stop()
        assert surveyed.start() and client.get_position().room == "kitchen"
    assert "home can still be located" in kfdad("doctor", status=1).stdout
    kfdad("import", folder / "backup.kfdad")
    assert visits() == before and "position: kitchen" in kfdad("doctor").stdout
    assert manage.ask("status")["sites"] == 1 == len(list(surveyed.state.glob("*.model")))


def test_damage_under_a_running_daemon_is_found_and_forget_erases_what_was_set_aside(surveyed):
    surveyed.stop()
    surveyed.start() and manage.ask("settle")
    for path in surveyed.state.glob("*.sqlite3"):
        os.truncate(path, path.stat().st_size // 2)
    assert "it was found damaged" in kfdad("doctor", status=1).stdout
    kfdad("survey", "forget", "home", "--yes")
    assert (
        sorted(path.name for path in surveyed.state.glob("[!s]*")) == [] and "no survey" in client.get_position().reason
    )


def test_rubbish_in_the_state_directory_does_not_end_the_daemon(surveyed):
    surveyed.stop()
    for name in ("site-7.model", ".x.part"):
        (surveyed.state / name).mkdir()
    surveyed.start()
    kfdad("survey", "rename", "kitchen", "galley")
    said = kfdad("doctor", status=1).stdout
    assert "Is a directory" in said and "position: galley" in said


def test_a_training_process_that_cannot_start_is_a_failed_training(folder, monkeypatch):
    monkeypatch.setattr("sys.executable", str(folder / "gone"))
    assert "could not be started" in asyncio.run(train_in_child(folder, (1,), DEFAULT))


def test_a_bug_is_told_from_damage_and_its_message_is_not_logged(folder, caplog):
    keeper = Keeper(folder, lambda: pytest.fail("it is sound"))
    with pytest.raises(sqlite3.IntegrityError) as bug:
        keeper.submit(lambda store: store.execute("INSERT INTO contents (id) VALUES (1)")).result()
    assert "kfdad has a bug" in str(explained(bug.value)) and "constraint" not in caplog.text
