"""The real daemon on a simulated walk, with private sockets, store and bus."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click

from kfdad import client, manage
from kfdad.cli.browser import no_browser_option, run_map
from kfdad.cli.output import describe, say
from kfdad.errors import KfdadError, NotRunningError

_DATA = Path(__file__).parent.parent / "demo"
_TERMINAL_SPEED, _MAP_SPEED = 10, 2
_MAP_LAPS = 50
_START_TIMEOUT_S = 30


@contextlib.contextmanager
def _running(*command: object, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    # Its own session, so that Ctrl-C reaches the demo first and the demo cleans up.
    with (
        log.open("ab") as file,
        subprocess.Popen(list(map(str, command)), stderr=file, start_new_session=True) as child,
    ):
        try:
            yield child
        finally:
            child.terminate()


@contextlib.contextmanager
def _private_daemon(folder: Path, walk: Path, speed: float) -> Iterator[None]:
    bus, log = f"unix:path={folder}/bus", folder / "log"
    os.environ.update(KFDAD_RUNTIME_DIR=str(folder), KFDAD_STATE_DIR=str(folder / "state"), DBUS_SYSTEM_BUS_ADDRESS=bus)
    (folder / "config.yaml").touch()
    with contextlib.ExitStack() as stack:
        if shutil.which("dbus-daemon"):
            stack.enter_context(_running("dbus-daemon", "--session", "--nofork", f"--address={bus}", log=log))
        options = "--config", folder / "config.yaml", "--replay", walk, "--speed", speed
        daemon = stack.enter_context(_running(sys.executable, "-P", "-m", "kfdad", "serve", *options, log=log))
        deadline_s = time.monotonic() + _START_TIMEOUT_S
        while True:
            with contextlib.suppress(NotRunningError):
                manage.ask("status")
                break
            if daemon.poll() is not None or time.monotonic() > deadline_s:
                raise KfdadError(f"the demo's daemon did not start: {log.read_text()[-500:]}")
            time.sleep(0.05)
        with (_DATA / "flat.site").open("rb") as site:
            manage.ask("import", upload=site, file="the simulated survey")
        yield


@click.command()
@click.option("--map", "on_map", is_flag=True, help="Show it in the browser, until Ctrl-C.")
@no_browser_option
def demo(on_map: bool, no_browser: bool) -> None:
    """Try kfdad on a simulated walk, with no Wi-Fi and no root."""
    from kfdad.evaluation.metrics import Outcome, summarise
    from kfdad.storage.scanlog import read_log, write_log

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    walk = list(read_log(_DATA / "walk.jsonl.gz"))
    say("Starting the real daemon on a simulated flat, and training it on a simulated survey.")
    with tempfile.TemporaryDirectory(prefix="kfdad-demo-") as name:
        log, lap_s = Path(name, "walk.jsonl"), walk[-1].time - walk[0].time + 2
        laps = range(_MAP_LAPS if on_map else 1)
        write_log(log, (scan._replace(time=scan.time + lap * lap_s) for lap, scan in itertools.product(laps, walk)))
        with _private_daemon(Path(name), log, _MAP_SPEED if on_map else _TERMINAL_SPEED):
            if on_map:
                run_map(0, no_browser)
                return
            say("")
            say(f"{'really in':13}kfdad says")
            truth, outcomes = {scan.time: scan.place for scan in walk}, []
            for fix in itertools.takewhile(lambda fix: fix.state != "unavailable", client.watch()):
                if place := truth[fix.time]:
                    say(f"{place.room:13}{describe(fix)}")
                    outcomes.append(Outcome(fix, place))
    figures = summarise(outcomes)
    say("")
    rooms = f"the right room in {figures['room']:.0%} of {len(outcomes)} simulated scans"
    say(f"Mean error {figures['mean_m']:.1f} m, and {rooms}.")
    say("`kfdad demo --map` shows the same walk in the browser.")
