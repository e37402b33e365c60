"""Logs of the GetSensorData phone app: WIFI lines that share an app time are a scan, and POSI lines are landmarks."""

import contextlib
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from kfdad import fields
from kfdad.errors import InputError
from kfdad.geo import GeoReference
from kfdad.importers.base import Imported, Landmark, place_between
from kfdad.importers.cells import parse_number
from kfdad.records import Reading, Scan
from kfdad.storage.files import numbered_lines
from kfdad.storage.scanlog import MAX_READINGS, each_once, parse_reading

_CREATED = "% Date of creation: "


class _Landmark(NamedTuple):
    time_s: float
    latitude: float
    longitude: float
    floor: str


def _number(cell: str, what: str, low: float, high: float) -> float:
    return fields.number(parse_number(cell, "," if "," in cell else "."), what, low, high)


def _reading(cells: list[str]) -> Reading:
    """Read from the right, because an SSID may hold semicolons. Older logs have no frequency."""
    if len(cells) < 6:
        raise InputError("a WIFI line needs two times, an SSID, a BSSID and a level")
    at_bssid = -2 if fields.is_mac(cells[-2]) else -3
    mhz = _number(cells[-2], "the frequency", 0, 1e5) if at_bssid == -3 else None
    dbm = _number(cells[-1], "the level", fields.MIN_DBM, 0)
    return parse_reading({"bssid": cells[at_bssid], "dbm": dbm, "mhz": mhz, "ssid": ";".join(cells[3:at_bssid])})


def _landmark(cells: list[str]) -> _Landmark:
    if len(cells) < 6:
        raise InputError("a POSI line needs a time, a counter, a latitude, a longitude and a floor")
    latitude, longitude = _number(cells[3], "latitude", -89, 89), _number(cells[4], "longitude", -180, 180)
    return _Landmark(_number(cells[1], "the time", 0, 1e9), latitude, longitude, fields.name(cells[5], "floor"))


def read_getsensordata(path: Path) -> Imported:
    imported = Imported("a GetSensorData log", [])
    heard: dict[float, list[Reading]] = {}
    landmarks, start_s = [], 0.0
    for number, line in numbered_lines(path):
        cells = line.strip().rstrip(";").split(";")
        kind = cells[0].strip().upper()
        with fields.at(f"{path}:{number}"):
            if kind == "WIFI":
                reading = _reading(cells)
                scan = heard.setdefault(_number(cells[1], "the time", 0, 1e9), [])
                fields.sequence(scan, "a scan", MAX_READINGS - 1).append(reading)
            elif kind == "POSI":
                landmarks.append(_landmark(cells))
            elif line.startswith(_CREATED):
                with contextlib.suppress(ValueError):  # a zone given by name; the times then count from zero
                    created = datetime.strptime(cells[0].removeprefix(_CREATED), "%a %b %d %H:%M:%S GMT%z %Y")
                    start_s = max(created.timestamp(), 0)
            elif kind and not kind.startswith("%"):
                imported.skipped["lines of other sensors"] += 1
    landmarks.sort()
    geo = imported.site.geo = GeoReference.around(*landmarks[0][1:3]) if landmarks else None
    placed = (
        [Landmark(time_s, *geo.to_metres(north, east), floor) for time_s, north, east, floor in landmarks]
        if geo
        else []
    )
    imported.scans = [
        Scan(start_s + each, each_once(heard[each]), place_between(placed, each), "walk") for each in sorted(heard)
    ]
    return imported
