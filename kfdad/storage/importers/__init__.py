"""Read surveys that other tools made. `read_import` recognises the format by the contents."""

import itertools
from collections import Counter
from contextlib import closing
from pathlib import Path

from kfdad.errors import InputError
from kfdad.positioning.training.survey import with_visits
from kfdad.records import folded
from kfdad.storage import fields
from kfdad.storage.files import numbered_lines
from kfdad.storage.images import check_image
from kfdad.storage.importers.base import Imported, Options
from kfdad.storage.importers.find3 import read_find3
from kfdad.storage.importers.getsensordata import read_getsensordata
from kfdad.storage.importers.table import read_table
from kfdad.storage.importers.whereami import read_whereami
from kfdad.storage.scanlog import read_log
from kfdad.storage.sitefile import SiteFile

__all__ = ["Imported", "Options", "read_import"]

_SNIFFED_LINES = 200


def read_import(path: Path, options: Options) -> Imported:
    """All of the file, or an InputError that names the line."""
    imported = _read(path, options)
    if empty := sum(not scan.readings for scan in imported.scans):
        imported.skipped["scans that heard nothing"] += empty
    _unify_rooms(imported)
    imported.scans = list(with_visits(scan for scan in imported.scans if scan.readings))
    if not (imported.scans or imported.images):
        raise InputError(f"{path}: read as {imported.format}, it has no Wi-Fi scans")
    return imported


def _unify_rooms(imported: Imported) -> None:
    """Kitchen and kitchen are one room, under the commoner spelling."""
    rooms = Counter(scan.place.room for scan in imported.scans if scan.place and scan.place.room)
    usual = {folded(room): room for room, _ in reversed(rooms.most_common())}
    others = {room: usual[folded(room)] for room in rooms if room != usual[folded(room)]}
    imported.notes += [f"the room {room} was read as {meant}" for room, meant in others.items()]
    for index, scan in enumerate(imported.scans):
        if scan.place and scan.place.room in others:
            imported.scans[index] = scan._replace(place=scan.place._replace(room=others[scan.place.room]))


def _read(path: Path, options: Options) -> Imported:
    if path.is_dir():
        with fields.at(f"{path} is a folder, and so is read as whereami's data"):
            return read_whereami(sorted(each for each in path.iterdir() if each.suffix.lower() == ".txt"), options)
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            if path.suffix.lower() in (".xlsx", ".ods"):
                raise InputError(f"{path}: save the sheet as CSV first")
            return _read_site(SiteFile(file, str(path)), path)
    with closing(numbered_lines(path)) as lines:
        head = [(number, line.strip()) for number, line in itertools.islice(lines, _SNIFFED_LINES) if line.strip()]
    if not head:
        raise InputError(f"{path}: the file is empty")
    if head[0][1].startswith("{"):
        with fields.at(f"{path}:{head[0][0]}"):
            keys = fields.json_object(head[0][1]).keys()
        if keys & {"aps", "time"}:
            return Imported("a scan log", list(read_log(path, survey=True)))
        return read_find3(path) if keys & {"s", "t"} else read_whereami([path], options)
    if any(line.upper().startswith(("WIFI;", "POSI;", "ACCE;")) for _, line in head):
        return read_getsensordata(path)
    return read_table(path, options)


def _read_site(source: SiteFile, path: Path) -> Imported:
    images = dict(source.images())
    for image in images.values():
        with fields.at(path):
            check_image(image)
    return Imported("a site file", list(source.scans()), source.site, images, source.learned())
