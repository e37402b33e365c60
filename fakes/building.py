"""A simulated building: path loss, walls, shadowing, fading, dropouts and stale readings."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kfdad.records import Place, Reading, Scan

CHANNELS_MHZ = (2412, 2437, 2462, 5180, 5220, 5260, 5500, 5580, 5745)
START_TIME = 1_800_000_000.0
_STOREY_M = 3.0
_WAVES = 12


class Room(NamedTuple):
    name: str
    left: float
    bottom: float
    right: float
    top: float
    floor: int = 0

    def place(self, across: float = 0.5, up: float = 0.5) -> Place:
        x, y = self.left + across * (self.right - self.left), self.bottom + up * (self.top - self.bottom)
        return Place(round(x, 2), round(y, 2), str(self.floor), self.name)


class AccessPoint(NamedTuple):
    bssid: str
    x: float
    y: float
    floor: int
    mhz: int
    dbm_at_1_m: float = -32.0


class Building:
    def __init__(self, rooms: Sequence[Room], aps: Sequence[AccessPoint], seed: int = 0) -> None:
        self.rooms, self.aps = {room.name: room for room in rooms}, list(aps)
        self._x, self._y, self._floor, self._mhz, self._power = np.array([ap[1:] for ap in aps], float).T
        # Shadowing is a sum of plane waves a few metres long: smooth, and the same on every visit.
        rng = np.random.default_rng(seed)
        self._waves = rng.normal(0, 0.45, (2, len(aps), _WAVES))
        self._phases = rng.uniform(0, 2 * math.pi, (len(aps), _WAVES))
        self.mean_dbm = functools.lru_cache(1)(self._mean_dbm)

    def at(self, x: float, y: float, floor: int = 0) -> Place:
        inside = (
            r.name for r in self.rooms.values() if r.left <= x < r.right and r.bottom <= y < r.top and r.floor == floor
        )
        return Place(round(x, 2), round(y, 2), str(floor), next(inside, None))

    def _mean_dbm(self, place: Place) -> np.ndarray:
        floor = int(place.floor)
        floors = np.abs(self._floor - floor)
        distance_m = np.sqrt((self._x - place.x) ** 2 + (self._y - place.y) ** 2 + (_STOREY_M * floors) ** 2 + 1)
        angles = self._waves[0] * place.x + self._waves[1] * place.y + self._phases + floor
        shadow_db = 3 * math.sqrt(2 / _WAVES) * np.cos(angles).sum(axis=1)
        loss_db = 27 * np.log10(distance_m) + 4 * self._walls(place) + 14 * floors + 5 * (self._mhz > 5000)
        return self._power - loss_db + shadow_db

    def _walls(self, place: Place) -> np.ndarray:
        """One wall to leave the room, and about one more for every eight metres."""
        room = self.rooms.get(self.at(place.x, place.y, int(place.floor)).room)
        further = np.hypot(self._x - place.x, self._y - place.y) / 8
        if room is None:
            return further
        inside = (room.left <= self._x) & (self._x < room.right) & (room.bottom <= self._y) & (self._y < room.top)
        return np.where(inside, 0, 1 + further)


@dataclass
class Laptop:
    """A Wi-Fi card and a clock, in a building."""

    building: Building
    seed: int = 0
    offset_db: float = 0.0
    faintest_dbm: float = -93.0
    fading_db: float = 2.5
    slow_fading_db: float = 2.0  # people and doors: it lasts for about ten scans
    dropout: float = 0.05
    stale: float = 0.0  # the share of readings that a driver's cache repeats
    time: float = START_TIME
    gone: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)
        self._last: dict[str, Reading] = {}
        self._slow = self._rng.normal(size=len(self.building.aps))
        self._visits = itertools.count(1)

    def scan(self, place: Place, after_s: float = 2.0, channels_mhz: tuple[int, ...] | None = None) -> Scan:
        self.time += after_s
        aps, rng = self.building.aps, self._rng
        self._slow = 0.9 * self._slow + rng.normal(0, math.sqrt(1 - 0.9**2), len(aps))
        fading_db = self.slow_fading_db * self._slow + rng.normal(0, self.fading_db, len(aps))
        dbm = np.round(self.building.mean_dbm(place) + self.offset_db + fading_db)
        readings = []
        for index in np.flatnonzero((dbm >= self.faintest_dbm) & (rng.random(len(aps)) >= self.dropout)):
            ap = aps[index]
            if ap.bssid not in self.gone and (channels_mhz is None or ap.mhz in channels_mhz):
                fresh = Reading(ap.bssid, min(int(dbm[index]), -1), ap.mhz)
                readings.append(self._last.get(ap.bssid, fresh) if rng.random() < self.stale else fresh)
        self._last = {reading.bssid: reading for reading in readings}
        return Scan(self.time, tuple(readings), place, channels_mhz=channels_mhz)

    def stand(self, place: Place, scans: int) -> list[Scan]:
        visit = f"s{self.seed}-{next(self._visits)}"
        return [self.scan(place)._replace(visit=visit) for _ in range(scans)]

    def walk(self, turns: Sequence[tuple[float, float]], floor: int = 0, speed_m_s: float = 1.0) -> list[Scan]:
        visit = f"w{self.seed}-{next(self._visits)}"
        points = along(turns, 2.0 * speed_m_s)
        return [self.scan(self.building.at(x, y, floor))._replace(visit=visit) for x, y in points]

    def survey(self, places: Iterable[Place], scans: int) -> list[Scan]:
        surveyed = []
        for place in places:
            self.time += 100
            surveyed += self.stand(place, scans)
        return surveyed

    def learn_rooms(self, names: Iterable[str], scans: int = 10, spots: int = 2) -> list[Scan]:
        """As `kfdad learn ROOM` would, at a few spots in each."""
        shares = [(0.3, 0.35), (0.7, 0.65), (0.3, 0.7), (0.7, 0.3)][:spots]
        places = [self.building.rooms[name].place(*share) for name in names for share in shares]
        return [scan._replace(place=Place(room=scan.place.room)) for scan in self.survey(places, scans)]


def along(turns: Sequence[tuple[float, float]], step_m: float) -> Iterator[tuple[float, float]]:
    x, y = np.array(turns, float).T
    travelled_m = np.concatenate(([0], np.cumsum(np.hypot(np.diff(x), np.diff(y)))))
    stops_m = np.arange(0, travelled_m[-1] + 1e-9, step_m)
    return zip(np.interp(stops_m, travelled_m, x).tolist(), np.interp(stops_m, travelled_m, y).tolist(), strict=True)


def grid(building: Building, spacing_m: float, floors: Iterable[int] = (0,)) -> list[Place]:
    """Points spread evenly over each room."""
    places = []
    for room in (room for floor in floors for room in building.rooms.values() if room.floor == floor):
        across, up = (max(round(size / spacing_m), 1) for size in (room.right - room.left, room.top - room.bottom))
        places += [room.place((i + 0.5) / across, (j + 0.5) / up) for i in range(across) for j in range(up)]
    return places


def scattered(count: int, size_m: tuple[float, float], floor: int, seed: int, margin_m: float = 0) -> list[AccessPoint]:
    """Routers at random spots, with locally administered addresses."""
    rng = np.random.default_rng([seed, floor])
    x, y = (rng.uniform(-margin_m, side_m + margin_m, count).tolist() for side_m in size_m)
    return [
        AccessPoint(f"02:{seed:02x}:{floor:02x}:{n >> 8:02x}:{n & 255:02x}:00", x[n], y[n], floor, int(mhz))
        for n, mhz in enumerate(rng.choice(CHANNELS_MHZ, count))
    ]


FLAT_ROOMS = (
    Room("living room", 0, 0, 6, 5.5),
    Room("kitchen", 0, 5.5, 6, 9),
    Room("hall", 6, 3.5, 14, 5.5),
    Room("bedroom", 6, 5.5, 11, 9),
    Room("bathroom", 11, 5.5, 14, 9),
    Room("office", 6, 0, 14, 3.5),
)


def flat(seed: int = 1) -> Building:
    """Six rooms with two routers of their own, among the neighbours'."""
    own = [
        AccessPoint(f"02:{seed:02x}:aa:00:0{n}:0{band}", x, y, 0, mhz)
        for n, (x, y) in enumerate([(1, 1), (13, 1)])
        for band, mhz in enumerate([CHANNELS_MHZ[n], CHANNELS_MHZ[3 + n]])
    ]
    return Building(FLAT_ROOMS, own + scattered(18, (14, 9), 0, seed, 7) + scattered(6, (14, 9), 1, seed, 3), seed)


def offices(floors: int = 3, columns: int = 8, rows: int = 2, aps_per_floor: int = 16, seed: int = 2) -> Building:
    """Floors of 6 by 8 m rooms."""
    rooms = [
        Room(f"{floor}.{row * columns + column:02}", 6 * column, 8 * row, 6 * column + 6, 8 * row + 8, floor)
        for floor, row, column in itertools.product(range(floors), range(rows), range(columns))
    ]
    aps = [ap for floor in range(floors) for ap in scattered(aps_per_floor, (6 * columns, 8 * rows), floor, seed)]
    return Building(rooms, aps, seed)


CORRIDOR_TURNS = ((0, 0), (70, 0), (70, 30), (0, 30), (0, 1))


def corridor(seed: int = 3) -> Building:
    """A loop of 200 points a metre apart, like the paper's testbed."""
    return Building([], scattered(30, (70, 30), 0, seed, 5), seed)
