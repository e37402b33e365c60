"""Check everything that a position depends on, and name the cure for each fault."""

import sys
from collections.abc import Iterator

import click

from kfdad import client, manage
from kfdad.advice import Finding, Level, site_findings, store_findings
from kfdad.cli.card import card_rows, honours_channels
from kfdad.cli.output import Exit, describe, json_option, printable, progress, say_json, say_table
from kfdad.errors import DeniedError, KfdadError
from kfdad.integrations.rules import ask_places, default_rules_path, read_rules
from kfdad.protocol import Card, Health, Probe, SiteHealth, Status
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


def _rules() -> Iterator[Finding]:
    if not (path := default_rules_path()).exists():
        return
    try:
        rules, places = read_rules(path), ask_places()
    except (KfdadError, OSError) as error:
        yield Finding(Level.FAULT, f"rules: {error}")
        return
    problems = [problem for rule in rules if (problem := rule.problem(places))]
    yield from (Finding(Level.FAULT, f"{path}: {problem}") for problem in problems)
    if not problems:
        yield Finding(Level.OK, f"rules: each name in {path} means one place")


def _report_card(as_json: bool) -> None:
    with progress("Measuring the card", "runs", 1):
        card = manage.ask_for(Card, "card")
    say_json(card._asdict() | {"honours_channels": honours_channels(card)}) if as_json else say_table(
        list(card_rows(card))
    )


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
    yield from _rules()
    if manage.ask_for(Status, "status").sites and radio.level is not Level.FAULT:
        fix = client.get_position()
        yield Finding(_LEVELS[fix.state], f"position: {describe(fix)}")


@click.command()
@json_option
@click.option("--dismiss", is_flag=True, help="After damage to the store, accept what is left.")
@click.option("--radio", is_flag=True, help="Measure the Wi-Fi card instead. The report names no network or place.")
def doctor(as_json: bool, dismiss: bool, radio: bool) -> None:
    """Check the service, the adapter, permissions and surveys.

    Exits with 1 if there is a fault, such as a site that has become unreliable.
    """
    if radio:
        _report_card(as_json)
        return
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
