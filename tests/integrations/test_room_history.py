"""Where the day went."""

import json
import os
import subprocess
import time

import pytest

from fakes.processes import KFDAD, kfdad, running, until
from kfdad import manage
from kfdad.integrations import history
from kfdad.reasons import Reason
from kfdad.records import Area, Event, Fix

KITCHEN, OFFICE = Area(0, "home", "kitchen"), Area(0, "home", "office")


@pytest.fixture(autouse=True)
def systemctl(folder, monkeypatch):
    """Stands in for the user's own, and notes what it is asked."""
    (folder / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {folder}/asked')
    (folder / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder / "asked"


def lived(start, *story):
    """News, each followed by seconds of ticks. A negative number is that long with no tick."""
    history.turn_on()
    recorder, now = history.Recorder(start), start
    for news, seconds in story:
        recorder.step(news, now)
        for tick in range(4, seconds + 1, 4):
            recorder.step(None, now + tick)
        now += abs(seconds)
    recorder.write()
    return {where.room or where.state: seconds for where, seconds in history.seconds_spent(0, now).items()}


def test_time_that_was_not_in_a_room_is_never_given_to_the_last():
    moved = Event(0, "leave", "room", "kitchen", "home", True), 0
    assert lived(
        1000,
        (KITCHEN, 600),
        (None, -7200),
        (Fix.unavailable(0, Reason.ASLEEP), 8),
        (KITCHEN, 100),
        (Fix.unavailable(0, Reason.PAUSED), 300),
        moved,
        (Area(0, "home"), 40),
        moved,
        (Area(0), 80),
        (None, -500),
        moved,
        (OFFICE, 200),
    ) == {"kitchen": 700, "asleep": 7208, "paused": 300, "unknown": 40, "away": 80, "unrecorded": 500, "office": 200}


def test_a_room_that_is_renamed_keeps_its_time():
    assert lived(1000, (KITCHEN, 600), (Area(0, "home", "galley"), 100)) == {"galley": 700}


def test_old_stays_are_erased():
    assert lived(1000, (KITCHEN, 600)) == {"kitchen": 600}
    assert "kitchen" not in lived(1000 + 91 * 86400, (OFFICE, 100))
    assert b"kitchen" not in history.history_path().read_bytes()


def test_the_report_has_bars_and_json():
    lived(time.time() - 1000, (KITCHEN, 600), (Event(0, "leave", "room", "kitchen", "home", True), 0), (OFFICE, 400))
    lines = kfdad("history", "--since", "2020-01-01").stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [
        ["kitchen", "10", "min", "█" * 20],
        ["office", "7", "min", "█" * 13],
    ]
    report = json.loads(kfdad("history", "--json").stdout)
    assert report.keys() == {"today", "week"} and report["week"]["from"] <= report["today"]["from"]


def test_it_is_off_until_turned_on_records_from_the_daemon_and_is_erased_with_a_yes(surveyed, systemctl):
    def states():
        return {
            each["room"] or each["state"] for each in json.loads(kfdad("history", "--json").stdout)["week"]["stays"]
        }

    assert "history is off" in kfdad("history", status=2).stderr == kfdad("history", "record", status=2).stderr
    kfdad("history", "on")
    assert "enable --now kfdad-history" in systemctl.read_text() and not history.history_path().stat().st_mode & 0o077
    with running(*KFDAD, "history", "record", stderr=subprocess.DEVNULL) as recording:
        until(lambda: "unavailable" in states())
        manage.ask("pause")
        until(lambda: "kitchen" in states())
        recording.terminate()
        assert recording.wait() == 0 and "paused" in states()
    assert "add --yes" in kfdad("history", "off", status=2).stderr
    kfdad("history", "off", "--yes")
    assert "disable --now" in systemctl.read_text() and not list(history.history_path().parent.iterdir())
