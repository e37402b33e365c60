"""Rules, through the real daemon: one real move runs a command once, and nothing else does."""

import contextlib
import re
import subprocess

import pytest

from fakes import services
from fakes.building import Laptop
from fakes.processes import KFDAD, kfdad, running, until
from fakes.surveyed import FLAT
from kfdad import client, manage
from kfdad.errors import InputError
from kfdad.integrations import hooks
from kfdad.integrations.rules import Rule, read_rules
from kfdad.protocol import Places
from kfdad.reasons import Reason
from kfdad.records import Area, Fix
from kfdad.storage.scanlog import write_log
from tests.integrations.moves import hold_up
from tests.support import ROOT


@contextlib.contextmanager
def ruled(folder, *rules):
    """Gives the process, what its rules have run, and what it has complained of."""
    ran, said, path = folder / "ran", folder / "said", folder / "xdg" / "kfdad" / "rules.yaml"
    path.parent.mkdir(parents=True)
    note = f"""[sh, -c, 'echo "$KFDAD_EVENT $KFDAD_ROOM" >> {ran}']"""
    path.write_text("".join(f"- {{{rule}, run: {note}}}\n" for rule in rules))
    ran.touch()
    with said.open("w") as file, running(*KFDAD, "on", stderr=file) as process:
        yield process, lambda: ran.read_text().splitlines(), said.read_text


def two_more_fixes():
    scans = manage.ask("status")["scans"]
    until(lambda: manage.ask("status")["scans"] >= scans + 2)


def test_a_rename_is_no_event_and_a_rule_that_it_breaks_is_reported(surveyed, folder):
    with ruled(folder, "enter: '*', leave: '*', unobserved: true", "leave: home", "leave: office") as (_, ran, said):
        until(ran)
        for old, new in (("office", "study"), ("kitchen", "galley"), ("home", "flat")):
            kfdad("survey", "rename", old, new)
        until(lambda: "leave 'office' does not run" in said() and "leave 'home' does not run" in said())
        two_more_fixes()
        assert ran() == ["enter kitchen"]
        surveyed.carry_to("bedroom")
        until(lambda: len(ran()) == 3)
        assert sorted(ran()[1:]) == ["enter bedroom", "leave galley"]
    assert "the rule to leave 'office' does not run" in kfdad("doctor", status=1).stdout


def test_two_empty_scans_are_no_event(surveyed, folder):
    scans = Laptop(FLAT, 1).stand(FLAT.rooms["office"].place(), 8)
    scans = [
        scan._replace(time=35.0 * n, readings=() if n in (4, 5) else scan.readings) for n, scan in enumerate(scans)
    ]
    write_log(folder / "log.jsonl", scans)
    surveyed.stop()
    with surveyed.start("--replay", folder / "log.jsonl", "--speed", 100).subscribe() as subscriber:
        lines = list(iter(lambda: (line := subscriber.read_any()).get("code") or line, "replay_ended"))
    assert [(line["change"], line["name"]) for line in lines if "change" in line] == [
        ("enter", "home"),
        ("enter", "office"),
    ]


def test_a_misspelt_name_is_refused(surveyed):
    assert "did you mean 'office'?" in kfdad("on", "--leave", "ofice", "--", "true", status=2).stderr


def test_waking_in_a_cafe_locks_no_screen(bus, surveyed, folder):
    logind = services.Logind(bus.address)
    with ruled(folder, "enter: kitchen, leave: kitchen", "leave: home, unobserved: true") as (_, ran, said):
        until(ran)
        logind.sleep(True)
        until(lambda: "asleep" in said())
        surveyed.set_world(building="cafe", at=(1, 1))
        logind.sleep(False)
        until(lambda: len(ran()) > 1)
        assert ran() == ["enter kitchen", "leave kitchen"]  # by the second rule alone, with the room that was left


def test_what_happened_while_it_was_stopped_is_dropped(surveyed, folder):
    with ruled(folder, "enter: '*', leave: '*'") as (process, ran, _):
        until(ran)
        hold_up(process, surveyed, "office", "bedroom")
        until(lambda: len(ran()) > 1)
        assert ran() == ["enter kitchen", "enter bedroom"]


def test_an_office_at_work_fires_no_rule_for_the_office_at_home(surveyed, folder):
    surveyed.set_world(building="offices", at=(5, 5))
    kfdad("learn", "office", "--site", "work")
    assert "'home' and 'work' each have that name" in kfdad("on", "--enter", "office", "--", "true", status=2).stderr
    with ruled(folder, "enter: office", "enter: office, site: home", "enter: work") as (_, ran, said):
        until(ran), two_more_fixes()
        assert ran() == ["enter office"] and "say which site" in said() and client.get_position().site == "work"


@pytest.mark.parametrize(
    ("change", "story", "expected"),
    [
        ("enter", "kkk", []),
        ("enter", "kkkk", [3]),
        ("enter", "kkokkkkkk", [6]),
        ("enter", "kk-kkkk", [6]),
        ("leave", "kookkk", []),
        ("leave", "kooooo", [4]),
        ("leave", "koo-oooo", []),
    ],
)
def test_a_rule_can_ask_for_a_time_of_stay(monkeypatch, change, story, expected):
    """A letter for each minute: the kitchen, the office, or a pause."""
    monkeypatch.setattr(hooks, "ask_places", lambda: Places({"home": ["kitchen"]}))
    ran, area = [], Area(0)
    running = hooks.Hooks([Rule(change, "kitchen", ("true",), for_s=180)], lambda *_: ran.append(minute))
    for minute, letter in enumerate(story):
        old, area = area, area if letter == "-" else Area(60 * minute, "home", {"k": "kitchen", "o": "office"}[letter])
        told = [Fix(area.time, "located", site="home", room=area.room), *area.events_since(old, True), area]
        for news in [Fix.unavailable(0, Reason.PAUSED)] if letter == "-" else told:
            running.step(news)
    assert ran == expected


def test_commands_run_once_for_each_move_through_a_pause_a_restart_and_a_hanging_command(surveyed, folder):
    log, rules = folder / "events", folder / "xdg" / "kfdad" / "rules.yaml"
    kfdad("survey", "rename", "office", "$(touch oops); office")
    rules.parent.mkdir(parents=True)
    note = f"""[sh, -c, 'echo "$KFDAD_EVENT $KFDAD_SITE $KFDAD_ROOM $KFDAD_FLOOR ${{KFDAD_X%.*}}" >> {log}']"""
    rules.write_text(
        f"- {{enter: home, run: [sh, -c, 'while [ -d {folder} ]; do sleep 1; done']}}\n"
        f"- {{enter: kitchen, run: [/no/such/program]}}\n"
        f"- {{enter: Kitchen, leave: KITCHEN, run: {note}}}\n"
        f"- {{enter: '$(touch oops); office', site: home, run: {note}}}\n"
        f"- {{enter: '$(touch oops); office', site: work, run: {note}}}\n"
    )
    with running(*KFDAD, "on", cwd=folder, stderr=subprocess.DEVNULL):
        until(log.exists)
        manage.ask("pause")
        manage.ask("resume")
        surveyed.stop()
        surveyed.start()
        until(lambda: manage.ask("status")["scans"] > 1)
        assert len(log.read_text().splitlines()) == 1
        surveyed.carry_to("office")
        until(lambda: len(log.read_text().splitlines()) == 3)
    lines = sorted(log.read_text().splitlines())
    assert re.fullmatch(r"enter home \$\(touch oops\); office 0 (8|9|10|11)", lines[0])
    assert [line[:20] for line in lines[1:]] == ["enter home kitchen 0", "leave home kitchen 0"]
    assert not (folder / "oops").exists()


def test_a_command_that_does_not_exist_is_refused_at_once():
    assert "there is no program 'echo hi'" in kfdad("on", "--enter", "x", "--", "echo hi", status=2).stderr


def test_rules_keep_names_as_written(folder):
    (folder / "rules").write_text("- enter: 010\n  run: echo 'a b' no\n- {leave: no, run: [sleep, 1.50]}")
    assert read_rules(folder / "rules") == [
        Rule("enter", "010", ("echo", "a b", "no")),
        Rule("leave", "no", ("sleep", "1.50")),
    ]
    assert len(read_rules(ROOT / "config" / "rules.yaml")) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- entre: x\n  run: ls", "1: unknown key 'entre'"),
        ("- enter: x\n  for: 2\n  run: ls", "2: '2' is no length of time"),
        ("- enter: *\n  run: ls", "1: .* in quotes"),
        ("- run: ls", "1: a rule needs `enter`"),
        ("- enter: x", "1: a rule needs `run`"),
        ("enter: x", "1: expected a list"),
    ],
)
def test_wrong_rules_name_the_line(folder, text, message):
    (folder / "rules").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rules(folder / "rules")
