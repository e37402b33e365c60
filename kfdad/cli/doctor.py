"""Check everything that a position depends on, and name the cure for each fault."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from kfdad import client, manage
from kfdad.cli.output import Exit, counted, describe, printable
from kfdad.errors import KfdadError

OK, NOTE, FAULT = ("ok", "green"), ("note", "yellow"), ("FAULT", "red")
_ENOUGH_ROUTERS = 3
_SHOWN = 5

Finding = tuple[tuple[str, str], str]


def _some(items: list[str]) -> str:
    distinct = list(dict.fromkeys(items))
    return "; ".join(distinct[:_SHOWN]) + (f" and {len(distinct) - _SHOWN} more" if len(distinct) > _SHOWN else "")


def _radio() -> Finding:
    try:
        probe = manage.ask("probe")
    except KfdadError as error:
        return FAULT, f"scan: {error}"
    networks, routers = counted(probe["networks"], "network"), counted(probe["routers"], "router")
    heard = f"scan: {probe['backend']} heard {networks} from {routers}"
    if probe["routers"] >= _ENOUGH_ROUTERS:
        return OK, heard
    return NOTE if probe["networks"] > 1 else FAULT, f"{heard}; telling rooms apart takes three routers or more"


def _site(name: str, health: dict[str, Any]) -> Iterator[Finding]:
    if health["failure"]:
        yield FAULT, f"{name}: training failed: {health['failure']}"
    if "confused" not in health:
        if not health["failure"]:
            yield NOTE, f"{name}: it has no scans yet; add some with `kfdad learn`"
        return
    figures = [f"mean error {health['error_m']:.1f} m"] if health["error_m"] is not None else []
    figures += [f"{health['room_hits']:.0%} of rooms right"] if health["room_hits"] is not None else []
    yield OK, f"{name}: the model is current" + (f"; held out, {' and '.join(figures)}" if figures else "")
    if confused := [" and ".join(pair) for pair in health["confused"]]:
        yield NOTE, f"{name}: confused: {_some(confused)}. Learn them again, at other spots"
    if offset_db := health["offset_db"]:
        yield NOTE, f"{name}: this card hears {offset_db:+.0f} dB against the survey's, which is allowed for"
    for key, what in (("gone", "no longer heard"), ("changed", "louder or fainter than surveyed")):
        if aps := health[key]:
            listed = _some([ap["bssid"] + (f" ({ap['shift_db']:+d} dB)" if key == "changed" else "") for ap in aps])
            yield (
                NOTE,
                f"{name}: {what}, and allowed for: {listed}. Survey again near {_some([ap['near'] for ap in aps])}",
            )
    if aps := health["travelling"]:
        listed = _some([ap["bssid"] for ap in aps])
        yield NOTE, f"{name}: travels with the laptop: {listed}. `kfdad survey ignore` leaves it out for good"
    if offset_db or health["gone"] or health["changed"] or health["travelling"]:
        yield NOTE, f"{name}: kfdad learned that by itself; `kfdad survey reset` drops it"


def _findings() -> Iterator[Finding]:
    try:
        manage.ask("status")
    except KfdadError as error:
        yield FAULT, f"service: {error}"
        return
    yield OK, "service: it is running, and you may read the position"
    yield (radio := _radio())
    try:
        sites = manage.ask("health")["sites"]
    except KfdadError as error:
        yield NOTE, f"surveys: {error}"
    else:
        yield (OK, "surveys: you may manage them") if sites else (FAULT, "surveys: none yet; run `kfdad learn ROOM`")
        for name, health in sites.items():
            yield from _site(name, health)
    if manage.ask("status")["sites"] and radio[0] is not FAULT:
        fix = client.get_position()
        yield {"located": OK, "unknown": NOTE, "unavailable": FAULT}[fix.state], f"position: {describe(fix)}"


@click.command()
def doctor() -> None:
    """Check the service, the adapter, permissions and surveys."""
    faults = 0
    for (label, colour), text in _findings():
        click.echo(f"{click.style(f'{label:5}', fg=colour)} {printable(text)}")
        faults += label == FAULT[0]
    sys.exit(Exit.FAILED if faults else Exit.OK)
