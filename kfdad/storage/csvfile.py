"""A survey as CSV with a row for each reading, safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from kfdad.errors import InputError
from kfdad.records import Place, Reading, Scan
from kfdad.storage.files import MAX_LINES, replacing

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*(?:[=+@\t\r]|-(?!\d+$))")


def as_text(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(path: Path, scans: Iterable[Scan]) -> None:
    with replacing(path) as file:
        # The byte-order mark is what tells Excel that the text is UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        # Text is quoted, or a spreadsheet that splits at semicolons would start a new cell inside a name.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["scan", "time", "visit", "device", *Place._fields, *Reading._fields])
        rows = 1
        for number, scan in enumerate(scans, 1):
            if (rows := rows + len(scan.readings)) > MAX_LINES:
                raise InputError(f"a table could not be read back with over {MAX_LINES:,} rows; write a .jsonl.gz")
            for reading in scan.readings:
                if reading.age_s:  # a table has no place for how long the scan took
                    reading = reading._replace(age_s=max(reading.age_s - scan.took_s, 0.0))
                row = (number, scan.time, scan.visit, scan.device, *(scan.place or Place()), *reading)
                writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
        text.detach()
