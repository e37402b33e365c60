"""Read surveys that other tools made. `read_import` recognises the format by the contents."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from kfdad import fields
from kfdad.errors import InputError
from kfdad.importers.base import Imported, Options
from kfdad.importers.find3 import read_find3
from kfdad.importers.getsensordata import read_getsensordata
from kfdad.importers.table import read_table
from kfdad.importers.whereami import read_whereami
from kfdad.names import Spellings, commonest_first
from kfdad.positioning.training.survey import with_visits
from kfdad.records import Scan
from kfdad.storage.files import numbered_lines
from kfdad.storage.images import check_image
from kfdad.storage.scanlog import read_log
from kfdad.storage.sitefile import SiteFile

__all__ = ["Imported", "Options", "read_import"]

_SNIFFED_LINES = 200


def read_import(path: Path, options: Options) -> Imported:
    """All of the file, or an InputError that names the line."""
    imported = _read(path, options)
    if isinstance(imported.scans, list):
        imported.scans = _spelled_alike(imported.scans, imported.notes)
    imported.scans = with_visits(_heard(imported.scans, imported, path))
    return imported


def _heard(scans: Iterable[Scan], imported: Imported, path: Path) -> Iterator[Scan]:
    any_heard = False
    for scan in scans:
        if scan.readings:
            any_heard = True
            yield scan
        else:
            imported.skipped["scans that heard nothing"] += 1
    if not (any_heard or imported.is_whole_site):
        raise InputError(f"{path}: read as {imported.format}, it has no Wi-Fi scans")


def _spelled_alike(scans: list[Scan], notes: list[str]) -> list[Scan]:
    places = commonest_first(scan.place for scan in scans if scan.place)
    spellings = Spellings(places)
    notes += [
        f"the room {each.room} was read as {meant}"
        for each in places
        if (meant := spellings.of(each).room) != each.room
    ]
    return [scan._replace(place=spellings.of(scan.place)) if scan.place else scan for scan in scans]


def _read(path: Path, options: Options) -> Imported:
    if path.is_dir():
        with fields.at(f"{path} is a folder, and so is read as whereami's data"):
            return read_whereami(sorted(each for each in path.iterdir() if each.suffix.lower() == ".txt"), options)
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            if path.suffix.lower() in (".xlsx", ".ods"):
                raise InputError(f"{path}: save the sheet as CSV first")
            return _read_site(SiteFile(path, str(path)), path)
    with closing(numbered_lines(path)) as lines:
        head = [(number, line.strip()) for number, line in itertools.islice(lines, _SNIFFED_LINES) if line.strip()]
    if not head:
        raise InputError(f"{path}: the file is empty")
    if head[0][1].startswith("{"):
        with fields.at(f"{path}:{head[0][0]}"):
            keys = fields.json_object(head[0][1]).keys()
        if keys & {"aps", "time"}:
            return Imported("a scan log", read_log(path, survey=True))
        return read_find3(path) if keys & {"s", "t"} else read_whereami([path], options)
    if any(line.upper().startswith(("WIFI;", "POSI;", "ACCE;")) for _, line in head):
        return read_getsensordata(path)
    return read_table(path, options)


def _read_site(source: SiteFile, path: Path) -> Imported:
    images = dict(source.images())
    for image in images.values():
        with fields.at(path):
            check_image(image)
    return Imported("a site file", source.scans(), source.site, images, source.learned(), True, source.revision)
