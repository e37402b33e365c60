"""Surveys in and out."""

import gc
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kfdad import manage, protocol
from kfdad.cli.learn import site_sentence
from kfdad.cli.output import (
    NEW_FILE,
    confirm,
    guard_output,
    json_option,
    progress,
    say,
    say_json,
    site_option,
    yes_option,
)
from kfdad.errors import InputError
from kfdad.records import Scan
from kfdad.words import counted

if TYPE_CHECKING:
    from kfdad.importers import Imported

_LISTED_ROOMS = 12


def _kind_of(path: Path) -> str:
    return {".csv": "csv", ".jsonl": "log", ".json": "log", ".gz": "log", ".log": "log"}.get(
        path.suffix.lower(), "site"
    )


def _write_scans(path: Path, kind: str, scans: Iterable[Scan]) -> None:
    from kfdad.storage.csvfile import write_csv
    from kfdad.storage.scanlog import write_log

    (write_csv if kind == "csv" else write_log)(path, scans)
    say(f"Wrote {path}, as {'a table' if kind == 'csv' else 'a scan log'}.", err=True)


def _columns(pairs: tuple[str, ...]) -> dict[str, str]:
    from kfdad.importers.header import ROLES

    columns = {role.lower(): header for role, _, header in (pair.partition("=") for pair in pairs)}
    if not (columns.keys() <= ROLES.keys() and all(columns.values())):
        raise click.BadParameter(f"write ROLE=HEADER, with a role from {', '.join(ROLES)}", param_hint="--column")
    return columns


class _Tally:
    """What a file held, counted as it passes: a large one is never in memory."""

    def __init__(self, imported: "Imported") -> None:
        self._imported = imported
        self._rooms: Counter[str | None] = Counter()
        self._bssids: set[str] = set()
        self.scans = self.placed = 0

    def __iter__(self) -> Iterator[Scan]:
        for scan in progress("Reading", "scans", iterable=self._imported.scans):
            self.scans += 1
            self._bssids.update(reading.bssid for reading in scan.readings)
            if scan.place:
                self.placed += 1
                self._rooms[scan.place.room] += 1
            yield scan

    def say(self, err: bool) -> None:
        imported = self._imported
        say(
            f"Read {imported.format}: {counted(self.scans, 'scan')}, {counted(len(self._bssids), 'access point')}.", err
        )
        if rooms := [f"{room} ({count})" for room, count in self._rooms.most_common() if room]:
            say(f"  rooms: {', '.join(rooms[:_LISTED_ROOMS])}{', ...' * (len(rooms) > _LISTED_ROOMS)}", err)
        for note in (*imported.notes, *(f"skipped {what}: {n:,}" for what, n in imported.skipped.items() if n)):
            say(f"  {note}", err)


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    """Recognising a format takes more than one look, which a pipe does not allow."""
    if path.is_file() or path.is_dir():
        yield path
        return
    with path.open("rb") as pipe, tempfile.NamedTemporaryFile(prefix="input-") as file:
        shutil.copyfileobj(pipe, file)
        file.flush()
        yield Path(file.name)


def _store(imported: "Imported", file: Path, site: str | None, replace: bool, as_json: bool) -> protocol.Imported:
    from kfdad.storage.scanlog import encoded
    from kfdad.storage.sitefile import write_site

    tally = _Tally(imported)
    with tempfile.TemporaryFile() as body:
        lines = (encoded(scan) for scan in tally if scan.place)
        write_site(body, imported.site, lines, imported.images, imported.learned, imported.revision)
        imported.skipped["scans with no place"] += tally.scans - tally.placed
        tally.say(err=as_json)
        if not (tally.placed or imported.is_whole_site):
            raise InputError(f"{file}: no scan has a room, or x and y; name those columns with --column ROLE=HEADER")
        name = file.absolute().name[:100].encode(errors="replace").decode()
        with progress("Storing and training", "sites", 1):
            return manage.ask_for(
                protocol.Imported,
                "import",
                upload=body,
                site=site,
                file=name,
                replace=replace,
                scans_only=not imported.is_whole_site,
            )


def _say_stored(reply: protocol.Imported, replace: bool) -> None:
    if replace and not reply.changed:
        say(f'The site "{reply.site}" is as the file says already; nothing has changed.')
    elif replace and not reply.new:
        counts = f"{counted(reply.scans, 'scan')} added, {reply.updated:,} updated and {reply.removed:,} removed"
        say(f'The site "{reply.site}" is now as the file says: {counts}. `kfdad survey undo` takes that back.')
    else:
        say(site_sentence(reply.site, reply.new))
        repeats = f"; {reply.duplicates:,} were there already" if reply.duplicates else ""
        say(f"Stored {counted(reply.scans, 'scan')}{repeats}.")
    if reply.kept:
        say(f"Kept {counted(reply.kept, 'scan')} of your own recordings.")


@click.command("import")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--site", metavar="NAME", help="By default, the site that shares access points, or a new one.")
@click.option("--replace", is_flag=True, help="Make the site what the file says, apart from your own recordings.")
@click.option("--output", "-o", type=NEW_FILE, metavar="LOG", help="Convert to a scan log, and store nothing.")
@click.option("--column", multiple=True, metavar="ROLE=HEADER", help="Name a table's column, such as room=Zimmer.")
@click.option("--unheard", type=float, metavar="VALUE", help="What a table writes for an access point not heard.")
@click.option("--day-first/--month-first", default=None, help="How a table's dates such as 01/02/2027 are meant.")
@click.option("--scanner", type=click.Choice(["nmcli", "iwlist", "macos"]), default="nmcli", help="What whereami used.")
@yes_option
@json_option
def import_survey(
    file: Path,
    site: str | None,
    replace: bool,
    output: Path | None,
    column: tuple[str, ...],
    unheard: float | None,
    day_first: bool | None,
    scanner: str,
    yes: bool,
    as_json: bool,
) -> None:
    """Add a survey from a file: all of it, or nothing.

    FILE is a site file, a scan log, a find3 dump, a whereami folder, a GetSensorData log or a table.
    """
    from kfdad.importers import Options, read_import
    from kfdad.storage.files import is_standard_output

    if output and replace:
        raise click.UsageError("--output stores nothing, so there is nothing to --replace")
    if output:
        guard_output(output, yes, [file])
    gc.disable()  # millions of readings hold no cycles
    with _as_file(file) as readable:
        imported = read_import(readable, Options(_columns(column), unheard, scanner, day_first))
        if output:
            _write_scans(output, _kind_of(output), tally := _Tally(imported))
            tally.say(err=as_json or is_standard_output(output))
            if as_json:
                say_json({"changed": True, "scans": tally.scans})
            return
        reply = _store(imported, file, site, replace, as_json)
    say_json(reply) if as_json else _say_stored(reply, replace)
    if reply.conflicts:
        differences = "; ".join(reply.conflicts)
        say(f"Warning: the file conflicts with the site, which was left as it is there: {differences}.", err=True)
        say("`kfdad import --replace` makes the site what the file says.", err=True)


@click.command()
@click.argument("file", type=NEW_FILE)
@site_option
@click.option("--format", "kind", type=click.Choice(["site", "log", "csv"]), help="By default, told by FILE's name.")
@yes_option
def export(file: Path, site: str | None, kind: str | None, yes: bool) -> None:
    """Write a site to a file.

    FILE.jsonl or FILE.jsonl.gz is a scan log, and FILE.csv a table. Any other name gets the whole
    site, with its plans, for another laptop to import.
    """
    from kfdad.storage.files import is_standard_output, replacing
    from kfdad.storage.sitefile import SiteFile

    kind = kind or _kind_of(file)
    if file.is_file() and not (yes or is_standard_output(file)):
        confirm(f"Replace {file}?")
    with tempfile.TemporaryFile() as body:
        reply = manage.ask_for(protocol.Download, "export", download=body, site=site)
        if kind == "site":
            with replacing(file) as output:
                shutil.copyfileobj(body, output)
            say(f"Wrote {file}, as a site file with {counted(reply.scans, 'scan')} of {reply.site}.", err=True)
        elif not reply.scans:
            raise InputError(f"{reply.site} has no scans; name the file .kfdad to export its plans")
        else:
            source = SiteFile(body, "the export")
            _write_scans(file, kind, progress("Writing", "scans", reply.scans, source.site.with_rooms(source.scans())))
