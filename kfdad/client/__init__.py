"""Ask the running daemon where the laptop is. Standard library only; `kfdad.client.aio` is the same for asyncio.

>>> from kfdad import client
>>> client.get_position().room  # doctest: +SKIP
'kitchen'
"""

import socket
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from kfdad.client.follower import CHUNK_BYTES, FIRST_FIX_TIMEOUT_S, Follower, refusal, socket_path
from kfdad.errors import DeniedError, KfdadError, NoAnswerError, NotRunningError
from kfdad.records import Area, Event, Fix

__all__ = [
    "Area",
    "DeniedError",
    "Event",
    "Fix",
    "KfdadError",
    "NoAnswerError",
    "NotRunningError",
    "events",
    "follow",
    "get_position",
    "watch",
]


def connect(path: Path) -> socket.socket:
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.connect(str(path))
    except OSError as error:
        sock.close()
        raise refusal(path, error) from None
    return sock


def _receive(sock: socket.socket, timeout_s: float) -> bytes | None:
    sock.settimeout(timeout_s)
    try:
        return sock.recv(CHUNK_BYTES)
    except TimeoutError:
        return None
    except ConnectionError:
        return b""


def follow(
    *kinds: type, path: Path | None = None, timeout_s: float | None = None, patient: bool = False
) -> Generator[Any, None, None]:
    """Each `Fix`, `Event` or `Area`, as chosen, through restarts of the daemon. It scans for as long as this is open.

    Raises NotRunningError if the daemon is not there at the start, unless `patient`; and NoAnswerError if
    `timeout_s` passes with nothing to give.
    """
    follower = Follower(kinds, timeout_s, patient)
    while True:
        try:
            with connect(socket_path(path)) as sock:
                follower.connected()
                while True:
                    yield from follower.received(_receive(sock, follower.wait_s()))
        except NotRunningError as error:
            yield from follower.lost(error)
        time.sleep(follower.retry_s())


def watch(path: Path | None = None, timeout_s: float | None = None) -> Generator[Fix, None, None]:
    """Each new fix, starting with a fresh one. While the daemon is away, there is one that is `unavailable`."""
    return follow(Fix, path=path, timeout_s=timeout_s)


def events(path: Path | None = None, timeout_s: float | None = None) -> Generator[Event, None, None]:
    """Each entering and leaving, starting with where the laptop is. A restart of the daemon is no event."""
    return follow(Event, path=path, timeout_s=timeout_s)


def get_position(path: Path | None = None, timeout_s: float = FIRST_FIX_TIMEOUT_S) -> Fix:
    """A fresh fix. It takes a scan, and so a second or a few, unless one is at hand."""
    with closing(watch(path, timeout_s)) as fixes:
        return next(fixes)
