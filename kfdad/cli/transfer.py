"""Surveys in and out."""

import gc
import shutil
import tempfile
from collections.abc import Iterable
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
from kfdad.cli.reading import SURVEY, Reading, opened, reading_options
from kfdad.errors import InputError
from kfdad.records import Scan
from kfdad.words import counted

if TYPE_CHECKING:
    from kfdad.importers import Options


def _kind_of(path: Path) -> str:
    return {".csv": "csv", ".jsonl": "log", ".json": "log", ".gz": "log", ".log": "log"}.get(
        path.suffix.lower(), "site"
    )


def _write_scans(path: Path, kind: str, scans: Iterable[Scan]) -> None:
    from kfdad.storage.csvfile import write_csv
    from kfdad.storage.scanlog import write_log

    (write_csv if kind == "csv" else write_log)(path, scans)
    say(f"Wrote {path}, as {'a table' if kind == 'csv' else 'a scan log'}.", err=True)


def _store(reading: Reading, file: Path, site: str | None, replace: bool, as_json: bool) -> protocol.Imported:
    from kfdad.storage.scanlog import encoded
    from kfdad.storage.sitefile import write_site

    imported = reading.imported
    with tempfile.TemporaryFile() as body:
        lines = (encoded(scan) for scan in reading if scan.place)
        write_site(body, imported.site, lines, imported.images, imported.learned, imported.revision)
        imported.skipped["scans with no place"] += reading.scans - reading.placed
        reading.say_contents(err=as_json)
        if lack := reading.lack_of_places():
            raise InputError(f"{file}: {lack}")
        reading.warn_of_names()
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
@click.argument("file", type=SURVEY)
@click.option("--site", metavar="NAME", help="By default, the site that shares access points, or a new one.")
@click.option("--replace", is_flag=True, help="Make the site what the file says, apart from your own recordings.")
@click.option("--output", "-o", type=NEW_FILE, metavar="LOG", help="Convert to a scan log, and store nothing.")
@reading_options
@yes_option
@json_option
def import_survey(
    file: Path,
    site: str | None,
    replace: bool,
    output: Path | None,
    options: "Options",
    yes: bool,
    as_json: bool,
) -> None:
    """Add a survey from a file: all of it, or nothing.

    FILE is a site file, a scan log, a table or a workbook, or the data of find3, whereami, WiGLE, Anyplace,
    GetSensorData or Indoor Location 2.0.
    """
    from kfdad.storage.files import is_standard_output

    if output and replace:
        raise click.UsageError("--output stores nothing, so there is nothing to --replace")
    if output:
        guard_output(output, yes, [file])
    gc.disable()  # millions of readings hold no cycles
    with opened(file, options) as reading:
        if output:
            _write_scans(output, _kind_of(output), reading)
            reading.say_contents(err=as_json or is_standard_output(output))
            reading.warn_of_names()
            if lack := reading.lack_of_places():
                say(f"Warning: {lack}. The log can be located or replayed, but is no survey.", err=True)
            if as_json:
                say_json({"changed": True, "scans": reading.scans})
            return
        reply = _store(reading, file, site, replace, as_json)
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
