"""Survey with the live radio: a stand at one place, or a walk from click to click."""

import asyncio
import socket
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from statistics import fmean, pvariance
from typing import Any, NamedTuple

import numpy as np

from kfdad.errors import DoubtError, InputError, RadioError, ScanError
from kfdad.names import same
from kfdad.positioning.training.strays import outlying
from kfdad.protocol import MIN_SCANS
from kfdad.radio.base import boot_time_s
from kfdad.records import Place, Scan, router_of
from kfdad.service.loop import Feed, Loop, next_scan
from kfdad.service.surveys import linking, sites
from kfdad.service.surveys.library import Library
from kfdad.storage.journal import Edit
from kfdad.storage.store import Origin, Store
from kfdad.words import counted

MAX_SCANS = 24
MAX_STAND_S = 180.0
MAX_LEG_S = 120.0
MAX_WALK_S = 3600.0
# Once the mean levels are this certain, another scan tells less than moving on would.
_ENOUGH_ERROR_DB = 1.0
_MAX_REPEATS = 4
_FEW_ROUTERS = 3

Tell = Callable[[dict[str, Any]], None]


class Back:
    """Takes back a walk's last click."""


class _Turn(NamedTuple):
    time: float
    place: Place
    leg: list[Scan]  # that led here


def count_routers(scan: Scan) -> int:
    return len({router_of(reading.bssid) for reading in scan.readings})


def scans_needed(scans: list[Scan]) -> int:
    levels = defaultdict(list)
    for scan in scans:
        for reading in scan.readings:
            levels[reading.bssid].append(reading.dbm)
    variances = [pvariance(each) for each in levels.values() if len(each) > 1]
    return min(max(round(fmean(variances or [0]) / _ENOUGH_ERROR_DB**2), MIN_SCANS), MAX_SCANS)


def place_along(scans: list[Scan], start: tuple[float, Place], end: tuple[float, Place]) -> list[Scan]:
    """Place the scans taken between two clicks as if the walk between them was straight and steady."""
    (start_s, here), (end_s, there) = start, end
    assert here.x is not None and here.y is not None and there.x is not None and there.y is not None
    placed = []
    for scan in scans:
        heard_s = scan.time - fmean(reading.age_s for reading in scan.readings)
        share = min(max((heard_s - start_s) / max(end_s - start_s, 1e-3), 0), 1)
        x, y = round(here.x + share * (there.x - here.x), 2), round(here.y + share * (there.y - here.y), 2)
        placed.append(scan._replace(place=here._replace(x=x, y=y)))
    return placed


class Recording:
    """One visit. It is one change in the store, begun with its first scan."""

    def __init__(
        self, loop: Loop, library: Library, site_name: str | None, tell: Tell, origin: Origin = Origin.RECORDED
    ) -> None:
        self._loop, self._library, self._site_name, self._tell = loop, library, site_name, tell
        self._origin = origin
        self._transact = library.keeper.transact
        self._unix_offset_s = time.time() - boot_time_s()
        self._last: Scan | None = None
        self._what, self._visit, self._careful = "the walk", 0, False
        self.edit: Edit | None = None
        self.stored = 0

    async def stand(self, place: Place, replace: bool = False, careful: bool = False) -> None:
        """If `careful`, a point far outside the site is refused. Earlier visits are replaced only by a whole one."""
        self._what, self._careful = f"learning {place.room or f'{place.x:g},{place.y:g}'}", careful
        scans: list[Scan] = []
        needed = MIN_SCANS
        try:
            async with asyncio.timeout(MAX_STAND_S):
                with self._loop.recording() as feed:
                    while len(scans) < needed and (scan := await self._next(feed)):
                        scans.append(scan)
                        needed = scans_needed(scans)
                        await self._store([scan._replace(place=place)], needed)
        except TimeoutError:
            if not self.stored:
                raise RadioError("no full scan finished in time; `kfdad doctor` may say why") from None
        if replace and self.edit:
            replaced = await self._transact(lambda store: self._replace(store, place.on_a_floor()))
            self._tell({"type": "replaced", "scans": replaced})

    def _replace(self, store: Store, place: Place) -> int:
        edit, count = self._begun_in(store), 0
        for entry in store.entries(edit.site):
            named_alike = (
                same(entry.place.room, place.room) if place.x is None else same(entry.place.floor, place.floor)
            )
            if named_alike and entry.place[:2] == place[:2] and entry.visit != self._visit:
                store.remove(edit, entry.key)
                count += 1
        store.reword(edit, f"{self._what} again (visit {self._visit}), in place of {counted(count, 'scan')}")
        store.finish(edit)
        return count

    async def join_linked_sites(self) -> None:
        """A recording that sounds like two sites shows that they are one building."""
        travellers = self._library.travellers
        if self.edit:
            self.edit, news = await self._transact(lambda store: self._join(store, travellers))
            for each in news:
                self._tell(each)

    def _join(self, store: Store, travellers: set[str]) -> tuple[Edit, list[dict[str, Any]]]:
        edit, news = self._begun_in(store), []
        assert self._last
        hearing = linking.sites_hearing(store, self._last.levels(), travellers)
        for other in [each for each in hearing if each != edit.site]:
            names = store.names()
            kept, ended = (edit.site, other) if linking.is_plain(store.details(other)) else (other, edit.site)
            if joined := self._site_name is None and linking.is_plain(store.details(ended)):
                linking.join(store, kept, ended)
                edit = edit._replace(site=kept)
            said = names[edit.site], names[ended if joined else other]
            news.append({"type": "linked", "site": said[0], "other": said[1], "joined": joined})
        return edit, news

    def _now(self) -> float:
        """Unix time that runs on evenly, even if the system's clock is stepped."""
        return round(boot_time_s() + self._unix_offset_s, 3)

    async def walk(self, start: Place, next_turn: Callable[[], Awaitable[Place | Back | None]]) -> None:
        """A scan is stored at the click that ends its leg, since only then is its place known."""
        turns = [_Turn(self._now(), start, [])]
        waiting: list[Scan] = []
        collector = asyncio.create_task(self._collect(waiting))
        try:
            while turns[-1].time - turns[0].time < MAX_WALK_S:
                click = asyncio.ensure_future(next_turn())
                await asyncio.wait([click, collector], timeout=MAX_LEG_S, return_when=asyncio.FIRST_COMPLETED)
                if not click.done():
                    click.cancel()
                    if collector.done():
                        collector.result()
                    raise InputError(f"the walk ended after {MAX_LEG_S:.0f} s with no click; earlier legs are kept")
                if (given := click.result()) is None:
                    return
                if isinstance(given, Place):
                    end = self._now(), start._replace(x=given.x, y=given.y)
                    turns.append(_Turn(*end, place_along(waiting, turns[-1][:2], end)))
                    waiting.clear()
                    await self._store(turns[-1].leg, None)
                elif len(turns) > 1:  # its scans wait for the next click
                    waiting[:0] = leg = turns.pop().leg
                    await self._unstore(leg)
        finally:
            collector.cancel()

    async def _unstore(self, scans: list[Scan]) -> None:
        def remove(store: Store) -> None:
            edit = self._begun_in(store)
            for scan in scans:
                store.remove(edit, store.entry_for(scan, self._visit, self._origin).key)
            store.count_added(edit, -len(scans))
            store.finish(edit)

        if scans and self.edit:
            await self._transact(remove)
            self.stored -= len(scans)
        await self._store([], None)

    async def _collect(self, scans: list[Scan]) -> None:
        with self._loop.recording() as feed:
            while True:
                if scan := await self._next(feed):
                    scans.append(scan._replace(time=self._now()))

    async def _next(self, feed: Feed[Scan | ScanError]) -> Scan | None:
        """The next full scan that differs from the last, or None if the radio only repeats itself."""
        repeats = 0
        while repeats < _MAX_REPEATS:
            scan = await next_scan(feed)
            if self._last and scan.levels() == self._last.levels():
                repeats += 1
            elif scan.channels_mhz is None and (self._last is None or len(scan.readings) > 1):
                if self._last is None:
                    self._judge_first(scan)
                self._last = scan
                return scan._replace(device=socket.gethostname())
        return None

    def _judge_first(self, scan: Scan) -> None:
        if len(scan.readings) < 2:
            heard = "only one network" if scan.readings else "no network"
            raise RadioError(f"the scan heard {heard}, too few to tell places apart; check with `kfdad doctor`")
        if (routers := count_routers(scan)) < _FEW_ROUTERS:
            many = "one router is" if routers == 1 else "two routers are"
            self._tell(
                {"type": "warning", "message": f"only {many} in range, so nearby rooms will be hard to tell apart"}
            )

    async def _store(self, scans: list[Scan], needed: int | None) -> None:
        """Each scan is on disk before the client hears of it."""
        if scans:
            travellers = self._library.travellers
            self.edit, added, news = await self._transact(lambda store: self._add(store, scans, travellers))
            self.stored += added
            for each in news:
                self._tell(each)
        self._tell({"type": "progress", "scans": self.stored, "needed": needed})

    def _begun_in(self, store: Store) -> Edit:
        assert self.edit
        change = store.change(self.edit.change)
        if change is None or change.undone:
            raise InputError(f"the recording was {'undone' if change else 'erased'} from elsewhere")
        return self.edit

    def _begin(self, store: Store, scan: Scan, travellers: set[str]) -> tuple[Edit, list[dict[str, Any]]]:
        chosen = linking.choose_site(store, self._site_name, scan.levels(), travellers)
        is_new, self._visit = chosen not in store.names(), store.next_visit()
        edit = sites.begin(store, chosen, f"{self._what} (visit {self._visit})", self._site_name)
        news = [{"type": "site", "site": store.names()[edit.site], "new": is_new, "change": edit.change}]
        if complaint := _far_outside(store, edit.site, scan.place or Place()):
            if self._careful:
                raise DoubtError(complaint)
            news.append({"type": "warning", "message": complaint})
        return edit, news

    def _add(
        self, store: Store, scans: list[Scan], travellers: set[str]
    ) -> tuple[Edit | None, int, list[dict[str, Any]]]:
        edit, news = (self._begun_in(store), []) if self.edit else self._begin(store, scans[0], travellers)
        spellings, added = sites.spellings(store, edit.site), 0
        for scan in scans:
            entry = store.entry_for(scan, self._visit, self._origin)
            if not store.entry(edit.site, entry.key):
                store.put(edit, entry._replace(place=spellings.of(entry.place)))
                added += 1
        store.count_added(edit, added)
        wrote = store.finish(edit)
        sites.check_limits(store, edit.site)
        return edit if wrote else None, added, news


def _far_outside(store: Store, site: int, place: Place) -> str | None:
    if place.x is None or place.y is None:
        return None
    floor, point_m = place.on_a_floor().floor, np.array([complex(place.x, place.y)])
    points = {(x, y) for x, y, its, _ in store.places(site) if x is not None and y is not None and same(its, floor)}
    others_m = np.array([complex(*point) for point in points])
    if not (len(others_m) and outlying(point_m, others_m)[0]):
        return None
    return (
        f"{place.x:g},{place.y:g} is {np.abs(others_m - point_m).min():,.0f} m from the nearest point of floor {floor}"
    )
