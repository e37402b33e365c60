"""`kfdad.client` for asyncio: the same functions, with the same arguments.

>>> async for event in aio.events():  # doctest: +SKIP
...     print(event.change, event.name)
"""

import asyncio
import socket
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import Any

from kfdad.client import connect
from kfdad.client.follower import CHUNK_BYTES, FIRST_FIX_TIMEOUT_S, Follower, socket_path
from kfdad.errors import NotRunningError
from kfdad.records import Event, Fix


async def _receive(sock: socket.socket, timeout_s: float) -> bytes | None:
    """Waiting and reading are apart, so that a timeout cannot take bytes with it."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sock, readable.set)
    try:
        async with asyncio.timeout(timeout_s):
            await readable.wait()
        return sock.recv(CHUNK_BYTES)
    except TimeoutError:
        return None
    except ConnectionError:
        return b""
    finally:
        loop.remove_reader(sock)


async def follow(
    *kinds: type, path: Path | None = None, timeout_s: float | None = None, patient: bool = False
) -> AsyncGenerator[Any, None]:
    follower = Follower(kinds, timeout_s, patient)
    while True:
        try:
            with await asyncio.to_thread(connect, socket_path(path)) as sock:
                follower.connected()
                while True:
                    for news in follower.received(await _receive(sock, follower.wait_s())):
                        yield news
        except NotRunningError as error:
            for news in follower.lost(error):
                yield news
        await asyncio.sleep(follower.retry_s())


def watch(path: Path | None = None, timeout_s: float | None = None) -> AsyncGenerator[Fix, None]:
    return follow(Fix, path=path, timeout_s=timeout_s)


def events(path: Path | None = None, timeout_s: float | None = None) -> AsyncGenerator[Event, None]:
    return follow(Event, path=path, timeout_s=timeout_s)


async def get_position(path: Path | None = None, timeout_s: float = FIRST_FIX_TIMEOUT_S) -> Fix:
    async with aclosing(watch(path, timeout_s)) as fixes:
        return await anext(fixes)
