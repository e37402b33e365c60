"""Read a survey in any format, for `import`, `train` and `evaluate`."""

import functools
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kfdad import fields
from kfdad.cli.output import EXISTING_FILE, progress, say
from kfdad.records import Scan
from kfdad.words import counted

if TYPE_CHECKING:
    from kfdad.importers import Imported, Options

SURVEY = click.Path(exists=True, path_type=Path)
_LISTED_ROOMS = 12
_OPTIONS = {
    "columns": click.option(
        "--column", "columns", multiple=True, metavar="ROLE=HEADER", help="Name a table's column: room=Zimmer."
    ),
    "header": click.option(
        "--header", metavar="NAMES", help="For a table that has none, such as ...,x,y where ... is the levels."
    ),
    "coordinates": click.option("--coordinates", type=EXISTING_FILE, help="A second table, with each row's place."),
    "sheet": click.option("--sheet", metavar="NAME", help="Which sheet of a workbook."),
    "unheard": click.option(
        "--unheard", type=float, metavar="VALUE", help="What a table writes for a network not heard."
    ),
    "latitude": click.option(
        "--latitude", type=click.Choice(["x", "y"]), help="Which is which, if x and y are degrees."
    ),
    "day_first": click.option(
        "--day-first/--month-first", default=None, help="How dates such as 01/02/2027 are meant."
    ),
    "scanner": click.option(
        "--scanner", type=click.Choice(["nmcli", "iwlist", "macos"]), default="nmcli", help="What whereami used."
    ),
}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them all as its argument `options`."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        from kfdad.importers import Options

        given = {name: arguments.pop(name) for name in _OPTIONS}
        command(options=Options(_columns(given.pop("columns")), **given), **arguments)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS.values()), with_options)


def _columns(pairs: tuple[str, ...]) -> dict[str, str]:
    from kfdad.importers.header import ROLES

    columns = {role.lower(): header for role, _, header in (pair.partition("=") for pair in pairs)}
    if not (columns.keys() <= ROLES.keys() and all(columns.values())):
        raise click.BadParameter(f"write ROLE=HEADER, with a role from {', '.join(ROLES)}", param_hint="--column")
    return columns


class Reading:
    """A file's scans, counted as they pass: a large one is never in memory."""

    def __init__(self, imported: "Imported") -> None:
        self.imported = imported
        self._rooms: Counter[str | None] = Counter()
        self._bssids: set[str] = set()
        self.scans = self.placed = 0

    def __iter__(self) -> Iterator[Scan]:
        for scan in progress("Reading", "scans", iterable=self.imported.scans):
            self.scans += 1
            self._bssids.update(reading.bssid for reading in scan.readings)
            if scan.place:
                self.placed += 1
                self._rooms[scan.place.room] += 1
            yield scan

    def say_contents(self, err: bool) -> None:
        counts = f"{counted(self.scans, 'scan')}, {counted(len(self._bssids), 'access point')}"
        say(f"Read {self.imported.format}: {counts}.", err)
        if rooms := [f"{room} ({count})" for room, count in self._rooms.most_common() if room]:
            say(f"  rooms: {', '.join(rooms[:_LISTED_ROOMS])}{', ...' * (len(rooms) > _LISTED_ROOMS)}", err)
        skipped = (f"skipped {what}: {count:,}" for what, count in self.imported.skipped.items() if count)
        for note in (*self.imported.notes, *skipped):
            say(f"  {note}", err)

    def warn_of_names(self) -> None:
        if names := sorted(bssid for bssid in self._bssids if not fields.is_mac(bssid)):
            which = (
                "none of the access points has"
                if len(names) == len(self._bssids)
                else f"{names[0]!r} and {len(names) - 1:,} more lack"
            )
            say(f"Warning: {which} a BSSID, so no live scan can match them. They serve only for study.", err=True)

    def lack_of_places(self) -> str | None:
        if self.placed or not self.scans:
            return None
        return (
            "no scan has a room, or x and y" + "; name those columns with --column ROLE=HEADER" * self.imported.is_table
        )


@contextmanager
def opened(path: Path, options: "Options") -> Iterator[Reading]:
    from kfdad.importers import read_import

    if path.is_file() or path.is_dir():
        yield Reading(read_import(path, options))
        return
    # Recognising a format takes more than one look, which a pipe does not allow.
    with path.open("rb") as pipe, tempfile.NamedTemporaryFile(prefix="input-") as file:
        shutil.copyfileobj(pipe, file)
        file.flush()
        yield Reading(read_import(Path(file.name), options))
