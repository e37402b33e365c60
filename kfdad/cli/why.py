"""Show what speaks for and against each likely place."""

import json
import sys
from typing import Any

import click

from kfdad import manage
from kfdad.cli.output import counted, describe, json_option, say, say_table
from kfdad.cli.position import exit_code
from kfdad.records import Fix

_SHOWN = 4


def _row(side: str, witness: dict[str, Any]) -> list[str]:
    heard, expected = witness["heard_dbm"], witness["expected_dbm"]
    levels = ["silent" if heard is None else f"{heard} dBm", "never" if expected is None else f"{expected} dBm"]
    return [f"  {side}", witness["bssid"], witness["ssid"] or "", *levels]


def _say_candidate(candidate: dict[str, Any], with_site: bool) -> None:
    name = candidate["room"] or "around {x:.1f},{y:.1f} on floor {floor}".format(**candidate)
    name += f" in {candidate['site']}" if with_site else ""
    sides = {"for": candidate["for"], "against": candidate["against"]}
    click.echo()
    tally = f"{counted(len(sides['for']), 'router')} for, {len(sides['against'])} against"
    say(f"{name} ({candidate['probability']:.0%}): {tally}")
    if rows := [_row(side, witness) for side, witnesses in sides.items() for witness in witnesses[:_SHOWN]]:
        say_table([["", "network", "", "heard", "expected"], *rows], right_from=3)


@click.command()
@json_option
def why(as_json: bool) -> None:
    """Show the likeliest rooms, and the networks for and against each.

    The exit status is that of `kfdad where`.
    """
    reply = manage.ask("why")
    fix = Fix.from_dict(reply["fix"])
    if as_json:
        click.echo(json.dumps(reply))
        sys.exit(exit_code(fix))
    say(describe(fix))
    for candidate in reply["candidates"]:
        _say_candidate(candidate, len({each["site"] for each in reply["candidates"]}) > 1)
    if reply["candidates"]:
        click.echo()
        say("A part of the site that was never surveyed: {unsurveyed:.0%}. Elsewhere: {elsewhere:.0%}.".format(**reply))
    elif fix.state == "unknown":
        say("None of the networks in range is in any survey.")
    if unused := reply["unused"]:
        loudest = f"{unused[0]['ssid'] or unused[0]['bssid']}, at {unused[0]['heard_dbm']} dBm"
        say(f"Heard but not used: {counted(len(unused), 'network')}. The loudest is {loudest}.")
    sys.exit(exit_code(fix))
