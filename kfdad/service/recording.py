"""Survey with the live radio: a stand at one place, or a walk from click to click."""

import asyncio
import socket
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from statistics import fmean, pvariance
from typing import Any

import numpy as np

from kfdad.errors import DoubtError, InputError, RadioError, ScanAbortedError
from kfdad.positioning.training.strays import outlying
from kfdad.positioning.training.survey import DEFAULT_FLOOR
from kfdad.records import Place, Scan, router_of
from kfdad.service import linking
from kfdad.service.audience import Feed
from kfdad.service.engine import Engine
from kfdad.service.library import Library
from kfdad.storage.store import Selection, Store

MIN_SCANS, MAX_SCANS = 8, 24
MAX_STAND_S = 180.0
MAX_LEG_S = 120.0
MAX_WALK_S = 3600.0
# Once the mean levels are this certain, another scan tells less than moving on would.
_ENOUGH_ERROR_DB = 1.0
_MAX_REPEATS = 4
_MAX_ABORTS = 3
_FEW_ROUTERS = 3

Tell = Callable[[dict[str, Any]], None]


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
        share = min(max((scan.time - start_s) / max(end_s - start_s, 1e-3), 0), 1)
        x, y = round(here.x + share * (there.x - here.x), 2), round(here.y + share * (there.y - here.y), 2)
        placed.append(scan._replace(place=here._replace(x=x, y=y)))
    return placed


class Recording:
    """One visit. It is one action in the store, begun with its first scan."""

    def __init__(self, engine: Engine, library: Library, site_name: str | None, what: str, tell: Tell) -> None:
        self._engine, self._library, self._site_name, self._what, self._tell = engine, library, site_name, what, tell
        self._last: Scan | None = None
        self._ids: tuple[int, int] | None = None  # action, visit
        self.site: int | None = None
        self.stored = 0
        self._begun = time.time()
        self._careful = False

    async def stand(self, place: Place, replace: bool = False, careful: bool = False) -> None:
        """If `careful`, a point far outside the site is refused. Earlier visits are replaced only by a whole one."""
        self._careful = careful
        scans: list[Scan] = []
        needed = MIN_SCANS
        try:
            async with asyncio.timeout(MAX_STAND_S):
                with self._engine.recording() as feed:
                    while len(scans) < needed and (scan := await self._next(feed)):
                        scans.append(scan)
                        needed = scans_needed(scans)
                        await self._store([scan._replace(place=place)], needed)
        except TimeoutError:
            if not self.stored:
                raise RadioError("no full scan finished in time; `kfdad doctor` may say why") from None
        if replace:
            earlier = Selection(room=place.room, mapped=False)
            if place.x is not None:
                earlier = Selection(floor=place.floor or DEFAULT_FLOOR, x=place.x, y=place.y)
            replaced = await self._library.with_store(lambda store: self._replace(store, earlier))
            self._tell({"type": "replaced", "scans": replaced})

    def _replace(self, store: Store, earlier: Selection) -> int:
        site, action, visit = self._begun_in(store)
        store.revise(site)
        return store.remove(site, action, earlier._replace(other_than_visit=visit))

    async def join_linked_sites(self) -> None:
        """A recording that sounds like two sites shows that they are one building."""
        travellers = self._library.travellers
        for news in await self._library.with_store(lambda store: self._join(store, travellers)) if self._ids else ():
            self._tell(news)

    def _join(self, store: Store, travellers: set[str]) -> list[dict[str, Any]]:
        (site, action, _), news = self._begun_in(store), []
        assert self._last
        for other in linking.sites_hearing(store, self._last.levels(), travellers):
            if other != site:
                ours, theirs = store.sites()[site], store.sites()[other]
                kept, ended = (ours, theirs) if linking.is_plain(theirs) else (theirs, ours)
                joined = self._site_name is None and linking.is_plain(ended)
                if joined:
                    kept.absorb(ended)
                    store.join(site, action, other)
                    store.describe(site, action, kept)
                    store.revise(site)
                names = (kept.name, ended.name) if joined else (ours.name, theirs.name)
                news.append({"type": "linked", "site": names[0], "other": names[1], "joined": joined})
        return news

    async def walk(self, start: Place, next_turn: Callable[[], Awaitable[Place | None]]) -> None:
        """A scan is stored at the click that ends its leg, since only then is its place known."""
        last = time.time(), start
        waiting: list[Scan] = []
        collector = asyncio.create_task(self._collect(waiting))
        try:
            while last[0] - self._begun < MAX_WALK_S:
                click = asyncio.ensure_future(next_turn())
                await asyncio.wait([click, collector], timeout=MAX_LEG_S, return_when=asyncio.FIRST_COMPLETED)
                if not click.done():
                    click.cancel()
                    if collector.done():
                        collector.result()
                    raise InputError(f"the walk ended after {MAX_LEG_S:.0f} s with no click; earlier legs are kept")
                if (place := click.result()) is None:
                    return
                place = start._replace(x=place.x, y=place.y)
                leg, waiting[:] = place_along(waiting, last, (time.time(), place)), []
                last = time.time(), place
                await self._store(leg, None)
        finally:
            collector.cancel()

    async def _collect(self, scans: list[Scan]) -> None:
        with self._engine.recording() as feed:
            while True:
                if scan := await self._next(feed):
                    scans.append(scan if self._engine.radio.live else scan._replace(time=time.time()))

    async def _next(self, feed: Feed[Scan | RadioError]) -> Scan | None:
        """The next full scan that differs from the last, or None if the radio only repeats itself."""
        repeats = aborts = 0
        while repeats < _MAX_REPEATS:
            scan = await feed.get()
            if isinstance(scan, RadioError):
                aborts += 1
                if aborts >= _MAX_ABORTS or not isinstance(scan, ScanAbortedError):
                    raise scan
            elif self._last and scan.levels() == self._last.levels():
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
            site, ids, added, news = await self._library.with_store(lambda store: self._add(store, scans, travellers))
            self.site, self._ids = site, ids
            self.stored += added
            for each in news:
                self._tell(each)
        self._tell({"type": "progress", "scans": self.stored, "needed": needed})

    def _begun_in(self, store: Store) -> tuple[int, int, int]:
        """The site, the action and the visit."""
        assert self.site and self._ids
        if not store.has_action(self._ids[0]):
            raise InputError("the recording was undone from elsewhere")
        return self.site, *self._ids

    def _add(
        self, store: Store, scans: list[Scan], travellers: set[str]
    ) -> tuple[int, tuple[int, int], int, list[dict[str, Any]]]:
        news = []
        if self._ids is None:
            chosen = linking.choose_site(store, self._site_name, scans[0].levels(), travellers)
            site, action, is_new = store.begin(self._what, chosen, self._site_name)
            visit = store.next_visit()
            news.append({"type": "site", "site": store.sites()[site].name, "new": is_new})
            if complaint := _far_outside(store, site, scans[0].place or Place()):
                if self._careful:
                    raise DoubtError(complaint)
                news.append({"type": "warning", "message": complaint})
        else:
            site, action, visit = self._begun_in(store)
        return site, (action, visit), store.add_scans(site, action, [(visit, scan) for scan in scans]), news


def _far_outside(store: Store, site: int, place: Place) -> str | None:
    if place.x is None or place.y is None:
        return None
    floor, point_m = place.floor or DEFAULT_FLOOR, np.array([complex(place.x, place.y)])
    others_m = np.array([complex(each["x"], each["y"]) for each in store.points(site) if each["floor"] == floor])
    if not (len(others_m) and outlying(point_m, others_m)[0]):
        return None
    return (
        f"{place.x:g},{place.y:g} is {np.abs(others_m - point_m).min():,.0f} m from the nearest point of floor {floor}"
    )
