"""The scanner thread's work: start a scan, wait for its end, and keep only what it heard."""

import errno
import math
import socket
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from kfdad.errors import ScanError
from kfdad.radio import netlink
from kfdad.radio.base import SCAN_TIMEOUT_S, Facts, boot_time_s
from kfdad.radio.netlink import Bss, Event, Interface, Netlink
from kfdad.reasons import Reason
from kfdad.records import Channels, Reading, Scan, is_probed

_CLOCK_SLACK_S = 0.05
_MAX_QUEUED_EVENTS = 1000
# An event is read a little after it happened.
_EVENT_DELAY_S = 0.5
# A change of network that passed unreported during one scan still holds the next back for this long.
_CONNECTING_S = 5.0
_REFUSALS = {
    errno.EPERM: (Reason.SCAN_DENIED, "run kfdad as its system service, or install NetworkManager"),
    # Any scan on the radio, a P2P device's too; and brcmfmac while it connects.
    errno.EBUSY: (Reason.BUSY, ""),
    errno.EAGAIN: (Reason.BUSY, ""),
}


def fresh_readings(
    cache: Iterable[Bss], since_s: float, now_s: float, channels_mhz: Collection[int] = ()
) -> tuple[Reading, ...]:
    """The cache keeps networks for 30 s, and the connected one for ever: a dump is not a scan."""
    # SEEN_MS_AGO has read 0 for entries 8 s old, so it is only the fallback.
    dated = [(bss.seen_at_boot_s or now_s - bss.seen_ago_s, bss) for bss in cache]
    opted_out = {bss.bssid for _, bss in dated if Reading(bss.bssid, 0, ssid=bss.ssid).opted_out}
    names = {bss.bssid: bss.ssid for _, bss in dated if bss.ssid}
    # Heard from a neighbouring channel, an entry gets a new time and keeps its old level.
    fresh = [
        (seen_s, bss)
        for seen_s, bss in dated
        if seen_s >= since_s - _CLOCK_SLACK_S and (not channels_mhz or bss.mhz in channels_mhz)
    ]
    if fresh and all(bss.dbm is None for _, bss in fresh):
        raise ScanError(Reason.UNSUITABLE, "this Wi-Fi driver does not report levels in dBm; use another adapter")
    # So does a hidden network's named entry with each beacon. The last in this order counts.
    fresh.sort(key=lambda entry: (entry[1].ssid is None, entry[0]))
    readings = {
        bss.bssid: Reading(bss.bssid, bss.dbm, bss.mhz, round(max(now_s - seen_s, 0), 1), names.get(bss.bssid))
        for seen_s, bss in fresh
        if bss.dbm is not None and bss.bssid not in opted_out
    }
    return tuple(readings.values())


class Scanner:
    """Blocks, so it is used from one thread only. Raises OSError and ScanError."""

    def __init__(self, wanted: str | None, connect: Callable[[], socket.socket]) -> None:
        self._wanted, self._connect = wanted, connect
        self._link: Netlink | None = None
        self._interface: Interface | None = None
        self._started_s: float | None = None  # of the scan that is running, if its start was seen
        self._ended_s = 0.0
        self._link_changed_s = -math.inf  # until it is reported
        self._sweep_mhz: dict[int, frozenset[int]] = {}  # for each interface, once it has swept
        self.facts = Facts()

    @property
    def link(self) -> Netlink:
        try:
            self._link = self._link or Netlink(self._connect)
        except OSError as error:
            raise ScanError(Reason.NO_DRIVER) from error
        return self._link

    def close(self) -> None:
        """Until the next use."""
        if self._link:
            self._link.close()
        self._link = self._started_s = self._interface = None

    def events(self) -> socket.socket:
        """A duplicate of the socket on which they come, so that the thread may close its own at any time."""
        self._interface = self._interface or self._candidates()[0]
        return self.link.events.dup()

    def level(self) -> Reading | None:
        self._interface = self._interface or self._candidates()[0]
        station = self.link.station(self._interface.number)
        return Reading(*station) if station else None

    def scan(self, channels_mhz: Channels) -> Scan:
        self._skip_events()
        if self._take_link_change():
            raise ScanError(Reason.CONNECTING)
        for interface in self._candidates():
            self._interface, asked_s = interface, boot_time_s()
            try:
                self._trigger(interface, channels_mhz)
            except OSError as error:
                if error.errno in _REFUSALS:
                    raise ScanError(*_REFUSALS[error.errno]) from None
                # The survey's card may have had channels that this one lacks.
                if error.errno == errno.EINVAL and channels_mhz:
                    return self.scan(None)
                if error.errno not in (errno.ENETDOWN, errno.ERFKILL, errno.ENODEV):
                    raise
            else:
                return self._results(self._await_end(), asked_s, is_sweep=not channels_mhz)
        raise ScanError(Reason.RADIO_OFF)

    def _trigger(self, interface: Interface, channels_mhz: Channels) -> None:
        """From a random address where that can be: it is refused while connected, and by some drivers always."""
        if not interface.connected:
            try:
                self.link.trigger(interface.number, channels_mhz, random_address=True)
                self.facts = self.facts._replace(random_address=True)
                return
            except OSError as error:
                if error.errno != errno.EOPNOTSUPP:
                    raise
                self.facts = self.facts._replace(random_address=False)
        self.link.trigger(interface.number, channels_mhz)

    def prepare(self, name: str) -> None:
        """Get ready to hear a sweep that another program will run for us on this interface."""
        self._skip_events()
        self._started_s = None
        self._interface = next((each for each in self.link.interfaces() if each.name == name), None)
        if self._interface is None:
            raise ScanError(Reason.NO_DRIVER)

    def await_sweep(self) -> Scan:
        """One that was running already is passed over: ours is queued behind it."""
        event = self._await_end()
        if self._started_s is None:
            event = self._await_end()
        if self._started_s is None:
            raise ScanError(Reason.SCAN_FAILED, "its start was missed")
        return self._results(event, self._started_s, is_sweep=self._covers_most(event) is not False)

    def overhear(self) -> Scan | bool:
        """Take waiting events: another program's scan, or else whether the network changed.

        Unless a scan's start was seen, its readings cannot be told from older ones, perhaps from before a suspend.
        """
        for event in filter(self._note, self.link.read_events(0)):
            if event.command == netlink.NEW_SCAN_RESULTS and self._started_s:
                return self._results(event, self._started_s, is_sweep=bool(self._covers_most(event)))
        return self._take_link_change()

    def _take_link_change(self) -> bool:
        changed_s, self._link_changed_s = self._link_changed_s, -math.inf
        return boot_time_s() - changed_s < _CONNECTING_S

    def _await_end(self) -> Event:
        deadline_s = time.monotonic() + SCAN_TIMEOUT_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            for event in filter(self._note, self.link.read_events(left_s)):
                if event.command == netlink.SCAN_ABORTED:
                    raise ScanError(Reason.ABORTED)
                if event.command == netlink.NEW_SCAN_RESULTS:
                    self._ended_s = boot_time_s()
                    return event
        raise ScanError(Reason.SCAN_FAILED, "the driver never finished it")

    def _covers_most(self, event: Event) -> bool | None:
        """The kernel does not say that a scan was a sweep. None until one is known to compare with."""
        sweep_mhz = self._sweep_mhz.get(event.interface or 0)
        return len(sweep_mhz.intersection(event.channels_mhz)) >= 0.9 * len(sweep_mhz) if sweep_mhz else None

    def _candidates(self) -> list[Interface]:
        """Asked anew for each scan, since adapters come, go and are renamed. The connected one first."""
        interfaces = [each for each in self.link.interfaces() if self._wanted in (None, each.name)]
        if not interfaces:
            named = (
                f" called {self._wanted}; check `interface` in the configuration" if self._wanted else "; plug one in"
            )
            raise ScanError(Reason.NO_ADAPTER, named)
        return sorted(interfaces, key=lambda each: (not each.connected, each.number))

    def _note(self, event: Event) -> bool:
        """Whether the event is about our adapter."""
        if self._interface is None or event.interface != self._interface.number:
            return False
        if event.command == netlink.TRIGGER_SCAN:
            self._started_s = boot_time_s() - _EVENT_DELAY_S
        elif event.command == netlink.SCAN_ABORTED:
            self._started_s = None
        elif event.command in netlink.LINK_EVENTS:
            self._link_changed_s = boot_time_s()
        return True

    def _skip_events(self) -> None:
        """The end of an earlier scan must not pass for the end of the next."""
        for _ in range(_MAX_QUEUED_EVENTS):
            if not (events := self.link.read_events(0)):
                break
            for event in filter(self._note, events):
                # A start that has waited in the queue is of unknown age, unless the last scan has only just ended.
                if event.command != netlink.TRIGGER_SCAN or boot_time_s() - self._ended_s > _EVENT_DELAY_S:
                    self._started_s = None

    def _results(self, end: Event, since_s: float, is_sweep: bool) -> Scan:
        assert self._interface
        self._started_s = None
        cache = self.link.cache(self._interface.number)
        scanned_mhz = end.channels_mhz if is_sweep else tuple(filter(is_probed, end.channels_mhz))
        readings = fresh_readings(cache, since_s, boot_time_s(), scanned_mhz)
        if is_sweep:
            self._sweep_mhz[self._interface.number] = frozenset(end.channels_mhz)
        if cache:
            driver = Path("/sys/class/net", self._interface.name, "device/driver")
            stamped = any(bss.seen_at_boot_s for bss in cache)
            self.facts = self.facts._replace(
                driver=driver.resolve().name if driver.exists() else None, boot_stamps=stamped
            )
        took_s = max([round(boot_time_s() - since_s, 1), *(reading.age_s for reading in readings)])
        return Scan(round(time.time(), 3), readings, channels_mhz=None if is_sweep else scanned_mhz, took_s=took_s)
