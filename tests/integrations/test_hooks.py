"""One real move is one event."""

import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kfdad import manage
from kfdad.errors import InputError
from kfdad.integrations.hooks import Rule, read_rules
from kfdad.integrations.presence import Presence
from kfdad.records import Fix
from tests.support import KFDAD, ROOT, kfdad, running, until

FIXES = {
    "k": Fix(0, "located", site="home", room="kitchen"),
    "o": Fix(0, "located", site="home", room="office"),
    "w": Fix(0, "located", site="work", room="office"),
    "?": Fix(0, "unknown"),
    "-": Fix(0, "unavailable", "paused"),
}


def events(letters):
    presence = Presence()
    return [event for letter in letters for event in presence.step(FIXES[letter])]


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("?-k", "+home +kitchen"),
        ("kk?kkokk--k?-?k", "+home +kitchen"),
        ("kkoo", "+home +kitchen -kitchen +office"),
        ("k--oo", "+home +kitchen -kitchen +office"),
        ("k??kk", "+home +kitchen -kitchen -home +home +kitchen"),
        ("oww", "+home +office -office -home +work +office"),
        ("k??o??", "+home +kitchen -kitchen -home"),
    ],
)
def test_events(letters, expected):
    assert " ".join("+-"[event.change == "leave"] + event.name for event in events(letters)) == expected


@given(st.text("kow?-", max_size=40))
def test_entering_and_leaving_alternate(letters):
    for kind in ("room", "site"):
        changes = [event.change for event in events(letters) if event.kind == kind]
        assert changes == (["enter", "leave"] * 40)[: len(changes)]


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
    assert len(read_rules(ROOT / "config" / "rules.yaml")) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- entre: x\n  run: ls", "1: unknown key 'entre'"),
        ("- run: ls", "1: a rule needs `enter`"),
        ("- enter: x", "1: a rule needs `run`"),
        ("enter: x", "1: expected a list"),
    ],
)
def test_wrong_rules_name_the_line(folder, text, message):
    (folder / "rules").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rules(folder / "rules")
