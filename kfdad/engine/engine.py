"""Scan while somebody listens, locate each scan, and hand out the fix. docs/architecture.md shows the states."""

import math
from typing import assert_never

from kfdad.engine import messages as m
from kfdad.engine.areas import Areas
from kfdad.engine.audience import Audience
from kfdad.engine.policy import HOLD_S, Demand, Policy
from kfdad.errors import ScanError
from kfdad.positioning.tracking.site import Site
from kfdad.positioning.tracking.tracker import Reasoning, Tracker
from kfdad.protocol import Status
from kfdad.reasons import Reason
from kfdad.records import Fix, Scan

# A newcomer gets a fix without a scan if its own began this recently, or has only just ended.
FRESH_S = 5.0
_JUST_ENDED_S = 1.0
_SUSPEND_S = 1.0
_SAVE_INTERVAL_S = 300.0


class Engine:
    def __init__(self, policy: Policy, now: m.Now) -> None:
        self._policy, self._now = policy, now
        self._tracker, self._audience, self._areas = Tracker(), Audience(), Areas()
        self._actions: list[m.Action] = []
        # What the world has told it
        self._paused_until: float | None = None
        self._asleep = self._on_battery = False
        self._if_no_sites: Reason | None = None
        self._problem: str | None = None
        # What it has asked for
        self._busy_since: m.Now | None = None  # the radio does one thing at a time
        self._attending = False
        self._shown: Status | None = None
        self._saved_s = now.steady_s
        # What it has found
        self._fix: Fix | None = None
        self._fresh_until_s = self._watched_s = -math.inf
        self._scans = 0

    def handle(self, event: m.Event, now: m.Now) -> list[m.Action]:
        self._actions = []
        self._pass_time(now)
        match event:
            case m.Tick():
                pass
            case m.ListenerCame(who):
                self._welcome(who)
            case m.RecorderCame(who, channels_mhz):
                self._audience.add_recorder(who, channels_mhz)
                self._policy.disown(now.steady_s)
                if reason := self._forbidden():
                    self._actions.append(self._audience.record(ScanError(reason)))
            case m.Left(who):
                self._audience.remove(who)
            case m.ScanEnded(outcome):
                self._end_scan(outcome)
            case m.LevelRead(link):
                self._busy_since = None
                self._policy.level_read(link, now.steady_s)
            case m.Overheard(scan):
                self._overhear(scan)
            case m.LinkChanged():
                self._policy.link_changed(now.steady_s)
            case m.PauseSet(until_unix_s):
                self._set_pause(until_unix_s)
            case m.SleepSet(asleep):
                self._set_sleep(asleep, just_now=True)
            case m.PowerSet(on_battery):
                self._on_battery = on_battery
            case m.SitesSet(sites, if_none):
                self._set_sites(tuple(sites), if_none)
            case m.RadioSet(policy):
                self._policy = policy
                self._start_afresh()
            case m.LessonWanted():
                self._tracker.learn()
            case _:
                assert_never(event)
        self._plan()
        return [action for action in self._actions if not (isinstance(action, m.Tell) and not action.listeners)]

    # What others may read

    @property
    def sites(self) -> tuple[Site, ...]:
        return self._tracker.sites

    @property
    def reasoning(self) -> Reasoning | None:
        return self._tracker.reasoning

    @property
    def fix(self) -> Fix | None:
        """The latest that was published, unless it is in doubt."""
        return self._fix

    def status(self) -> Status:
        """The engine does not know its radio's name."""
        wanted = self._audience.listeners or self._audience.recorders
        obstacle = self._obstacle()
        reason = obstacle.text() if obstacle else self._problem if wanted else None  # while idle, it may be long past
        return Status(
            "unavailable" if reason else "scanning" if wanted else "idle",
            reason,
            backend="",
            paused=self._paused_until is not None,
            paused_until=None if self._paused_until == math.inf else self._paused_until,
            listeners=len(self._audience.listeners),
            scans=self._scans,
            sites=sum(len(site.model.sites) for site in self.sites),
        )

    def fresh_fix(self, now: m.Now) -> Fix | None:
        return self._fix if now.steady_s < self._fresh_until_s and not self._has_slept(now) else None

    def _forbidden(self) -> Reason | None:
        """Why the radio may not be used."""
        return Reason.PAUSED if self._paused_until is not None else Reason.ASLEEP if self._asleep else None

    def _obstacle(self) -> Reason | None:
        """Why there can be no fix, whatever the radio does."""
        return self._forbidden() or (None if self.sites else self._if_no_sites)

    def _has_slept(self, now: m.Now) -> bool:
        """This works without logind."""
        return (now.steady_s - self._now.steady_s) - (now.awake_s - self._now.awake_s) > _SUSPEND_S

    # Events

    def _pass_time(self, now: m.Now) -> None:
        before, slept, self._now = self._now, self._has_slept(now), now
        if slept:
            self._actions.append(self._audience.record(ScanError(Reason.SCAN_FAILED, "the laptop slept")))
            self._set_sleep(False, just_now=now.awake_s - before.awake_s < HOLD_S)
        if self._paused_until is not None and now.unix_s >= self._paused_until:
            self._set_pause(None)
        if now.steady_s >= self._audience.deadline_s:
            self._actions.append(self._audience.greet(Fix.unavailable(now.unix_s, Reason.LATE), now.steady_s))
        if self._audience.listeners:
            self._watched_s = now.steady_s

    def _welcome(self, who: int) -> None:
        now = self._now
        if self._policy.is_outdated(now.steady_s - self._watched_s):
            self._forget_place()
            self._areas = Areas()
        self._watched_s = now.steady_s
        self._audience.add_listener(who, now.steady_s)
        if reason := self._obstacle():
            self._actions.append(self._audience.greet(Fix.unavailable(now.unix_s, reason)))
        elif fix := self.fresh_fix(now):
            self._actions.append(self._audience.greet(fix))
            self._introduce()

    def _set_pause(self, until_unix_s: float | None) -> None:
        changed = (until_unix_s is None) != (self._paused_until is None)
        self._paused_until = until_unix_s
        if changed:
            self._start_afresh()

    def _set_sleep(self, asleep: bool, just_now: bool) -> None:
        self._asleep = asleep
        self._start_afresh()
        if just_now and not asleep:  # the supplicant is about to scan and connect
            self._policy.link_changed(self._now.steady_s)

    def _set_sites(self, sites: tuple[Site, ...], if_none: Reason | None) -> None:
        self._if_no_sites = if_none
        if sites != self.sites:
            self._areas.carry_over([each.model for each in self.sites], [each.model for each in sites])
            if self._areas.area and self._areas.is_current:
                self._actions += self._audience.announce([], self._areas.area)
            self._tracker.set_sites(sites)
            self._forget_place()
        self._say_obstacle()

    def _start_afresh(self) -> None:
        """Believe nothing that was heard so far."""
        self._policy.disown(self._now.steady_s)
        self._attend(False)
        self._forget_place()
        self._areas.interrupt(unwatched=True)
        self._say_obstacle()
        if reason := self._forbidden():
            self._actions.append(self._audience.record(ScanError(reason)))

    def _forget_place(self) -> None:
        self._fix = None
        self._tracker.reset()
        self._policy.restart()

    def _say_obstacle(self) -> None:
        if reason := self._obstacle():
            self._say_unavailable(Fix.unavailable(self._now.unix_s, reason))

    def _say_unavailable(self, fix: Fix) -> None:
        self._fix = None
        self._areas.interrupt(unwatched=False)
        self._actions.append(self._audience.publish(fix))

    def _end_scan(self, outcome: Scan | ScanError) -> None:
        assert self._busy_since
        started, self._busy_since = self._busy_since, None
        channels_mhz = outcome.channels_mhz if isinstance(outcome, Scan) else None
        self._policy.ended(channels_mhz, self._now.awake_s - started.awake_s, self._now.steady_s)
        if not self._policy.believes(started.steady_s):
            return
        if isinstance(outcome, Scan):
            self._actions.append(self._audience.record(outcome))
            self._take(outcome, started.steady_s)
        elif self._policy.failed(outcome.reason, self._now.steady_s):
            self._actions.append(self._audience.record(outcome))
            self._say_unavailable(Fix.unavailable(self._now.unix_s, outcome.reason, outcome.detail))
            self._set_problem(str(outcome))

    def _overhear(self, scan: Scan) -> None:
        now_s = self._now.steady_s
        started_s = now_s - max((reading.age_s for reading in scan.readings), default=0)
        if scan.readings and self._policy.believes(started_s) and self._policy.would_do(scan, self._tracker, now_s):
            if not any(self._audience.recorders.values()):
                self._actions.append(self._audience.record(scan))
            self._take(scan, started_s)

    def _take(self, scan: Scan, started_s: float) -> None:
        now_s = self._now.steady_s
        self._scans += 1
        self._policy.worked()
        self._set_problem(None)
        if self._obstacle() or not self.sites:
            return
        fix, self._fix, self._watched_s = self._tracker.step(scan), None, now_s
        if self._policy.judge(scan, fix, self._tracker, started_s, now_s):
            self._fix = fix
            self._fresh_until_s = max(started_s + FRESH_S, now_s + _JUST_ENDED_S, self._policy.rested_s())
            self._actions.append(self._audience.publish(fix))
            if (events := self._areas.step(fix, bool(scan.readings))) is not None and self._areas.area:
                self._actions += self._audience.announce(events, self._areas.area)
            self._introduce()
        if now_s - self._saved_s > _SAVE_INTERVAL_S:  # prompted by scans, since a timer would wake an idle daemon
            self._saved_s = now_s
            self._actions.append(m.SaveLearned())

    def _introduce(self) -> None:
        if self._areas.area and self._areas.is_current:
            self._actions += self._audience.introduce(self._areas.area)

    def _set_problem(self, problem: str | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._actions.append(m.LogProblem(problem))

    # What to do next

    def _demand(self) -> Demand:
        if self._forbidden():
            return Demand.NONE
        if self._audience.recorders:
            return Demand.RECORDING
        if not (self._audience.listeners and self.sites):
            return Demand.NONE
        return Demand.ASKING if self._audience.newcomers else Demand.LISTENING

    def _plan(self) -> None:
        now, demand = self._now, self._demand()
        wake_s = min(self._audience.deadline_s, now.steady_s + (self._paused_until or math.inf) - now.unix_s)
        if demand is Demand.NONE:
            self._attend(False)
        elif self._busy_since is None:
            wake_s = min(wake_s, self._use_radio(demand))
        self._actions.append(m.WakeAt(wake_s))
        status = self.status()
        if (shown := status._replace(listeners=0, scans=0)) != self._shown:
            self._shown = shown
            self._actions.append(m.ShowStatus(status))

    def _use_radio(self, demand: Demand) -> float:
        """Gives when to look again."""
        now_s, policy = self._now.steady_s, self._policy
        scan_s = policy.scan_due_s(demand, self._on_battery)
        level_s = math.inf if demand is Demand.RECORDING else policy.level_due_s(self._on_battery)
        if demand > Demand.LISTENING or self._fix is None or min(scan_s, level_s) <= now_s:
            self._attend(True)  # not for a caller that takes the fix at hand and goes
        if min(scan_s, level_s) > now_s:
            return min(scan_s, level_s)
        self._busy_since = self._now
        if level_s <= now_s:
            self._actions.append(m.ReadLevel())
        elif demand is Demand.RECORDING:
            self._actions.append(m.StartScan(next(iter(self._audience.recorders.values()))))
        else:
            self._actions.append(m.StartScan(policy.channels(self._tracker, now_s)))
        return math.inf

    def _attend(self, on: bool) -> None:
        if on != self._attending:
            self._attending = on
            self._actions.append(m.Attend(on))
