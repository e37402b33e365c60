"""Scan while somebody listens, locate each scan, and hand out the fix."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from kfdad.errors import RadioError, ScanAbortedError
from kfdad.positioning.tracking.tracker import FORGET_AFTER_S, Tracker
from kfdad.protocol import Status
from kfdad.radio.base import SCAN_TIMEOUT_S, Radio, boot_time_s
from kfdad.radio.channels import telling_channels
from kfdad.radio.schedule import Schedule
from kfdad.records import Fix, Scan
from kfdad.service.audience import Audience, Feed, unavailable

log = logging.getLogger(__name__)

# A newcomer gets a fix without a scan if its own began this recently, or has only just ended.
FRESH_S = 5.0
_JUST_ENDED_S = 1.0
# Nobody watched for this long, so the next fix must not lean on the last.
_UNWATCHED_S = 10.0
_MAX_WITHHELD = 2
_SUSPEND_S = 1.0
PAUSED = "paused: `kfdad resume` starts again"
NO_SURVEY = "no survey: start one with `kfdad learn ROOM`"


def _slept_s() -> float:
    return boot_time_s() - time.monotonic()


class Engine:
    def __init__(self, radio: Radio, tracker: Tracker) -> None:
        self.radio, self.tracker = radio, tracker
        self.schedule = Schedule()
        self.paused = self.asleep = self.training = False
        self.scans = 0
        self.without_sites = NO_SURVEY  # what to say while there is no site
        self.problem: str | None = None  # with the radio
        self.on_change: Callable[[], None] = lambda: None
        self.on_scan: Callable[[], None] = lambda: None
        self._audience = Audience(self._wake)
        self._fix: Fix | None = None
        self._scanned_s = self._fresh_until_s = -math.inf
        self._busy_since_s = math.inf
        self._withheld = 0
        self._slept_s = _slept_s()
        self._era = 0  # a scan begun in an earlier one is not believed
        self._woken = asyncio.Event()

    # What the interfaces ask for

    @property
    def obstacle(self) -> str | None:
        """Why there can be no fix, whatever the radio does."""
        if self.paused:
            return PAUSED
        if self.asleep:
            return "no recent scan: the laptop is asleep"
        return None if self.tracker.sites or self.training else self.without_sites

    @property
    def alive(self) -> bool:
        """False once a scan has outlasted every timeout that should have ended it."""
        return time.monotonic() - self._busy_since_s < 3 * SCAN_TIMEOUT_S

    def status(self) -> Status:
        wanted = self._audience.listeners or self._audience.recorders
        reason = self.obstacle or (self.problem if wanted else None)  # while idle, it may be long past
        state = "unavailable" if reason else "scanning" if wanted else "idle"
        sites = sum(len(site.model.sites) for site in self.tracker.sites)
        return Status(state, reason, self.radio.name, self.paused, len(self._audience.listeners), self.scans, sites)

    def current_fix(self) -> Fix | None:
        if reason := self.obstacle:
            return unavailable(reason)
        self._notice_suspend()
        return self._fix if boot_time_s() < self._fresh_until_s else None

    async def fresh_fix(self) -> Fix:
        if fix := self.current_fix():
            return fix
        with self.listening() as feed:
            return await feed.get()

    def listening(self) -> AbstractContextManager[Feed[Fix]]:
        """The first fix is a fresh one."""
        idle_s = boot_time_s() - self._scanned_s
        if self.radio.live and not self._audience.listeners and idle_s > _UNWATCHED_S:
            self.tracker.reset(keep_site=True)
            if idle_s > FORGET_AFTER_S:
                self.schedule.restart()
        return self._audience.listening(self.current_fix())

    def recording(self) -> AbstractContextManager[Feed[Scan | RadioError]]:
        """Full sweeps, one after another, each begun after this call."""
        if self.paused:
            raise RadioError(PAUSED)
        self._disown_running_scan()
        return self._audience.recording()

    def set_paused(self, paused: bool) -> None:
        if paused != self.paused:
            self.paused = paused
            self.start_afresh()

    def set_asleep(self, asleep: bool) -> None:
        self.asleep = asleep
        self.start_afresh()

    def start_afresh(self) -> None:
        """Believe nothing that was heard so far."""
        self._disown_running_scan()
        self._slept_s = _slept_s()
        self.radio.rest()
        self.tracker.reset()
        self.sites_changed()
        if self.paused or self.asleep:
            self._audience.record(RadioError(self.obstacle))

    def sites_changed(self) -> None:
        self._fix = None
        self.schedule.restart()
        if reason := self.obstacle:
            self._audience.publish(unavailable(reason))
        self._wake()

    # The loop

    async def run(self) -> None:
        while True:
            self._woken.clear()
            self._notice_suspend()
            wanted = self._audience.recorders or (self._audience.listeners and self.tracker.sites)
            if self.paused or self.asleep or not wanted:
                self.radio.rest()
                await self._woken.wait()
            elif (delay_s := self._delay_s()) > 0:
                await self._overhear(delay_s)
            else:
                await self._scan()

    def _delay_s(self) -> float:
        urgent = self._audience.newcomers or ((self._audience.recorders or not self.radio.live) and not self.problem)
        return 0 if urgent else self.schedule.due_s - boot_time_s()

    async def _overhear(self, longest_s: float) -> None:
        overheard, woken = asyncio.create_task(self.radio.overhear()), asyncio.create_task(self._woken.wait())
        era = self._era
        try:
            await asyncio.wait([overheard, woken], timeout=longest_s, return_when=asyncio.FIRST_COMPLETED)
        finally:
            woken.cancel()
            overheard.cancel()
        self._notice_suspend()
        if overheard.done() and era == self._era:
            scan = overheard.result()
            if scan is None:
                self.schedule.restart()
            elif scan.channels_mhz is None or set(scan.channels_mhz) >= set(self._channels() or [0]):
                self._take(scan, boot_time_s(), overheard=True)

    def _channels(self) -> tuple[int, ...] | None:
        budget_s = self.schedule.budget_s(boot_time_s())
        return (
            None
            if budget_s is None or self._audience.recorders or not self.radio.live
            else telling_channels(self.tracker.reasoning, budget_s)
        )

    async def _scan(self) -> None:
        era, started_s = self._era, boot_time_s()
        self._busy_since_s = time.monotonic() if self.radio.live else math.inf
        outcome: Scan | RadioError
        try:
            outcome = await self.radio.scan(self._channels())
        except RadioError as error:
            outcome = error
            if not self.radio.live:  # a replay's last fix is not outdated the moment that it is published
                await asyncio.sleep(self._scanned_s + _JUST_ENDED_S - boot_time_s())
        self._busy_since_s = math.inf
        self._notice_suspend()
        if era != self._era:
            return
        self._audience.record(outcome)
        if isinstance(outcome, Scan):
            self._take(outcome, started_s)
        else:
            self._fail(outcome)

    def _take(self, scan: Scan, started_s: float, overheard: bool = False) -> None:
        self.scans += 1
        self._set_problem(None)
        if self.obstacle or not self.tracker.sites:
            return
        fix = self.tracker.step(scan)
        swept = scan.channels_mhz is None
        self.schedule.scanned(started_s, boot_time_s(), fix, swept, self.tracker.in_doubt, overheard)
        # The next scan follows at once and settles it, which is better than a fix that is probably outdated.
        doubtful = self.tracker.in_doubt or (fix.state == "unknown" and not swept)
        self._withheld = self._withheld + 1 if doubtful and self.radio.live and self._withheld < _MAX_WITHHELD else 0
        self._fix, self._scanned_s = None if self._withheld else fix, boot_time_s()
        self._fresh_until_s = max(started_s + FRESH_S, self._scanned_s + _JUST_ENDED_S)
        if self._fix:
            self._audience.publish(fix)
        self.on_scan()

    def _fail(self, error: RadioError) -> None:
        reason = str(error)
        self.schedule.failed(boot_time_s())
        self._fix = None
        # An abort now and then is normal. Say nothing unless the retry fails too.
        if self.problem or not isinstance(error, ScanAbortedError):
            self._audience.publish(unavailable(reason))
        self._set_problem(reason)

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            log.log(logging.WARNING if problem else logging.INFO, "%s", problem or "scanning works again")
            self.problem = problem
            self.on_change()

    def _disown_running_scan(self) -> None:
        if self.radio.live:  # a replay must not lose a scan
            self._era += 1

    def _wake(self) -> None:
        self._woken.set()
        self.on_change()

    def _notice_suspend(self) -> None:
        """Works without logind, because only one of the two clocks stops."""
        if _slept_s() - self._slept_s > _SUSPEND_S:
            self._audience.record(RadioError("the laptop slept, and may have been moved"))
            self.set_asleep(False)
