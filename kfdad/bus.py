"""The system bus, through dbus-next: a connection that times out, survives a full buffer, and comes back."""

import asyncio
import contextlib
import logging
import os
import socket
import typing
from collections.abc import Awaitable, Callable
from typing import Any

# dbus-next imports this name, which Python 3.15 removes.
vars(typing).setdefault("no_type_check_decorator", lambda decorator: decorator)

from dbus_next.aio.message_bus import MessageBus  # noqa: E402
from dbus_next.constants import BusType, MessageFlag, MessageType  # noqa: E402
from dbus_next.errors import AuthError, InvalidAddressError  # noqa: E402
from dbus_next.message import Message as Message  # noqa: E402
from dbus_next.signature import Variant as Variant  # noqa: E402

log = logging.getLogger(__name__)

TIMEOUT_S = 5.0
BUS_DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
_RETRY_S = (0.2, 30.0)
_MAX_PENDING_CALLS = 32  # the system bus allows 128
_DO_NOT_QUEUE, _PRIMARY_OWNER = 4, 1

Target = tuple[str, str, str]  # name, object path, interface


class BusError(Exception):
    """A call failed, timed out, or had no bus to go over."""

    def __init__(self, name: str, text: str = "") -> None:
        super().__init__(text or name)
        self.name = name


class _PatientSocket:
    """dbus-next takes a full send buffer for a dead connection, but waits if it hears "0 bytes sent"."""

    def __init__(self, real: socket.socket) -> None:
        self._real = real

    def send(self, data: memoryview) -> int:
        try:
            return self._real.send(data)
        except BlockingIOError:
            return 0


class _Connection(MessageBus):
    def __init__(self, address: str | None) -> None:
        super().__init__(address, BusType.SYSTEM)  # type: ignore[arg-type]
        self._writer.sock = _PatientSocket(self._writer.sock)

    async def _auth_readline(self) -> str:
        """The original spins for ever if the bus hangs up here."""
        line = b""
        while not line.endswith(b"\r\n"):
            if not (byte := await self._loop.sock_recv(self._writer.bus._sock, 1)):
                raise EOFError("the bus hung up")
            line += byte
        return line[:-2].decode()

    def close(self) -> None:
        """The original leaves the descriptor open."""
        private: Any = self
        private._user_disconnect = True
        private._finalize()
        private._stream.close()
        private._sock.close()


class Bus:
    def __init__(self, address: str | None = None) -> None:
        self._address = os.environ.get("DBUS_SYSTEM_BUS_ADDRESS") or address
        self._connection: _Connection | None = None
        self._slots = asyncio.Semaphore(_MAX_PENDING_CALLS)
        self._signals: dict[tuple[str, str], list[Callable[..., None]]] = {}
        self._rules: list[str] = []
        self.tried = asyncio.Event()  # set once the first attempt to connect has ended
        self.on_call: Callable[[Message], bool] = lambda message: False
        self.on_connect: list[Callable[[], Awaitable[None]]] = []
        self.on_disconnect: list[Callable[[], None]] = []

    @property
    def connected(self) -> bool:
        return self._connection is not None and self._connection.connected

    async def run(self) -> None:
        """Stay connected until cancelled."""
        delay_s, complaint = _RETRY_S[0], ""
        while True:
            try:
                with contextlib.closing(_Connection(self._address)) as connection:
                    await self._start(connection)
                    if complaint:
                        log.info("connected to the system bus")
                    delay_s, complaint = _RETRY_S[0], ""
                    await connection.wait_for_disconnect()  # type: ignore[no-untyped-call]
            except (OSError, EOFError, AuthError, InvalidAddressError, BusError) as error:
                if not complaint:
                    complaint = str(error) or "it went away"
                    log.warning("no system bus (%s); going on without D-Bus, and trying again", complaint)
            finally:
                self._connection = None
                for callback in self.on_disconnect:
                    callback()
            self.tried.set()
            await asyncio.sleep(delay_s)
            delay_s = min(2 * delay_s, _RETRY_S[1])

    async def _start(self, connection: _Connection) -> None:
        async with asyncio.timeout(TIMEOUT_S):
            await connection.connect()
        connection.add_message_handler(self._dispatch)
        self._connection = connection
        for rule in self._rules:
            await self.call(BUS_DAEMON, "AddMatch", "s", rule)
        for callback in self.on_connect:
            await callback()
        self.tried.set()

    def _dispatch(self, message: Message) -> bool:
        if message.message_type is MessageType.METHOD_CALL:
            return self.on_call(message)
        # Anyone can address a signal to us, but a broadcast has passed a rule that names its sender.
        broadcast = message.message_type is MessageType.SIGNAL and not message.destination
        for callback in self._signals.get((message.interface, message.member), ()) if broadcast else ():
            callback(*message.body)
        return False

    def on_signal(
        self, source: Target, member: str, callback: Callable[..., None], match: bool = True, first: str | None = None
    ) -> None:
        """Call this before `run`. Without `match`, the caller adds narrower rules of its own."""
        self._signals.setdefault((source[2], member), []).append(callback)
        if match:
            self._rules.append(signal_rule(source, member, first))

    async def own(self, name: str) -> None:
        """A refusal leaves the connection up: NetworkManager and logind can be reached without a name."""
        try:
            owned = await self.call(BUS_DAEMON, "RequestName", "su", name, _DO_NOT_QUEUE) == _PRIMARY_OWNER
        except BusError as error:
            if not error.name.endswith("AccessDenied"):
                raise
            owned = False
        if not owned:
            log.warning("the bus did not grant %s: it is taken, or this is not the system service", name)

    async def call(
        self, target: Target, member: str, signature: str = "", *body: Any, timeout_s: float = TIMEOUT_S
    ) -> Any:
        """The first value of the reply. Never starts a service that its owner has stopped, except polkit."""
        name, path, interface = target
        flags = MessageFlag.NONE if "PolicyKit" in name else MessageFlag.NO_AUTOSTART
        message = Message(name, path, interface, member, flags=flags, signature=signature, body=list(body))
        try:
            # A call that waits for a person must not hold up those that do not.
            async with asyncio.timeout(timeout_s), self._slots if timeout_s <= TIMEOUT_S else contextlib.nullcontext():
                if not (self._connection and self.connected):  # such a call would never end
                    raise EOFError
                reply = await self._connection.call(message)
        except TimeoutError:
            raise BusError("Timeout", f"{name} did not answer") from None
        except (OSError, EOFError):
            reply = None
        if reply is None:
            raise BusError("Disconnected", "there is no system bus")
        if reply.message_type is MessageType.ERROR:
            raise BusError(reply.error_name, str(reply.body[0]) if reply.body else "")
        return reply.body[0] if reply.body else None

    async def properties(self, target: Target) -> dict[str, Any]:
        name, path, interface = target
        values = await self.call((name, path, "org.freedesktop.DBus.Properties"), "GetAll", "s", interface)
        return {key: variant.value for key, variant in values.items()}

    async def send(self, message: Message) -> None:
        """Returns once it is written, so that senders cannot pile messages up behind a stalled bus."""
        if connection := self._connection:
            sent = connection.send(message)
            await asyncio.wait([sent, connection._disconnect_future], return_when=asyncio.FIRST_COMPLETED)
            if sent.done():
                sent.exception()  # `run` hears of it too

    async def signal(self, receiver: str, source: Target, member: str, signature: str, *body: Any) -> None:
        """To one receiver alone: on the system bus, anyone may hear a broadcast."""
        _, path, interface = source
        await self.send(
            Message(receiver, path, interface, member, MessageType.SIGNAL, signature=signature, body=list(body))
        )


def signal_rule(source: Target, member: str, first: str | None = None) -> str:
    """With `first`, only signals whose first argument is that."""
    rule = f"type='signal',sender='{source[0]}',path='{source[1]}',interface='{source[2]}',member='{member}'"
    return f"{rule},arg0='{first}'" if first else rule


def variants(values: dict[str, Any]) -> dict[str, Variant]:
    """An a{sv} of plain values."""
    signatures = {str: "s", float: "d", bool: "b", int: "x", list: "as", dict: "a{sd}"}
    plain = {key: str(value) if isinstance(value, str) else value for key, value in values.items() if value is not None}
    return {key: Variant(signatures[type(value)], value) for key, value in plain.items()}
