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

_CLOCK_SLACK_S = 0.05
_MAX_QUEUED_EVENTS = 1000
_BUSY_ATTEMPTS = 2
# An event is read a little after it happened.
_EVENT_DELAY_S = 0.5
_BAND_CHANNELS = 11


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
        self._wanted, self._connect = wanted, connect
        self._link: Netlink | None = None
        self._interface: Interface | None = None
        self._started_s: float | None = None  # of the scan that is running, if its start was seen
        self._ended_s = 0.0
        self._sweep_mhz: dict[int, frozenset[int]] = {}  # for each interface, once it has swept

    @property
    def link(self) -> Netlink:
        try:
            self._link = self._link or Netlink(self._connect)
        except OSError as error:
            raise NoKernelSupportError("no Wi-Fi adapter: the kernel has no Wi-Fi driver loaded") from error
        return self._link

    def close(self) -> None:
        """Until the next use."""
        if self._link:
            self._link.close()
        self._link = self._started_s = None

    def scan(self, channels_mhz: tuple[int, ...] | None, attempts: int = _BUSY_ATTEMPTS) -> Scan:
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
                if error.errno == errno.EBUSY and attempts:
                    return self._join(channels_mhz) or self.scan(channels_mhz, attempts - 1)
                # The survey's card may have had channels that this one lacks.
                if error.errno == errno.EINVAL and channels_mhz:
                    return self.scan(None)
                if error.errno not in (errno.ENETDOWN, errno.ERFKILL, errno.ENODEV):
                    raise
            else:
                return self._results(self._await_end(), asked_s, is_sweep=not channels_mhz)
        raise RadioError("radio off: switch Wi-Fi on")

    def prepare(self, name: str) -> None:
        """Get ready to hear a sweep that another program will run for us on this interface."""
        self._skip_events()
        self._started_s = None
        self._interface = next((each for each in self.link.interfaces() if each.name == name), None)
        if self._interface is None:
            raise NoKernelSupportError("no Wi-Fi adapter")

    def await_sweep(self) -> Scan:
        """One that was running already is passed over: ours is queued behind it."""
        event = self._await_end()
        if self._started_s is None:
            event = self._await_end()
        if self._started_s is None:
            raise RadioError("no recent scan: its start was missed")
        return self._results(event, self._started_s, is_sweep=self._covers_most(event) is not False)

    def overhear(self) -> Scan | bool:
        """Take waiting events: another program's scan, or else whether the network changed."""
        changed = False
        for event in filter(self._note, self.link.read_events(0)):
            if event.command == netlink.NEW_SCAN_RESULTS and self._started_s:
                return self._results(event, self._started_s, is_sweep=bool(self._covers_most(event)))
            changed |= event.command in (netlink.CONNECT, netlink.DISCONNECT)
        return changed

    def _join(self, wanted_mhz: tuple[int, ...] | None) -> Scan | None:
        """Another program's scan, if it covers what was asked for.

        Unless its start was seen, its readings cannot be told from older ones, perhaps from before a suspend.
        """
        event = self._await_end()
        covered = (
            set(wanted_mhz) <= set(event.channels_mhz) if wanted_mhz else len(event.channels_mhz) >= _BAND_CHANNELS
        )
        if self._started_s and covered:
            return self._results(event, self._started_s, bool(self._covers_most(event)))
        return None

    def _await_end(self) -> Event:
        deadline_s = time.monotonic() + SCAN_TIMEOUT_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            for event in filter(self._note, self.link.read_events(left_s)):
                if event.command == netlink.SCAN_ABORTED:
                    raise ScanAbortedError("no recent scan: the driver aborted it")
                if event.command == netlink.NEW_SCAN_RESULTS:
                    self._ended_s = boot_time_s()
                    return event
        raise RadioError("no recent scan: the driver never finished it")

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
            raise RadioError(f"no Wi-Fi adapter{named}")
        return sorted(interfaces, key=lambda each: (not each.connected, each.number))

    def _note(self, event: Event) -> bool:
        """Whether the event is about our adapter."""
        if self._interface is None or event.interface != self._interface.number:
            return False
        if event.command == netlink.TRIGGER_SCAN:
            self._started_s = boot_time_s() - _EVENT_DELAY_S
        elif event.command == netlink.SCAN_ABORTED:
            self._started_s = None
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
        readings = fresh_readings(self.link.cache(self._interface.number), since_s, boot_time_s())
        if is_sweep:
            self._sweep_mhz[self._interface.number] = frozenset(end.channels_mhz)
        middle = time.time() - (boot_time_s() - since_s) / 2
        return Scan(round(middle, 3), readings, channels_mhz=None if is_sweep else end.channels_mhz)
