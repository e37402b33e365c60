"""Ask the running daemon."""

import sys
import time

import click

from kfdad import client, manage
from kfdad.cli.output import Exit, describe_event, json_option, say, say_fix, say_json, say_table
from kfdad.reasons import Reason
from kfdad.records import Event, Fix, known_fields
from kfdad.words import parse_duration, when

_TOLD_OTHERWISE = ("paused", "paused_until", "revisions")


def exit_code(fix: Fix) -> Exit:
    if fix.code == Reason.DENIED:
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
@click.option("--events", is_flag=True, help="Print each entering and leaving instead.")
@json_option
def watch(events: bool, as_json: bool) -> None:
    """Print each new position, until interrupted.

    It rides out a restart of the daemon, with a position that is unavailable meanwhile.
    """
    for news in client.follow(Fix, Event):
        if isinstance(news, Event):
            if events:
                say_json(news.to_dict()) if as_json else say(describe_event(news))
        elif not events:
            say_fix(news, as_json)
        elif news.reason:
            say(f"kfdad: {news.reason}", err=True)
        if isinstance(news, Fix) and exit_code(news) is Exit.DENIED:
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
    rows = [[key, str(value)] for key, value in known_fields(reply).items() if key not in _TOLD_OTHERWISE]
    if reply.paused_until:
        rows.append(["paused", f"until {when(reply.paused_until)}"])
    for site, revision, imported in reply.revisions or ():
        since = f", changed here since revision {imported} was imported" if imported not in (None, revision) else ""
        rows.append(["site", f"{site}: revision {revision}{since}"])
    say_table(rows)


@click.command()
@click.option("--for", "length", metavar="TIME", help="Resume by itself after this long, such as 2h or 45m.")
def pause(length: str | None) -> None:
    """Stop all scanning, until `kfdad resume` or a reboot."""
    for_s = parse_duration(length) if length else None
    manage.ask("pause", for_s=for_s)
    say(f"Paused{f' until {when(time.time() + for_s)}' if for_s else ''}. `kfdad resume` starts again.")


@click.command()
def resume() -> None:
    """Scan again whenever somebody listens."""
    manage.ask("resume")
    say("Resumed.")
