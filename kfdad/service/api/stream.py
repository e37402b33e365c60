"""The position socket: to connect is to subscribe."""

import json
import socket

from kfdad import __version__
from kfdad.client import PROTOCOL
from kfdad.errors import KfdadError
from kfdad.records import Fix
from kfdad.service.api.access import READ, Access
from kfdad.service.api.sockets import Client
from kfdad.service.audience import unavailable
from kfdad.service.engine import Engine

# All that a stalled reader can fall behind by: the kernel fits about 170 fixes in it.
_SEND_BUFFER_BYTES = 1 << 16


def _line(fix: Fix) -> bytes:
    return json.dumps(fix.to_dict()).encode() + b"\n"


class Stream:
    def __init__(self, engine: Engine, access: Access) -> None:
        self._engine, self._access = engine, access

    async def serve(self, client: Client) -> None:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        client.writer.transport.set_write_buffer_limits(0)
        client.write_json({"type": "hello", "protocol": PROTOCOL, "version": __version__})
        try:
            with self._access.admitted(client.caller):
                await client.until_gone(self._send_fixes(client))
        except KfdadError as refusal:
            client.writer.write(_line(unavailable(str(refusal))))

    async def _send_fixes(self, client: Client) -> None:
        while True:
            await self._access.check(client.caller, READ)
            with self._engine.listening() as feed:
                while not client.writer.transport.get_write_buffer_size():
                    fix = await feed.get()
                    await self._access.check(client.caller, READ)
                    client.writer.write(_line(fix))
            # A stalled reader is no reason to scan. When it reads again, it starts from a fresh fix.
            await client.writer.drain()
