"""What the commands share: exit codes, common options, and text that is safe on a terminal."""

import enum
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from kfdad.errors import InputError
from kfdad.records import Event, Fix, plain


class Exit(enum.IntEnum):
    OK = 0
    FAILED = 1
    INPUT = 2
    UNKNOWN = 3
    UNAVAILABLE = 4
    NOT_RUNNING = 5
    DENIED = 6
    INTERRUPTED = 130


EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
WHEN = click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"])
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
site_option = click.option("--site", metavar="NAME", help="The site, if there are several.")


def printable(text: str) -> str:
    """Strangers name networks, and an escape sequence in a name must not reach the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def say(text: str, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_table(rows: Sequence[Sequence[str]], right_from: int | None = None) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        aligned = (
            cell.rjust(width) if right_from is not None and index >= right_from else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        say("  ".join(aligned).rstrip())


def describe(fix: Fix) -> str:
    if fix.state == "unavailable":
        return f"unavailable: {fix.reason}"
    if fix.state == "unknown" and fix.site:
        nearest = [f"; nearest is {room} ({chance:.0%})" for room, chance in (fix.rooms or {}).items()]
        return f"unknown: in {fix.site}, but at no surveyed place{nearest[0] if nearest else ''}"
    if fix.state == "unknown":
        return "unknown: this is no surveyed place"
    parts = [
        fix.room and f"{fix.room} ({fix.room_probability or 0:.0%})",
        fix.floor and f"floor {fix.floor}",
        fix.x is not None and f"x {fix.x:.1f} y {fix.y:.1f} m, within {fix.radius_m:.1f} m",
    ]
    return ", ".join(part for part in parts if part)


def describe_event(event: Event) -> str:
    where = f" in {event.site}" if event.kind == "room" else ""
    return f"{event.change} {event.kind} {event.name}{where}{'' if event.observed else ' (unobserved)'}"


def say_json(record: object) -> None:
    click.echo(json.dumps(plain(record)))


def say_fix(fix: Fix, as_json: bool) -> None:
    click.echo(json.dumps(fix.to_dict()) if as_json else printable(describe(fix)))


def progress(what: str, unit: str, total: int | None = None, iterable: Any = None) -> Any:
    """A bar on a terminal, and nothing when piped."""
    from tqdm import tqdm

    return tqdm(iterable, what, total, unit=f" {unit}", leave=False, disable=None)


def confirm(question: str) -> None:
    """As `rm` does, it asks a person and takes a script at its word."""
    if sys.stdin.isatty():
        click.confirm(printable(question), abort=True, err=True)


def require_yes(question: str) -> None:
    """For what cannot be undone, a script must say so beforehand."""
    if not sys.stdin.isatty():
        raise InputError(f"{question} There is no terminal to ask on, so nothing was done; add --yes")
    confirm(question)


def guard_output(
    output: Path, yes: bool, inputs: Sequence[Path], remakes: Callable[[Path], bool] | None = None
) -> None:
    """A file that is there already may be a survey, unless `remakes` knows it for one that this command makes."""
    from kfdad.storage.files import is_standard_output

    if not output.is_file():
        return
    if any(output.samefile(each) for each in inputs):
        raise click.BadParameter(f"{output} is also an input, and would be lost")
    if not (yes or is_standard_output(output) or not output.stat().st_size or (remakes and remakes(output))):
        require_yes(f"Replace {output}?")
