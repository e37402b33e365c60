"""The sites that speed is measured on. Each is a survey, and test scans as one stream 2 s apart."""

from benchmarks.common import public_set
from fakes.building import START_TIME, Laptop, grid, offices
from fakes.surveyed import FLAT
from kfdad.records import Place


def _stream(scans):
    return [scan._replace(time=START_TIME + 2 * number) for number, scan in enumerate(scans)]


def home():
    laptop = Laptop(FLAT)
    walk = [scan for _ in range(8) for room in FLAT.rooms.values() for scan in laptop.stand(room.place(), 20)]
    return laptop.learn_rooms(FLAT.rooms), _stream(walk)


def public(data, name):
    """Its test scans were not taken on a walk, so they are put in order of floor and position."""
    found = public_set(data, name)
    return found and (found[0], _stream(sorted(found[1], key=lambda scan: (scan.place.floor, scan.place.x))))


def campus(buildings):
    """Simulated. Three buildings have about uji's scans, places, access points and readings in a scan."""
    survey, walk = [], []
    for number in range(buildings):
        building = offices(floors=4, columns=13, aps_per_floor=39, seed=10 + number)
        laptop = Laptop(building, number, faintest_dbm=-74, time=START_TIME + 1e6 * number)

        def moved(scans, number=number):
            return [
                s._replace(place=Place(s.place.x + 100 * number, s.place.y, f"{number}-{s.place.floor}")) for s in scans
            ]

        survey += moved(laptop.survey([place for n, place in enumerate(grid(building, 3.5, range(4))) if n % 4], 21))
        if number < 3:
            walk += moved(
                scan for floor in range(4) for scan in laptop.walk([(2, 4), (76, 4), (76, 12), (2, 12)], floor)
            )
    return survey, _stream(walk)
