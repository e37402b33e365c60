"""NetworkManager, polkit, logind and UPower, as far as kfdad uses them, for a private bus."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from dbus_next import Message, Variant
from dbus_next.aio import MessageBus

from kfdad.records import Reading


class Service:
    """Owns a name from a thread of its own, and answers each call with the method of the same name."""

    name: str
    path: str

    def __init__(self, address: str) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run(self._connect(address))

    def stop(self) -> None:
        self._run(self._bus.release_name(self.name))

    def emit(self, interface: str, member: str, signature: str = "", *body: Any) -> None:
        async def send() -> None:
            await self._bus.send(Message.new_signal(self.path, interface, member, signature, list(body)))

        self._run(send())

    def _run(self, work: Any) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result(10)

    async def _connect(self, address: str) -> None:
        self._bus = await MessageBus(address).connect()
        self._bus.add_message_handler(lambda call: getattr(self, call.member or "", lambda call: None)(call))
        await self._bus.request_name(self.name)


def _properties(call: Message, **values: tuple[str, Any]) -> Message:
    return Message.new_method_return(call, "a{sv}", [{key: Variant(*value) for key, value in values.items()}])


class Polkit(Service):
    name, path = "org.freedesktop.PolicyKit1", "/org/freedesktop/PolicyKit1/Authority"

    def __init__(self, address: str) -> None:
        self.allowed: set[str] = set()  # actions, for everyone
        self.subjects: list[tuple[str, dict[str, Any]]] = []
        super().__init__(address)

    def allow(self, *actions: str) -> None:
        self.allowed = set(actions)
        self.emit(f"{self.name}.Authority", "Changed")

    def CheckAuthorization(self, call: Message) -> Message:
        (kind, details), action, *_ = call.body
        self.subjects.append((kind, {key: variant.value for key, variant in details.items()}))
        genuine = kind != "unix-process" or Path(f"/proc/{details['pid'].value}").exists()
        return Message.new_method_return(call, "(bba{ss})", [[genuine and action in self.allowed, False, {}]])


class Logind(Service):
    name, path = "org.freedesktop.login1", "/org/freedesktop/login1"

    def sleep(self, asleep: bool) -> None:
        self.emit(f"{self.name}.Manager", "PrepareForSleep", "b", asleep)


class UPower(Service):
    name, path = "org.freedesktop.UPower", "/org/freedesktop/UPower"

    def GetAll(self, call: Message) -> Message:
        return _properties(call, OnBattery=("b", True))

    def plug_in(self) -> None:
        changed = {"OnBattery": Variant("b", False)}
        self.emit("org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as", self.name, changed, [])


def percent(dbm: float) -> int:
    return 100 - int(100 * (-40 - min(max(dbm, -100), -40)) / 60)


class NetworkManager(Service):
    name, path = "org.freedesktop.NetworkManager", "/org/freedesktop/NetworkManager"

    def __init__(self, address: str, hear: Callable[[], Iterable[Reading]]) -> None:
        self.hear = hear
        self.state = 30
        self.connected_to: str | None = None
        self.error: str | None = None
        self.scans = 0
        self._seen: dict[str, tuple[Reading, int]] = {}  # by object path; vanished networks linger
        super().__init__(address)

    def GetDevices(self, call: Message) -> Message:
        return Message.new_method_return(call, "ao", [[f"{self.path}/Devices/1", f"{self.path}/Devices/2"]])

    def RequestScan(self, call: Message) -> Message:
        if self.error:
            return Message.new_error(call, f"{self.name}.{self.error}", "refused")
        self.scans += 1
        now_s = int(time.clock_gettime(time.CLOCK_BOOTTIME))
        self._seen = {path: (reading, seen_s - 30) for path, (reading, seen_s) in self._seen.items()}
        self._seen.update((self._path_of(reading.bssid), (reading, now_s)) for reading in self.hear())
        return Message.new_method_return(call)

    def GetAll(self, call: Message) -> Message:
        if call.path in self._seen:
            reading, seen_s = self._seen[call.path]
            strength = int(reading.dbm) + 120 if reading.bssid == self.connected_to else percent(reading.dbm)
            return _properties(
                call,
                HwAddress=("s", reading.bssid.upper()),
                Ssid=("ay", (reading.ssid or "").encode(errors="surrogateescape")),
                Strength=("y", strength),
                Frequency=("u", reading.mhz or 2412),
                LastSeen=("i", seen_s),
            )
        if call.body[0].endswith("Wireless"):
            active = self._path_of(self.connected_to) if self.connected_to else "/"
            return _properties(
                call, LastScan=("x", self.scans), AccessPoints=("ao", list(self._seen)), ActiveAccessPoint=("o", active)
            )
        kind, interface = (2, "wlan0") if call.path.endswith("2") else (1, "eth0")
        return _properties(call, DeviceType=("u", kind), Interface=("s", interface), State=("u", self.state))

    def _path_of(self, bssid: str) -> str:
        return f"{self.path}/AccessPoint/{bssid.replace(':', '')}"
