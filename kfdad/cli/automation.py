"""Put the position to use."""

import logging
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import click

from kfdad import paths
from kfdad.cli.output import EXISTING_FILE, say
from kfdad.errors import DeniedError, InputError

_CREDENTIAL = "mqtt-password"


def _run_as_service() -> None:
    logging.basicConfig(level=logging.INFO, format="kfdad: %(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


@click.command()
@click.option("--enter", multiple=True, metavar="NAME", help="A room or a site.")
@click.option("--leave", multiple=True, metavar="NAME", help="A room or a site.")
@click.option("--site", metavar="NAME", help="Only in this site.")
@click.option("--rules", type=EXISTING_FILE, help="By default, ~/.config/kfdad/rules.yaml.")
@click.argument("command", nargs=-1)
def on(
    enter: tuple[str, ...], leave: tuple[str, ...], site: str | None, rules: Path | None, command: tuple[str, ...]
) -> None:
    """Run a command on entering or leaving a room or site.

    \b
    kfdad on --leave office -- loginctl lock-session

    It runs with no shell, and with KFDAD_EVENT, KFDAD_SITE, KFDAD_ROOM, KFDAD_FLOOR, KFDAD_X
    and KFDAD_Y set. With no command, the rules come from a file.
    """
    import shutil

    from kfdad.integrations.hooks import Rule, default_rules_path, read_rules, run_hooks
    from kfdad.integrations.presence import Event, follow

    if bool(command) != bool(enter or leave):
        raise click.UsageError("give --enter or --leave, then -- and a command")
    if command and not shutil.which(command[0]):
        raise InputError(f"there is no program {command[0]!r}; for a shell line, write: -- sh -c 'LINE'")
    chosen = [
        Rule(change, name, command, site) for change, names in (("enter", enter), ("leave", leave)) for name in names
    ]
    if rules or not chosen:
        if not (rules or default_rules_path().exists()):
            raise click.UsageError(f"give --enter or --leave and a command, or write {default_rules_path()}")
        chosen += read_rules(rules or default_rules_path())
    _run_as_service()

    def show(event: Event) -> None:
        """So that a misspelt name is noticed. Only on a terminal: a journal would keep a history of rooms."""
        if sys.stderr.isatty():
            say(f"kfdad: {event.change} {event.kind} {event.name}", err=True)

    run_hooks(chosen, follow(), show)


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
@click.option("--remove", is_flag=True, help="Take the sensor out of Home Assistant, and end.")
def mqtt(
    host: str,
    port: int | None,
    tls: bool,
    ca_file: Path | None,
    username: str | None,
    password_file: Path | None,
    name: str,
    prefix: str,
    remove: bool,
) -> None:
    """Publish the room to Home Assistant."""
    from kfdad.integrations.mqtt import Bridge, Broker
    from kfdad.integrations.presence import follow
    from kfdad.storage.files import numbered_lines

    if {"+", "#"} & set(prefix):
        raise click.BadParameter("it may not hold + or #", param_hint="--prefix")
    if password_file and not username:
        raise click.UsageError("a password needs --username")
    credential = Path(os.environ.get("CREDENTIALS_DIRECTORY", "/nonexistent"), _CREDENTIAL)
    source = password_file or (credential if credential.exists() else None)
    password = "".join(line for _, line in numbered_lines(source)).rstrip("\n") if source else None
    _run_as_service()
    broker = Broker(host, port or (8883 if tls else 1883), tls, str(ca_file) if ca_file else None, username, password)
    bridge = Bridge(broker, name, prefix)
    bridge.remove() if remove else bridge.run(follow())


@click.command()
@click.argument("switch", type=click.Choice(["on", "off"]))
def geoclue(switch: str) -> None:
    """Give the indoor position to GeoClue, for GNOME Maps and Firefox."""
    from kfdad.integrations.geoclue import set_feed
    from kfdad.service import config
    from kfdad.service.api import nmea

    if os.geteuid():
        raise DeniedError(f"this changes system settings; run `sudo kfdad geoclue {switch}`")
    set_feed(switch == "on", config.DEFAULT_PATH, nmea.GEOCLUE_DIR, paths.runtime_dir() / nmea.SOCKET)
    # GeoClue's socket does not start the daemon as the others do, so the daemon must start at boot.
    at_boot = "enable" if switch == "on" else "disable"
    for action, unit in ((at_boot, "kfdad"), ("reload-or-restart", "kfdad"), ("try-restart", "geoclue")):
        subprocess.run(["systemctl", "--quiet", action, f"{unit}.service"], check=False)
    if switch == "on":
        say("GeoClue now gets the position of geo-referenced sites. From here on, GeoClue's own rules decide")
        say("who sees it, and not kfdad's: any application that GeoClue trusts can read it.")
    else:
        say("GeoClue no longer gets the position.")
