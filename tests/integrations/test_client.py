"""Events on each interface, and clients that last."""

import asyncio
import json
import signal
import subprocess
from contextlib import aclosing, closing

import pytest

from fakes.processes import KFDAD, running
from kfdad import client
from kfdad.client import aio


def test_the_socket_gives_a_fix_and_then_enters_where_the_laptop_is(surveyed):
    for _ in range(2):  # with a scan, and from the fix at hand
        with surveyed.subscribe() as subscriber:
            fix, site, room, area = (subscriber.read_any() for _ in range(4))
        event = {"type": "event", "time": fix["time"], "change": "enter", "site": "home", "observed": False}
        assert [site, room] == [event | {"kind": "site", "name": "home"}, event | {"kind": "room", "name": "kitchen"}]
        assert area == {"type": "area", "time": fix["time"], "site": "home", "room": "kitchen"}


def test_watch_shows_unavailable_through_a_restart_which_is_no_event(surveyed):
    with (
        running(*KFDAD, "watch", "--json", stdout=subprocess.PIPE) as fixes,
        running(*KFDAD, "watch", "--events", "--json", stdout=subprocess.PIPE) as events,
    ):
        states = (json.loads(line)["state"] for line in fixes.stdout)
        assert next(states) == "located"
        assert [json.loads(events.stdout.readline())["name"] for _ in range(2)] == ["home", "kitchen"]
        surveyed.stop()
        assert "unavailable" in states
        surveyed.start()
        assert [next(states) for _ in range(3)] == ["located"] * 3
        surveyed.carry_to("office")
        told = [json.loads(events.stdout.readline()) for _ in range(2)]
    assert [(each["change"], each["name"], each["observed"]) for each in told] == [
        ("leave", "kitchen", True),
        ("enter", "office", True),
    ]


def test_a_move_during_a_restart_is_unobserved_in_both_libraries(surveyed):
    def carry():
        surveyed.stop()
        surveyed.carry_to("office")
        surveyed.start()

    async def main():
        async with aclosing(aio.events(timeout_s=30)) as events:
            told = [(await anext(events))[1:] for _ in range(2)]
            await asyncio.to_thread(carry)
            told += [(await anext(events))[1:] for _ in range(2)]
        assert (await aio.get_position()).room == "office"
        return told

    with closing(client.events(timeout_s=30)) as plain:
        first = [next(plain)[1:] for _ in range(2)]
        told = asyncio.run(main())
        assert told == first + [next(plain)[1:] for _ in range(2)]
    assert told[2:] == [("leave", "room", "kitchen", "home", False), ("enter", "room", "office", "home", False)]


def test_a_frozen_daemon_times_out_and_a_missing_one_is_an_error_at_once(surveyed):
    surveyed.process.send_signal(signal.SIGSTOP)
    with pytest.raises(client.NoAnswerError):
        client.get_position(timeout_s=0.2)
    with pytest.raises(TimeoutError):
        asyncio.run(aio.get_position(timeout_s=0.2))
    surveyed.stop(kill=True)
    with pytest.raises(client.NotRunningError, match="not running"):
        next(client.watch())
