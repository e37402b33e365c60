"""Whatever holds a table, as numbered lines of text with a header: a text file, a workbook, or bare columns."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kfdad.errors import InputError
from kfdad.importers.base import Options
from kfdad.importers.header import HEADER_WITHIN_LINES, find_header
from kfdad.storage.files import DAMAGE, numbered_lines, open_archive

MAX_WORKBOOK_BYTES = 1 << 30
_LEVELS = "..."
# By their number, as the public sets of Tampere, Minho and Jaume I have them.
_COORDINATE_COLUMNS = {2: "x,y", 3: "x,y,floor", 4: "x,y,z,floor", 5: "x,y,z,floor,building"}
_MOST_FLOORS = 30
Lines = Iterator[tuple[int, str]]


class Sheet(NamedTuple):
    name: str
    lines: Callable[[], Lines]  # from the start, each time
    notes: tuple[str, ...] = ()

    def head(self) -> list[tuple[int, str]]:
        return list(itertools.islice(self.lines(), HEADER_WITHIN_LINES))


def text_sheet(path: Path) -> Sheet:
    return Sheet(str(path), lambda: numbered_lines(path))


def _line(cells: Iterable[object]) -> str:
    csv.writer(text := io.StringIO(), delimiter="\t").writerow(cells)
    return text.getvalue()


def workbook_sheet(path: Path, options: Options) -> Sheet:
    """The only one that has a table, or else the one that is named."""
    import openpyxl

    def read(title: str | None, rows: int | None) -> dict[str, list[tuple[int, str]]]:
        try:
            open_archive(path, str(path), MAX_WORKBOOK_BYTES).close()
            with (
                warnings.catch_warnings(action="ignore"),
                path.open("rb") as file,
                closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
            ):
                sheets = (each for each in book.worksheets if title in (None, each.title))
                return {
                    each.title: list(enumerate(map(_line, itertools.islice(each.values, rows)), 1)) for each in sheets
                }
        except (*DAMAGE, zipfile.LargeZipFile, KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
            raise InputError(f"{path}: this workbook is damaged ({error}); save it again") from None

    heads = {
        title: head for title, head in read(None, HEADER_WITHIN_LINES).items() if any(text.strip() for _, text in head)
    }
    tables = [title for title in heads if _has_table(heads[title], options)] or list(heads)
    chosen = [title for title in heads if title.casefold() == options.sheet.casefold()] if options.sheet else tables
    if len(chosen) != 1:
        cure = f"choose one with --sheet: {', '.join(map(repr, tables))}" if tables else "it is empty"
        raise InputError(f"{path}: {cure}")
    whole = cache(lambda: read(chosen[0], None)[chosen[0]])
    return Sheet(f"{path}, sheet {chosen[0]}", lambda: iter(whole()))


def _has_table(head: list[tuple[int, str]], options: Options) -> bool:
    try:
        return bool(find_header(head, options.columns))
    except InputError:
        return False


def _bare_rows(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    delimiter = None
    for number, line in sheet.lines():
        if line.strip(" \t\r\n,;") and not line.startswith("#"):
            delimiter = delimiter or next((mark for mark in "\t;," if mark in line), " ")
            text = " ".join(line.split()) if delimiter == " " else line.rstrip("\r\n")
            try:
                yield number, next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{sheet.name}:{number}: {error}") from None


def _width(sheet: Sheet) -> int:
    _, row = next(_bare_rows(sheet), (0, []))
    return len(row) - (row[-1:] == [""])


def _names(header: str, width: int, name: str) -> list[str]:
    """The access points get numbers in place of the dots."""
    given = [each.strip() for each in header.replace("\N{HORIZONTAL ELLIPSIS}", _LEVELS).split(",")]
    if given.count(_LEVELS) == 1 and width >= len(given):
        at = given.index(_LEVELS)
        given[at : at + 1] = [f"ap{number}" for number in range(1, width - len(given) + 2)]
    if len(given) != width:
        raise InputError(f"{name} has {width} columns, and --header names {len(given)}; `...` stands for all levels")
    return given


def _headed(name: str, names: list[str], rows: Callable[[], Iterable[tuple[int, list[str]]]], *notes: str) -> Sheet:
    return Sheet(name, lambda: itertools.chain([(0, _line(names))], ((n, _line(row)) for n, row in rows())), notes)


def with_header(sheet: Sheet, header: str) -> Sheet:
    return _headed(sheet.name, _names(header, _width(sheet), sheet.name), lambda: _bare_rows(sheet))


def coordinates_beside(path: Path) -> Path | None:
    """The public sets call a pair trnrss.csv and trncrd.csv, or Training_rss.csv and Training_coordinates.csv."""
    wanted = {re.sub("rssi?", word, path.name.lower()) for word in ("crd", "coordinates", "coords")} - {
        path.name.lower()
    }
    return (
        next((each for each in sorted(path.parent.iterdir()) if each.name.lower() in wanted), None) if wanted else None
    )


def paired(levels: Sheet, coordinates: Sheet, header: str | None) -> Sheet:
    """Each row of levels was heard at the same row of coordinates."""
    places = [row for _, row in _bare_rows(coordinates)]
    width, count = _width(levels), sum(1 for _ in _bare_rows(levels))
    if len(places) != count:
        raise InputError(
            f"{levels.name} has {count:,} rows, and {coordinates.name} has {len(places):,}; they must agree"
        )
    columns = _width(coordinates)
    if columns == 3 and len({tuple(row[2:3]) for row in places}) > _MOST_FLOORS:
        header = header or "x,y,z"
    if not (header := header or _COORDINATE_COLUMNS.get(columns)):
        raise InputError(f"{coordinates.name} has {columns} columns; name them with --header, such as x,y,floor")
    names = _names(header, columns, coordinates.name) + _names(_LEVELS, width, levels.name)

    def rows() -> Iterator[tuple[int, list[str]]]:
        for (number, row), place in zip(_bare_rows(levels), places, strict=True):
            yield number, (place + [""] * columns)[:columns] + row

    return _headed(
        levels.name, names, rows, f"places were read from {coordinates.name}, as {header}; --header changes that"
    )
