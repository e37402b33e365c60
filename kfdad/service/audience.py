"""Everyone who waits for fixes or for scans."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from kfdad.errors import RadioError
from kfdad.records import Fix, Scan

T = TypeVar("T")

# Below the 25 s after which D-Bus callers give up.
WAIT_S = 23.0
_LATE = "no recent scan: the radio or training is slow; try again"
_BACKLOG = 256


def unavailable(reason: str) -> Fix:
    return Fix(round(time.time(), 3), "unavailable", reason)


class Feed(Generic[T]):
    """One listener's queue. Putting never waits: a listener that falls far behind loses the oldest items."""

    def __init__(self) -> None:
        self._items: deque[T] = deque(maxlen=_BACKLOG)
        self._filled = asyncio.Event()

    def put(self, item: T) -> None:
        self._items.append(item)
        self._filled.set()

    async def get(self) -> T:
        while not self._items:
            self._filled.clear()
            await self._filled.wait()
        return self._items.popleft()


class Audience:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.listeners: set[Feed[Fix]] = set()
        self.recorders: set[Feed[Scan | RadioError]] = set()
        self.newcomers: dict[Feed[Fix], asyncio.TimerHandle] = {}  # listeners that have had no fix yet
        self._last_reason: str | None = None

    @contextlib.contextmanager
    def listening(self, first: Fix | None) -> Iterator[Feed[Fix]]:
        """With no first fix at hand, one comes within WAIT_S."""
        feed = Feed[Fix]()
        if first:
            feed.put(first)
        else:
            self.newcomers[feed] = asyncio.get_running_loop().call_later(
                WAIT_S, lambda: self._give(feed, unavailable(_LATE))
            )
        try:
            with self._joined(self.listeners, feed):
                yield feed
        finally:
            self._stop_timer(feed)

    def recording(self) -> contextlib.AbstractContextManager[Feed[Scan | RadioError]]:
        return self._joined(self.recorders, Feed[Scan | RadioError]())

    def publish(self, fix: Fix) -> None:
        """A reason that the listeners have just heard is repeated to newcomers only."""
        repeated = fix.reason is not None and fix.reason == self._last_reason
        self._last_reason = fix.reason
        for feed in list(self.newcomers if repeated else self.listeners):
            self._give(feed, fix)

    def record(self, outcome: Scan | RadioError) -> None:
        for recorder in self.recorders:
            recorder.put(outcome)

    @contextlib.contextmanager
    def _joined(self, group: set[Feed[Any]], feed: Feed[Any]) -> Iterator[Feed[Any]]:
        group.add(feed)
        self._on_change()
        try:
            yield feed
        finally:
            group.remove(feed)
            self._on_change()

    def _give(self, feed: Feed[Fix], fix: Fix) -> None:
        self._stop_timer(feed)
        feed.put(fix)

    def _stop_timer(self, feed: Feed[Fix]) -> None:
        if timer := self.newcomers.pop(feed, None):
            timer.cancel()
