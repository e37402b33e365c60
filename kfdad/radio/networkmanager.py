"""The NetworkManager back end. It needs no capability, but takes no channel list."""

import asyncio
import time
from typing import Any

from kfdad.bus import Bus, BusError
from kfdad.errors import ScanError
from kfdad.radio.base import SCAN_TIMEOUT_S, boot_time_s
from kfdad.radio.nl80211 import Beside, Nl80211
from kfdad.reasons import Reason
from kfdad.records import Channels, Reading, Scan

_NAME = "org.freedesktop.NetworkManager"
_MANAGER = (_NAME, "/org/freedesktop/NetworkManager", _NAME)
_WIFI = 2
_DISCONNECTED = 30  # the lowest state in which a device can scan
_POLL_S = 0.25
# LastSeen is rounded down to a second, twice.
_LAST_SEEN_SLACK_S = 2.0
_INVENTED_PREFIX = "00:01:02:"


def percent_to_dbm(percent: int) -> int:
    """The exact inverse of NetworkManager's scale, on which 100 means -40 dBm or more."""
    return 3 * percent // 5 - 100


class NetworkManager(Beside):
    name = "networkmanager"

    def __init__(self, bus: Bus, interface: str | None, kernel: Nl80211) -> None:
        super().__init__(kernel)
        self._bus, self._wanted = bus, interface

    async def scan(self, channels_mhz: Channels) -> Scan:
        try:
            path, interface = await self._device()
            wireless = (_NAME, path, f"{_NAME}.Device.Wireless")

            async def request() -> None:
                await self._bus.call(wireless, "RequestScan", "a{sv}", {})

            try:
                return await self._kernel.scan_through(interface, request)
            except ScanError as error:
                if error.reason is not Reason.NO_DRIVER:
                    raise
                before = await self._bus.properties(wireless)
                asked_s = boot_time_s()
                await request()
                return await self._percentages(await self._next_results(wireless, before["LastScan"]), asked_s)
        except BusError as error:
            raise _explained(error) from None

    async def _device(self) -> tuple[str, str]:
        """The path and interface of the best Wi-Fi device: a connected one if there is one."""
        usable = []
        for path in await self._bus.call(_MANAGER, "GetDevices"):
            device = await self._bus.properties((_NAME, path, f"{_NAME}.Device"))
            if device["DeviceType"] == _WIFI and self._wanted in (None, device["Interface"]):
                usable.append((device["State"], path, device["Interface"]))
        if not usable:
            raise ScanError(Reason.NO_ADAPTER, " is known to NetworkManager; plug one in")
        state, path, interface = max(usable, key=lambda device: device[0])
        if state < _DISCONNECTED:
            raise ScanError(Reason.RADIO_OFF)
        return path, interface

    async def _next_results(self, wireless: tuple[str, str, str], last_scan_ms: int) -> dict[str, Any]:
        for _ in range(int(SCAN_TIMEOUT_S / _POLL_S)):
            await asyncio.sleep(_POLL_S)
            device = await self._bus.properties(wireless)
            if device["LastScan"] != last_scan_ms:
                return device
        raise ScanError(Reason.SCAN_FAILED, "NetworkManager never finished it")

    async def _percentages(self, device: dict[str, Any], since_s: float) -> Scan:
        paths = device["AccessPoints"]
        asked = (self._bus.properties((_NAME, path, f"{_NAME}.AccessPoint")) for path in paths)
        readings: dict[str, Reading] = {}
        masked = []
        for path, ap in zip(paths, await asyncio.gather(*asked, return_exceptions=True), strict=True):
            if not isinstance(ap, dict):  # it expired just now
                continue
            ssid = bytes(ap["Ssid"]).replace(b"\0", b"").decode(errors="replace") or None
            reading = Reading(ap["HwAddress"].lower(), percent_to_dbm(ap["Strength"]), ap["Frequency"], ssid=ssid)
            if reading.bssid.startswith(_INVENTED_PREFIX):
                raise ScanError(
                    Reason.UNSUITABLE, "NetworkManager runs on iwd, and invents BSSIDs; set `backend: nl80211`"
                )
            if reading.opted_out:
                continue
            if path == device["ActiveAccessPoint"]:  # its Strength alternates between two scales
                masked.append(reading.bssid)
            elif ap["LastSeen"] >= since_s - _LAST_SEEN_SLACK_S:
                readings[reading.bssid] = reading._replace(age_s=max(round(boot_time_s() - ap["LastSeen"] - 1), 0))
        took_s = round(boot_time_s() - since_s + _LAST_SEEN_SLACK_S, 1)
        return Scan(round(time.time(), 3), tuple(readings.values()), masked=tuple(masked), took_s=took_s)


def _explained(error: BusError) -> ScanError:
    kind = error.name.rpartition(".")[2]
    if kind in ("ServiceUnknown", "NameHasNoOwner", "Disconnected"):
        return ScanError(Reason.NO_MANAGER)
    if kind in ("PermissionDenied", "AccessDenied") or "not authorized" in str(error):
        return ScanError(Reason.SCAN_DENIED, "polkit must allow org.freedesktop.NetworkManager.wifi.scan")
    if kind == "NotAllowed":
        return ScanError(Reason.RADIO_OFF)
    return ScanError(Reason.SCAN_FAILED, f"NetworkManager failed ({kind})")
