"""Put the position to use."""

import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from kfdad import paths
from kfdad.cli.output import EXISTING_FILE, describe_event, say
from kfdad.errors import DeniedError, InputError, NotRunningError
from kfdad.records import Event, News
from kfdad.words import parse_duration

_CREDENTIAL = "mqtt-password"
_ETC = Path("/etc")


def run_as_service() -> None:
    logging.basicConfig(level=logging.INFO, format="kfdad: %(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


@click.command()
@click.option("--enter", multiple=True, metavar="NAME", help="A room, a site, or '*' for any room.")
@click.option("--leave", multiple=True, metavar="NAME", help="A room, a site, or '*' for any room.")
@click.option("--site", metavar="NAME", help="Only in this site.")
@click.option("--for", "stay", metavar="TIME", help="Only once the laptop has stayed there, or away, this long: 2m.")
@click.option(
    "--unobserved/--no-unobserved",
    default=None,
    help="Count moves during a suspend or pause. By default only --enter does.",
)
@click.option("--rules", type=EXISTING_FILE, help="By default, ~/.config/kfdad/rules.yaml.")
@click.argument("command", nargs=-1)
def on(
    enter: tuple[str, ...],
    leave: tuple[str, ...],
    site: str | None,
    stay: str | None,
    unobserved: bool | None,
    rules: Path | None,
    command: tuple[str, ...],
) -> None:
    """Run a command on entering or leaving a room or site.

    \b
    kfdad on --leave office -- loginctl lock-session

    It runs with no shell, and with KFDAD_EVENT, KFDAD_SITE, KFDAD_ROOM, KFDAD_FLOOR, KFDAD_X,
    KFDAD_Y and KFDAD_OBSERVED set. With no command, the rules come from a file.
    """
    from kfdad.integrations.hooks import run_hooks
    from kfdad.integrations.rules import Rule, ask_places, default_rules_path, read_rules

    if bool(command) != bool(enter or leave):
        raise click.UsageError("give --enter or --leave, then -- and a command")
    if command and not shutil.which(command[0]):
        raise InputError(f"there is no program {command[0]!r}; for a shell line, write: -- sh -c 'LINE'")
    options = command, site, parse_duration(stay) if stay else 0.0, unobserved
    chosen = [Rule(change, name, *options) for change, names in (("enter", enter), ("leave", leave)) for name in names]
    with suppress(NotRunningError):  # they are checked again once it runs
        places = ask_places() if chosen else None
        if places and places.rooms and (problem := next(filter(None, (rule.problem(places) for rule in chosen)), None)):
            raise InputError(problem)
    if rules or not chosen:
        if not (rules or default_rules_path().exists()):
            raise click.UsageError(f"give --enter or --leave and a command, or write {default_rules_path()}")
        chosen += read_rules(rules or default_rules_path())
    run_as_service()
    run_hooks(chosen, _shown())


def _shown() -> Iterator[News | None]:
    """Only on a terminal: a journal would keep a history of rooms."""
    from kfdad.integrations.following import follow

    for news in follow():
        if isinstance(news, Event) and sys.stderr.isatty():
            say(f"kfdad: {describe_event(news)}", err=True)
        yield news


@click.command()
@click.option("--host", required=True, envvar="KFDAD_MQTT_HOST", help="The broker.")
@click.option("--port", type=click.IntRange(1, 65535), envvar="KFDAD_MQTT_PORT", help="8883, or 1883 with --no-tls.")
@click.option(
    "--tls/--no-tls", default=True, envvar="KFDAD_MQTT_TLS", help="Without TLS, the network can read the room."
)
@click.option(
    "--ca-file", type=EXISTING_FILE, envvar="KFDAD_MQTT_CA_FILE", help="Trust this CA instead of the system's."
)
@click.option("--username", envvar="KFDAD_MQTT_USERNAME", help="For the broker.")
@click.option("--password-file", type=EXISTING_FILE, help=f"By default, the systemd credential {_CREDENTIAL}.")
@click.option(
    "--name", default=socket.gethostname, envvar="KFDAD_MQTT_NAME", help="The device; by default the host name."
)
@click.option(
    "--prefix", default="homeassistant", envvar="KFDAD_MQTT_PREFIX", help="Home Assistant's discovery prefix."
)
@click.option("--home", default="home", metavar="SITE", envvar="KFDAD_MQTT_HOME", help="Where the tracker is at home.")
@click.option("--remove", is_flag=True, help="Take the device out of Home Assistant, and end.")
def mqtt(
    host: str,
    port: int | None,
    tls: bool,
    ca_file: Path | None,
    username: str | None,
    password_file: Path | None,
    name: str,
    prefix: str,
    home: str,
    remove: bool,
) -> None:
    """Publish the room to Home Assistant."""
    from kfdad.integrations.following import follow
    from kfdad.integrations.mqtt import Bridge, Broker
    from kfdad.storage.files import numbered_lines

    if {"+", "#"} & set(prefix):
        raise click.BadParameter("it may not hold + or #", param_hint="--prefix")
    if password_file and not username:
        raise click.UsageError("a password needs --username")
    credential = Path(os.environ.get("CREDENTIALS_DIRECTORY", "/nonexistent"), _CREDENTIAL)
    source = password_file or (credential if credential.exists() else None)
    password = "".join(line for _, line in numbered_lines(source)).rstrip("\n") if source else None
    run_as_service()
    broker = Broker(host, port or (8883 if tls else 1883), tls, str(ca_file) if ca_file else None, username, password)
    bridge = Bridge(broker, name, prefix, home)
    bridge.remove() if remove else bridge.run(follow())


def _output_of(program: str, *arguments: object) -> str:
    """Nothing if the program is not installed."""
    command = [program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout if shutil.which(program) else ""


@click.command()
@click.argument("switch", type=click.Choice(["on", "off"]))
def geoclue(switch: str) -> None:
    """Give the indoor position to GeoClue, for GNOME Maps and Firefox."""
    from kfdad.integrations.geoclue import PROFILE, set_feed
    from kfdad.service.api import nmea

    if os.geteuid():
        raise DeniedError(f"this changes system settings; run `sudo kfdad geoclue {switch}`")
    version = re.search(r"(\d+)\.(\d+)", _output_of("/usr/libexec/geoclue", "--version"))
    reads_drop_ins = bool(version and tuple(map(int, version.groups())) >= (2, 7))
    set_feed(switch == "on", _ETC, paths.runtime_dir() / nmea.SOCKET, reads_drop_ins)
    if (_ETC / PROFILE).exists():
        _output_of("apparmor_parser", "--replace", _ETC / PROFILE)
    for words in (["daemon-reload"], ["restart", "kfdad.service"], ["try-restart", "geoclue.service"]):
        subprocess.run(["systemctl", "--quiet", *words], check=False)
    if switch == "on":
        say("GeoClue now gets the position of geo-referenced sites. From here on, GeoClue's own rules decide")
        say("who sees it, and not kfdad's: any application that GeoClue trusts can read it.")
    else:
        say("GeoClue no longer gets the position.")
