"""Readiness, the watchdog, passed-in sockets and the journal. Outside systemd, all of it does nothing."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

daemon: Any
journal: Any
try:
    daemon, journal = import_module("systemd.daemon"), import_module("systemd.journal")
except ImportError:  # an extra, because pip would have to compile it
    daemon = journal = None


def notify(message: str) -> None:
    if daemon:
        with contextlib.suppress(OSError):  # nobody listens
            daemon.notify(message)


def inherited_sockets() -> dict[str, socket.socket]:
    """By the names of their files."""
    sockets = [socket.socket(fileno=descriptor) for descriptor in daemon.listen_fds()] if daemon else []
    return {Path(sock.getsockname()).name: sock for sock in sockets}


def start_logging() -> None:
    """The journal keeps every argument of a record: never log a position, room, site, SSID or BSSID."""
    in_journal = journal and "JOURNAL_STREAM" in os.environ and "NOTIFY_SOCKET" in os.environ
    handler = journal.JournalHandler(SYSLOG_IDENTIFIER="kfdad") if in_journal else logging.StreamHandler()
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[handler])
    # It would log the bytes of any netlink attribute that it cannot decode.
    logging.getLogger("pyroute2").setLevel(logging.CRITICAL)


async def feed_watchdog(alive: Callable[[], bool]) -> None:
    """The tracker runs on this loop, so this runs only while the tracker is not stuck."""
    interval_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 2e6
    while interval_s:
        if alive():
            notify("WATCHDOG=1")
        await asyncio.sleep(interval_s)
