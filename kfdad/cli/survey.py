"""Look over and correct the stored surveys."""

import json
from datetime import datetime
from typing import Any

import click

from kfdad import manage
from kfdad.cli.learn import parse_numbers
from kfdad.cli.output import confirm, counted, json_option, say, say_table, site_option, yes_option
from kfdad.records import EARLIEST_REAL_TIME

_WHEN = click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"])


@click.group()
def survey() -> None:
    """List, undo, remove, rename or forget what was surveyed."""


def _visit_row(visit: dict[str, Any]) -> list[str]:
    point = "walk" if visit["walk"] else "" if visit["x"] is None else f"{visit['x']:.1f},{visit['y']:.1f}"
    when = f"{datetime.fromtimestamp(visit['time']):%Y-%m-%d %H:%M}" if visit["time"] > EARLIEST_REAL_TIME else ""
    cells = (visit["visit"], visit["room"], point, visit["floor"], visit["scans"], when, visit["device"])
    return [str(cell or "-") for cell in cells]


@survey.command("list")
@site_option
@json_option
def list_visits(site: str | None, as_json: bool) -> None:
    """List each site's visits."""
    sites = manage.ask("list", site=site)["sites"]
    if as_json:
        click.echo(json.dumps([{"site": each["name"], "visits": each["visits"]} for each in sites]))
        return
    for each in sites:
        visits = each["visits"]
        say(f"{each['name']}: {counted(len(visits), 'visit')}, {counted(sum(v['scans'] for v in visits), 'scan')}")
        if visits:
            say_table(
                [
                    ["  visit", "room", "point", "floor", "scans", "time", "device"],
                    *([f"  {first}", *rest] for first, *rest in map(_visit_row, visits)),
                ]
            )
    if not sites:
        say("There is no survey yet. `kfdad learn ROOM` starts one.")


@survey.command()
@yes_option
def undo(yes: bool) -> None:
    """Take back the latest recording, import, removal or other change."""
    latest = manage.ask("latest")
    if latest["scans"] and not yes:
        confirm(f"Undoing {latest['latest']} erases {counted(latest['scans'], 'scan')} for good. Go on?")
    say(f"Undid {manage.ask('undo')['undone']}.")


@survey.command()
@click.argument("name", metavar="[ROOM]", required=False)
@click.option("--room", help="The same as ROOM.")
@click.option("--visit", "visits", type=int, multiple=True, help="Its number in `kfdad survey list`; may be repeated.")
@click.option("--floor", help="Scans on this floor.")
@click.option("--device", help="Scans from this device.")
@click.option("--since", type=_WHEN, metavar="TIME", help="Such as 2027-01-31 or '2027-01-31 14:00'.")
@click.option("--until", type=_WHEN, metavar="TIME", help="Scans before this time.")
@site_option
def remove(name: str | None, site: str | None, **conditions: Any) -> None:
    """Remove the scans that meet every condition given. It can be undone."""
    conditions["room"] = name or conditions["room"]
    where = {
        key: value.timestamp() if isinstance(value, datetime) else value
        for key, value in conditions.items()
        if value is not None
    }
    removed = manage.ask("remove", site=site, where=where)["scans"]
    say(f"Removed {counted(removed, 'scan')}. `kfdad survey undo` brings them back.")


@survey.command()
@click.argument("old")
@click.argument("new")
@site_option
def rename(old: str, new: str, site: str | None) -> None:
    """Rename a room or a site. Renaming a room to another's name merges the two."""
    say(f"Renamed the {manage.ask('rename', old=old, new=new, site=site)['renamed']} {old} to {new}.")


@survey.command()
@click.argument("site")
@yes_option
def forget(site: str, yes: bool) -> None:
    """Erase a site for good."""
    if not yes:
        confirm(f"Erase the site {site}? This cannot be undone")
    manage.ask("forget", site=site)
    say(f"Forgot {site}.")


@survey.command()
@site_option
@json_option
def networks(site: str | None, as_json: bool) -> None:
    """List a site's networks: in use, gone, changed, new, adopted, travelling or ignored."""
    found = manage.ask("networks", site=site)["networks"]
    if as_json:
        click.echo(json.dumps(found))
    else:
        say_table([[each["bssid"] or "-", each["status"], each["ssid"] or ""] for each in found])


@survey.command()
@click.argument("network")
@click.option("--off", is_flag=True, help="Use the network again.")
@site_option
def ignore(network: str, off: bool, site: str | None) -> None:
    """Leave out a network, by name or BSSID, such as a phone's hotspot.

    It need not have been heard yet. A name covers every network that has it, now or later.
    """
    changed = manage.ask("ignore", network=network, ignored=not off, site=site)["networks"]
    what = counted(changed, "network") if changed else f"{network}, which the survey has not heard"
    say(f"{'Using' if off else 'Ignoring'} {what}.")


@survey.command()
@site_option
def reset(site: str | None) -> None:
    """Drop what kfdad has learned by itself since the survey."""
    manage.ask("reset", site=site)
    say("kfdad goes by the survey alone again.")


@survey.command()
@click.option("--point", "points", multiple=True, metavar="X,Y,LAT,LON", help="Give it twice, for points far apart.")
@click.option("--off", is_flag=True, help="Remove the geo-reference.")
@site_option
def georeference(points: tuple[str, ...], off: bool, site: str | None) -> None:
    """Tie a site to the Earth, so that its fixes have latitude and longitude."""
    if len(points) != (0 if off else 2):
        raise click.UsageError("give --point twice, or --off")
    keys = ("x", "y", "latitude", "longitude")
    anchors = [dict(zip(keys, parse_numbers(point, "--point", "X,Y,LAT,LON"), strict=True)) for point in points]
    manage.ask("geo", geo=anchors or None, site=site)
    say(f"The site's fixes {'no longer' if off else 'now'} have latitude and longitude.")
