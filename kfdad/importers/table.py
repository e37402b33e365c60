"""Tables with a column for each access point, or a row for each reading."""

import csv
import itertools
import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from kfdad import fields
from kfdad.errors import InputError
from kfdad.importers import cells, degrees
from kfdad.importers.base import Imported, Options, in_order_of_time, shared, with_made_up_times
from kfdad.importers.header import Header, access_point, find_header, is_other_sensor, plain
from kfdad.importers.sheets import Sheet
from kfdad.names import folded
from kfdad.records import Reading, Scan
from kfdad.storage.csvfile import from_text
from kfdad.storage.scanlog import MAX_READINGS, each_once, parse_reading

_NUMERIC_ROLES = ("x", "y", "time", "dbm", "mhz", "age_s")
_SCAN_ROLES = ("scan", "time", "date", "x", "y", "floor", "building", "room", "visit", "device")
# A level this low, in this share of all cells, is a filler and no reading.
_FILLER_DBM, _FILLER_SHARE = -100, 0.05
# Rows this close in time are one scan, unless an access point comes again.
_SAME_SCAN_S = 0.5
_WIFI = re.compile("wi-?fi|wlan|802", re.IGNORECASE)
# Anyplace's radio maps begin so, with what they write for a network not heard. Their X is the latitude.
_ANYPLACE = re.compile(r"#\s*NaN\s+(-\d{1,3})\b", re.IGNORECASE)

Row = list[str]


def read_table(sheet: Sheet, options: Options) -> Imported:
    head = sheet.head()
    with fields.at(sheet.name):
        header = find_header(head, options.columns)
    if found := next(filter(None, (_ANYPLACE.match(text) for number, text in head if number < header.line)), None):
        options = replace(options, unheard=options.unheard or float(found[1]), latitude=options.latitude or "x")
    return _Table(sheet, header, options).read()


class _Table:
    """Read twice, so that only readings are held: first for the table's conventions, then for its values."""

    def __init__(self, sheet: Sheet, header: Header, options: Options) -> None:
        self._sheet, self._path, self._header, self._latitude = sheet, sheet.name, header, options.latitude
        self._skipped: Counter[str] = Counter()
        self._seen: list[Counter[str]] = [Counter() for _ in header.names]
        rows = (row for _, row in self._rows())
        while batch := list(itertools.islice(rows, 1000)):
            for seen, column in zip(self._seen, zip(*batch, strict=True), strict=True):
                seen.update(column)
        with fields.at(sheet.name):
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
        self._has_sensors = any(map(_WIFI.match, self._values("sensor")))

    def read(self) -> Imported:
        header = self._header
        with fields.at(f"{self._path}:{header.line}"):
            bssids = [access_point(header.names[column]) for column in self._aps]
            if len(set(bssids)) < len(bssids):
                raise InputError(f"the access point {Counter(bssids).most_common(1)[0][0]} has two columns")
        scans = list(self._long_scans() if header.is_long else self._wide_scans(bssids))
        if header.is_long and self._timed and "scan" not in header.roles:
            scans = _gathered(scans)
        shape = "a row for each reading" if header.is_long else f"{len(self._aps)} access point columns"
        imported = Imported(
            f"a table with {shape}", scans, skipped=self._skipped, notes=list(self._sheet.notes), is_table=True
        )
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
        imported.scans = scans
        imported.scans = _with_stands(in_order_of_time(self._in_metres(imported)))
        return imported

    def _rows(self) -> Iterator[tuple[int, Row]]:
        header = self._header
        width = len(header.names)
        body = (text for number, text in self._sheet.lines() if number > header.line)
        reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True)
        try:
            for raw in reader:
                line, row = header.line + reader.line_num, list(map(str.strip, raw))
                is_comment = row[:1] and row[0].startswith("#") and (len(row) == 1 or row[1:] == header.names[1:])
                if not any(row) or row == header.names or is_comment:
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
        name = self._header.names[column]
        if not plain(name) or is_other_sensor(name) or column in self._header.roles.values():
            return False
        # By most of its cells, so that an odd one is read or named, and does not hide the column.
        counts = [(value, count) for value, count in self._numbers(column) if value not in (0, 100)]
        levels = sum(count for value, count in counts if value is not None and -1000 < value < -1)
        return 2 * levels >= sum(count for _, count in counts) > 0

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
        if building:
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
        groups: dict[tuple[str | None, ...], list[tuple[int, Row, dict[str, Reading]]]] = {}
        for line, row in self._rows():
            with fields.at(f"{self._path}:{line}"):
                if self._has_sensors and not _WIFI.match(row[roles["sensor"]]):
                    self._skipped["rows of other sensors"] += 1
                    continue
                raw = {role: self._cell(row, role) for role in ("bssid", "mhz", "age_s", "ssid")}
                raw["mhz"] = raw["mhz"] or _mhz_of(row[roles["channel"]] if "channel" in roles else "")
                dbm = self._level(row[roles["dbm"]])
                if dbm is None:
                    continue
                reading = shared(parse_reading({**raw, "dbm": dbm}))
            scans = groups.setdefault(tuple(folded(row[column]) for column in told_by), [])
            if not scans or reading.bssid in scans[-1][2]:
                scans.append((line, row, {}))
            scans[-1][2][reading.bssid] = reading
        for line, row, readings in sorted(itertools.chain(*groups.values()), key=lambda scan: scan[0]):
            with fields.at(f"{self._path}:{line}"):
                scan = self._scan(row, readings.values())
            yield scan

    def _in_metres(self, imported: Imported) -> Iterable[Scan]:
        """Longitude and latitude may be projected metres, and x and y may be degrees."""
        names = [
            plain(self._header.names[column]) for role in "xy" if (column := self._header.roles.get(role)) is not None
        ]
        latitudes = [axis for axis, name in zip("xy", names, strict=False) if "lat" in name]
        latitude = self._latitude or next(iter(latitudes), None)
        first = degrees.first_in_degrees(
            imported.scans, degrees.NAMED_SPAN if latitude else degrees.UNNAMED_SPAN, bool(latitude)
        )
        if latitude and not first and "current" in "".join(names) and any(scan.place for scan in imported.scans):
            raise InputError(
                f"{self._path}: it spans over {degrees.NAMED_SPAN:g} degree; keep the rows of one building"
            )
        return degrees.in_metres(imported, first, latitude) if first else imported.scans


def _mhz_of(channel: str) -> int | None:
    """6 GHz has the same numbers again, and is taken for the older bands."""
    whole = re.fullmatch("([0-9]{1,3})([.,]0*)?", channel)
    number = int(whole[1]) if whole else 0
    return 2407 + 5 * number if 1 <= number <= 13 else 5000 + 5 * number if 32 <= number <= 177 else None


def _gathered(pieces: list[Scan]) -> list[Scan]:
    """Some programs stamp each reading as they write it, milliseconds after the one before."""
    scans: list[Scan] = []
    unfinished: dict[object, tuple[int, float]] = {}  # where each is among the scans, and the time of its last piece
    for piece in pieces:
        place = piece.place and (*piece.place[:2], folded(piece.place.floor), folded(piece.place.room))
        at, last_s = unfinished.get(key := (place, piece.visit, piece.device), (0, -math.inf))
        if abs(piece.time - last_s) <= _SAME_SCAN_S and scans[at].levels().keys().isdisjoint(piece.levels()):
            readings = fields.sequence([*scans[at].readings, *piece.readings], "a scan", MAX_READINGS)
            scans[at] = scans[at]._replace(readings=tuple(readings))
        else:
            at = len(scans)
            scans.append(piece)
        unfinished[key] = at, piece.time
    return scans


def _with_stands(scans: list[Scan]) -> list[Scan]:
    """If the surveyor mostly stood still, each stand is a visit. Otherwise pauses alone divide the walks."""
    runs = [list(run) for _, run in itertools.groupby(scans, lambda scan: (scan.place, scan.device))]
    if 2 * len({scan.place for scan in scans}) > len(scans):
        return scans
    return [scan._replace(visit=scan.visit or f"stand {number}") for number, run in enumerate(runs, 1) for scan in run]
