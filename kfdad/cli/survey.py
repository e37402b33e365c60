"""Look over and correct the stored surveys."""

import json
from datetime import datetime
from typing import Any

import click

from kfdad import manage
from kfdad.cli.learn import parse_numbers
from kfdad.cli.output import WHEN, confirm, json_option, require_yes, say, say_json, say_table, site_option, yes_option
from kfdad.errors import DoubtError, InputError
from kfdad.protocol import Change, Edited, Latest, Listing, Log, Networks, SiteListing, Visit
from kfdad.records import EARLIEST_REAL_TIME
from kfdad.words import counted, when


@click.group()
def survey() -> None:
    """List, correct, undo, redo or forget what was surveyed."""


def _when(time: float | None) -> str:
    return when(time) if time and time > EARLIEST_REAL_TIME else ""


def _report(reply: Edited, as_json: bool, sentence: str) -> None:
    if as_json:
        say_json(reply)
    else:
        say(sentence if reply.changed else "That is so already; nothing has changed.")


def _described(change: Change) -> str:
    scans = f", {counted(change.scans, 'scan')}" if change.scans else ""
    return f"{change.what} (change {change.number}{scans}, in {change.site})"


def _visit_row(visit: Visit) -> list[str]:
    point = "walk" if visit.walk else "" if visit.x is None else f"{visit.x:.1f},{visit.y:.1f}"
    cells = (f"  {visit.visit}", visit.room, point, visit.floor, visit.scans, _when(visit.time), visit.device)
    return [str(cell or "-") for cell in cells]


def _say_site(site: SiteListing) -> None:
    scans = sum(visit.scans for visit in site.visits)
    say(f"{site.name}: {counted(len(site.visits), 'visit')}, {counted(scans, 'scan')}")
    if rooms := [f"{room} ({counted(count, 'scan')}{', drawn' * drawn})" for room, count, drawn in site.rooms]:
        say(f"  rooms: {', '.join(rooms)}")
    if site.visits:
        say_table([["  visit", "room", "point", "floor", "scans", "time", "device"], *map(_visit_row, site.visits)])


@survey.command("list")
@site_option
@json_option
def list_visits(site: str | None, as_json: bool) -> None:
    """List each site's rooms and visits."""
    if as_json:  # as it came, since there may be very many visits
        listed = manage.ask("list", site=site)["sites"]
        keys = ("revision", "rooms", "visits")
        click.echo(json.dumps([{"site": each["name"], **{key: each[key] for key in keys}} for each in listed]))
        return
    sites = manage.ask_for(Listing, "list", site=site).sites
    for each in sites:
        _say_site(each)
    if not sites:
        say("There is no survey yet. `kfdad learn ROOM` starts one.")


@survey.command()
@site_option
@json_option
def log(site: str | None, as_json: bool) -> None:
    """List the changes, the oldest first."""
    changes = manage.ask_for(Log, "log", site=site).changes
    if as_json:
        say_json(changes)
    elif changes:
        rows = [
            [str(number), _when(time) or "-", site, f"{scans:,}" if scans else "-", what + " [undone]" * undone]
            for number, site, what, time, scans, undone in changes
        ]
        say_table([["change", "time", "site", "new scans", "what"], *rows])
    else:
        say("There are no changes.")


@survey.command()
@click.argument("change", type=int, required=False)
@yes_option
@json_option
def undo(change: int | None, yes: bool, as_json: bool) -> None:
    """Take back the latest change. Nothing is erased.

    With CHANGE, a number from `kfdad survey log`, it is refused unless that is the latest.
    """
    if change is None:
        if (latest := manage.ask_for(Latest, "latest").undo) is None:
            raise InputError("there is nothing to undo")
        if latest.scans and not yes:
            confirm(f"Undo {_described(latest)}?")
        change = latest.number
    reply = manage.ask_for(Edited, "undo", change=change)
    assert reply.change
    _report(reply, as_json, f"Undid {_described(reply.change)}. `kfdad survey redo` brings it back.")


@survey.command()
@click.argument("change", type=int, required=False)
@json_option
def redo(change: int | None, as_json: bool) -> None:
    """Bring back the change that was undone last, or any other by its number."""
    if change is None:
        if (latest := manage.ask_for(Latest, "latest").redo) is None:
            raise InputError("there is nothing to redo")
        change = latest.number
    reply = manage.ask_for(Edited, "redo", change=change)
    assert reply.change
    _report(reply, as_json, f"Redid {_described(reply.change)}.")


@survey.command()
@click.argument("name", metavar="[ROOM]", required=False)
@click.option("--room", help="The same as ROOM.")
@click.option("--visit", "visits", type=int, multiple=True, help="Its number in `kfdad survey list`; may be repeated.")
@click.option("--at", metavar="X,Y", help="Scans at this point.")
@click.option("--floor", help="Scans on this floor.")
@click.option("--device", help="Scans from this device.")
@click.option("--since", type=WHEN, metavar="TIME", help="Such as 2027-01-31 or '2027-01-31 14:00'.")
@click.option("--until", type=WHEN, metavar="TIME", help="Scans before this time.")
@site_option
@json_option
def remove(name: str | None, at: str | None, site: str | None, as_json: bool, **conditions: Any) -> None:
    """Remove the scans that meet every condition given. It can be undone."""
    conditions["room"] = name or conditions["room"]
    if at:
        conditions["x"], conditions["y"] = parse_numbers(at, "--at", "X,Y")
    where = {
        key: value.timestamp() if isinstance(value, datetime) else value
        for key, value in conditions.items()
        if value is not None
    }
    reply = manage.ask_for(Edited, "remove", site=site, where=where)
    _report(reply, as_json, f"Removed {counted(reply.scans, 'scan')}. `kfdad survey undo` brings them back.")


@survey.command()
@click.argument("names", metavar="[OLD] NEW", nargs=-1)
@click.option("--visit", "visits", type=int, multiple=True, help="Put this visit in the room NEW; may be repeated.")
@click.option("--floor", "is_floor", is_flag=True, help="OLD and NEW are floors.")
@site_option
@json_option
def rename(names: tuple[str, ...], visits: tuple[int, ...], is_floor: bool, site: str | None, as_json: bool) -> None:
    """Rename a room, a site or a floor, or put a visit in another room.

    Renaming a room or a floor to another's name merges the two.
    """
    if len(names) != (1 if visits else 2) or (visits and is_floor):
        raise click.UsageError("give OLD NEW, or --floor OLD NEW, or --visit N ROOM")
    if visits:
        reply = manage.ask_for(Edited, "move", where={"visits": visits}, to={"room": names[0]}, site=site)
    else:
        reply = manage.ask_for(Edited, "rename_floor" if is_floor else "rename", old=names[0], new=names[1], site=site)
    what = reply.change.what if reply.change else ""
    _report(reply, as_json, f"{'Moved' if visits else 'Renamed'} {what.partition(' ')[2]}.")


@survey.command()
@click.argument("site")
@yes_option
@json_option
def forget(site: str, yes: bool, as_json: bool) -> None:
    """Erase a site and its history for good."""
    if not yes:
        require_yes(f"Erase the site {site}? This cannot be undone.")
    _report(manage.ask_for(Edited, "forget", site=site), as_json, f"Forgot {site}.")


@survey.command()
@site_option
@json_option
def networks(site: str | None, as_json: bool) -> None:
    """List a site's networks: in use, gone, changed, new, adopted, travelling or ignored."""
    found = manage.ask_for(Networks, "networks", site=site).networks
    if as_json:
        say_json(found)
    else:
        say_table([[each.bssid or "-", each.status, each.ssid or ""] for each in found])


@survey.command()
@click.argument("network")
@click.option("--off", is_flag=True, help="Use the network again.")
@site_option
@json_option
def ignore(network: str, off: bool, site: str | None, as_json: bool) -> None:
    """Leave out a network, by name or BSSID, such as a phone's hotspot.

    It need not have been heard yet. A name covers every network that has it, now or later.
    """
    reply = manage.ask_for(Edited, "ignore", network=network, ignored=not off, site=site)
    what = counted(reply.networks, "network") if reply.networks else f"{network}, which the survey has not heard"
    _report(reply, as_json, f"{'Using' if off else 'Ignoring'} {what}.")


@survey.command()
@site_option
@json_option
def reset(site: str | None, as_json: bool) -> None:
    """Drop what kfdad has learned by itself since the survey. It can be undone."""
    _report(manage.ask_for(Edited, "reset", site=site), as_json, "kfdad goes by the survey alone again.")


@survey.command()
@click.option("--point", "points", multiple=True, metavar="X,Y,LAT,LON", help="Give it twice, for points far apart.")
@click.option("--off", is_flag=True, help="Remove the geo-reference.")
@site_option
@json_option
def georeference(points: tuple[str, ...], off: bool, site: str | None, as_json: bool) -> None:
    """Tie a site to the Earth, so that its fixes have latitude and longitude."""
    if len(points) != (0 if off else 2):
        raise click.UsageError("give --point twice, or --off")
    keys = ("x", "y", "latitude", "longitude")
    anchors = [dict(zip(keys, parse_numbers(point, "--point", "X,Y,LAT,LON"), strict=True)) for point in points]
    try:
        reply = manage.ask_for(Edited, "geo", geo=anchors or None, site=site, careful=True)
    except DoubtError as doubt:
        say(f"Warning: {doubt}.", err=True)
        confirm("Use these points all the same?")
        reply = manage.ask_for(Edited, "geo", geo=anchors or None, site=site)
    _report(reply, as_json, f"The site's fixes {'no longer' if off else 'now'} have latitude and longitude.")
