"""Rules: which command to run on which event."""

import difflib
import os
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from kfdad import fields, manage
from kfdad.errors import InputError
from kfdad.names import same
from kfdad.protocol import Places
from kfdad.records import Event
from kfdad.words import parse_duration
from kfdad.yamlfile import Section, read_yaml

ANY_ROOM = "*"
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


class Rule(NamedTuple):
    change: str  # "enter" or "leave"
    name: str  # of a room or a site
    command: tuple[str, ...]
    site: str | None = None  # for a name that several sites have
    for_s: float = 0.0  # how long the laptop must stay there, or away
    unobserved: bool | None = None  # whether a move that nobody watched counts; by default, only for entering

    def matches(self, event: Event) -> bool:
        return (
            self.change == event.change
            and (event.kind == "room" if self.name == ANY_ROOM else same(self.name, event.name))
            and same(self.site or event.site, event.site)
            and (event.observed or (self.change == "enter" if self.unobserved is None else self.unobserved))
        )

    def problem(self, places: Places) -> str | None:
        """Why it does not run, if it does not."""
        scope = {site: rooms for site, rooms in places.rooms.items() if same(self.site or site, site)}
        having = [site for site, rooms in scope.items() if any(same(self.name, each) for each in (site, *rooms))]
        rule = f"the rule to {self.change} {self.name!r} does not run"
        if self.site and not scope:
            return f"{rule}: there is no site {self.site!r}{_guess(self.site, list(places.rooms))}"
        if self.name == ANY_ROOM or len(having) == 1:
            return None
        if having:
            return f"{rule}: {' and '.join(map(repr, having))} each have that name; say which site is meant"
        names = [each for site, rooms in scope.items() for each in (site, *rooms)]
        return f"{rule}: no room or site has that name{_guess(self.name, names)}"


def _guess(name: str, names: list[str]) -> str:
    close = difflib.get_close_matches(name, names, 1)
    return f"; did you mean {close[0]!r}?" if close else "; `kfdad survey list` shows the names"


def ask_places() -> Places:
    return manage.ask_for(Places, "places")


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
        rules += _rules(entry)
    return rules


def _rules(entry: Section) -> list[Rule]:
    entry.allow_only(("enter", "leave", "site", "for", "unobserved", "run"))
    texts = {key: value for key, value in entry.items() if key != "run"}
    if not texts.keys() & {"enter", "leave"} or not all(isinstance(text, str) and text for text in texts.values()):
        raise InputError(f"{entry.where}: a rule needs `enter` or `leave`, with the name of one room or site")
    command = _command(entry.get("run"), entry.lines.get("run", entry.where))
    with fields.at(entry.lines.get("for")):
        for_s = parse_duration(texts["for"]) if "for" in texts else 0.0
    unobserved = _TRUTHS.get(texts.get("unobserved", "").lower())
    if "unobserved" in texts and unobserved is None:
        raise InputError(f"{entry.lines['unobserved']}: unobserved must be true or false")
    changes = (change for change in ("enter", "leave") if change in texts)
    return [Rule(change, texts[change], command, texts.get("site"), for_s, unobserved) for change in changes]
