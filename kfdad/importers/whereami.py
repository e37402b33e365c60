"""whereami's folder: ROOM.txt holds a JSON object a line, from "SSID BSSID" to a quality."""

from collections.abc import Callable
from pathlib import Path

from kfdad import fields
from kfdad.importers.base import Imported, Options, with_made_up_times
from kfdad.records import Place, Reading, Scan
from kfdad.storage.files import numbered_lines
from kfdad.storage.scanlog import MAX_READINGS, each_once

# What a quality means depends on the program that whereami scanned with.
SCANNERS: dict[str, Callable[[float], float]] = {
    "nmcli": lambda quality: 3 * quality // 5 - 100,
    "iwlist": lambda quality: quality - 110,
    "macos": lambda quality: quality / 2 - 100,
}
_NOT_A_ROOM = "current.loc.txt"


def _reading(key: str, quality: object, scanner: str) -> Reading:
    ssid, _, bssid = key.rstrip().rpartition(" ")
    dbm = SCANNERS[scanner](fields.number(quality, "a quality", 0, 200 if scanner == "macos" else 100))
    return Reading(fields.bssid(bssid), dbm, ssid=fields.ssid(ssid))


def read_whereami(paths: list[Path], options: Options) -> Imported:
    scans = []
    for path in (path for path in paths if path.name != _NOT_A_ROOM):
        for number, line in numbered_lines(path):
            if not line.isspace():
                with fields.at(f"{path}:{number}"):
                    pairs = fields.sequence(list(fields.json_object(line).items()), "a scan", MAX_READINGS)
                    readings = each_once(_reading(key, quality, options.scanner) for key, quality in pairs)
                    scans.append(Scan(0.0, readings, Place(room=fields.name(path.stem, "the file's name"))))
    note = f"qualities were read as {options.scanner}'s; --scanner chooses another"
    return Imported("whereami's data", list(with_made_up_times(scans)), notes=[note])
