"""Read surveys that other tools made. `read_import` recognises the format by the contents."""

import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from kfdad import fields
from kfdad.errors import InputError
from kfdad.importers import degrees, sheets, trace
from kfdad.importers.base import Imported, Options
from kfdad.importers.find3 import read_find3
from kfdad.importers.getsensordata import read_getsensordata
from kfdad.importers.header import lacks_header
from kfdad.importers.table import read_table
from kfdad.importers.whereami import read_whereami
from kfdad.names import Spellings, commonest_first
from kfdad.positioning.training.survey import with_visits
from kfdad.records import Scan
from kfdad.storage.files import DAMAGE, numbered_lines
from kfdad.storage.images import check_image
from kfdad.storage.scanlog import read_log
from kfdad.storage.sitefile import SiteFile

__all__ = ["Imported", "Options", "read_import"]

_SNIFFED_LINES = 200
# By how a file starts, or by a member of a zip.
_REFUSED_STARTS = {
    b"\xd0\xcf\x11\xe0": "this is a workbook of the old kind; save it as .xlsx or CSV",
    b"MATLAB": "this is a MATLAB file; save its levels and coordinates as CSV",
    b"SQLite format": "this is a database; have the program that made it export CSV, or a site file",
}
_REFUSED_MEMBERS = {
    "content.xml": "this is an OpenDocument file; save it as .xlsx or CSV",
    "header.json": "this is a model, which holds no scans; give the survey that it was made from",
}


def read_import(path: Path, options: Options) -> Imported:
    """All of the file, or an InputError that names the line."""
    imported = _read_folder(path, options) if path.is_dir() else _read_file(path, options)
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
    respelled = ((each.room, spellings.of(each).room) for each in places)
    notes += [f"the room {room} was read as {meant}" for room, meant in respelled if room != meant]
    return [scan._replace(place=spellings.of(scan.place)) if scan.place else scan for scan in scans]


def _head(path: Path) -> list[tuple[int, str]]:
    with closing(numbered_lines(path)) as lines:
        return [(number, line.strip()) for number, line in itertools.islice(lines, _SNIFFED_LINES) if line.strip()]


def _is_trace(head: list[tuple[int, str]]) -> bool:
    return any(re.match(r"\d+\tTYPE_[A-Z_]+\t", line, re.IGNORECASE) for _, line in head)


def _read_folder(path: Path, options: Options) -> Imported:
    texts = sorted(each for each in path.iterdir() if each.suffix.lower() == ".txt")
    if not texts:
        raise InputError(f"{path}: a folder must hold the .txt files of whereami, or Indoor Location 2.0 traces")
    if _is_trace(_head(texts[0])):
        return trace.read_traces(texts)
    with fields.at(f"{path} is a folder, and so is read as whereami's data"):
        return read_whereami(texts, options)


def _read_file(path: Path, options: Options) -> Imported:
    with path.open("rb") as file:
        start = file.read(16)
    for magic, cause in _REFUSED_STARTS.items():
        if start.startswith(magic):
            raise InputError(f"{path}: {cause}")
    if start.startswith(b"PK\3\4"):
        return _read_zip(path, options)
    if not (head := _head(path)):
        raise InputError(f"{path}: the file is empty")
    if re.match(r"\[\s*($|[{\[])", head[0][1]) or head[0][1] == "{":
        raise InputError(f"{path}: this is one JSON document, and kfdad reads JSON only as a scan on each line")
    if head[0][1].startswith("{") or any(line.startswith('{"') for _, line in head):
        with fields.at(f"{path}:{head[0][0]}"):
            keys = fields.json_object(head[0][1]).keys()
        if keys & {"aps", "time"}:
            return _read_log(path, options)
        return read_find3(path) if keys & {"s", "t"} else read_whereami([path], options)
    if any(line.upper().startswith(("WIFI;", "POSI;", "ACCE;")) for _, line in head):
        return read_getsensordata(path)
    return trace.read_traces([path]) if _is_trace(head) else _read_sheet(sheets.text_sheet(path), path, options)


def _read_log(path: Path, options: Options) -> Imported:
    imported = Imported("a scan log", read_log(path, survey=True))
    if first := degrees.first_in_degrees(read_log(path, survey=True, quietly=True), degrees.UNNAMED_SPAN, named=False):
        imported.scans = degrees.in_metres(imported, first, options.latitude)
    return imported


def _read_sheet(sheet: sheets.Sheet, path: Path, options: Options) -> Imported:
    is_bare = lacks_header(sheet.head())
    if coordinates := options.coordinates or (
        is_bare and "..." not in (options.header or "") and sheets.coordinates_beside(path)
    ):
        if not is_bare:
            raise InputError(f"{sheet.name} has a header, and --coordinates is for two files that have none")
        sheet = sheets.paired(sheet, sheets.text_sheet(coordinates), options.header)
    elif options.header:
        sheet = sheets.with_header(sheet, options.header)
    return read_table(sheet, options)


def _read_zip(path: Path, options: Options) -> Imported:
    members = ["site.json"]  # if it cannot even be listed, reading it as a site file says why
    with suppress(*DAMAGE, ValueError, OverflowError, OSError), zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if "xl/workbook.xml" in members:
        return _read_sheet(sheets.workbook_sheet(path, options), path, options)
    if "site.json" not in members:
        causes = (cause for member, cause in _REFUSED_MEMBERS.items() if member in members)
        raise InputError(
            f"{path}: {next(causes, 'this zip is no site file or workbook; unpack it, and give a file in it')}"
        )
    source = SiteFile(path, str(path))
    images = dict(source.images())
    for image in images.values():
        with fields.at(path):
            check_image(image)
    return Imported("a site file", source.scans(), source.site, images, source.learned(), True, source.revision)
