"""Run the user's commands on entering and leaving."""

import logging
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from kfdad.errors import KfdadError
from kfdad.integrations.rules import Rule, ask_places
from kfdad.records import Area, Event, Fix, News

log = logging.getLogger(__name__)

# A command that hangs must not pile up without end.
MAX_RUNNING_PER_RULE = 16


class _Waiting(NamedTuple):
    """An event whose rule asks for a time of stay."""

    rule: Rule
    event: Event
    fix: Fix | None
    since: float | None  # None while the stay is not being watched


def environment(event: Event, fix: Fix | None) -> dict[str, str]:
    values: dict[str, object] = {"EVENT": event.change, "SITE": event.site, "OBSERVED": str(event.observed).lower()}
    fix = fix or Fix(0, "unknown")
    values |= {"ROOM": event.name if event.kind == "room" else fix.room, "FLOOR": fix.floor, "X": fix.x, "Y": fix.y}
    return {f"KFDAD_{name}": "" if value is None else str(value) for name, value in values.items()}


class Hooks:
    def __init__(self, rules: Sequence[Rule], start: Callable[[Rule, dict[str, str]], object]) -> None:
        self._rules, self._start = rules, start
        self._problems: dict[Rule, str] = {}
        self._area: Area | None = None  # None while there is no position
        self._events: list[Event] = []
        self._fix: Fix | None = None
        self._last_there: Fix | None = None  # in the area
        self._waiting: list[_Waiting] = []
        self._clock_offset_s = 0.0

    def _now(self) -> float:
        """By the fixes' times, which in a replay are the log's."""
        return time.monotonic() + self._clock_offset_s

    def step(self, news: News | None) -> None:
        match news:
            case Fix(state="unavailable"):
                self._interrupt()
            case Fix():
                self._run_due()  # by the time of the last, since the events of this one are yet to come
                self._fix, self._clock_offset_s = news, news.time - time.monotonic()
                if self._area and (news.site, news.room) == self._area[1:]:
                    self._last_there = news
            case Event():
                self._events.append(news)
            case Area():
                self._settle(news)
                self._run_due()
            case None:
                self._run_due()

    def _run_due(self) -> None:
        due = [each for each in self._waiting if each.since is not None and self._now() >= each.since + each.rule.for_s]
        for each in due:
            self._waiting.remove(each)
            if each.rule not in self._problems:
                self._start(each.rule, environment(each.event, each.fix))

    def _interrupt(self) -> None:
        """A stay begins anew once it is seen again. What would now be an unobserved leaving is dropped."""
        self._area = None
        self._waiting = [
            each._replace(since=None) for each in self._waiting if each.event.change == "enter" or each.rule.unobserved
        ]

    def _settle(self, area: Area) -> None:
        events, self._events, self._area = self._events, [], area
        self._check_names()
        self._waiting = [
            each._replace(since=area.time if each.since is None else each.since)
            for each in self._waiting
            if not any(event[2:5] == each.event[2:5] for event in events)
        ]
        for rule in self._rules:
            # Once for each rule, even where a room has its site's name.
            if event := next(filter(rule.matches, events), None):
                fix = self._fix if event.change == "enter" else self._last_there
                self._waiting.append(_Waiting(rule, event, fix, event.time))
        self._last_there = self._fix if events or not self._last_there else self._last_there

    def _check_names(self) -> None:
        """The daemon states the area anew after each change of the surveys."""
        with suppress(KfdadError):
            places = ask_places()
            problems = {rule: problem for rule in self._rules if (problem := rule.problem(places))}
            for problem in sorted(set(problems.values()) - set(self._problems.values())):
                log.warning("%s", problem)
            self._problems = problems


class Commands:
    """Starts them, and waits for none."""

    def __init__(self) -> None:
        self._slots: dict[Rule, threading.Semaphore] = {}

    def start(self, rule: Rule, variables: dict[str, str]) -> None:
        slot, program = self._slots.setdefault(rule, threading.Semaphore(MAX_RUNNING_PER_RULE)), rule.command[0]

        def reap(child: subprocess.Popen[bytes]) -> None:
            if status := child.wait():
                log.warning("%s ended with status %d", program, status)
            slot.release()

        if not slot.acquire(blocking=False):
            log.warning("%s is still running %d times; not starting it again", program, MAX_RUNNING_PER_RULE)
            return
        try:
            child = subprocess.Popen(rule.command, env=os.environ | variables, stdin=subprocess.DEVNULL)
        except OSError as error:
            log.error("cannot run %s: %s", program, error.strerror)
            slot.release()
        else:
            threading.Thread(target=reap, args=[child], daemon=True).start()


def run_hooks(rules: Sequence[Rule], stream: Iterable[News | None]) -> None:
    hooks = Hooks(rules, Commands().start)
    for news in stream:
        hooks.step(news)
