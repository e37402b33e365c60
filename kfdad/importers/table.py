"""Tables with a column for each access point, or a row for each reading."""

import csv
import itertools
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from kfdad import fields
from kfdad.errors import InputError
from kfdad.geo import GeoReference
from kfdad.importers import cells
from kfdad.importers.base import Imported, Options, in_order_of_time, shared, with_made_up_times
from kfdad.importers.header import HEADER_WITHIN_LINES, Header, find_header, plain
from kfdad.records import Reading, Scan
from kfdad.storage.csvfile import from_text
from kfdad.storage.files import numbered_lines
from kfdad.storage.scanlog import MAX_READINGS, each_once, parse_reading

_NUMERIC_ROLES = ("x", "y", "time", "dbm", "mhz", "age_s")
_SCAN_ROLES = ("scan", "time", "date", "x", "y", "floor", "building", "room", "visit", "device")
_NEVER_LEVELS = ("z", "alt", "altitude", "height", "heading", "orientation", "yaw", "angle")
# A level this low, in this share of all cells, is a filler and no reading.
_FILLER_DBM, _FILLER_SHARE = -100, 0.05
_BUILDING_DEGREES = 0.1

Row = list[str]


def read_table(path: Path, options: Options) -> Imported:
    with closing(numbered_lines(path)) as lines:
        head = list(itertools.islice(lines, HEADER_WITHIN_LINES))
    with fields.at(path):
        header = find_header(head, options.columns)
    return _Table(path, header, options).read()


class _Table:
    """Read twice, so that only readings are held: first for the table's conventions, then for its values."""

    def __init__(self, path: Path, header: Header, options: Options) -> None:
        self._path, self._header = path, header
        self._seen: list[Counter[str]] = [Counter() for _ in header.names]
        rows = (row for _, row in self._rows())
        while batch := list(itertools.islice(rows, 1000)):
            for seen, column in zip(self._seen, zip(*batch, strict=True), strict=True):
                seen.update(column)
        with fields.at(path):
            numeric = [header.roles[role] for role in _NUMERIC_ROLES if role in header.roles] + header.aps
            self._mark = cells.decimal_mark(
                {cell for column in numeric for cell in self._seen[column]}, header.delimiter
            )
            dated = (cell for role in ("time", "date") for cell in self._values(role))
            self._day_first = cells.days_come_first(dated) if options.day_first is None else options.day_first
        self._aps = (
            [] if header.is_long else sorted({*header.aps, *filter(self._holds_levels, range(len(header.names)))})
        )
        self._unheard = self._filler() if options.unheard is None else options.unheard
        self._timed = bool(self._values("time") or self._values("date"))
        clocks = [header.roles[role] for role in ("time", "date") if role in header.roles]
        self._in_days = cells.counts_days([value or 0 for column in clocks for value, _ in self._numbers(column)])
        self._several_buildings = len(self._values("building")) > 1

    def read(self) -> Imported:
        header = self._header
        with fields.at(f"{self._path}:{header.line}"):
            bssids = [fields.bssid(header.names[column]) for column in self._aps]
            if len(set(bssids)) < len(bssids):
                raise InputError(f"the access point {Counter(bssids).most_common(1)[0][0]} has two columns")
        scans = list(self._long_scans() if header.is_long else self._wide_scans(bssids))
        shape = "a row for each reading" if header.is_long else f"{len(self._aps)} access point columns"
        imported = Imported(f"a table with {shape}", scans)
        used = {*header.roles.values(), *self._aps}
        imported.notes.append(
            "columns: " + ", ".join(f"{role}={header.names[at]}" for role, at in header.roles.items())
        )
        if unused := [name for column, name in enumerate(header.names) if name and column not in used]:
            imported.notes.append(f"columns left out: {', '.join(unused[:20])}")
        if self._unheard is not None:
            imported.notes.append(f"{self._unheard:g} was read as not heard; --unheard chooses another")
        if not self._timed:
            scans = list(with_made_up_times(scans))
        self._convert_degrees(imported, scans)
        imported.scans = _with_stands(in_order_of_time(scans))
        return imported

    def _rows(self) -> Iterator[tuple[int, Row]]:
        header = self._header
        width = len(header.names)
        with closing(numbered_lines(self._path)) as lines:
            body = (text for number, text in lines if number > header.line)
            reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True)
            try:
                for raw in reader:
                    line, row = header.line + reader.line_num, list(map(str.strip, raw))
                    if not any(row) or row == header.names or (len(row) == 1 and row[0].startswith("#")):
                        continue
                    if any(row[width:]):
                        raise InputError(
                            f"{self._path}:{line}: the row has more cells than the header; quote text that holds"
                            f" {header.delimiter!r}"
                        )
                    yield line, row[:width] + [""] * (width - len(row))
            except csv.Error as error:
                raise InputError(f"{self._path}:{header.line + reader.line_num}: {error}") from None

    def _values(self, role: str) -> list[str]:
        column = self._header.roles.get(role)
        return [] if column is None else [cell for cell in self._seen[column] if cell.lower() not in cells.BLANKS]

    def _numbers(self, column: int) -> Iterator[tuple[float | None, int]]:
        """Each distinct cell's value and count; None for text."""
        for cell, count in self._seen[column].items():
            if cell.lower() not in cells.BLANKS:
                try:
                    yield cells.parse_number(cell, self._mark), count
                except InputError:
                    yield None, count

    def _holds_levels(self, column: int) -> bool:
        """For access points with names of their own, such as "hall router"."""
        name = plain(self._header.names[column])
        if not name or name in _NEVER_LEVELS or column in self._header.roles.values():
            return False
        values = {value for value, _ in self._numbers(column)} - {0, 100}
        return bool(values) and all(value is not None and -1000 < value < -10 for value in values)

    def _filler(self) -> float | None:
        counts: Counter[float] = Counter()
        for column in self._aps:
            counts.update({value: count for value, count in self._numbers(column) if value and value <= _FILLER_DBM})
        total = sum(self._seen[column].total() for column in self._aps)
        return next((value for value, count in counts.most_common(1) if count > _FILLER_SHARE * total), None)

    def _level(self, cell: str) -> float | None:
        if cell.lower() in cells.BLANKS:
            return None
        dbm = cells.parse_number(cell, self._mark)
        if dbm in (0, 100, self._unheard) or dbm < fields.MIN_DBM:
            return None
        return fields.number(dbm, "a level in dBm (see --unheard)", fields.MIN_DBM, 0)

    def _cell(self, row: Row, role: str) -> Any:
        """A number or a text, by its role; None if it is blank."""
        cell = row[self._header.roles[role]] if role in self._header.roles else ""
        if role in ("x", "y", "mhz", "age_s"):
            with fields.at(f"column {role}"):
                return None if cell.lower() in cells.BLANKS else cells.parse_number(cell, self._mark)
        if role in ("floor", "building"):  # a column of whole numbers is often saved as 1.0 or 1,00
            whole, mark, fraction = cell.partition(self._mark)
            cell = whole if mark and whole.lstrip("-").isdigit() and not fraction.strip("0") else cell
        return sys.intern(from_text(cell)) or None

    def _scan(self, row: Row, readings: Iterable[Reading]) -> Scan:
        x, y, floor, building, room = (self._cell(row, role) for role in ("x", "y", "floor", "building", "room"))
        if self._several_buildings and building:
            floor = f"{building}-{floor}" if floor else building
        placed = x is not None or y is not None or room
        when = " ".join(filter(None, (self._cell(row, "date"), self._cell(row, "time"))))
        if not when and self._timed:
            raise InputError("the time is missing")
        return Scan(
            float(
                fields.number(
                    cells.parse_time(when or "0", self._mark, self._day_first, self._in_days),
                    "time",
                    0,
                    fields.MAX_TIME_S,
                )
            ),
            each_once(fields.sequence(list(readings), "a scan", MAX_READINGS)),
            fields.place({"x": x, "y": y, "floor": floor, "room": room}) if placed else None,
            fields.optional_name(self._cell(row, "visit"), "visit"),
            fields.optional_name(self._cell(row, "device"), "device"),
        )

    def _wide_scans(self, bssids: list[str]) -> Iterator[Scan]:
        levels: dict[str, float | None] = {}
        for line, row in self._rows():
            with fields.at(f"{self._path}:{line}"):
                heard = [row[column] for column in self._aps]
                for cell in sorted(set(heard) - levels.keys()):
                    with fields.at(f"column {self._header.names[self._aps[heard.index(cell)]]}"):
                        levels[cell] = self._level(cell)
                pairs = zip(bssids, map(levels.get, heard), strict=True)
                scan = self._scan(row, (shared(Reading(bssid, dbm)) for bssid, dbm in pairs if dbm is not None))
            yield scan

    def _long_scans(self) -> Iterator[Scan]:
        """Rows that agree on everything but the reading are one scan, until an access point comes again."""
        roles = self._header.roles
        told_by = [roles[role] for role in _SCAN_ROLES if role in roles]
        if "scan" in roles:  # its readings may each have a time of their own
            told_by = [column for column in told_by if column not in (roles.get("time"), roles.get("date"))]
        groups: dict[tuple[str, ...], list[tuple[int, Row, dict[str, Reading]]]] = {}
        for line, row in self._rows():
            with fields.at(f"{self._path}:{line}"):
                raw = {role: self._cell(row, role) for role in ("bssid", "mhz", "age_s", "ssid")}
                dbm = self._level(row[roles["dbm"]])
                if dbm is None:
                    continue
                reading = shared(parse_reading({**raw, "dbm": dbm}))
            scans = groups.setdefault(tuple(row[column] for column in told_by), [])
            if not scans or reading.bssid in scans[-1][2]:
                scans.append((line, row, {}))
            scans[-1][2][reading.bssid] = reading
        for line, row, readings in sorted(itertools.chain(*groups.values()), key=lambda scan: scan[0]):
            with fields.at(f"{self._path}:{line}"):
                scan = self._scan(row, readings.values())
            yield scan

    def _convert_degrees(self, imported: Imported, scans: list[Scan]) -> None:
        """Columns called longitude and latitude may hold degrees, or projected metres."""
        roles = self._header.roles
        if not all(role in roles and plain(self._header.names[roles[role]]).startswith("l") for role in "xy"):
            return
        points = [
            (each.y, each.x) for scan in scans if (each := scan.place) and each.x is not None and each.y is not None
        ]
        if not points or any(abs(latitude) > 89 or abs(longitude) > 180 for latitude, longitude in points):
            return
        if any(max(axis) - min(axis) > _BUILDING_DEGREES for axis in zip(*points, strict=True)):
            return
        geo = imported.site.geo = GeoReference.around(*points[0])
        imported.notes.append("longitude and latitude were read as degrees")
        for index, scan in enumerate(scans):
            if (place := scan.place) and place.x is not None and place.y is not None:
                x, y = geo.to_metres(place.y, place.x)
                scans[index] = scan._replace(place=place._replace(x=x, y=y))


def _with_stands(scans: list[Scan]) -> list[Scan]:
    """If the surveyor mostly stood still, each stand is a visit. Otherwise pauses alone divide the walks."""
    runs = [list(run) for _, run in itertools.groupby(scans, lambda scan: (scan.place, scan.device))]
    if 2 * len({scan.place for scan in scans}) > len(scans):
        return scans
    return [scan._replace(visit=scan.visit or f"stand {number}") for number, run in enumerate(runs, 1) for scan in run]
