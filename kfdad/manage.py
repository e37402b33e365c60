"""The client's side of the control socket, for the command line and the map. Not a public API."""

import contextlib
import json
import shutil
import socket
import sys
from collections.abc import Callable
from typing import IO, Any

from kfdad import paths
from kfdad.client import connect
from kfdad.errors import DeniedError, DoubtError, InputError, KfdadError, NotRunningError, RadioError

Message = dict[str, Any]
_ERRORS = {kind.__name__: kind for kind in (DeniedError, DoubtError, InputError, RadioError)}
_GONE = "kfdad went away in mid-request; what it had confirmed is kept"


def _warn(news: Message) -> None:
    if news["type"] == "warning":
        print(f"Warning: {news['message']}", file=sys.stderr)


class Session:
    """One request, for as long as it lasts."""

    def __init__(self, op: str, **request: Any) -> None:
        self._socket = connect(paths.runtime_dir() / paths.CONTROL_SOCKET)
        self._lines = self._socket.makefile("rb")
        self.send({"op": op, **{key: value for key, value in request.items() if value is not None}})

    def send(self, message: Message) -> None:
        # If the daemon has refused and hung up, its reason is still there to be read.
        with contextlib.suppress(ConnectionError):
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def upload(self, body: IO[bytes]) -> None:
        with contextlib.suppress(ConnectionError):
            self._socket.sendfile(body)

    def hang_up(self) -> None:
        """Ends a recording, from any thread."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def finish(self, on_news: Callable[[Message], object] = _warn, body: IO[bytes] | None = None) -> Message:
        with self._socket, self._lines, contextlib.suppress(ConnectionError):
            for line in self._lines:
                if not line.endswith(b"\n"):
                    break
                message: Message = json.loads(line)
                if message["type"] == "error":
                    raise _ERRORS.get(message["kind"], KfdadError)(message["message"])
                if message["type"] != "done":
                    on_news(message)
                    continue
                if body is not None:
                    shutil.copyfileobj(self._lines, body)
                    if body.tell() != message["bytes"]:
                        break
                del message["type"]
                return message
        raise NotRunningError(_GONE)


def ask(op: str, **request: Any) -> Message:
    return Session(op, **request).finish()


def upload(op: str, body: IO[bytes], **request: Any) -> Message:
    size = body.seek(0, 2)
    body.seek(0)
    session = Session(op, bytes=size, **request)
    session.upload(body)
    return session.finish()


def download(op: str, body: IO[bytes], **request: Any) -> Message:
    reply = Session(op, **request).finish(body=body)
    body.seek(0)
    return reply
