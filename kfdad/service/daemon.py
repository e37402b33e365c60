"""Wire the parts together, and run them until told to stop."""

import asyncio
import contextlib
import fcntl
import logging
import math
import os
import resource
import signal
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from kfdad import paths
from kfdad.bus import Bus
from kfdad.engine.messages import PauseSet, SitesSet
from kfdad.engine.policy import Live, Policy, Replayed
from kfdad.errors import DeniedError, InputError, KfdadError
from kfdad.positioning.tracking.site import Site
from kfdad.protocol import Status
from kfdad.radio.base import Radio
from kfdad.radio.replay import Replay
from kfdad.service import systemd
from kfdad.service.api import nmea
from kfdad.service.api.access import Access
from kfdad.service.api.control import Control
from kfdad.service.api.dbus import DbusApi
from kfdad.service.api.operations import Parts
from kfdad.service.api.sockets import Listener
from kfdad.service.api.stream import Stream
from kfdad.service.config import Config
from kfdad.service.loop import Loop
from kfdad.service.power import Power
from kfdad.service.surveys.library import Library
from kfdad.storage.modelfile import load_model
from kfdad.storage.scanlog import read_stream

log = logging.getLogger(__name__)

_STOPPING_S = 2.0
_PAUSE_FILE = "paused"


def open_radio(config: Config, bus: Bus) -> Radio:
    if config.backend != "replay":
        from kfdad.radio.auto import live_radio  # pyroute2 is large, and a replay does without

        return live_radio(config.backend, config.interface, bus)
    if config.replay is None:
        raise InputError("`backend: replay` needs `replay: LOG`")
    deque(read_stream(Path(config.replay)), 0)  # so that a bad line stops the daemon now and not midway
    return Replay(read_stream(Path(config.replay)), config.speed)


def policy_for(config: Config) -> Policy:
    return Replayed() if config.backend == "replay" else Live()


def _make_own(folder: Path, mode: int, variable: str) -> None:
    with contextlib.suppress(PermissionError):
        folder.mkdir(mode, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise DeniedError(f"no permission to write in {folder}; set {variable} to a folder of your own")


class Daemon:
    def __init__(self, configure: Callable[[], Config], radio: Callable[[Config, Bus], Radio] = open_radio) -> None:
        self._configure, self._open_radio = configure, radio
        self._config = config = configure()
        self._bus = Bus(config.bus)
        self._loop = Loop(radio(config, self._bus), policy_for(config))
        self._runtime_dir = paths.runtime_dir(config.runtime_dir)
        _make_own(self._runtime_dir, 0o755, "KFDAD_RUNTIME_DIR")
        self._library = self._open_library(config)
        # A pause outlasts a crash or an upgrade, but not a reboot.
        self._pause_file = self._runtime_dir / _PAUSE_FILE
        with contextlib.suppress(OSError, ValueError):
            self._loop.send(PauseSet(float(self._pause_file.read_text() or math.inf)))
        self._loop.on_status = self._show
        if self._library:
            self._loop.on_save = self._library.save

        access = Access(self._bus)
        DbusApi(self._bus, self._loop, access)
        Power(self._bus, self._loop)
        # Open to all where polkit decides about each caller.
        mode = 0o666 if access.serves_others else 0o600
        servers = {
            paths.POSITION_SOCKET: Stream(self._loop, access).serve,
            paths.CONTROL_SOCKET: Control(Parts(self._loop, self._library), access).serve,
            nmea.SOCKET: nmea.Nmea(self._loop).serve,
        }
        self._listeners = {name: Listener(self._runtime_dir / name, mode, serve) for name, serve in servers.items()}

    def _open_library(self, config: Config) -> Library | None:
        if config.model:
            self._loop.send(SitesSet([Site(load_model(Path(config.model)).model)]))
            return None
        state_dir = paths.state_dir(config.state_dir)
        if not os.access(state_dir, os.R_OK):  # on a disk that has turned read-only, the models can still serve
            _make_own(state_dir, 0o700, "KFDAD_STATE_DIR")
        try:
            fcntl.flock(os.open(state_dir, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise KfdadError(f"another kfdad uses {state_dir}; stop it, or set KFDAD_STATE_DIR") from None
        return Library(state_dir, self._loop, config.method)

    async def run(self) -> None:
        running, stopping = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            running.add_signal_handler(number, stopping.set)
        reloading = asyncio.Event()
        running.add_signal_handler(signal.SIGHUP, reloading.set)
        jobs = [self._bus.run(), self._loop.run(), self._reload_when(reloading), stopping.wait()]
        tasks = [asyncio.create_task(job) for job in jobs + ([self._library.run()] if self._library else [])]
        watchdog = asyncio.create_task(systemd.feed_watchdog(lambda: self._loop.alive))
        try:
            await self._bus.tried.wait()  # or polkit could not be asked about the first caller
            inherited = systemd.inherited_sockets()
            for name, listener in self._listeners.items():
                if name != nmea.SOCKET or self._config.geoclue:
                    await listener.open(inherited.get(name))
            log.info("ready on %s", self._runtime_dir / paths.POSITION_SOCKET)
            systemd.notify("READY=1")
            self._show(self._loop.status())
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            systemd.notify("STOPPING=1")
            for listener in self._listeners.values():
                listener.close()
            for task in (*tasks, watchdog):
                task.cancel()
            if self._library:
                self._library.save_learned()
            await asyncio.wait(tasks, timeout=_STOPPING_S)  # for the training child to be reaped

    async def _reload_when(self, asked: asyncio.Event) -> None:
        while await asked.wait():
            asked.clear()
            systemd.notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
            try:
                await self._apply(self._configure())
                log.info("configuration reloaded")
            except (KfdadError, OSError) as error:
                log.error("keeping the old configuration: %s", error)
            systemd.notify("READY=1")

    async def _apply(self, new: Config) -> None:
        old = self._config
        if fixed := [key for key in ("runtime_dir", "state_dir", "bus", "model") if vars(new)[key] != vars(old)[key]]:
            raise InputError(f"a change of {fixed[0]} needs a restart")
        if any(vars(new)[key] != vars(old)[key] for key in ("backend", "interface", "replay", "speed")):
            self._loop.set_radio(self._open_radio(new, self._bus), policy_for(new))
        if self._library and new.method != old.method:
            self._library.changed(new.method)
        if new.geoclue != old.geoclue:
            self._listeners[nmea.SOCKET].close()
            if new.geoclue:
                await self._listeners[nmea.SOCKET].open()
        self._config = new

    def _show(self, status: Status) -> None:
        systemd.notify(f"STATUS={status.reason or status.state}")
        with contextlib.suppress(OSError):
            if status.paused:
                self._pause_file.write_text(str(status.paused_until or ""))
            else:
                self._pause_file.unlink()


def serve(configure: Callable[[], Config], radio: Callable[[Config, Bus], Radio] = open_radio) -> None:
    """`configure` is called again at each reload."""
    systemd.start_logging()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < hard and not os.environ.get("NOTIFY_SOCKET"):  # the unit sets the limit, and forbids this call
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))

    async def main() -> None:
        await Daemon(configure, radio).run()

    asyncio.run(main())
