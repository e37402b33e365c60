"""A survey as CSV with a row for each reading, safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from kfdad.records import Place, Reading, Scan
from kfdad.storage.files import replacing
from kfdad.storage.importers.cells import as_text


def write_csv(path: Path, scans: Iterable[Scan]) -> None:
    with replacing(path) as file:
        # The byte-order mark is what tells Excel that the text is UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        # Text is quoted, or a spreadsheet that splits at semicolons would start a new cell inside a name.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["scan", "time", "visit", "device", *Place._fields, *Reading._fields])
        for number, scan in enumerate(scans, 1):
            for reading in scan.readings:
                row = (number, scan.time, scan.visit, scan.device, *(scan.place or Place()), *reading)
                writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
        text.detach()
