"""One decision for both sockets and D-Bus, against a fake polkit. tests/vm has the real one."""

import asyncio
import subprocess

import pytest

from fakes.processes import running
from fakes.services import Polkit
from kfdad import client
from kfdad.bus import Bus
from kfdad.errors import DeniedError
from kfdad.service.api import access
from kfdad.service.api.access import MANAGE, READ, Access, Caller
from tests.support import needs_root

NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}


def control(daemon, op):
    command = ["nc", "-U", daemon.socket.with_name("control.sock")]
    return subprocess.run(
        command, input=f'{{"op": "{op}"}}\n', capture_output=True, text=True, timeout=30, **NOBODY
    ).stdout


def subscriber(daemon):
    return running("nc", "-d", "-U", daemon.socket, stdout=subprocess.PIPE, text=True, **NOBODY)


def first_fix(daemon):
    with subscriber(daemon) as nc:
        return nc.stdout.readline() and nc.stdout.readline()


@needs_root
@pytest.mark.parametrize("allowed", [None, (), (READ,), (READ, MANAGE)])
def test_every_interface_agrees_with_polkit_and_an_error_denies(bus, surveyed, allowed):
    if allowed is not None:
        (polkit := Polkit(bus.address)).allow(*allowed)
    may_read, may_manage = READ in (allowed or ()), MANAGE in (allowed or ())
    assert ("kitchen" in first_fix(surveyed)) == may_read
    assert ("kitchen" in bus.send("GetPosition", **NOBODY)) == may_read
    assert ("AccessDenied" in bus.send("Resume", **NOBODY)) != may_read
    assert ("DeniedError" in control(surveyed, "resume")) != may_read
    assert ("kitchen" in control(surveyed, "list")) == may_manage
    if allowed:
        kind, process = polkit.subjects[0]
        assert (kind, process["uid"]) == ("unix-process", 65534) and process["start-time"] > 0


@needs_root
def test_a_subscriber_who_loses_the_right_loses_the_stream(bus, surveyed):
    (polkit := Polkit(bus.address)).allow(READ)
    with subscriber(surveyed) as nc:
        assert "hello" in nc.stdout.readline() and "kitchen" in nc.stdout.readline()
        polkit.allow()
        assert "no permission" in nc.communicate(timeout=30)[0].splitlines()[-1]


@needs_root
def test_one_user_cannot_lock_out_another(bus, surveyed):
    Polkit(bus.address).allow(READ)
    held = [surveyed.subscribe() for _ in range(access.MAX_CONNECTIONS_PER_USER)]
    assert "too many" in client.get_position().reason
    assert "kitchen" in first_fix(surveyed)
    assert held


def test_an_ordinary_users_daemon_serves_that_user_alone(monkeypatch):
    monkeypatch.setattr(access.os, "geteuid", lambda: 4321)

    async def main():
        rules = Access(Bus())
        await rules.check(Caller(4321), MANAGE)
        with pytest.raises(DeniedError, match="only the user who started it"):
            await rules.check(Caller(4322, ":1.5"), READ)

    asyncio.run(main())
