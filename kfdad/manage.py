"""The client's side of the control socket, for the command line and the map. Not a public API."""

import contextlib
import json
import shutil
import socket
import sys
from collections.abc import Callable
from typing import IO, Any, TypeVar

from kfdad import paths
from kfdad.client import connect
from kfdad.errors import SENT_KINDS, NotRunningError
from kfdad.records import decoded

T = TypeVar("T")
Message = dict[str, Any]
_GONE = "kfdad went away in mid-request; what it had confirmed is kept"


def _warn(news: Message) -> None:
    if news["type"] == "warning":
        print(f"Warning: {news['message']}", file=sys.stderr)


class Session:
    """One request, for as long as it lasts. With `page`, the daemon refuses what the map may not ask for."""

    def __init__(self, op: str, arguments: Message, upload: IO[bytes] | None = None, page: bool = False) -> None:
        self._socket = connect(paths.runtime_dir() / paths.CONTROL_SOCKET)
        self._lines = self._socket.makefile("rb")
        self.send({"op": op, "arguments": arguments, "page": page, "bytes": upload.seek(0, 2) if upload else 0})
        if upload:
            upload.seek(0)
            with contextlib.suppress(ConnectionError):
                self._socket.sendfile(upload)

    def send(self, message: Message) -> None:
        # If the daemon has refused and hung up, its reason is still there to be read.
        with contextlib.suppress(ConnectionError):
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def hang_up(self) -> None:
        """Ends a recording, from any thread."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def finish(self, on_news: Callable[[Message], object] = _warn, download: IO[bytes] | None = None) -> Message:
        with self._socket, self._lines, contextlib.suppress(ConnectionError):
            for line in self._lines:
                if not line.endswith(b"\n"):
                    break
                message: Message = json.loads(line)
                if message["type"] == "error":
                    raise next(kind for kind in SENT_KINDS if kind.__name__ == message["kind"])(message["message"])
                if message["type"] != "done":
                    on_news(message)
                    continue
                if download is not None:
                    shutil.copyfileobj(self._lines, download)
                    if download.tell() != message["bytes"]:
                        break
                    download.seek(0)
                return dict(message["reply"])
        raise NotRunningError(_GONE)


def ask(op: str, upload: IO[bytes] | None = None, download: IO[bytes] | None = None, **arguments: Any) -> Message:
    """The reply, as JSON has it."""
    return Session(op, arguments, upload).finish(download=download)


def ask_for(reply: type[T], op: str, **arguments: Any) -> T:
    """The reply, as its record in `kfdad.protocol`."""
    return decoded(reply, ask(op, **arguments))
