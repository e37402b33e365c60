"""Check everything that a position depends on, and name the cure for each fault."""

import json
import sys
from collections.abc import Iterator

import click

from kfdad import client, manage
from kfdad.cli.advice import Finding, Health, Level, site_findings
from kfdad.cli.output import Exit, counted, describe, json_option, printable
from kfdad.errors import KfdadError

_COLOURS = {Level.OK: "green", Level.NOTE: "yellow", Level.FAULT: "red"}
_LEVELS = {"located": Level.OK, "unknown": Level.NOTE, "unavailable": Level.FAULT}
_ENOUGH_ROUTERS = 3


def _radio() -> Finding:
    try:
        probe = manage.ask("probe")
    except KfdadError as error:
        return Finding(Level.FAULT, f"scan: {error}")
    networks, routers = counted(probe["networks"], "network"), counted(probe["routers"], "router")
    heard = f"scan: {probe['backend']} heard {networks} from {routers}"
    if probe["routers"] >= _ENOUGH_ROUTERS:
        return Finding(Level.OK, heard)
    level = Level.NOTE if probe["networks"] > 1 else Level.FAULT
    return Finding(level, f"{heard}; telling rooms apart takes three routers or more")


def _findings(sites: dict[str, Health]) -> Iterator[Finding]:
    """Also fills in `sites`."""
    try:
        manage.ask("status")
    except KfdadError as error:
        yield Finding(Level.FAULT, f"service: {error}")
        return
    yield Finding(Level.OK, "service: it is running, and you may read the position")
    yield (radio := _radio())
    try:
        sites.update(manage.ask("health")["sites"])
    except KfdadError as error:
        yield Finding(Level.NOTE, f"surveys: {error}")
    else:
        none = Finding(Level.FAULT, "surveys: none yet; run `kfdad learn ROOM`")
        yield Finding(Level.OK, "surveys: you may manage them") if sites else none
        for name, health in sites.items():
            yield from (Finding(level, f"{name}: {text}") for level, text in site_findings(health))
    if manage.ask("status")["sites"] and radio.level is not Level.FAULT:
        fix = client.get_position()
        yield Finding(_LEVELS[fix.state], f"position: {describe(fix)}")


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the service, the adapter, permissions and surveys.

    Exits with 1 if there is a fault, such as a site that has become unreliable.
    """
    sites: dict[str, Health] = {}
    findings = []
    for finding in _findings(sites):
        findings.append(finding)
        if not as_json:
            click.echo(f"{click.style(f'{finding.level:5}', fg=_COLOURS[finding.level])} {printable(finding.text)}")
    healthy = all(finding.level is not Level.FAULT for finding in findings)
    if as_json:
        listed = [{"level": level.lower(), "text": text} for level, text in findings]
        click.echo(json.dumps({"ok": healthy, "findings": listed, "sites": sites}))
    sys.exit(Exit.OK if healthy else Exit.FAILED)
