"""Numbers, times and text as spreadsheets write them."""

import itertools
import re
import warnings
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache

from dateutil import parser as dates

from kfdad.errors import InputError
from kfdad.fields import shown

BLANKS = frozenset(["", "-", "na", "n/a", "nan", "null", "none", "#n/a"])
_UNIT = re.compile(r"\s*(dbm|db|mhz|m)$", re.IGNORECASE)
_SPACING = str.maketrans({"\N{MINUS SIGN}": "-", **dict.fromkeys(" '\N{RIGHT SINGLE QUOTATION MARK}\xa0\u202f")})
_GROUPED = {".": re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d*)?"), ",": re.compile(r"[-+]?\d{1,3}(\.\d{3})+(,\d*)?")}
_HAS_COMMA = re.compile(r"[-+]?[\d.]*,\d+([eE][-+]?\d+)?")
_HAS_POINT = re.compile(r"[-+]?[\d,]*\.\d+")
_YEAR_FIRST = re.compile(r"\d{4}\D")
_DAY_FIRST = re.compile(r"\d{1,2}\.\d{1,2}\.")
_LONGEST_CELL = 64
_DAY_ZERO = datetime(1899, 12, 30)
_NO_DATE = datetime(2000, 1, 1)  # for a time of day alone; today would differ on a second import


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """One mark for the whole table, from the cells that leave no doubt."""
    short = sorted(cell.translate(_SPACING) for cell in cells if len(cell) < _LONGEST_CELL)
    commas = [cell for cell in short if _HAS_COMMA.fullmatch(cell)]
    points = [cell for cell in short if _HAS_POINT.fullmatch(cell)]
    if not commas or any(not _GROUPED[","].fullmatch(cell) for cell in points):
        return "."
    if delimiter == ";" or any(not _GROUPED["."].fullmatch(cell) for cell in commas):
        return ","
    raise InputError(f"{commas[0]} could have a decimal comma or a thousands comma; save the table with semicolons")


@lru_cache(maxsize=4096)
def parse_number(cell: str, mark: str) -> float:
    text = _UNIT.sub("", cell[:_LONGEST_CELL].strip()).translate(_SPACING)
    other = "," if mark == "." else "."
    if _GROUPED[mark].fullmatch(text):
        text = text.replace(other, "")
    try:
        if other in text or len(cell) > _LONGEST_CELL:
            raise ValueError
        value = float(text.replace(mark, "."))
    except ValueError:
        raise InputError(f"{shown(cell)} is not a number{' with a decimal comma' * (mark == ',')}") from None
    return int(value) if value.is_integer() else value


def days_come_first(cells: Iterable[str]) -> bool:
    """Decided by any date in the column that can be read only one way."""
    doubtful = None
    for cell in cells:
        if found := re.match(r"(\d{1,2})[-/.](\d{1,2})[-/.]\d", cell):
            first, second = map(int, found.groups())
            if first > 12 or second > 12 or _DAY_FIRST.match(cell):
                return second <= 12
            doubtful = doubtful or (cell if first != second else None)
    if doubtful:
        raise InputError(f"{shown(doubtful)} could start with the day or the month; say --day-first or --month-first")
    return False


def counts_days(values: list[float]) -> bool:
    """A spreadsheet's dates, saved as plain numbers, are days since 1900. No stopwatch ticks so finely so late."""
    steps = [after - before for before, after in itertools.pairwise(sorted(set(values)))]
    return bool(steps) and min(steps) < 0.01 and all(30_000 < value < 80_000 for value in values)


def parse_time(cell: str, mark: str, day_first: bool, in_days: bool) -> float:
    """Seconds, from a date or from a count of days, seconds, milliseconds, microseconds or nanoseconds."""
    try:
        value = parse_number(cell, mark)
    except InputError:
        try:
            with warnings.catch_warnings(action="ignore"):
                day_first = day_first and not _YEAR_FIRST.match(cell)
                return dates.parse(cell[:_LONGEST_CELL], default=_NO_DATE, dayfirst=day_first).timestamp()
        except (ValueError, ArithmeticError, OSError):
            raise InputError(f"{shown(cell)} is not a time") from None
    if in_days:
        return round((_DAY_ZERO + timedelta(value)).timestamp(), 2)
    for _ in range(3):
        value = value / 1000 if value > 1e11 else value
    return value
