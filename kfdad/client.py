"""Ask the running daemon where the laptop is. Standard library only.

>>> from kfdad import client
>>> client.get_position().room  # doctest: +SKIP
'kitchen'
"""

import json
import socket
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from kfdad import paths
from kfdad.errors import DeniedError, KfdadError, NotRunningError
from kfdad.records import Fix

__all__ = ["DeniedError", "Fix", "KfdadError", "NotRunningError", "get_position", "watch"]

PROTOCOL = 1
# The daemon gives up on a slow radio after 23 s, and may first have to start.
_FIRST_FIX_TIMEOUT_S = 40.0


def connect(path: Path) -> socket.socket:
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.connect(str(path))
    except OSError as error:
        sock.close()
        if isinstance(error, PermissionError):
            raise DeniedError(
                f"no permission to open {path}: that daemon serves only the user who started it"
            ) from None
        raise NotRunningError(
            f"kfdad is not running at {path} ({error.strerror or error}); start it with"
            " `sudo systemctl start kfdad`, or try `kfdad demo`"
        ) from None
    return sock


def watch(path: Path | None = None) -> Generator[Fix, None, None]:
    """Each new fix, starting with a fresh one. The daemon scans for as long as this stays open.

    Raises NotRunningError if the daemon is not there or goes away.
    """
    with connect(path or paths.runtime_dir() / paths.POSITION_SOCKET) as sock, sock.makefile("rb") as lines:
        sock.settimeout(_FIRST_FIX_TIMEOUT_S)
        try:
            for line in lines:
                if not line.endswith(b"\n"):
                    break
                message = json.loads(line)
                if message["type"] == "fix":
                    sock.settimeout(None)
                    yield Fix.from_dict(message)
                elif message["type"] == "hello" and message["protocol"] != PROTOCOL:
                    raise KfdadError(f"the daemon speaks protocol {message['protocol']}, not {PROTOCOL}; upgrade kfdad")
        except (TimeoutError, ConnectionError):
            raise NotRunningError("kfdad does not answer; see `systemctl status kfdad`") from None
    raise NotRunningError("kfdad closed the connection")


def get_position(path: Path | None = None) -> Fix:
    """A fresh fix. It takes a scan, and so a few seconds, unless one is at hand."""
    with closing(watch(path)) as fixes:
        return next(fixes)
