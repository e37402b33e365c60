"""Decide when a room or site was entered or left: one real move is one event."""

import logging
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kfdad import client
from kfdad.errors import NotRunningError
from kfdad.records import Fix

log = logging.getLogger(__name__)

_RETRY_S = (0.5, 10.0)


class Area(NamedTuple):
    """Nowhere that is surveyed has neither."""

    site: str | None = None
    room: str | None = None


class Event(NamedTuple):
    change: Literal["enter", "leave"]
    kind: Literal["site", "room"]
    name: str
    fix: Fix  # for leaving, the last one there


class Presence:
    """A change counts once two fixes in a row show it. Not knowing, as in a pause, changes nothing."""

    def __init__(self) -> None:
        self.area = Area()
        self.fix: Fix | None = None  # the latest in that area
        self._ever_located = False
        self._doubting = False

    def step(self, fix: Fix) -> list[Event]:
        if fix.state == "unavailable":
            self._doubting = False
            return []
        old, new, last = self.area, Area(fix.site, fix.room), self.fix
        # A second fix elsewhere confirms having left, even if the walk has reached a third room by then.
        if self._ever_located and new != old and not self._doubting:
            self._doubting = True
            return []
        self._ever_located |= fix.state == "located"
        self.area, self.fix, self._doubting = new, fix, False
        events = []
        if last and new != old:
            events += [Event("leave", "room", old.room, last)] if old.room else []
            events += [Event("leave", "site", old.site, last)] if old.site and old.site != new.site else []
        if new != old:
            events += [Event("enter", "site", new.site, fix)] if new.site and old.site != new.site else []
            events += [Event("enter", "room", new.room, fix)] if new.room else []
        return events


def follow() -> Iterator[Fix]:
    """The daemon's fixes for ever, through its restarts, with an `unavailable` one for each absence."""
    delay_s, complaint = _RETRY_S[0], ""
    while True:
        try:
            for fix in client.watch():
                if fix.state != "unavailable":
                    delay_s, complaint = _RETRY_S[0], ""
                elif fix.reason != complaint:
                    log.warning("%s", complaint := fix.reason or "")
                yield fix
        except NotRunningError as error:
            if not complaint:
                log.warning("%s; trying again", complaint := str(error))
        yield Fix(time.time(), "unavailable", complaint)
        time.sleep(delay_s)
        delay_s = min(2 * delay_s, _RETRY_S[1])
