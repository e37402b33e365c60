"""Give the engine its events and the time, and carry out its actions. All else reaches it through this."""

import asyncio
import contextlib
import itertools
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Generic, TypeVar, assert_never

from kfdad.engine import messages as m
from kfdad.engine.engine import Engine
from kfdad.engine.policy import Policy
from kfdad.errors import ScanError
from kfdad.protocol import Status
from kfdad.radio.base import SCAN_TIMEOUT_S, Radio, boot_time_s
from kfdad.records import Channels, Fix, News, Scan

log = logging.getLogger(__name__)
T = TypeVar("T")

_BACKLOG = 256


def now() -> m.Now:
    return m.Now(boot_time_s(), time.monotonic(), time.time())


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


class Loop:
    def __init__(self, radio: Radio, policy: Policy) -> None:
        self.radio, self.engine = radio, Engine(policy, now())
        self.on_status: Callable[[Status], None] = lambda status: None
        self.on_save: Callable[[], None] = lambda: None
        self._feeds: dict[int, Feed[Any]] = {}
        self._numbers = itertools.count()
        self._timer: asyncio.TimerHandle | None = None
        self._job: asyncio.Task[None] | None = None
        self._overhearing: asyncio.Task[None] | None = None
        self._busy_since_s = math.inf
        self._crash = asyncio.Future[None]()

    async def run(self) -> None:
        """Until cancelled, or until the engine has a bug, which ends the daemon so that systemd starts it anew."""
        try:
            await self._crash
        finally:
            self._crash.cancel()
            for pending in (self._timer, self._job, self._overhearing):
                if pending:
                    pending.cancel()
            self.radio.close()

    def send(self, event: m.Event) -> None:
        try:
            for action in self.engine.handle(event, now()):
                self._perform(action)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException | None) -> None:
        if error and not self._crash.done():
            self._crash.set_exception(error)

    def _perform(self, action: m.Action) -> None:
        match action:
            case m.Tell(told, item) | m.Record(told, item):
                for who in told:
                    self._feeds[who].put(item)
            case m.WakeAt(steady_s):
                if self._timer:
                    self._timer.cancel()
                if steady_s < math.inf:
                    self._timer = asyncio.get_running_loop().call_later(steady_s - boot_time_s(), self.send, m.Tick())
            case m.StartScan(channels_mhz):
                self._job = self._spawn(self._scan(channels_mhz))
            case m.ReadLevel():
                self._job = self._spawn(self._read_level())
            case m.Attend(on):
                if self._overhearing:
                    self._overhearing.cancel()
                self._overhearing = self._spawn(self._overhear()) if on else None
                if not on:
                    self.radio.rest()
            case m.ShowStatus(status):
                self.on_status(status)
            case m.LogProblem(text):
                log.log(logging.WARNING if text else logging.INFO, "%s", text or "scanning works again")
            case m.SaveLearned():
                self.on_save()
            case _:
                assert_never(action)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._fail(None if task.cancelled() else task.exception()))
        return task

    async def _scan(self, channels_mhz: Channels) -> None:
        outcome: Scan | ScanError
        self._busy_since_s = time.monotonic()
        try:
            outcome = await self.radio.scan(channels_mhz)
        except ScanError as error:
            outcome = error
        self._end_job(m.ScanEnded(outcome))

    async def _read_level(self) -> None:
        self._busy_since_s = time.monotonic()
        self._end_job(m.LevelRead(await self.radio.level()))

    def _end_job(self, event: m.Event) -> None:
        self._busy_since_s = math.inf
        if not self._overhearing:  # it was given up meanwhile, and may have opened the radio again
            self.radio.rest()
        self.send(event)

    async def _overhear(self) -> None:
        while True:
            scan = await self.radio.overhear()
            self.send(m.Overheard(scan) if scan else m.LinkChanged())

    # What the interfaces ask for

    @property
    def alive(self) -> bool:
        """False once the radio has outlasted every timeout that should have ended its work."""
        return time.monotonic() - self._busy_since_s < 3 * SCAN_TIMEOUT_S

    def set_radio(self, radio: Radio, policy: Policy) -> None:
        old, self.radio = self.radio, radio
        self.send(m.RadioSet(policy))
        old.close()

    def status(self) -> Status:
        self.send(m.Tick())
        return self.engine.status()._replace(backend=self.radio.name)

    def still_holds(self, fix: Fix | None) -> bool:
        """Not after a suspend, for one."""
        self.send(m.Tick())
        return fix is self.engine.fix

    async def fresh_fix(self) -> Fix:
        if fix := self.engine.fresh_fix(now()):
            return fix
        with self.listening() as feed:
            first = await feed.get()
        assert isinstance(first, Fix)
        return first

    def listening(self) -> contextlib.AbstractContextManager[Feed[News]]:
        """The first item is a fresh fix."""
        return self._joined(m.ListenerCame)

    def recording(self, channels_mhz: Channels = None) -> contextlib.AbstractContextManager[Feed[Scan | ScanError]]:
        return self._joined(lambda who: m.RecorderCame(who, channels_mhz))

    @contextlib.contextmanager
    def _joined(self, came: Callable[[int], m.Event]) -> Iterator[Feed[Any]]:
        who = next(self._numbers)
        self._feeds[who] = Feed()
        self.send(came(who))
        try:
            yield self._feeds[who]
        finally:
            self.send(m.Left(who))
            del self._feeds[who]


async def next_scan(feed: Feed[Scan | ScanError]) -> Scan:
    if isinstance(outcome := await feed.get(), ScanError):
        raise outcome
    return outcome
