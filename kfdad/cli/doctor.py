"""Check everything that a position depends on, and name the cure for each fault."""

import sys
from collections.abc import Iterator

import click

from kfdad import client, manage
from kfdad.cli.advice import Finding, Level, site_findings, store_findings
from kfdad.cli.output import Exit, describe, json_option, printable, say_json
from kfdad.errors import DeniedError, KfdadError
from kfdad.protocol import Health, Probe, SiteHealth, Status
from kfdad.words import counted

_COLOURS = {Level.OK: "green", Level.NOTE: "yellow", Level.FAULT: "red"}
_LEVELS = {"located": Level.OK, "unknown": Level.NOTE, "unavailable": Level.FAULT}
_ENOUGH_ROUTERS = 3


def _radio() -> Finding:
    try:
        probe = manage.ask_for(Probe, "probe")
    except KfdadError as error:
        return Finding(Level.FAULT, f"scan: {error}")
    networks, routers = counted(probe.networks, "network"), counted(probe.routers, "router")
    heard = f"scan: {probe.backend} heard {networks} from {routers}"
    if probe.routers >= _ENOUGH_ROUTERS:
        return Finding(Level.OK, heard)
    level = Level.NOTE if probe.networks > 1 else Level.FAULT
    return Finding(level, f"{heard}; telling rooms apart takes three routers or more")


def _surveys(sites: dict[str, SiteHealth]) -> Iterator[Finding]:
    if manage.ask_for(Status, "status").revisions is None:
        yield Finding(Level.NOTE, "surveys: this daemon serves one model file, and has none")
        return
    try:
        health = manage.ask_for(Health, "examine")
    except KfdadError as error:
        yield Finding(Level.NOTE if isinstance(error, DeniedError) else Level.FAULT, f"surveys: {error}")
        return
    sites.update(health.sites)
    yield from (Finding(level, f"store: {text}") for level, text in store_findings(health))
    if sites:
        yield Finding(Level.OK, "surveys: you may manage them")
    elif not health.damage:
        yield Finding(Level.FAULT, "surveys: none yet; run `kfdad learn ROOM`")
    for name, its in sites.items():
        yield from (Finding(level, f"{name}: {text}") for level, text in site_findings(its))


def _findings(sites: dict[str, SiteHealth]) -> Iterator[Finding]:
    """Also fills in `sites`."""
    try:
        manage.ask("status")
    except KfdadError as error:
        yield Finding(Level.FAULT, f"service: {error}")
        return
    yield Finding(Level.OK, "service: it is running, and you may read the position")
    yield (radio := _radio())
    yield from _surveys(sites)
    if manage.ask_for(Status, "status").sites and radio.level is not Level.FAULT:
        fix = client.get_position()
        yield Finding(_LEVELS[fix.state], f"position: {describe(fix)}")


@click.command()
@json_option
@click.option("--dismiss", is_flag=True, help="After damage to the store, accept what is left.")
def doctor(as_json: bool, dismiss: bool) -> None:
    """Check the service, the adapter, permissions and surveys.

    Exits with 1 if there is a fault, such as a site that has become unreliable.
    """
    if dismiss:
        manage.ask("dismiss")
    sites: dict[str, SiteHealth] = {}
    findings = []
    for finding in _findings(sites):
        findings.append(finding)
        if not as_json:
            click.echo(f"{click.style(f'{finding.level:5}', fg=_COLOURS[finding.level])} {printable(finding.text)}")
    healthy = all(finding.level is not Level.FAULT for finding in findings)
    if as_json:
        listed = [{"level": level.lower(), "text": text} for level, text in findings]
        say_json({"ok": healthy, "findings": listed, "sites": sites})
    sys.exit(Exit.OK if healthy else Exit.FAILED)
