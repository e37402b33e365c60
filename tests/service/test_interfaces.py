"""The stream socket and D-Bus, through a real daemon, a real bus and clients that we did not write."""

import asyncio
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from dbus_next import Message, MessageType
from dbus_next.aio import MessageBus

from fakes.building import Laptop
from fakes.processes import PrivateBus, kfdad, running, until
from fakes.surveyed import FLAT
from kfdad import client, manage
from kfdad.bus import BUS_DAEMON, Bus, BusError
from kfdad.service.api.access import MAX_CONNECTIONS_PER_USER
from kfdad.service.api.dbus import LOCATOR
from kfdad.storage.scanlog import write_log
from tests.support import shared


@pytest.fixture
def walk(folder):
    write_log(folder / "walk.jsonl", Laptop(FLAT, 1).walk([(1, 1), (13, 1), (13, 8), (1, 8)] * 12))
    return folder / "walk.jsonl"


def located(model, log):
    return [json.loads(line) for line in kfdad("locate", "--model", model, log).stdout.splitlines()]


def from_dbus_send(reply):
    pairs = re.findall(r'string "(\w+)"\s+variant\s+(\w+) "?([^"\n]*)', reply)
    return {key: float(value) if kind == "double" else value for key, kind, value in pairs}


async def connect(bus):
    """A D-Bus client, and a queue of the fixes that reach it."""
    connection, fixes = await MessageBus(bus.address).connect(), asyncio.Queue()

    def on_message(message):
        if message.member == "PositionChanged":
            fixes.put_nowait({key: variant.value for key, variant in message.body[0].items()})

    connection.add_message_handler(on_message)
    return connection, fixes


async def call(connection, method):
    reply = await connection.call(Message(*LOCATOR, method))
    assert reply.message_type is MessageType.METHOD_RETURN, reply.body
    return {key: variant.value for key, variant in reply.body[0].items()} if reply.body else None


def check_replay_equals_locate(bus, daemon, model, log, speed):
    expected = located(model, log)
    daemon.start("--model", model, "--replay", log, "--speed", speed)

    async def poll(reader):
        connection, polled = (await connect(bus))[0], []
        while not reader.done():
            polled.append(await call(connection, "GetPosition"))
            await asyncio.sleep(0.02)
        return polled

    async def main(nc):
        hello, fixes = (
            json.loads(nc.stdout.readline()),
            (each for each in map(json.loads, nc.stdout) if "state" in each),
        )
        first = next(fixes)
        reader = asyncio.get_running_loop().run_in_executor(None, lambda: [next(fixes) for _ in expected])
        return hello, await poll(reader), [first, *await reader]

    with running("nc", "-d", "-U", daemon.socket, stdout=subprocess.PIPE) as nc:
        hello, polled, streamed = asyncio.run(main(nc))
    assert (hello["type"], hello["protocol"]) == ("hello", 1)
    assert streamed[:-1] == expected
    assert streamed[-1]["reason"] == "no recent scan: the replayed log has ended"
    during = list(itertools.takewhile(lambda fix: fix.get("reason") != streamed[-1]["reason"], polled))
    assert len(during) > 3 and all(fix in expected for fix in during)


def test_a_replay_arrives_on_the_socket_and_the_bus_as_locate_prints_it(bus, daemon, model_file, walk):
    check_replay_equals_locate(bus, daemon, model_file, walk, 400)


def test_so_do_the_real_hcxy_scans(bus, daemon, folder):
    kfdad("train", shared("data/hcxy/survey.jsonl.gz"), "--output", folder / "hcxy")
    check_replay_equals_locate(bus, daemon, folder / "hcxy", shared("data/hcxy/test.jsonl.gz"), 600)


def test_dbus_send_can_introspect_and_call(bus, surveyed):
    introspect = "org.freedesktop.DBus.Introspectable.Introspect"
    assert '<node name="kfdad"/>' in bus.send(introspect, "/org")
    described = bus.send(introspect)
    assert 'name="PositionChanged"' in described and "<property" not in described
    assert from_dbus_send(bus.send("GetStatus"))["state"] == "idle"
    assert from_dbus_send(bus.send("GetPosition"))["room"] == "kitchen"
    bus.send("Pause")
    assert from_dbus_send(bus.send("GetPosition"))["reason"].startswith("paused")
    bus.send("Resume")
    assert from_dbus_send(bus.send("GetPosition"))["state"] == "located"
    assert "UnknownMethod" in bus.send("Teleport")
    assert "kitchen" not in bus.send("org.freedesktop.DBus.ObjectManager.GetManagedObjects", "/")


def test_signals_reach_subscribers_alone_and_end_with_them(bus, surveyed):
    async def main():
        (subscriber, fixes), (bystander, overheard) = await connect(bus), await connect(bus)
        await bystander.call(Message(*BUS_DAEMON, "AddMatch", signature="s", body=["type='signal'"]))
        for leave in (lambda: call(subscriber, "Unsubscribe"), lambda: asyncio.to_thread(subscriber.disconnect)):
            await call(subscriber, "Subscribe")
            await call(subscriber, "Subscribe")
            assert (await asyncio.wait_for(fixes.get(), 20))["room"] == "kitchen"
            assert (await call(bystander, "GetStatus"))["listeners"] == 1
            await leave()
            await asyncio.to_thread(until, lambda: manage.ask("status")["listeners"] == 0)
        assert overheard.empty()

    asyncio.run(main())


def test_with_no_bus_it_says_so_serves_its_sockets_and_keeps_trying(surveyed, folder):
    assert client.get_position().room == "kitchen"
    bus = PrivateBus(folder)
    try:
        for _ in range(2):
            until(lambda: "idle" in bus.send("GetStatus"), 60)
            bus.stop()
            bus.start()
    finally:
        bus.stop()
    assert "no system bus" in surveyed.log


def test_a_full_send_buffer_does_not_kill_the_connection(bus):
    async def main():
        ours, (receiver, received) = Bus(), await connect(bus)
        running_bus = asyncio.create_task(ours.run())
        await ours.tried.wait()
        bus.process.send_signal(signal.SIGSTOP)
        sending = asyncio.gather(
            *(ours.signal(receiver.unique_name, LOCATOR, "PositionChanged", "a{sv}", {}) for _ in range(3000))
        )
        await asyncio.sleep(0.5)
        assert not sending.done()
        bus.process.send_signal(signal.SIGCONT)
        await sending
        await asyncio.to_thread(until, lambda: received.qsize() == 3000)
        assert ours.connected
        running_bus.cancel()

    asyncio.run(main())


def test_calls_fail_promptly_on_a_dead_bus_and_reconnecting_leaks_no_descriptor(bus):
    async def main():
        ours, counts = Bus(), []
        running_bus = asyncio.create_task(ours.run())
        for _ in range(4):
            await asyncio.to_thread(until, lambda: ours.connected)
            assert await ours.call(BUS_DAEMON, "GetId")
            counts.append(len(list(Path("/proc/self/fd").iterdir())))
            bus.stop()
            for _ in range(2):
                with pytest.raises(BusError, match="no system bus"):
                    await ours.call(BUS_DAEMON, "GetId")
            bus.start()
        running_bus.cancel()
        return counts

    counts = asyncio.run(main())
    assert counts[-1] <= counts[0]


def test_a_bus_that_hangs_up_at_once_does_not_spin_the_daemon(folder):
    async def main():
        async def hang_up(reader, writer):
            await reader.readline()
            writer.close()

        async with await asyncio.start_unix_server(hang_up, folder / "bus"):
            ours = Bus()
            running_bus = asyncio.create_task(ours.run())
            await ours.tried.wait()
            running_bus.cancel()
            return ours.connected

    assert asyncio.run(main()) is False


def test_200_subscribers_of_which_some_never_read(daemon, model_file, walk):
    expected = located(model_file, walk)
    daemon.start("--model", model_file, "--replay", walk, "--speed", 100)

    async def follow(reader):
        fixes = []
        while len(fixes) < len(expected):
            fixes += [each] if (each := json.loads(await reader.readline()))["type"] == "fix" else []
        return fixes

    async def main():
        manage.ask("pause")
        deaf = [daemon.subscribe() for _ in range(50)]
        streams = [await asyncio.open_unix_connection(daemon.socket) for _ in range(150)]
        for reader, _ in streams:
            await reader.readline()
            assert b"paused" in await reader.readline()
        manage.ask("resume")
        return deaf, await asyncio.gather(*(follow(reader) for reader, _ in streams))

    deaf, received = asyncio.run(main())
    assert all(fixes == expected for fixes in received)
    # One that wakes up late skips ahead, to the latest.
    time.sleep(1.5)
    late = list(iter(lambda: deaf[0].read().get("reason", "fix"), "no recent scan: the replayed log has ended"))
    assert len(late) < len(expected)


def test_past_the_limit_a_user_is_refused_at_once(surveyed):
    held = [surveyed.subscribe() for _ in range(MAX_CONNECTIONS_PER_USER)]
    assert "too many connections" in client.get_position().reason
    del held
    until(lambda: client.get_position().state == "located")


def test_a_client_that_only_stops_sending_still_gets_fixes(surveyed):
    with surveyed.subscribe() as subscriber:
        subscriber.socket.sendall(b"anything at all\n")
        subscriber.socket.shutdown(socket.SHUT_WR)
        assert [subscriber.read()["state"] for _ in range(2)] == ["located"] * 2


def test_memory_and_descriptors_stay_flat_as_clients_come_and_go(bus, surveyed):
    def usage():
        for _ in range(300):
            client.get_position()
        until(lambda: manage.ask("status")["listeners"] == 0)
        process = Path(f"/proc/{surveyed.process.pid}")
        return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"), len(
            list((process / "fd").iterdir())
        )

    (memory, descriptors), _, (later_memory, later_descriptors) = usage(), usage(), usage()
    assert later_memory < memory + 2e6 and later_descriptors <= descriptors + 4


def test_a_second_daemon_does_not_steal_the_sockets_or_the_store(surveyed, model_file, walk):
    assert "another kfdad uses" in kfdad("serve", "--replay", walk, status=1).stderr
    assert "another kfdad serves" in kfdad("serve", "--replay", walk, "--model", model_file, status=1).stderr
    assert client.get_position().room == "kitchen"
