"""Real processes for tests and benchmarks: a private bus, the daemon, and the command line."""

import contextlib
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

from fakes.surveyed import FLAT

ROOT = Path(__file__).parent.parent
KFDAD = [sys.executable, "-m", "kfdad"]
_BUS_CONFIG = """<busconfig><type>custom</type><listen>{address}</listen><auth>EXTERNAL</auth>
<limit name="max_connections_per_user">1000</limit>
<policy context="default"><allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


def until(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def accepts(path):
    with socket.socket(socket.AF_UNIX) as sock:
        return not sock.connect_ex(str(path))


def kfdad(*arguments, status=0, **options):
    done = subprocess.run(
        [*KFDAD, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        **{"stdin": subprocess.DEVNULL, **options},
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


class PrivateBus:
    def __init__(self, folder):
        self._socket, self._config = folder / "bus", folder / "bus.conf"
        self.address = f"unix:path={self._socket}"
        self._config.write_text(_BUS_CONFIG.format(address=self.address))
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["dbus-daemon", "--nofork", f"--config-file={self._config}"], stderr=subprocess.DEVNULL
        )
        until(lambda: accepts(self._socket))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def send(self, method, path="/org/kfdad/Locator1", **options):
        """Call the daemon with dbus-send, a client that we did not write."""
        member = method if "." in method else f"org.kfdad.Locator1.{method}"
        command = ["dbus-send", f"--bus={self.address}", "--print-reply", "--dest=org.kfdad.Locator1", path, member]
        done = subprocess.run(command, capture_output=True, text=True, timeout=40, **options)
        return done.stdout + done.stderr


class Daemon:
    """The real daemon in a process of its own: by default on a fake kernel, in the simulated flat."""

    def __init__(self, folder):
        self.folder, self.process = folder, None
        self.socket, self.state = folder / "run" / "position.sock", folder / "state"
        self.config = folder / "config.yaml"
        self.config.write_text("")
        self.carry_to("kitchen")

    def start(self, *serve_arguments, prefix=()):
        fake = [sys.executable, "-m", "fakes.laptop", self.folder / "world.json", self.config]
        command = [*KFDAD, "serve", "--config", self.config, *serve_arguments] if serve_arguments else fake
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*prefix, *map(str, command)], stderr=log, cwd=ROOT)
        until(lambda: accepts(self.socket.with_name("control.sock")) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, kill=False):
        if self.process and self.process.poll() is None:
            self.process.kill() if kill else self.process.terminate()
            assert self.process.wait(20) == 0 or kill, self.log

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def set_world(self, **world):
        (self.folder / "world.new").write_text(json.dumps(world))
        (self.folder / "world.new").replace(self.folder / "world.json")

    def carry_to(self, room, **more):
        self.set_world(building="flat", at=FLAT.rooms[room].place()[:2], **more)

    def subscribe(self):
        return Subscriber(self.socket)


class Subscriber:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(30)
        self._lines = self.socket.makefile("rb")
        self.hello = self.read_any()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._lines.close()
        self.socket.close()

    def read_any(self):
        return json.loads(self._lines.readline() or "null")

    def read(self):
        """The next fix."""
        return next((each for each in iter(self.read_any, None) if each["type"] == "fix"), None)

    def read_until(self, **wanted):
        fixes = iter(self.read, None)
        return next(fix for fix in fixes if all(value in fix.get(key, "") for key, value in wanted.items()))
