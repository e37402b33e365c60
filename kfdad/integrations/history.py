"""Where the day went: stays in rooms, kept in the user's own files, and only while they ask for it."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from kfdad.client.follower import LATE_S
from kfdad.errors import InputError, KfdadError
from kfdad.reasons import Reason
from kfdad.records import Area, Event, Fix, News

RETENTION_DAYS = 90
_VERSION = 1
# A crash loses at most this much of the present stay.
_WRITE_INTERVAL_S = 30.0

State = Literal["room", "unknown", "away", "paused", "asleep", "unavailable", "unrecorded"]
_STATES: dict[Reason | None, State] = {Reason.PAUSED: "paused", Reason.ASLEEP: "asleep", Reason.BEHIND: "unrecorded"}


class Whereabouts(NamedTuple):
    state: State
    site: str | None = None
    room: str | None = None


def history_path() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "kfdad" / "history.sqlite3"


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    """History is on for as long as its file exists."""
    path = history_path()
    if not path.exists():
        raise InputError("history is off; `kfdad history on` starts keeping it")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as database, database:
            if database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise KfdadError(f"{path} is from a newer kfdad; upgrade kfdad")
            database.execute("PRAGMA secure_delete = ON")
            yield database
    except sqlite3.Error as error:
        raise KfdadError(f"cannot use {path} ({error}); if it is damaged, `kfdad history off` erases it") from None


def turn_on() -> None:
    history_path().parent.mkdir(0o700, parents=True, exist_ok=True)
    history_path().touch(0o600)
    with _opened() as database:
        database.execute("CREATE TABLE IF NOT EXISTS stays (start REAL PRIMARY KEY, end REAL, state, site, room)")
        database.execute(f"PRAGMA user_version = {_VERSION}")


def erase() -> None:
    for path in history_path().parent.glob(f"{history_path().name}*"):
        path.unlink()


def _expire(database: sqlite3.Connection, now: float) -> None:
    database.execute("DELETE FROM stays WHERE end < ?", [now - RETENTION_DAYS * 86400])


class Recorder:
    def __init__(self, now: float) -> None:
        self._where = Whereabouts("unavailable")
        self._start = self._seen = self._written = now
        self._area: Area | None = None
        self._moved = False

    def step(self, news: News | None, now: float) -> None:
        where = self._where
        if isinstance(news, Fix) and news.state == "unavailable":
            where = Whereabouts(_STATES.get(news.code, "unavailable"))
        elif isinstance(news, Area):
            self._follow_rename(news)
            where = Whereabouts("room" if news.room else "unknown" if news.site else "away", news.site, news.room)
        elif isinstance(news, Event):
            self._moved = True
        if not 0 <= now - self._seen <= LATE_S:
            # Nothing was seen in the gap, so it is never given to the room before it.
            slept = "asleep" in (where.state, self._where.state)
            self._begin(Whereabouts("asleep" if slept else "unrecorded"), self._seen)
            self._begin(where, now)
        elif where != self._where:
            self._begin(where, now)
        self._seen = now
        if now - self._written >= _WRITE_INTERVAL_S:
            self.write(now)

    def _begin(self, where: Whereabouts, now: float) -> None:
        self.write(now)
        self._where, self._start = where, now

    def _follow_rename(self, area: Area) -> None:
        """A new name with no event is the same place."""
        old, moved, self._area, self._moved = self._area, self._moved, area, False
        if old and not moved and old[1:] != area[1:]:
            with _opened() as database:
                database.execute("UPDATE stays SET room = ? WHERE site = ? AND room = ?", [area.room, *old[1:]])
                database.execute("UPDATE stays SET site = ? WHERE site = ?", [area.site, old.site])
            self._where = self._where._replace(site=area.site, room=area.room) if self._where.site else self._where

    def write(self, now: float | None = None) -> None:
        self._written = now = self._seen if now is None else now
        with _opened() as database:
            if now > self._start:
                database.execute("REPLACE INTO stays VALUES (?, ?, ?, ?, ?)", [self._start, now, *self._where])
            _expire(database, now)


def record(stream: Iterable[News | None]) -> None:
    recorder = Recorder(time.time())
    recorder.write()
    try:
        for news in stream:
            recorder.step(news, time.time())
    finally:
        recorder.write()


def seconds_spent(since: float, now: float) -> dict[Whereabouts, float]:
    """All of the time from the first record on is accounted for, and none of it twice. The longest comes first."""
    spent: dict[Whereabouts, float] = defaultdict(float)
    with _opened() as database:
        _expire(database, now)
        [first] = database.execute("SELECT min(start) FROM stays").fetchone()
        counted_to = max(since, first or now)
        for start, end, *where in database.execute("SELECT * FROM stays WHERE end > ? ORDER BY start", [since]):
            start, end = min(max(start, counted_to), now), min(max(end, counted_to), now)
            spent[Whereabouts("unrecorded")] += start - counted_to
            spent[Whereabouts(*where)] += end - start
            counted_to = end
    if now - counted_to > 2 * _WRITE_INTERVAL_S:  # less is only not written yet
        spent[Whereabouts("unrecorded")] += now - counted_to
    return {where: seconds for where, seconds in sorted(spent.items(), key=lambda each: -each[1]) if seconds > 0}
