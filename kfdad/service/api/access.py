"""Who may read the position, and who may manage surveys: one decision for every interface."""

import asyncio
import os
import pwd
import socket
import struct
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from kfdad.bus import BUS_DAEMON, TIMEOUT_S, Bus, BusError, Variant
from kfdad.errors import DeniedError, ReasonedError
from kfdad.reasons import Reason

READ, MANAGE = "org.kfdad.read-position", "org.kfdad.manage-surveys"
SYSTEM_USER = "kfdad"
MAX_CONNECTIONS_PER_USER = 256
_REFUSALS = {
    READ: "log in at this machine's own seat, or join the group kfdad",
    MANAGE: "managing surveys takes an administrator at this machine's own seat, or sudo",
}
_POLKIT = (
    "org.freedesktop.PolicyKit1",
    "/org/freedesktop/PolicyKit1/Authority",
    "org.freedesktop.PolicyKit1.Authority",
)
# polkit announces changes of session and of rules. This covers those that it does not.
_TRUST_S = 10.0
_PASSWORD_S = 120.0
_MAX_REMEMBERED = 1024
_CREDENTIALS = struct.Struct("=iII")  # pid, uid, gid


class RefusedError(ReasonedError, DeniedError):
    """The caller lacks the right."""


class Caller(NamedTuple):
    uid: int
    bus_name: str | None = None
    pid: int = 0
    start_ticks: int = 0  # tells a process from a later one with its number; 0 if unknown

    @classmethod
    def at_other_end(cls, sock: socket.socket) -> "Caller":
        pid, uid, _ = _CREDENTIALS.unpack(sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
        with suppress(OSError):
            start_ticks = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
            # The caller could have exited, and left its number to a process of the person at the seat.
            if Path(f"/proc/{pid}/status").read_bytes().partition(b"\nUid:")[2].split()[1] == b"%d" % uid:
                return cls(uid, None, pid, start_ticks)
        return cls(uid)

    def subject(self) -> list[object]:
        if self.bus_name:
            return ["system-bus-name", {"name": Variant("s", self.bus_name)}]
        pid, start, uid = Variant("u", self.pid), Variant("t", self.start_ticks), Variant("i", self.uid)
        return ["unix-process", {"pid": pid, "start-time": start, "uid": uid}]


def is_system_daemon() -> bool:
    with suppress(KeyError):
        return os.geteuid() == 0 or os.geteuid() == pwd.getpwnam(SYSTEM_USER).pw_uid
    return False


class Access:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self.serves_others = is_system_daemon()
        self._owners = {0, os.geteuid()}
        self._trusted_until_s: dict[Caller, float] = {}
        self._uids: dict[str, int] = {}
        self._prompts: dict[int, asyncio.Lock] = {}
        self._connections: Counter[int] = Counter()
        bus.on_signal(_POLKIT, "Changed", lambda *_: self._trusted_until_s.clear())
        # A new bus gives the old names out again.
        bus.on_disconnect += [self._trusted_until_s.clear, self._uids.clear]

    async def on_bus(self, name: str) -> Caller:
        if name not in self._uids:
            uid = await self._bus.call(BUS_DAEMON, "GetConnectionUnixUser", "s", name)
            if len(self._uids) >= _MAX_REMEMBERED:
                self._uids.clear()
            self._uids[name] = uid
        return Caller(self._uids[name], name)

    async def check(self, caller: Caller, action: str) -> None:
        """Raises RefusedError, on any failure too."""
        if caller.uid in self._owners:
            return
        if not self.serves_others:
            raise RefusedError(Reason.DENIED, "this daemon serves only the user who started it")
        if action == READ and time.monotonic() < self._trusted_until_s.get(caller, 0):
            return
        # The bus allows few pending calls, and these may wait for a password: one at a time for each user.
        async with self._prompts.setdefault(caller.uid, asyncio.Lock()) if action == MANAGE else nullcontext():
            allowed = await self._polkit_allows(caller, action)
        if not allowed:
            raise RefusedError(Reason.DENIED, _REFUSALS[action])
        if action == READ:
            if len(self._trusted_until_s) >= _MAX_REMEMBERED:
                self._trusted_until_s.clear()
            self._trusted_until_s[caller] = time.monotonic() + _TRUST_S

    async def _polkit_allows(self, caller: Caller, action: str) -> bool:
        if not (caller.bus_name or (caller.start_ticks and caller.uid < 1 << 31)):
            return False
        may_ask = action == MANAGE
        arguments: tuple[object, ...] = (caller.subject(), action, {}, int(may_ask), "")
        try:
            result = await self._bus.call(
                _POLKIT,
                "CheckAuthorization",
                "(sa{sv})sa{ss}us",
                *arguments,
                timeout_s=_PASSWORD_S if may_ask else TIMEOUT_S,
            )
        except BusError:
            return False
        return result[0] is True

    @contextmanager
    def admitted(self, caller: Caller) -> Iterator[None]:
        """Counted for each user, so that one cannot lock out another."""
        if self._connections[caller.uid] >= MAX_CONNECTIONS_PER_USER:
            raise ReasonedError(Reason.TOO_MANY, MAX_CONNECTIONS_PER_USER)
        self._connections[caller.uid] += 1
        try:
            yield
        finally:
            self._connections -= Counter({caller.uid: 1})
