"""systemd's side: confinement, activation, the watchdog, and the package's comings and goings."""

import os
import signal
from pathlib import Path

from rig import LOCATOR, configure, journal, sh, until, where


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


def test_upgrade_and_removal_keep_the_surveys_and_purge_erases_them():
    before = unit("MainPID")
    sh("/opt/source/install.sh")
    assert unit("MainPID") != before
    assert "bedroom" in sh("kfdad survey list").stdout
    sh("dpkg --remove kfdad")
    assert sh("pgrep -u kfdad", check=False).returncode
    assert Path("/var/lib/kfdad/surveys.sqlite3").exists()
    sh("dpkg --purge kfdad")
    assert not Path("/var/lib/kfdad").exists()
