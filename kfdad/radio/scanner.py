"""The scanner thread's work: start a scan, wait for its end, and keep only what it heard."""

import errno
import socket
import time
from collections.abc import Callable, Iterable
from operator import itemgetter

from kfdad.errors import RadioError, ScanAbortedError
from kfdad.radio import netlink
from kfdad.radio.base import SCAN_TIMEOUT_S, boot_time_s
from kfdad.radio.netlink import Bss, Event, Interface, Netlink
from kfdad.records import Reading, Scan

# How far back a scan reaches whose start was not seen.
_UNSEEN_START_S = 8.0
_CLOCK_SLACK_S = 0.05
_FEWEST_SWEEP_CHANNELS = 11
_MAX_QUEUED_EVENTS = 1000


class NoPermissionError(RadioError):
    """Reading results needs no privilege, so another program can still scan for us."""


class NoKernelSupportError(RadioError):
    """nl80211 is out of reach altogether."""


def fresh_readings(cache: Iterable[Bss], since_s: float, now_s: float) -> tuple[Reading, ...]:
    """The cache keeps networks for 30 s, and the connected one for ever: a dump is not a scan."""
    # SEEN_MS_AGO has read 0 for entries 8 s old, so it is only the fallback.
    dated = [(bss.seen_at_boot_s or now_s - bss.seen_ago_s, bss) for bss in cache]
    fresh = [bss for seen_s, bss in sorted(dated, key=itemgetter(0)) if seen_s >= since_s - _CLOCK_SLACK_S]
    readings = [Reading(bss.bssid, bss.dbm, bss.mhz, ssid=bss.ssid) for bss in fresh if bss.dbm is not None]
    if fresh and not readings:
        raise RadioError("this Wi-Fi driver does not report levels in dBm; use another adapter")
    opted_out = {reading.bssid for reading in readings if reading.opted_out}
    return tuple({reading.bssid: reading for reading in readings if reading.bssid not in opted_out}.values())


class Scanner:
    """Blocks, so it is used from one thread only. Raises OSError and RadioError."""

    def __init__(self, wanted: str | None, connect: Callable[[], socket.socket]) -> None:
        try:
            self.link = Netlink(connect)
        except OSError as error:
            raise NoKernelSupportError("no Wi-Fi adapter: the kernel has no Wi-Fi driver loaded") from error
        self._wanted = wanted
        self._interface: Interface | None = None
        self._started_s: float | None = None  # of the scan that is running, if its start was seen
        self._read_s = 0.0
        self._sweep_channels = _FEWEST_SWEEP_CHANNELS

    def scan(self, channels_mhz: tuple[int, ...] | None) -> Scan:
        self._skip_events()
        for interface in self._candidates():
            self._interface, asked_s = interface, boot_time_s()
            try:
                self.link.trigger(interface.number, channels_mhz)
            except OSError as error:
                if error.errno == errno.EPERM:
                    raise NoPermissionError(
                        "no permission to scan: run kfdad as its system service, or install NetworkManager"
                    ) from None
                if error.errno == errno.EBUSY:
                    return self.await_scan()
                if error.errno == errno.EINVAL and channels_mhz:  # the survey's card had channels that this one lacks
                    return self.scan(None)
                if error.errno not in (errno.ENETDOWN, errno.ERFKILL, errno.ENODEV):
                    raise
            else:
                self._started_s = asked_s
                scan = self.await_scan()
                return scan if channels_mhz else scan._replace(channels_mhz=None)
        raise RadioError("radio off: switch Wi-Fi on")

    def prepare(self, name: str) -> None:
        """Get ready to hear a scan that another program will run on this interface."""
        self._skip_events()
        self._interface = next((each for each in self._candidates() if each.name == name), None)
        if self._interface is None:
            raise NoKernelSupportError("no Wi-Fi adapter")

    def await_scan(self) -> Scan:
        deadline_s = time.monotonic() + SCAN_TIMEOUT_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            for event in filter(self._note, self.link.read_events(left_s)):
                if event.command == netlink.SCAN_ABORTED:
                    raise ScanAbortedError("no recent scan: the driver aborted it")
                if event.command == netlink.NEW_SCAN_RESULTS:
                    return self._results(event)
        raise RadioError("no recent scan: the driver never finished it")

    def overhear(self) -> Scan | bool:
        """Take waiting events: another program's scan, or else whether the network changed."""
        changed = False
        for event in filter(self._note, self.link.read_events(0)):
            if event.command == netlink.NEW_SCAN_RESULTS:
                return self._results(event)
            changed |= event.command in (netlink.CONNECT, netlink.DISCONNECT)
        return changed

    def _candidates(self) -> list[Interface]:
        """Asked anew for each scan, since adapters come, go and are renamed. The connected one first."""
        interfaces = [each for each in self.link.interfaces() if self._wanted in (None, each.name)]
        if not interfaces:
            named = (
                f" called {self._wanted}; check `interface` in the configuration" if self._wanted else "; plug one in"
            )
            raise RadioError(f"no Wi-Fi adapter{named}")
        return sorted(interfaces, key=lambda each: (not each.connected, each.number))

    def _note(self, event: Event) -> bool:
        """Whether the event is about our adapter."""
        if self._interface is None or event.interface != self._interface.number:
            return False
        if event.command == netlink.TRIGGER_SCAN and self._started_s is None:
            self._started_s = boot_time_s()
        elif event.command == netlink.SCAN_ABORTED:
            self._started_s = None
        return True

    def _skip_events(self) -> None:
        """The end of an earlier scan must not pass for the end of the next."""
        self._started_s = None
        for _ in range(_MAX_QUEUED_EVENTS):
            if not self.link.read_events(0):
                break

    def _results(self, event: Event) -> Scan:
        assert self._interface
        now_s = boot_time_s()
        since_s = self._started_s or max(now_s - _UNSEEN_START_S, self._read_s)
        self._started_s, self._read_s = None, now_s
        readings = fresh_readings(self.link.cache(self._interface.number), since_s, now_s)
        # The kernel does not say that a scan was a sweep, only which channels it covered.
        self._sweep_channels = max(self._sweep_channels, len(event.channels_mhz))
        partial = 0 < len(event.channels_mhz) < 0.9 * self._sweep_channels
        middle = time.time() - (boot_time_s() - since_s) / 2
        return Scan(round(middle, 3), readings, channels_mhz=event.channels_mhz if partial else None)
