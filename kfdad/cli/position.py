"""Ask the running daemon."""

import sys

import click

from kfdad import client, manage
from kfdad.cli.output import Exit, json_option, say, say_fix, say_json, say_table
from kfdad.records import Fix, known_fields


def exit_code(fix: Fix) -> Exit:
    if (fix.reason or "").startswith("no permission:"):
        return Exit.DENIED
    return {"located": Exit.OK, "unknown": Exit.UNKNOWN, "unavailable": Exit.UNAVAILABLE}[fix.state]


@click.command()
@json_option
def where(as_json: bool) -> None:
    """Print where the laptop is now.

    Exits with 0 if it is located, 3 if the place is unknown, and 4 if there is no position to be had.
    """
    fix = client.get_position()
    say_fix(fix, as_json)
    sys.exit(exit_code(fix))


@click.command()
@json_option
def watch(as_json: bool) -> None:
    """Print each new position, until interrupted."""
    for fix in client.watch():
        say_fix(fix, as_json)
        if exit_code(fix) is Exit.DENIED:
            sys.exit(Exit.DENIED)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Print what the daemon is doing, without starting a scan."""
    from kfdad.protocol import Status

    reply = manage.ask_for(Status, "status")
    if as_json:
        say_json(known_fields(reply))
        return
    rows = [[key, str(value)] for key, value in known_fields(reply).items() if key not in ("paused", "revisions")]
    for site, revision, imported in reply.revisions or ():
        since = f", changed here since revision {imported} was imported" if imported not in (None, revision) else ""
        rows.append(["site", f"{site}: revision {revision}{since}"])
    say_table(rows)


@click.command()
def pause() -> None:
    """Stop all scanning, until `kfdad resume` or a reboot."""
    manage.ask("pause")
    say("Paused. `kfdad resume` starts again.")


@click.command()
def resume() -> None:
    """Scan again whenever somebody listens."""
    manage.ask("resume")
    say("Resumed.")
