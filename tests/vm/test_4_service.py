"""systemd's side: confinement, activation, the watchdog, and the package's comings and goings."""

import json
import os
import signal
from pathlib import Path

import pytest
from rig import LOCATOR, at_seat, configure, journal, sh, until, where


def unit(name):
    return sh(f"systemctl show kfdad -P {name}").stdout.strip()


def test_it_is_confined():
    exposure = float(sh("systemd-analyze security kfdad | tail -1").stdout.split(":")[1].split()[0])
    print("exposure", exposure)
    assert exposure <= 1.5
    assert Path(f"/proc/{unit('MainPID')}").owner() == "kfdad"
    until(lambda: unit("StatusText") == "idle")


def test_a_wrong_key_on_reload_keeps_it_running():
    before = unit("MainPID")
    configure("backened: auto")
    until(lambda: "config.yaml:1: unknown key 'backened'" in journal())
    configure("")
    assert unit("MainPID") == before


def test_it_comes_back_when_killed_or_frozen():
    for blow in (signal.SIGKILL, signal.SIGSTOP):
        before = unit("MainPID")
        os.kill(int(before), blow)
        until(lambda before=before: unit("MainPID") not in (before, "0") and unit("ActiveState") == "active", 240)
    assert "atchdog" in journal()
    assert where()["state"] == "located"


def test_the_socket_and_the_bus_each_start_it():
    sh("systemctl stop kfdad")
    assert where()["state"] == "located"
    sh("systemctl stop kfdad")
    assert "backend" in sh(f"busctl --timeout=60 call {LOCATOR} GetStatus").stdout


def test_reinstalling_and_removal_keep_the_surveys_and_purge_erases_them():
    before = unit("MainPID")
    sh("/opt/source/install.sh")
    assert unit("MainPID") != before
    assert "bedroom" in sh("kfdad survey list").stdout
    sh("dpkg --remove kfdad")
    assert sh("pgrep -u kfdad", check=False).returncode
    assert Path("/var/lib/kfdad/surveys.sqlite3").exists()
    sh("dpkg --purge kfdad")
    assert not Path("/var/lib/kfdad").exists()


def exported_scans():
    sh("kfdad export /tmp/scans.jsonl")
    return [json.loads(line) for line in Path("/tmp/scans.jsonl").read_text().splitlines()]


@pytest.mark.skipif(not Path("/share/release.tar").exists(), reason="this checkout has no history to take 0.1.0 from")
def test_a_survey_made_with_the_first_release_is_whole_and_answers_after_the_upgrade(air):
    sh("dpkg --purge kfdad; mkdir /opt/release && tar -xf /share/release.tar -C /opt/release")
    sh("/opt/release/install.sh")
    assert "0.1.0" in sh("kfdad --version").stdout
    for room in ("kitchen", "bedroom"):
        air.carry_to(room)
        at_seat("owner", f"kfdad learn {room}")
    before = exported_scans()
    assert {scan["place"]["room"] for scan in before} == {"kitchen", "bedroom"}
    sh("/opt/source/install.sh")
    assert "0.1.0" not in sh("kfdad --version").stdout
    assert exported_scans() == before
    for room in ("kitchen", "bedroom"):
        air.carry_to(room)
        until(lambda room=room: where().get("room") == room, 120)
    sh("kfdad survey undo --yes")
    assert {scan["place"]["room"] for scan in exported_scans()} == {"kitchen"}
