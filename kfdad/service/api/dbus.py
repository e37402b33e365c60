"""org.kfdad.Locator1. The position is never a property or a broadcast: neither can be guarded."""

import asyncio
import contextlib
import math
import time
from collections.abc import Coroutine
from importlib.resources import files
from typing import Any

from kfdad.bus import BUS_DAEMON, Bus, BusError, Message, Variant, signal_rule, variants
from kfdad.engine.messages import PauseSet
from kfdad.errors import DeniedError, KfdadError, ReasonedError
from kfdad.records import Area, Event, Fix, News, known_fields, once
from kfdad.service.api.access import READ, Access, Caller
from kfdad.service.loop import Loop

NAME, PATH = "org.kfdad.Locator1", "/org/kfdad/Locator1"
LOCATOR = (NAME, PATH, NAME)
_METHODS = ("GetPosition", "GetStatus", "Subscribe", "Unsubscribe", "Pause", "Resume")
_SIGNALS = {Fix: "PositionChanged", Event: "AreaChanged", Area: "AreaSettled"}
_ERRORS = "org.freedesktop.DBus.Error"


@once
def _body(news: News) -> dict[str, Variant]:
    return variants(news.to_dict())


def _introspection(path: str) -> str:
    if path == PATH:
        return (files(__package__) / f"{NAME}.xml").read_text()
    prefix = path.rstrip("/") + "/"
    child = PATH.removeprefix(prefix).partition("/")[0]
    return f'<node><node name="{child}"/></node>' if PATH.startswith(prefix) else "<node/>"


class DbusApi:
    def __init__(self, bus: Bus, loop: Loop, access: Access) -> None:
        self._bus, self._loop, self._access = bus, loop, access
        self._tasks: set[asyncio.Task[None]] = set()
        self._subscribers: dict[str, asyncio.Task[None]] = {}
        bus.on_call = self._on_call
        bus.on_connect.append(lambda: bus.own(NAME))
        bus.on_disconnect.append(self._drop_everyone)
        bus.on_signal(BUS_DAEMON, "NameOwnerChanged", lambda name, *_: self._unsubscribe(name), match=False)

    def _on_call(self, call: Message) -> bool:
        """True if the call will be answered from here."""
        if call.member == "Introspect":
            self._spawn(self._bus.send(Message.new_method_return(call, "s", [_introspection(call.path)])))
        elif call.path == PATH and call.member == "GetAll":
            self._spawn(self._bus.send(Message.new_method_return(call, "a{sv}", [{}])))
        elif call.path == PATH and call.interface in (NAME, None) and call.member in _METHODS and not call.signature:
            self._spawn(self._answer(call))
        else:
            return False
        return True

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _answer(self, call: Message) -> None:
        try:
            caller = await self._access.on_bus(call.sender)
            with self._access.admitted(caller):
                await self._access.check(caller, READ)
                result = await self._perform(call.member, call.sender, caller)
            reply = Message.new_method_return(call, *(("a{sv}", [result]) if result else ("", [])))
        except (DeniedError, BusError) as error:
            reply = Message.new_error(call, f"{_ERRORS}.AccessDenied", str(error))
        except KfdadError as error:
            reply = Message.new_error(call, f"{_ERRORS}.LimitsExceeded", str(error))
        await self._bus.send(reply)

    async def _perform(self, method: str, sender: str, caller: Caller) -> dict[str, Variant] | None:
        if method == "GetPosition":
            return _body(await self._loop.fresh_fix())
        if method == "GetStatus":
            return variants(known_fields(self._loop.status()))
        if method in ("Pause", "Resume"):
            self._loop.send(PauseSet(math.inf if method == "Pause" else None))
        elif method == "Unsubscribe":
            self._unsubscribe(sender)
        elif sender not in self._subscribers:
            self._subscribers[sender] = self._spawn(self._attend(sender, caller))
        return None

    def _unsubscribe(self, name: str) -> None:
        if task := self._subscribers.pop(name, None):
            task.cancel()

    def _drop_everyone(self) -> None:
        self._subscribers.clear()
        for task in self._tasks:
            task.cancel()

    async def _attend(self, name: str, caller: Caller) -> None:
        # A rule for this one name: a general one would wake the daemon for every client of the bus.
        rule = signal_rule(BUS_DAEMON, "NameOwnerChanged", name)
        try:
            await self._bus.call(BUS_DAEMON, "AddMatch", "s", rule)
            await self._bus.call(BUS_DAEMON, "GetNameOwner", "s", name)  # it may have left before the rule
            with self._access.admitted(caller), self._loop.listening() as feed:
                while True:
                    news = await feed.get()
                    await self._access.check(caller, READ)
                    await self._bus.signal(name, LOCATOR, _SIGNALS[type(news)], "a{sv}", _body(news))
        except ReasonedError as refusal:
            self._subscribers.pop(name, None)
            last = Fix.unavailable(time.time(), refusal.reason, refusal.detail)
            await self._bus.signal(name, LOCATOR, _SIGNALS[Fix], "a{sv}", _body(last))
        except BusError:  # it has left
            self._subscribers.pop(name, None)
        finally:
            with contextlib.suppress(BusError):
                await self._bus.call(BUS_DAEMON, "RemoveMatch", "s", rule)
