"""What the daemon's Unix sockets have in common: listening, and noticing that a client has left."""

import asyncio
import contextlib
import json
import select
import socket
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any

from kfdad import fields
from kfdad.errors import InputError, KfdadError
from kfdad.service.api.access import Caller

MAX_REQUEST_BYTES = 1 << 16
_BACKLOG = 512
_PARTING_S = 2.0


class Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.socket = writer.get_extra_info("socket")
        self.caller = Caller.at_other_end(self.socket)

    def write_json(self, message: dict[str, Any]) -> None:
        self.writer.write(json.dumps(message).encode() + b"\n")

    def warn(self, message: str) -> None:
        self.write_json({"type": "warning", "message": message})

    async def read_json(self, timeout_s: float | None) -> dict[str, Any] | None:
        try:
            async with asyncio.timeout(timeout_s):
                line = await self.reader.readline()
        except ValueError:
            raise InputError(f"a request may have at most {MAX_REQUEST_BYTES:,} bytes") from None
        return fields.json_object(line) if line else None

    async def until_gone(self, work: Coroutine[Any, Any, None]) -> None:
        """Do `work` until the client hangs up. One that only stops sending, as `nc` may, is still there."""
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        with select.epoll() as hangups:
            hangups.register(self.socket, 0)  # a hang-up is reported without asking
            loop.add_reader(hangups, task.cancel)
            try:
                await asyncio.wait([task])
            finally:
                loop.remove_reader(hangups)
                task.cancel()
        if not task.cancelled():
            task.result()


class Listener:
    """Serves one socket, whether systemd passed it in or not."""

    def __init__(self, path: Path, mode: int, serve: Callable[[Client], Awaitable[None]]) -> None:
        self._path, self._mode, self._serve = path, mode, serve
        self._tasks: set[asyncio.Task[Any]] = set()
        self._server: asyncio.Server | None = None
        self._inherited = False

    async def open(self, inherited: socket.socket | None = None) -> None:
        self._inherited = inherited is not None
        sock = inherited or self._bind()
        self._server = await asyncio.start_unix_server(
            self._accept, sock=sock, limit=MAX_REQUEST_BYTES, backlog=_BACKLOG
        )

    def close(self) -> None:
        # An inherited one stays open: from Python 3.13, closing would remove the file that systemd listens on.
        if self._server and not self._inherited:
            self._server.close()
            self._path.unlink(missing_ok=True)
        self._server = None
        for task in self._tasks:
            task.cancel()

    def _bind(self) -> socket.socket:
        with socket.socket(socket.AF_UNIX) as probe:
            if not probe.connect_ex(str(self._path)):
                raise KfdadError(f"another kfdad serves {self._path}; stop it, or set KFDAD_RUNTIME_DIR")
        self._path.unlink(missing_ok=True)
        sock = socket.socket(socket.AF_UNIX)
        sock.bind(str(self._path))
        self._path.chmod(self._mode)
        return sock

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._attend(Client(reader, writer)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _attend(self, client: Client) -> None:
        try:
            with contextlib.suppress(ConnectionError, TimeoutError):
                await self._serve(client)
                client.writer.close()
                async with asyncio.timeout(_PARTING_S):
                    await client.writer.wait_closed()
        finally:
            # asyncio fails to abort a transport that has closed by sending the last of its buffer.
            transport = client.writer.transport
            transport.abort() if transport.get_write_buffer_size() else transport.close()
