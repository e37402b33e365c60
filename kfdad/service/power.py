"""Tell the engine of sleep and of the battery. Without logind or UPower it assumes waking and mains."""

import asyncio
import contextlib
from typing import Any

from kfdad.bus import BUS_DAEMON, Bus, BusError
from kfdad.engine.messages import PowerSet, SleepSet
from kfdad.service.loop import Loop

_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
_UPOWER = ("org.freedesktop.UPower", "/org/freedesktop/UPower", "org.freedesktop.UPower")


class Power:
    def __init__(self, bus: Bus, loop: Loop) -> None:
        self._bus, self._loop, self._asleep = bus, loop, False
        bus.on_signal(_LOGIND, "PrepareForSleep", self._set_asleep)
        bus.on_signal((*_UPOWER[:2], "org.freedesktop.DBus.Properties"), "PropertiesChanged", self._on_properties)
        # UPower may start after the daemon.
        bus.on_signal(BUS_DAEMON, "NameOwnerChanged", self._on_owner, first=_UPOWER[0])
        bus.on_connect.append(self._ask_upower)
        # The signal that ends a sleep can no longer arrive.
        bus.on_disconnect.append(lambda: self._set_asleep(False) if self._asleep else None)

    def _set_asleep(self, asleep: bool) -> None:
        self._asleep = asleep
        self._loop.send(SleepSet(asleep))

    async def _ask_upower(self) -> None:
        with contextlib.suppress(BusError):
            self._loop.send(PowerSet(bool((await self._bus.properties(_UPOWER)).get("OnBattery"))))

    def _on_owner(self, name: str, old: str, new: str) -> None:
        if name == _UPOWER[0] and new:
            self._asking = asyncio.create_task(self._ask_upower())

    def _on_properties(self, interface: str, changed: dict[str, Any], *_: object) -> None:
        if "OnBattery" in changed:
            self._loop.send(PowerSet(bool(changed["OnBattery"].value)))
