"""Tell the engine of sleep and of the battery. Without logind or UPower it assumes waking and mains."""

import contextlib
from typing import Any

from kfdad.bus import Bus, BusError
from kfdad.service.engine import Engine

_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
_UPOWER = ("org.freedesktop.UPower", "/org/freedesktop/UPower", "org.freedesktop.UPower")


def follow_power(bus: Bus, engine: Engine) -> None:
    async def ask_upower() -> None:
        with contextlib.suppress(BusError):
            engine.schedule.on_battery = bool((await bus.properties(_UPOWER)).get("OnBattery"))

    def on_properties(interface: str, changed: dict[str, Any], *_: object) -> None:
        if "OnBattery" in changed:
            engine.schedule.on_battery = bool(changed["OnBattery"].value)

    def wake_if_asleep() -> None:
        if engine.asleep:  # the signal that ends a sleep can no longer arrive
            engine.set_asleep(False)

    bus.on_signal(_LOGIND, "PrepareForSleep", engine.set_asleep)
    bus.on_signal((*_UPOWER[:2], "org.freedesktop.DBus.Properties"), "PropertiesChanged", on_properties)
    bus.on_connect.append(ask_upower)
    bus.on_disconnect.append(wake_if_asleep)
