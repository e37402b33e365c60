"""How a radio is used: a live one sparingly and with good manners, and a replayed log at its own pace."""

import math
from enum import IntEnum

from kfdad.engine.channels import dwell_s, evidence_of_link, telling_channels
from kfdad.engine.motion import Motion
from kfdad.engine.schedule import MOVING_BUDGET_S, SWEEP_INTERVAL_S, Schedule, grown
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.reasons import Reason
from kfdad.records import Channels, Fix, Reading, Scan

FAILURE_INTERVALS_S = (1.0, 30.0)
# These pass, so they are tried again each second, this many times, before anybody is told.
_PATIENCE = {Reason.ABORTED: 2, Reason.BUSY: 15, Reason.CONNECTING: 3}
_RETRY_S = 1.0
# A roam's handshake and DHCP wait behind a scan, so scans wait this long after each sign of one, up to the second.
HOLD_S, _LONGEST_HOLD_S = 6.0, 15.0
_BETWEEN_SWEEPS_S = 0.5
LEVEL_INTERVAL_S, _BATTERY_LEVEL_INTERVAL_S = 1.0, 3.0
_MAX_WITHHELD = 2
# Intel's scans take three times their listening. One that takes this many times as long was a sweep after all, and then
# sweeps cost no more and tell more.
_IGNORED_LIST, _SHORTEST_SWEEP_S = 8, 2.0
# A few channels alone settle it from this chance on. Below it, they name more unlearned rooms than a sweep does.
_SETTLED = 0.7
# Where points have rooms, that chance is of surveyed ground, so the room must also be likelier than not.
_CLEAR_ROOM = 0.5
# An answer that keeps less than this share of its chance is looked at again, on more channels.
_WAVERING = 0.9
# Nobody watched for this long, so the next fix must not lean on the last.
_UNWATCHED_S = 10.0
# Another program's scan of this many channels can stand in for a sweep.
_BAND_CHANNELS = 11


class Demand(IntEnum):
    NONE = 0
    LISTENING = 1
    ASKING = 2  # somebody waits for a first fix
    RECORDING = 3


class Policy:
    """Scan as soon as the radio is free, believe and publish everything, and back off after a failure."""

    def __init__(self) -> None:
        self._failure_s, self._retry_at_s = 0.0, -math.inf

    def scan_due_s(self, demand: Demand, on_battery: bool) -> float:
        return self._retry_at_s if demand is Demand.LISTENING else -math.inf

    def level_due_s(self, on_battery: bool) -> float:
        return math.inf

    def rested_s(self) -> float:
        """Until when no newer scan can be had."""
        return -math.inf

    def channels(self, tracker: Tracker, now_s: float) -> Channels:
        return None

    def believes(self, started_s: float) -> bool:
        return True

    def would_do(self, overheard: Scan, tracker: Tracker, now_s: float) -> bool:
        return False

    def is_outdated(self, idle_s: float) -> bool:
        """Whether the place should be forgotten after so long with no listener."""
        return False

    def ended(self, channels_mhz: Channels, took_s: float, now_s: float) -> None:
        """A scan of our own has, whatever came of it."""

    def failed(self, reason: Reason, now_s: float) -> bool:
        """Gives whether to say so."""
        self._failure_s = grown(self._failure_s, FAILURE_INTERVALS_S)
        self._retry_at_s = now_s + self._failure_s
        return True

    def worked(self) -> None:
        self._failure_s, self._retry_at_s = 0.0, -math.inf

    def judge(self, scan: Scan, fix: Fix, tracker: Tracker, started_s: float, now_s: float) -> bool:
        """Gives whether the fix is good enough to publish."""
        return True

    def level_read(self, link: Reading | None, now_s: float) -> None:
        pass

    def link_changed(self, now_s: float) -> None:
        pass

    def disown(self, now_s: float) -> None:
        """Believe no scan that began before now."""

    def restart(self) -> None:
        """The place is no longer known."""
        self.worked()


class Replayed(Policy):
    """A log sets its own pace, and none of its scans may be lost or withheld."""


class Live(Policy):
    def __init__(self) -> None:
        super().__init__()
        self._schedule, self._motion = Schedule(), Motion()
        self._ended_s = self._believed_from_s = self._held_from_s = self._held_until_s = -math.inf
        self._took_s, self._sweeps_until_s = 0.0, -math.inf
        self._failures: int = 0  # of the passing kind, in a row, and not yet told
        self.restart()

    def restart(self) -> None:
        super().restart()
        self._schedule.restart()
        self._level_read_s = -math.inf
        self._withheld = 0
        self._look_closer = self._must_sweep = False
        self._chance = 0.0  # of the last answer

    def scan_due_s(self, demand: Demand, on_battery: bool) -> float:
        # By measured time, since drivers differ tenfold, and some sweep whatever they are asked for.
        rest_s = min(self._took_s, _BETWEEN_SWEEPS_S) if demand is Demand.RECORDING else self._took_s
        earliest_s = max(self._ended_s + rest_s, self._held_until_s, self._retry_at_s if self._failures else -math.inf)
        if demand > Demand.LISTENING:
            return earliest_s
        if self._failure_s or self._failures or self._look_closer or self._must_sweep:
            return max(earliest_s, self._retry_at_s)
        return max(earliest_s, self._schedule.due_s(on_battery, followed=self._motion.link is not None))

    def level_due_s(self, on_battery: bool) -> float:
        """While disconnected, once after each scan: the news of a connection may have been missed."""
        if self._motion.link:
            return self._level_read_s + (_BATTERY_LEVEL_INTERVAL_S if on_battery else LEVEL_INTERVAL_S)
        asked_s = max(self._ended_s, self._held_until_s)
        return asked_s if self._level_read_s < asked_s or self._level_read_s == -math.inf else math.inf

    def rested_s(self) -> float:
        return self._ended_s + self._took_s

    def channels(self, tracker: Tracker, now_s: float) -> Channels:
        budget_s = self._schedule.budget_s(now_s)
        if budget_s is None or self._must_sweep or now_s < self._sweeps_until_s:
            return None
        if self._schedule.anchor:
            found = tracker.reasoning and (tracker.reasoning.site, tracker.reasoning.evidence)
        else:
            found = self._motion.link and evidence_of_link(tracker.sites, self._motion.link)
        return telling_channels(*found, MOVING_BUDGET_S if self._look_closer else budget_s) if found else None

    def believes(self, started_s: float) -> bool:
        return started_s >= self._believed_from_s

    def would_do(self, overheard: Scan, tracker: Tracker, now_s: float) -> bool:
        if overheard.channels_mhz is None:
            return True
        wanted = self.channels(tracker, now_s)
        return set(wanted) <= set(overheard.channels_mhz) if wanted else len(overheard.channels_mhz) >= _BAND_CHANNELS

    def is_outdated(self, idle_s: float) -> bool:
        return idle_s > _UNWATCHED_S

    def ended(self, channels_mhz: Channels, took_s: float, now_s: float) -> None:
        self._ended_s, self._took_s = now_s, took_s
        self._schedule.paid(now_s, self._took_s)
        if channels_mhz and took_s > max(_IGNORED_LIST * sum(map(dwell_s, channels_mhz)), _SHORTEST_SWEEP_S):
            self._sweeps_until_s = now_s + SWEEP_INTERVAL_S

    def failed(self, reason: Reason, now_s: float) -> bool:
        if reason is Reason.CONNECTING:
            self.link_changed(now_s)
        if self._failures < _PATIENCE.get(reason, 0) and not self._failure_s:
            self._failures, self._retry_at_s = self._failures + 1, now_s + _RETRY_S
            return False
        self._failures = 0
        return super().failed(reason, now_s)

    def worked(self) -> None:
        super().worked()
        self._failures = 0

    def judge(self, scan: Scan, fix: Fix, tracker: Tracker, started_s: float, now_s: float) -> bool:
        """A fix is withheld if the next scan follows at once and settles it."""
        schedule, swept = self._schedule, scan.channels_mhz is None
        located = fix.state == "located"
        chance = tracker.reasoning.answer.chance if tracker.reasoning else 0.0
        # With nothing before them, a few channels may mistake an unsurveyed place for a known one.
        sure = located and (schedule.anchor or (chance >= _SETTLED and (fix.room_probability or 1) >= _CLEAR_ROOM))
        self._must_sweep = not (swept or sure or (schedule.is_lost and not located))
        in_doubt = tracker.in_doubt and not schedule.is_lost
        before, self._chance = self._chance, fix.room_probability or chance
        self._look_closer = in_doubt or (located and self._chance < _WAVERING * before)
        if not (self._must_sweep and located) and schedule.scanned(started_s, now_s, fix, swept):
            self._motion.settle()
        doubtful = in_doubt or self._must_sweep
        self._withheld = self._withheld + 1 if doubtful and self._withheld < _MAX_WITHHELD else 0
        return not self._withheld

    def level_read(self, link: Reading | None, now_s: float) -> None:
        if now_s - self._level_read_s > _UNWATCHED_S:
            self._motion = Motion()
        self._level_read_s = now_s
        if (change := self._motion.change(link)) >= 1:
            self._schedule.prompt(now_s, change)

    def link_changed(self, now_s: float) -> None:
        if now_s > self._held_until_s + HOLD_S:
            self._held_from_s = now_s
        self._held_until_s = max(min(now_s + HOLD_S, self._held_from_s + _LONGEST_HOLD_S), self._held_until_s)
        self._schedule.prompt(now_s)

    def disown(self, now_s: float) -> None:
        self._believed_from_s = now_s
