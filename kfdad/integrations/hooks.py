"""Run the user's commands on entering and leaving."""

import logging
import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kfdad.errors import InputError
from kfdad.integrations.presence import Event, Presence
from kfdad.names import folded
from kfdad.records import Fix
from kfdad.yamlfile import Section, read_yaml

log = logging.getLogger(__name__)

# A command that hangs must not pile up without end.
MAX_RUNNING_PER_RULE = 16


class Rule(NamedTuple):
    change: str  # "enter" or "leave"
    name: str  # of a room or a site
    command: tuple[str, ...]
    site: str | None = None  # for a room whose name several sites have

    def matches(self, event: Event) -> bool:
        here = self.site is None or folded(self.site) == folded(event.fix.site)
        return here and self.change == event.change and folded(self.name) == folded(event.name)


def default_rules_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "kfdad" / "rules.yaml"


def _command(value: Any, where: str) -> tuple[str, ...]:
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None
    if not (isinstance(words, list) and words and all(isinstance(word, str) and "\0" not in word for word in words)):
        raise InputError(f"{where}: a rule needs `run`, with a command such as [notify-send, Hello]")
    return (os.path.expanduser(words[0]), *words[1:])  # noqa: PTH111 - Path would drop the ./ of ./script


def read_rules(path: Path) -> list[Rule]:
    document = read_yaml(path, verbatim=True)
    if not (isinstance(document, list) and document and all(isinstance(entry, Section) for entry in document)):
        raise InputError(
            f"{path}:1: expected a list of rules, each like `- {{enter: office, run: [notify-send, Hello]}}`"
        )
    rules = []
    for entry in document:
        entry.allow_only(("enter", "leave", "site", "run"))
        names = {key: value for key, value in entry.items() if key != "run"}
        if not names.keys() & {"enter", "leave"} or not all(isinstance(name, str) and name for name in names.values()):
            raise InputError(f"{entry.where}: a rule needs `enter` or `leave`, with the name of one room or site")
        command = _command(entry.get("run"), entry.lines.get("run", entry.where))
        rules += [
            Rule(change, names[change], command, names.get("site")) for change in ("enter", "leave") if change in names
        ]
    return rules


def environment(event: Event) -> dict[str, str]:
    fix = event.fix
    values = {"EVENT": event.change, "SITE": fix.site, "ROOM": fix.room, "FLOOR": fix.floor, "X": fix.x, "Y": fix.y}
    return {f"KFDAD_{name}": "" if value is None else str(value) for name, value in values.items()}


def run_hooks(rules: Sequence[Rule], fixes: Iterable[Fix], on_event: Callable[[Event], object]) -> None:
    presence = Presence()
    slots = {rule: threading.Semaphore(MAX_RUNNING_PER_RULE) for rule in rules}
    for fix in fixes:
        events = presence.step(fix)
        for event in events:
            on_event(event)
        # Once for each rule, even where a room has its site's name.
        for rule, event in {rule: event for event in events for rule in rules if rule.matches(event)}.items():
            if slots[rule].acquire(blocking=False):
                _start(rule, event, slots[rule])
            else:
                log.warning(
                    "%s is still running %d times; not starting it again", rule.command[0], MAX_RUNNING_PER_RULE
                )


def _start(rule: Rule, event: Event, slot: threading.Semaphore) -> None:
    def reap(child: subprocess.Popen[bytes]) -> None:
        if status := child.wait():
            log.warning("%s ended with status %d", rule.command[0], status)
        slot.release()

    try:
        child = subprocess.Popen(rule.command, env=os.environ | environment(event), stdin=subprocess.DEVNULL)
    except OSError as error:
        log.error("cannot run %s: %s", rule.command[0], error.strerror)
        slot.release()
    else:
        threading.Thread(target=reap, args=[child], daemon=True).start()
