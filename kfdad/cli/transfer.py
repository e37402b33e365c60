"""Surveys in and out."""

import gc
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from kfdad import manage
from kfdad.cli.learn import site_sentence
from kfdad.cli.output import NEW_FILE, confirm, counted, progress, refuse_overwriting, say, site_option, yes_option
from kfdad.errors import InputError
from kfdad.records import Scan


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
    from kfdad.storage.importers.header import ROLES

    columns = {role.lower(): header for role, _, header in (pair.partition("=") for pair in pairs)}
    if not (columns.keys() <= ROLES.keys() and all(columns.values())):
        raise click.BadParameter(f"write ROLE=HEADER, with a role from {', '.join(ROLES)}", param_hint="--column")
    return columns


@click.command("import")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--site", metavar="NAME", help="By default, the site that shares access points, or a new one.")
@click.option("--output", "-o", type=NEW_FILE, metavar="LOG", help="Convert to a scan log, and store nothing.")
@click.option("--column", multiple=True, metavar="ROLE=HEADER", help="Name a table's column, such as room=Zimmer.")
@click.option("--unheard", type=float, metavar="VALUE", help="What a table writes for an access point not heard.")
@click.option("--day-first/--month-first", default=None, help="How a table's dates such as 01/02/2027 are meant.")
@click.option("--scanner", type=click.Choice(["nmcli", "iwlist", "macos"]), default="nmcli", help="What whereami used.")
def import_survey(
    file: Path,
    site: str | None,
    output: Path | None,
    column: tuple[str, ...],
    unheard: float | None,
    day_first: bool | None,
    scanner: str,
) -> None:
    """Add a survey from a file: all of it, or nothing.

    FILE is a site file, a scan log, a find3 dump, a whereami folder, a GetSensorData log or a table.
    """
    from kfdad.storage.importers import Options, read_import
    from kfdad.storage.scanlog import scan_line
    from kfdad.storage.sitefile import write_site

    gc.disable()  # millions of readings hold no cycles
    imported = read_import(file, Options(_columns(column), unheard, scanner, day_first))
    scans, skipped = imported.scans, imported.skipped
    placed = [scan for scan in scans if scan.place]
    aps = {reading.bssid for scan in scans for reading in scan.readings}
    say(f"Read {imported.format}: {counted(len(scans), 'scan')}, {counted(len(aps), 'access point')}.")
    if rooms := Counter(scan.place.room for scan in scans if scan.place and scan.place.room):
        say(
            "  rooms: "
            + ", ".join(f"{room} ({count})" for room, count in rooms.most_common(12))
            + ", ..." * (len(rooms) > 12)
        )
    if not output:
        skipped["scans with no place"] += len(scans) - len(placed)
    for note in (*imported.notes, *(f"skipped {what}: {count:,}" for what, count in skipped.items() if count)):
        say(f"  {note}")

    if output:
        refuse_overwriting(output, file)
        _write_scans(output, _kind_of(output), progress("Writing", "scans", iterable=scans))
        return
    if not (placed or imported.images):
        raise InputError(f"{file}: no scan has a room, or x and y; name those columns with --column ROLE=HEADER")
    with tempfile.TemporaryFile() as body:
        write_site(
            body,
            imported.site,
            map(scan_line, progress("Sending", "scans", iterable=placed)),
            imported.images,
            imported.learned,
        )
        with progress("Storing and training", "sites", 1):
            reply = manage.upload("import", body, site=site)
    say(site_sentence(reply["site"], reply["new"]))
    repeats = f"; {reply['duplicates']:,} were there already" if reply["duplicates"] else ""
    say(f"Stored {counted(reply['scans'], 'scan')}{repeats}.")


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
    from kfdad.storage.files import replacing
    from kfdad.storage.sitefile import SiteFile

    kind = kind or _kind_of(file)
    if str(file) == "-":
        raise click.BadParameter("for standard output, write /dev/stdout", param_hint="FILE")
    if file.is_file() and not yes:
        confirm(f"Replace {file}?")
    with tempfile.TemporaryFile() as body:
        reply = manage.download("export", body, site=site)
        if kind == "site":
            with replacing(file) as output:
                shutil.copyfileobj(body, output)
            say(f"Wrote {file}, as a site file with {counted(reply['scans'], 'scan')} of {reply['site']}.", err=True)
        else:
            source = SiteFile(body, "the export")
            _write_scans(
                file, kind, progress("Writing", "scans", reply["scans"], source.site.with_rooms(source.scans()))
            )
