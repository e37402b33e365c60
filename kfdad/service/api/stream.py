"""The position socket: to connect is to subscribe."""

import json
import socket
import time

from kfdad import __version__
from kfdad.client.follower import PROTOCOL
from kfdad.errors import ReasonedError
from kfdad.records import Fix, News, once
from kfdad.service.api.access import READ, Access
from kfdad.service.api.sockets import Client
from kfdad.service.loop import Loop

# All that a stalled reader can fall behind by: the kernel fits about 170 fixes in it.
_SEND_BUFFER_BYTES = 1 << 16


@once
def _line(news: News) -> bytes:
    return json.dumps(news.to_dict()).encode() + b"\n"


class Stream:
    def __init__(self, loop: Loop, access: Access) -> None:
        self._loop, self._access = loop, access

    async def serve(self, client: Client) -> None:
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        client.writer.transport.set_write_buffer_limits(0)
        client.write_json({"type": "hello", "protocol": PROTOCOL, "version": __version__})
        try:
            with self._access.admitted(client.caller):
                await client.until_gone(self._send_news(client))
        except ReasonedError as refusal:
            client.writer.write(_line(Fix.unavailable(time.time(), refusal.reason, refusal.detail)))

    async def _send_news(self, client: Client) -> None:
        while True:
            await self._access.check(client.caller, READ)
            with self._loop.listening() as feed:
                while not client.writer.transport.get_write_buffer_size():
                    news = await feed.get()
                    await self._access.check(client.caller, READ)
                    client.writer.write(_line(news))
            # A stalled reader is no reason to scan. When it reads again, it starts from a fresh fix.
            await client.writer.drain()
