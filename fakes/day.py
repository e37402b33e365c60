"""The real engine with a simulated radio and clock, so that an hour takes a moment."""

import heapq
import itertools
import math
import random
from collections.abc import Callable
from typing import NamedTuple

from fakes.building import START_TIME, Laptop
from fakes.drivers import PLAIN, Driver
from kfdad.engine import messages as m
from kfdad.engine.channels import dwell_s
from kfdad.engine.engine import Engine
from kfdad.engine.policy import Live
from kfdad.positioning.model import Model
from kfdad.positioning.tracking.site import Site
from kfdad.records import Channels, Fix, News, Place, Reading, Scan

_LEVEL_READ_S = 0.002
# Noise that lasts this long cannot be averaged away by asking more often.
_NOISE_LASTS_S = 2.0


class Level:
    """The connected access point's level, as noisy as real ones. `stray_share` measures that."""

    def __init__(self, noise_db: float, seed: int) -> None:
        self._noise_db, self._rng = noise_db, random.Random(seed)
        self._time_s, self._noise = -math.inf, 0.0

    def dbm(self, mean_dbm: float, time_s: float) -> int:
        kept, self._time_s = math.exp((self._time_s - time_s) / _NOISE_LASTS_S), time_s
        self._noise = kept * self._noise + self._rng.gauss(0, math.sqrt(1 - kept**2))
        return round(mean_dbm + self._noise_db * self._noise)


class Scanned(NamedTuple):
    started_s: float
    ended_s: float
    away_s: float
    channels_mhz: Channels


class Day:
    """One listener, who arrives at 0 s. With `noise_db`, the laptop is connected to the loudest of its own routers."""

    def __init__(
        self,
        model: Model,
        laptop: Laptop,
        place_at: Callable[[float], Place],
        driver: Driver = PLAIN,
        noise_db: float | None = None,
        on_battery: bool = False,
    ) -> None:
        self._laptop, self._place_at, self._driver = laptop, place_at, driver
        self._level = None if noise_db is None else Level(noise_db, laptop.seed)
        own = [n for n, ap in enumerate(laptop.building.aps) if ap.bssid[6:8] == "aa"]
        self._connected_ap = max(own, key=lambda n: laptop.building.mean_dbm(place_at(0))[n], default=0)
        self.now_s, self._wake_s = 0.0, math.inf
        self._coming: list[tuple[float, int, m.Event]] = []
        self._order = itertools.count()
        self.told: list[tuple[float, News]] = []
        self.scans: list[Scanned] = []
        self._engine = Engine(Live(), self._now())
        for event in (m.SitesSet([Site(model)]), m.PowerSet(on_battery), m.ListenerCame(0)):
            self._at(0, event)

    def fixes(self) -> list[tuple[float, Fix]]:
        return [(time_s, news) for time_s, news in self.told if isinstance(news, Fix)]

    def run(self, until_s: float) -> "Day":
        while (next_s := min(self._wake_s, self._coming[0][0] if self._coming else math.inf)) < until_s:
            self.now_s = max(next_s, self.now_s)
            event = m.Tick() if next_s == self._wake_s else heapq.heappop(self._coming)[2]
            for action in self._engine.handle(event, self._now()):
                self._perform(action)
        return self

    def _now(self) -> m.Now:
        return m.Now(self.now_s, self.now_s, START_TIME + self.now_s)

    def _at(self, time_s: float, event: m.Event) -> None:
        heapq.heappush(self._coming, (time_s, next(self._order), event))

    def _perform(self, action: m.Action) -> None:
        match action:
            case m.WakeAt(steady_s):
                self._wake_s = steady_s
            case m.Tell(_, news):
                self.told.append((self.now_s, news))
            case m.ReadLevel():
                self._at(self.now_s + _LEVEL_READ_S, m.LevelRead(self._link()))
            case m.StartScan(channels_mhz):
                ended_s = self.now_s + self._driver.took_s(channels_mhz, self._level is not None)
                self.scans.append(Scanned(self.now_s, ended_s, self._driver.away_s(channels_mhz), channels_mhz))
                self._at(ended_s, m.ScanEnded(self._scan(self.scans[-1])))

    def _link(self) -> Reading | None:
        building = self._laptop.building
        mean_dbm = building.mean_dbm(self._place_at(self.now_s))[self._connected_ap]
        return self._level and Reading(building.aps[self._connected_ap].bssid, self._level.dbm(mean_dbm, self.now_s))

    def _scan(self, scanned: Scanned) -> Scan:
        """All of it is heard where it began. The channels that it visits first are the oldest at its end."""
        visited, stretch = (
            self._driver.visited(scanned.channels_mhz),
            (scanned.ended_s - scanned.started_s) / scanned.away_s,
        )
        left_s = {mhz: stretch * sum(map(dwell_s, visited[number + 1 :])) for number, mhz in enumerate(visited)}
        scan = self._laptop.scan(self._place_at(scanned.started_s), 0, scanned.channels_mhz)
        readings = tuple(each._replace(age_s=round(left_s[each.mhz], 1)) for each in scan.readings)
        took_s = scanned.ended_s - scanned.started_s
        return Scan(START_TIME + scanned.ended_s, readings, channels_mhz=scanned.channels_mhz, took_s=took_s)
