"""The control socket, on which the command line and the map manage the daemon. It is not a public API.

A client sends one JSON line that names an `op`, and then `bytes` of body if it says so. It gets
lines of news, and last a `done` (with a body likewise) or an `error`.
"""

import asyncio
import tempfile
from typing import IO, Any

from kfdad.errors import DeniedError, DoubtError, InputError, KfdadError, RadioError
from kfdad.records import Place
from kfdad.service import edits, health
from kfdad.service.access import MANAGE, READ, Access
from kfdad.service.edits import Reply, Request
from kfdad.service.engine import Engine
from kfdad.service.library import Library
from kfdad.service.recording import Recording, count_routers
from kfdad.service.sockets import MAX_REQUEST_BYTES, Client
from kfdad.storage import fields
from kfdad.storage.files import MAX_ARCHIVE_BYTES
from kfdad.storage.site import Site

_PATIENCE_S = 30.0
_CHUNK_BYTES = 1 << 18
_KINDS = (DeniedError, DoubtError, InputError, RadioError)
_READERS_MAY = ("status", "pause", "resume", "probe")


class Control:
    def __init__(self, engine: Engine, library: Library | None, access: Access) -> None:
        self._engine, self._library_if_any, self._access = engine, library, access
        self._recording = asyncio.Lock()

    @property
    def _library(self) -> Library:
        if self._library_if_any is None:
            raise KfdadError("this daemon serves one model file and has no surveys; start it without --model")
        return self._library_if_any

    async def serve(self, client: Client) -> None:
        try:
            with self._access.admitted(client.caller):
                request = await _read_request(client, _PATIENCE_S) or {}
                op = fields.name(request.get("op"), "op")
                await self._access.check(client.caller, READ if op in _READERS_MAY else MANAGE)
                if op in edits.DOWNLOADS:
                    await self._download(op, request, client)
                else:
                    client.write_json({"type": "done", **await self._perform(op, request, client)})
                async with asyncio.timeout(_PATIENCE_S):
                    await client.writer.drain()
        except ConnectionError:
            raise
        except (KfdadError, OSError) as error:
            kind = next((each for each in _KINDS if isinstance(error, each)), KfdadError).__name__
            client.write_json({"type": "error", "kind": kind, "message": str(error) or "the request took too long"})

    async def _perform(self, op: str, request: Request, client: Client) -> Reply:
        if op in ("pause", "resume"):
            self._engine.set_paused(op == "pause")
        if op in ("pause", "resume", "status"):
            return {key: value for key, value in self._engine.status().items() if value is not None}
        if op == "probe":
            return await self._probe()
        if op in ("learn", "walk"):
            return await self._record(op, request, client)
        if op == "settle":
            async with self._recording:
                await self._library.settled()
            return {}
        if op == "health":
            return await self._health()
        if op == "why":
            return await health.why(self._engine)
        if op == "networks":
            await self._library.settled()
            site = await self._library.with_store(lambda store: store.find(edits.site_name(request)))
            return {"networks": (await self._site_health(site))["networks"]}
        if op == "reset":
            return await self._library.change_learned(lambda store: edits.reset(store, request))
        if op in edits.QUERIES:
            return await self._library.with_store(lambda store: edits.QUERIES[op](store, request))
        return await self._change(op, request, client)

    async def _change(self, op: str, request: Request, client: Client) -> Reply:
        library = self._library
        if op in edits.CHANGES:
            reply = await library.with_store(lambda store: edits.CHANGES[op](store, request))
        elif op in edits.UPLOADS:
            with tempfile.TemporaryFile(dir=library.state_dir) as body:
                await _receive_body(client, request, body)
                transact = library.change_learned if op == "import" else library.with_store
                reply = await transact(lambda store: edits.UPLOADS[op](store, request, body))
        else:
            raise InputError(f"unknown request {op!r}; restart the daemon if kfdad was upgraded")
        library.changed()
        if request.get("wait", True):
            await library.settled()
        if op == "forget":
            await library.erase_log()
        if failure := next(iter(library.failures.values()), None):
            client.write_json({"type": "warning", "message": f"the change is stored, but training failed: {failure}"})
        return reply

    async def _download(self, op: str, request: Request, client: Client) -> None:
        self._library.save_learned()
        with tempfile.TemporaryFile(dir=self._library.state_dir) as body:
            reply = await self._library.with_store(lambda store: edits.DOWNLOADS[op](store, request, body))
            client.write_json({"type": "done", **reply, "bytes": body.tell()})
            body.seek(0)
            while chunk := body.read(_CHUNK_BYTES):
                client.writer.write(chunk)
                async with asyncio.timeout(_PATIENCE_S):
                    await client.writer.drain()

    async def _probe(self) -> Reply:
        """One sweep, for `kfdad doctor`."""
        with self._engine.recording() as feed:
            scan = await feed.get()
        if isinstance(scan, RadioError):
            raise scan
        return {"backend": self._engine.radio.name, "networks": len(scan.readings), "routers": count_routers(scan)}

    async def _health(self) -> Reply:
        library = self._library
        if library.failures:  # the cause may have been mended
            library.changed()
        await library.settled()
        sites = await library.with_store(lambda store: store.sites())
        return {"sites": {site.name: await self._site_health(number) for number, site in sites.items()}}

    async def _site_health(self, site: int) -> dict[str, Any]:
        self._engine.tracker.learn()
        found = await self._library.with_store(lambda store: (store.sites().get(site, Site()), store.networks(site)))
        return health.site_health(self._library, site, *found)

    async def _record(self, op: str, request: Request, client: Client) -> Reply:
        place = fields.place(request.get("place"))
        what = f"learning {place.room or f'{place.x:g},{place.y:g}'}" if op == "learn" else "the walk"
        recording = Recording(self._engine, self._library, edits.site_name(request), what, client.write_json)

        async def next_turn() -> Place | None:
            turn = await _read_request(client, None)
            return _on_plan(fields.place(turn)) if turn else None

        if self._recording.locked():
            raise KfdadError("another recording is running; wait for it to end")
        async with self._recording:
            try:
                await client.until_gone(
                    recording.stand(place, bool(request.get("replace")), bool(request.get("careful")))
                    if op == "learn"
                    else recording.walk(_on_plan(place), next_turn)
                )
                await recording.join_linked_sites()
            finally:
                self._library.changed()
        await self._library.settled()
        return {"scans": recording.stored, **(await self._site_health(recording.site) if recording.site else {})}


def _on_plan(place: Place) -> Place:
    if place.x is None:
        raise InputError("each turn of a walk needs x and y")
    return place


async def _read_request(client: Client, timeout_s: float | None) -> Request | None:
    try:
        async with asyncio.timeout(timeout_s):
            line = await client.reader.readline()
    except ValueError:
        raise InputError(f"a request may have at most {MAX_REQUEST_BYTES:,} bytes") from None
    return fields.json_object(line) if line else None


async def _receive_body(client: Client, request: Request, body: IO[bytes]) -> None:
    left = int(fields.number(request.get("bytes", 0), "the size of an upload", 0, MAX_ARCHIVE_BYTES))
    while left:
        async with asyncio.timeout(_PATIENCE_S):
            chunk = await client.reader.read(min(left, _CHUNK_BYTES))
        if not chunk:
            raise InputError("the upload was cut short; nothing was stored")
        left -= body.write(chunk)
    body.seek(0)
