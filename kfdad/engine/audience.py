"""Everyone who waits for fixes or for scans, and what each has been told."""

import math
from collections.abc import Iterator

from kfdad.engine.messages import Record, Tell
from kfdad.errors import ScanError
from kfdad.records import Area, Channels, Event, Fix, Scan

# Below the 25 s after which D-Bus callers give up.
WAIT_S = 23.0


class Audience:
    def __init__(self) -> None:
        self.listeners: set[int] = set()
        self.recorders: dict[int, Channels] = {}
        self.newcomers: dict[int, float] = {}  # listeners that have had no fix yet, with when their patience ends
        self._strangers: set[int] = set()  # listeners that have not yet been told the area
        self._last_reason: str | None = None

    @property
    def deadline_s(self) -> float:
        return next(iter(self.newcomers.values()), math.inf)

    def add_listener(self, who: int, now_s: float) -> None:
        self.listeners.add(who)
        self._strangers.add(who)
        self.newcomers[who] = now_s + WAIT_S

    def add_recorder(self, who: int, channels_mhz: Channels) -> None:
        self.recorders[who] = channels_mhz

    def remove(self, who: int) -> None:
        self.listeners.discard(who)
        self._strangers.discard(who)
        self.newcomers.pop(who, None)
        self.recorders.pop(who, None)

    def greet(self, fix: Fix, by_s: float = math.inf) -> Tell:
        """Only the newcomers, or those whose patience has ended by then."""
        told = [who for who, deadline_s in self.newcomers.items() if deadline_s <= by_s]
        for who in told:
            del self.newcomers[who]
        return Tell(told, fix)

    def publish(self, fix: Fix) -> Tell:
        """A reason that the listeners have just heard is repeated to newcomers only."""
        repeated, self._last_reason = fix.reason is not None and fix.reason == self._last_reason, fix.reason
        greeting = self.greet(fix)
        return greeting if repeated else Tell(sorted(self.listeners), fix)

    def announce(self, events: list[Event], area: Area) -> Iterator[Tell]:
        """To those who know where the laptop was."""
        told = sorted(self.listeners - self._strangers)
        yield from (Tell(told, event) for event in events)
        yield Tell(told, area)

    def introduce(self, area: Area) -> list[Tell]:
        """To those who have had a fix, but know no area yet."""
        told = sorted(self._strangers - self.newcomers.keys())
        self._strangers.difference_update(told)
        return [*(Tell(told, event) for event in area.events_since(Area(0), observed=False)), Tell(told, area)]

    def record(self, outcome: Scan | ScanError) -> Record:
        action = Record(list(self.recorders), outcome)
        if isinstance(outcome, ScanError):
            self.recorders.clear()
        return action
