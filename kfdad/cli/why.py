"""Show what speaks for and against each likely place."""

import sys

import click

from kfdad import manage
from kfdad.cli.output import describe, json_option, say, say_json, say_table
from kfdad.cli.position import exit_code
from kfdad.protocol import Why
from kfdad.reports import Candidate, Witness
from kfdad.words import counted

_SHOWN = 4


def _row(side: str, witness: Witness) -> list[str]:
    heard, expected = witness.heard_dbm, witness.expected_dbm
    levels = ["silent" if heard is None else f"{heard} dBm", "never" if expected is None else f"{expected} dBm"]
    return [f"  {side}", witness.bssid, witness.ssid or "", *levels]


def _say_candidate(candidate: Candidate, with_site: bool) -> None:
    name = candidate.room or f"around {candidate.x:.1f},{candidate.y:.1f} on floor {candidate.floor}"
    name += f" in {candidate.site}" if with_site else ""
    sides = {"for": candidate.for_, "against": candidate.against}
    click.echo()
    tally = f"{counted(len(candidate.for_), 'router')} for, {len(candidate.against)} against"
    say(f"{name} ({candidate.probability:.0%}): {tally}")
    if rows := [_row(side, witness) for side, witnesses in sides.items() for witness in witnesses[:_SHOWN]]:
        say_table([["", "network", "", "heard", "expected"], *rows], right_from=3)


@click.command()
@json_option
def why(as_json: bool) -> None:
    """Show the likeliest rooms, and the networks for and against each.

    The exit status is that of `kfdad where`.
    """
    fix, explanation = manage.ask_for(Why, "why")
    if as_json:
        say_json({"fix": fix.to_dict(), **explanation._asdict()})
        sys.exit(exit_code(fix))
    candidates, unsurveyed, elsewhere, unused = explanation
    say(describe(fix))
    for candidate in candidates:
        _say_candidate(candidate, len({each.site for each in candidates}) > 1)
    if candidates:
        click.echo()
        say(f"A part of the site that was never surveyed: {unsurveyed:.0%}. Elsewhere: {elsewhere:.0%}.")
    elif fix.state == "unknown":
        say("None of the networks in range is in any survey.")
    if unused:
        loudest = f"{unused[0].ssid or unused[0].bssid}, at {unused[0].heard_dbm} dBm"
        say(f"Heard but not used: {counted(len(unused), 'network')}. The loudest is {loudest}.")
    sys.exit(exit_code(fix))
