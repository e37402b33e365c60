"""Traces of Microsoft's Indoor Location 2.0: tab-separated lines of Unix milliseconds, a kind, and its values."""

from collections import Counter
from pathlib import Path

from kfdad import fields
from kfdad.errors import InputError
from kfdad.importers.base import Imported, Landmark, place_between
from kfdad.importers.cells import parse_number
from kfdad.records import Reading, Scan
from kfdad.storage.files import numbered_lines
from kfdad.storage.scanlog import MAX_READINGS, each_once, parse_reading

WIFI, WAYPOINT, FLOOR = "TYPE_WIFI", "TYPE_WAYPOINT", "FloorName:"


def _seconds(cell: str) -> float:
    return fields.number(parse_number(cell, "."), "the time in milliseconds", 0, 1000 * fields.MAX_TIME_S) / 1000


def _reading(cells: list[str]) -> Reading:
    """Read from the right, because an SSID may hold tabs."""
    if len(cells) < 7:
        raise InputError(f"a {WIFI} line needs an SSID, a BSSID, a level, a frequency and when it was heard")
    bssid, dbm, mhz, seen = cells[-4:]
    numbers = {"dbm": parse_number(dbm, "."), "mhz": parse_number(mhz, ".")}
    age_s = round(max(_seconds(cells[0]) - _seconds(seen), 0), 3)
    return parse_reading({"bssid": bssid, "ssid": "\t".join(cells[2:-4]), "age_s": age_s, **numbers})


def _read_one(path: Path, visit: str, skipped: Counter[str]) -> list[Scan]:
    heard: dict[float, list[Reading]] = {}
    landmarks, floor = [], None
    for number, line in numbered_lines(path):
        cells = line.rstrip().split("\t")
        kind = cells[1].upper() if len(cells) > 1 else ""
        with fields.at(f"{path}:{number}"):
            if line.startswith("#"):
                named = (cell.removeprefix(FLOOR) for cell in cells if cell.startswith(FLOOR))
                floor = fields.optional_name(next(named, floor), "the floor")
            elif kind == WIFI:
                scan = heard.setdefault(_seconds(cells[0]), [])
                fields.sequence(scan, "a scan", MAX_READINGS - 1).append(_reading(cells))
            elif kind == WAYPOINT:
                x, y = (fields.coordinate(parse_number(cell, "."), "a waypoint") for cell in [*cells, "", ""][2:4])
                landmarks.append(Landmark(_seconds(cells[0]), x, y, floor))
            elif kind:
                skipped["lines of other sensors"] += 1
    landmarks.sort(key=lambda each: each.time_s)
    return [Scan(time_s, each_once(heard[time_s]), place_between(landmarks, time_s), visit) for time_s in sorted(heard)]


def read_traces(paths: list[Path]) -> Imported:
    """Each is one walk."""
    skipped: Counter[str] = Counter()
    scans = [scan for number, path in enumerate(paths, 1) for scan in _read_one(path, f"walk {number}", skipped)]
    return Imported("Indoor Location 2.0 traces", scans, skipped=skipped)
