"""Undo, redo and the log; and forgetting, which alone erases."""

import json
import os
import subprocess
from contextlib import closing

import pytest

from fakes.processes import KFDAD, kfdad, running
from kfdad import client, manage
from kfdad.storage.recovery import open_store
from tests.service.surveys import learn, rooms, visits


@pytest.mark.parametrize("words", [["survey", "undo"], ["survey", "forget", "home"]])
def test_on_a_terminal_it_asks_first(surveyed, words):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    assert "[y/N]" in kfdad(*words, stdin=terminal, status=1).stderr
    assert visits()


def test_forget_leaves_no_trace_on_disk(surveyed):
    learn(surveyed, "kitchen", "secret lair")
    kfdad("survey", "forget", "home", "--yes")
    assert "no survey" in client.get_position().reason
    left = b"".join(path.read_bytes() for path in surveyed.state.iterdir())
    assert b"lair" not in left and b"02:01:" not in left and not list(surveyed.state.glob("site-*"))


def on_disk(daemon):
    return b"".join(path.read_bytes() for path in daemon.state.rglob("*") if path.is_file())


def test_an_undone_import_comes_back_even_after_other_changes(surveyed):
    before = visits()
    surveyed.set_world(readings=[])
    kfdad("learn", "hall", status=4)
    assert "Undid the import of survey.jsonl (change 1, 280 scans, in home)" in kfdad("survey", "undo").stdout
    assert not visits() and "no survey" in client.get_position().reason
    learn(surveyed, "hall", "lobby")
    assert "the import of survey.jsonl [undone]" in kfdad("survey", "log").stdout
    assert "Redid the import" in kfdad("survey", "redo").stdout
    assert visits()[:-1] == before and rooms()[-1] == "lobby" and len(manage.ask("list")["sites"]) == 1
    assert "nothing to redo" in kfdad("survey", "redo", status=2).stderr


def test_the_yes_undoes_only_the_change_that_the_question_named(surveyed):
    keyboard, terminal = os.openpty()
    with running(*KFDAD, "survey", "undo", stdin=terminal, stderr=subprocess.PIPE) as undoing:
        assert b"Undo the import" in undoing.stderr.read1()
        learn(surveyed, "hall", "lobby")
        os.write(keyboard, b"y\n")
        assert b"change 1 is not the latest" in undoing.communicate()[1]
    assert "lobby" in rooms() and "kitchen" in rooms()


def test_each_change_has_a_description_of_its_own(surveyed):
    for words in (["learn", "hall"], ["learn", "hall"], ["survey", "remove", "hall"], ["survey", "remove", "office"]):
        kfdad(*words)
    log = json.loads(kfdad("survey", "log", "--json").stdout)
    assert [each["number"] for each in log] == [1, 2, 3, 4, 5] and len({each["what"] for each in log}) == 5


def test_a_room_removed_while_it_is_being_learned_comes_back_whole(daemon):
    daemon.start().carry_to("kitchen", scan_s=0.1)

    def remove(news):
        if news.get("scans") == 3:
            manage.ask("remove", where={"room": "kitchen"}, wait=False)

    recorded = manage.Session("learn", {"place": {"room": "kitchen"}}).finish(remove)["scans"]
    assert visits()[0]["scans"] <= recorded - 3
    assert "Undid removing" in kfdad("survey", "undo").stdout and visits()[0]["scans"] == recorded
    assert "FAULT" not in kfdad("doctor").stdout


def test_a_redo_that_would_give_two_sites_one_name_is_refused(surveyed):
    kfdad("survey", "rename", "home", "work")
    kfdad("survey", "undo")
    kfdad("learn", "desk", "--site", "Work")
    assert "two sites would be called 'work'" in kfdad("survey", "redo", status=2).stderr


def test_forget_needs_a_yes_and_leaves_other_sites_their_history(surveyed):
    kfdad("survey", "rename", "hall", "lobby")
    kfdad("learn", "desk", "--site", "old")
    assert "add --yes" in kfdad("survey", "forget", "old", status=2).stderr
    kfdad("survey", "forget", "old", "--yes")
    assert "Undid renaming the room hall" in kfdad("survey", "undo").stdout and "hall" in rooms()
    assert "desk" not in kfdad("survey", "log").stdout and b"desk" not in on_disk(surveyed)


def test_forget_erases_what_was_undone_too_and_gives_the_space_back(surveyed, survey_file):
    size = len(on_disk(surveyed))
    kfdad("survey", "undo")
    kfdad("survey", "forget", "home", "--yes")
    assert b"02:01:" not in on_disk(surveyed) and len(on_disk(surveyed)) < size / 3


def test_forget_is_finished_after_a_kill(surveyed):
    surveyed.stop(kill=True)
    with closing(open_store(surveyed.state)) as store, store.transaction():
        store.forget(1)
    assert b"02:01:" in on_disk(surveyed)
    surveyed.start() and manage.ask("settle")
    assert b"02:01:" not in on_disk(surveyed) and not list(surveyed.state.glob("*.model"))
