"""The control socket, on which the command line and the map manage the daemon. It is not a public API.

A client sends one JSON line with an `op` and its `arguments`, and then `bytes` of body if it says so. It gets
lines of news, and last a `done` (with a body likewise) or an `error`.
"""

import asyncio
import io
import tempfile
from typing import IO, Any

from kfdad import fields
from kfdad.errors import SENT_KINDS, DeniedError, InputError
from kfdad.records import plain
from kfdad.service.api.access import Access
from kfdad.service.api.operations import OPERATIONS, Body, Call, Operation, Parts
from kfdad.service.api.sockets import Client
from kfdad.service.surveys.keeper import explained
from kfdad.service.surveys.request import Request
from kfdad.storage.files import MAX_FILE_BYTES

_PATIENCE_S = 30.0
_CHUNK_BYTES = 1 << 18


class Control:
    def __init__(self, parts: Parts, access: Access) -> None:
        self._parts, self._access = parts, access

    async def serve(self, client: Client) -> None:
        try:
            with self._access.admitted(client.caller):
                message = await client.read_json(_PATIENCE_S) or {}
                operation = _operation(message)
                await self._access.check(client.caller, operation.right)
                await self._perform(operation, message, client)
        except ConnectionError:
            raise
        except Exception as failure:
            error = explained(failure)
            kind = next(each for each in SENT_KINDS if isinstance(error, each)).__name__
            client.write_json({"type": "error", "kind": kind, "message": str(error) or "the request took too long"})

    async def _perform(self, operation: Operation, message: dict[str, Any], client: Client) -> None:
        arguments, library = fields.mapping(message.get("arguments", {}), "arguments"), self._parts.library
        # On the store's disk, since /tmp may be memory.
        folder = library.state_dir if library and operation.body is not Body.NONE else None
        with tempfile.TemporaryFile(dir=folder) if folder else io.BytesIO() as body:
            if folder and operation.body is Body.UPLOAD:
                await _receive_body(client, message.get("bytes", 0), body)
            reply = await operation.handler(Call(Request(arguments, body), client, self._parts))
            size = body.truncate() if operation.body is Body.DOWNLOAD else 0
            client.write_json({"type": "done", "reply": plain(reply), "bytes": size})
            body.seek(0)
            while size and (chunk := body.read(_CHUNK_BYTES)):
                client.writer.write(chunk)
                await _drain(client)
        await _drain(client)


def _operation(message: dict[str, Any]) -> Operation:
    op = fields.name(message.get("op"), "op")
    if op not in OPERATIONS:
        raise InputError(f"unknown request {op!r}; restart the daemon if kfdad was upgraded")
    if message.get("page") and not OPERATIONS[op].page:
        raise DeniedError("the map may not ask for that; use the command line")
    return OPERATIONS[op]


async def _drain(client: Client) -> None:
    async with asyncio.timeout(_PATIENCE_S):
        await client.writer.drain()


async def _receive_body(client: Client, size: object, body: IO[bytes]) -> None:
    left = int(fields.number(size, "the size of an upload", 0, MAX_FILE_BYTES))
    while left:
        async with asyncio.timeout(_PATIENCE_S):
            chunk = await client.reader.read(min(left, _CHUNK_BYTES))
        if not chunk:
            raise InputError("the upload was cut short; nothing was stored")
        left -= body.write(chunk)
