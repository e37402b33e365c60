"""The real daemon on a fake kernel: the loop, the radio and the engine together."""

import asyncio
import json
import re
import signal
import socket
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from fakes import services
from fakes.drivers import DRIVERS
from fakes.processes import kfdad, until
from kfdad import client, manage
from kfdad.bus import Bus
from kfdad.engine.messages import PowerSet
from kfdad.engine.policy import Live
from kfdad.radio.base import Radio
from kfdad.service.loop import Loop
from kfdad.service.power import Power


def threads(daemon):
    return len(list(Path(f"/proc/{daemon.process.pid}/task").iterdir()))


def test_no_scans_with_no_listener_and_none_for_a_status_query(surveyed):
    for _ in range(3):
        assert manage.ask("status")["scans"] == 0
    assert client.get_position().room == client.get_position().room == "kitchen"
    time.sleep(2.5)
    assert manage.ask("status")["scans"] == 1


def test_an_idle_daemon_never_wakes(bus, surveyed):
    def wake_ups():
        lines = (
            line
            for task in Path(f"/proc/{surveyed.process.pid}/task").iterdir()
            for line in (task / "status").read_text().splitlines()
        )
        return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))

    client.get_position()
    time.sleep(1)
    before = wake_ups()
    time.sleep(3)
    assert wake_ups() == before


def test_pause_stops_scans_and_outlasts_a_restart(surveyed):
    with surveyed.subscribe() as subscriber:
        subscriber.read_until(state="located")
        kfdad("pause")
        subscriber.read_until(reason="paused")
    surveyed.stop(kill=True)
    surveyed.start()
    assert "paused" in kfdad("where", status=4).stdout
    assert "paused" in kfdad("learn", "hall", status=4).stderr
    assert manage.ask("status")["scans"] == 0
    kfdad("resume")
    assert kfdad("where").stdout.startswith("kitchen")


def test_a_pause_for_a_time_shows_its_end_outlasts_a_restart_and_ends_by_itself(surveyed):
    assert "no length of time" in kfdad("pause", "--for", "2", status=2).stderr
    assert "Paused until 20" in kfdad("pause", "--for", "2h").stdout
    surveyed.stop(kill=True)
    surveyed.start()
    assert json.loads(kfdad("status", "--json").stdout)["paused_until"] == pytest.approx(time.time() + 7200, abs=60)
    assert re.search(r"paused +until 20", kfdad("status").stdout)
    kfdad("pause", "--for", "1s")
    with surveyed.subscribe() as subscriber:
        assert subscriber.read_until(state="located")["room"] == "kitchen"


@pytest.mark.parametrize("driver", DRIVERS, ids=lambda driver: driver.name)
def test_each_driver_gives_a_fix_and_a_report_that_names_nothing(surveyed, driver):
    world = {"driver": driver.name, "connected": 0, "time_scale": 0.06}
    surveyed.carry_to("kitchen", **world)
    assert client.get_position().room == "kitchen"
    report = kfdad("doctor", "--radio").stdout
    assert re.search(f"channel list +{'honoured' if driver.honours_channels else 'ignored'}", report)
    assert ("only ages" not in report) == driver.boot_stamps and re.search("station level +works", report)
    assert not re.search(r"\w\w:\w\w|net \d|kitchen|home", report)


def test_a_move_is_seen_through_the_station_level_long_before_the_next_scan_is_due(surveyed):
    surveyed.set_world(building="cafe", at=(1, 1), connected=0)
    with surveyed.subscribe() as subscriber:
        for _ in range(3):  # by now they are 20 s apart
            last = subscriber.read_until(state="unknown")
        surveyed.carry_to("kitchen", connected=0)
        fix = subscriber.read_until(room="kitchen")
    assert fix["time"] - last["time"] < 20


def test_sleeping_in_the_office_and_waking_in_a_cafe(bus, surveyed):
    logind = services.Logind(bus.address)
    surveyed.carry_to("office")
    with surveyed.subscribe() as subscriber:
        subscriber.read_until(room="office")
        logind.sleep(True)
        subscriber.read_until(reason="asleep")
        surveyed.set_world(building="cafe", at=(1, 1))
        logind.sleep(False)
        assert subscriber.read()["state"] == "unknown"


def test_it_follows_the_battery_even_if_upower_starts_later(bus):
    told = []

    async def main():
        connection = Bus()
        Power(connection, SimpleNamespace(send=told.append))
        task = asyncio.create_task(connection.run())
        await connection.tried.wait()
        upower = await asyncio.to_thread(services.UPower, bus.address)
        await asyncio.to_thread(until, lambda: told)
        await asyncio.to_thread(upower.plug_in)
        await asyncio.to_thread(until, lambda: len(told) == 2)
        task.cancel()

    asyncio.run(main())
    assert told == [PowerSet(True), PowerSet(False)]


def test_a_hung_radio_starves_the_watchdog(monkeypatch):
    class Hung(Radio):
        async def scan(self, channels_mhz):
            await asyncio.Future()

    async def main():
        running = Loop(Hung(), Live())
        with running.recording():
            await asyncio.sleep(0)
            assert running.alive
            monkeypatch.setattr("kfdad.service.loop.SCAN_TIMEOUT_S", 0)
            assert not running.alive

    asyncio.run(main())


def test_scanner_threads_end_with_their_radio(surveyed):
    before = threads(surveyed)
    for number in range(1, 6):
        surveyed.config.write_text(f"interface: wlan{number}")
        surveyed.process.send_signal(signal.SIGHUP)
        until(lambda number=number: surveyed.log.count("configuration reloaded") == number)
    assert until(lambda: threads(surveyed) <= before)


def test_reload_applies_a_good_configuration_and_survives_a_bad_one(surveyed):
    for text, logged in (
        ("interface: wlan9", "configuration reloaded"),
        ("m: many", "config.yaml:1: m must be a number"),
    ):
        surveyed.config.write_text(text)
        surveyed.process.send_signal(signal.SIGHUP)
        until(lambda logged=logged: logged in surveyed.log)
        assert "no Wi-Fi adapter called wlan9" in client.get_position().reason


def test_systemd_hears_of_readiness_status_and_life(daemon, folder, monkeypatch):
    pytest.importorskip("systemd.daemon", reason="systemd-python is an extra; the run on Debian's packages has it")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "notify"))
        systemd.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", str(folder / "notify"))
        monkeypatch.setenv("WATCHDOG_USEC", "200000")
        daemon.start()
        wanted = {b"READY=1", b"WATCHDOG=1", b"STATUS=no survey: start one with `kfdad learn ROOM`"}
        while wanted:
            wanted.discard(systemd.recv(1000))
    assert daemon.process.poll() is None


def test_the_log_names_no_place_or_network(surveyed):
    kfdad("learn", "secret lair")
    kfdad("doctor")
    assert not any(word in surveyed.log for word in ("kitchen", "lair", "home", "02:", "net "))
