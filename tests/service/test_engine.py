"""When the daemon scans, and what it says when it cannot."""

import asyncio
import signal
import socket
import time
from pathlib import Path

import pytest

from fakes import nl80211 as fake
from fakes import services
from fakes.building import Laptop, flat
from kfdad import client, manage
from kfdad.bus import Bus
from kfdad.radio import scanner
from kfdad.service import audience
from kfdad.service import engine as engine_module
from kfdad.service.power import follow_power
from tests.support import World, kfdad, until


@pytest.fixture
def world():
    return World()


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


def test_once_located_it_scans_a_few_channels_and_sweeps_when_lost(world):
    async def test():
        with world.engine.listening() as feed:
            assert [(await feed.get()).room for _ in range(2)] == ["office"] * 2
            assert world.kernel.triggers[0] is None and len(world.kernel.triggers[1]) < 12
            world.laptop = Laptop(flat(9))
            assert (await feed.get()).state == "unknown"
            assert world.kernel.triggers[-1] is None

    world.run(test)


def test_other_programs_scans_come_free_and_a_new_network_starts_afresh(world):
    async def test():
        with world.engine.listening() as feed:
            await feed.get()
            world.engine.schedule.due_s += 1000
            await asyncio.sleep(0.1)
            world.kernel.run_scan()
            await feed.get()
            assert world.kernel.triggers == [None]
            world.kernel.announce(fake.CONNECT)
            await feed.get()
            assert world.kernel.triggers == [None, None]

    world.run(test)


def test_a_radio_that_is_off_is_announced_and_logged_once_and_recovers(world, caplog):
    async def test():
        world.kernel.down = {2}
        with world.engine.listening() as feed:
            assert (await feed.get()).reason == "radio off: switch Wi-Fi on"
            assert (await world.engine.fresh_fix()).reason == "radio off: switch Wi-Fi on"
            world.kernel.down = set()
            assert (await feed.get()).room == "office"

    world.run(test)
    assert caplog.text.count("radio off") == 1


def test_one_aborted_scan_is_retried_without_a_word_to_listeners(world):
    async def test():
        world.kernel.ending = fake.SCAN_ABORTED
        heard = world.kernel.hear

        def hear(channels):
            if len(world.kernel.triggers) > 1:
                world.kernel.ending = fake.NEW_SCAN_RESULTS
            return heard(channels)

        world.kernel.hear = hear
        assert (await world.engine.fresh_fix()).room == "office"

    world.run(test)


def test_a_hung_scan_bounds_the_wait_and_a_hung_thread_starves_the_watchdog(world, monkeypatch):
    monkeypatch.setattr(audience, "WAIT_S", 0.2)
    monkeypatch.setattr(engine_module, "SCAN_TIMEOUT_S", 0.2)
    monkeypatch.setattr(scanner, "SCAN_TIMEOUT_S", 3)

    async def test():
        world.kernel.ending = None
        assert world.engine.alive
        assert "no recent scan" in (await world.engine.fresh_fix()).reason
        await asyncio.sleep(0.6)
        assert not world.engine.alive

    world.run(test)


def test_sleeping_in_the_office_and_waking_in_a_cafe_without_logind(world, monkeypatch):
    async def test():
        assert (await world.engine.fresh_fix()).room == "office"
        world.laptop = Laptop(flat(9))
        slept_s = engine_module._slept_s() + 3
        monkeypatch.setattr(engine_module, "_slept_s", lambda: slept_s)
        assert (await world.engine.fresh_fix()).state == "unknown"

    world.run(test)


def test_and_with_logind_where_a_scan_spans_the_sleep(bus, surveyed):
    logind = services.Logind(bus.address)
    surveyed.carry_to("office", scan_s=1.5)
    with surveyed.subscribe() as subscriber:
        subscriber.read_until(room="office")
        time.sleep(2.2)
        logind.sleep(True)
        subscriber.read_until(reason="asleep")
        surveyed.set_world(building="cafe", at=(1, 1))
        logind.sleep(False)
        assert subscriber.read()["state"] == "unknown"


def test_it_follows_the_battery(bus, world):
    upower = services.UPower(bus.address)

    async def test():
        connection = Bus()
        follow_power(connection, world.engine)
        task = asyncio.create_task(connection.run())
        await connection.tried.wait()
        assert world.engine.schedule.on_battery
        await asyncio.to_thread(upower.plug_in)
        await asyncio.to_thread(until, lambda: not world.engine.schedule.on_battery)
        task.cancel()

    world.run(test)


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
