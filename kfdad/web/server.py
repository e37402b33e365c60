"""Pass the page's requests on to the daemon."""

import asyncio
import contextlib
import io
import json
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from aiohttp import web

from kfdad import advice, fields, manage, paths
from kfdad.client import aio, connect
from kfdad.errors import DeniedError, DoubtError, InputError, KfdadError
from kfdad.protocol import Health, Recorded
from kfdad.records import Fix, decoded, plain
from kfdad.site import MAX_IMAGE_BYTES
from kfdad.web.guard import Guard, Handler
from kfdad.web.plans import as_picture

_STATIC = Path(__file__).parent / "static"
# aiohttp tells a handler that its page has gone only when it next writes.
_HEARTBEAT_S = 1.0
_RETRY_S = 1.0
# An open page is heard from every minute, even while it is hidden.
_DESERTED_S = 600.0
_STATUSES = {DoubtError: 409, InputError: 400, DeniedError: 403, KfdadError: 503}


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except KfdadError as error:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return web.Response(status=status, text=str(error))


def _session(op: str, arguments: str | bytes, upload: IO[bytes] | None = None) -> manage.Session:
    """The page does not wait for training."""
    return manage.Session(op, fields.json_object(arguments) | {"wait": False}, upload, page=True)


async def _ask(request: web.Request) -> web.Response:
    op, arguments = request.match_info["op"], await request.read()
    return web.json_response(await asyncio.to_thread(lambda: _session(op, arguments).finish()))


async def _ping(request: web.Request) -> web.Response:
    return web.json_response({})


async def _get_health(request: web.Request) -> web.Response:
    """With the words that `kfdad doctor` has for it."""
    health = await asyncio.to_thread(manage.ask_for, Health, "health")
    sites = {
        name: {
            "findings": list(advice.site_findings(its)),
            "errors": its.errors,
            "confused": its.confused,
            "rooms": its.rooms,
        }
        for name, its in health.sites.items()
    }
    return web.json_response(plain({"sites": sites, "findings": list(advice.store_findings(health))}))


async def _get_image(request: web.Request) -> web.Response:
    arguments, body = await request.read(), io.BytesIO()
    reply = await asyncio.to_thread(lambda: _session("image", arguments).finish(download=body))
    return web.Response(body=body.getvalue(), content_type=reply["mime"])


async def _put_plan(request: web.Request) -> web.Response:
    if (request.content_length or 0) > MAX_IMAGE_BYTES:
        raise InputError(f"the plan is over {MAX_IMAGE_BYTES >> 20} MB; save it smaller")
    arguments = request.query.get("with", "")
    image = await asyncio.to_thread(as_picture, await request.read(), fields.json_object(arguments).get("page"))
    return web.json_response(await asyncio.to_thread(lambda: _session("plan", arguments, io.BytesIO(image)).finish()))


async def _relay(request: web.Request, next_line: Callable[[], Any]) -> web.StreamResponse:
    """Send lines to the page until they end or it goes."""
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    with contextlib.suppress(ConnectionError):
        while True:
            try:
                async with asyncio.timeout(_HEARTBEAT_S):
                    line = await next_line()
            except TimeoutError:
                line = b"\n"
            if not line:
                break
            await response.write(line)
    return response


def _line(message: manage.Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


async def _follow_fixes(lines: asyncio.Queue[bytes]) -> None:
    async with contextlib.aclosing(aio.follow(Fix, patient=True)) as fixes:
        async for fix in fixes:
            await lines.put(_line(fix.to_dict()))


async def _follow_surveys(lines: asyncio.Queue[bytes]) -> None:
    while True:
        try:
            sock = await asyncio.to_thread(connect, paths.runtime_dir() / paths.CONTROL_SOCKET)
            reader, writer = await asyncio.open_unix_connection(sock=sock)
            with contextlib.closing(writer):
                writer.write(_line({"op": "follow"}))
                async for line in reader:
                    await lines.put(line)
                    if json.loads(line).get("kind") == DeniedError.__name__:
                        await asyncio.Future()  # asking again would ask for the password again
        except (KfdadError, ConnectionError) as error:
            await lines.put(_line({"type": "error", "message": str(error)}))
        await asyncio.sleep(_RETRY_S)


async def _live(request: web.Request) -> web.StreamResponse:
    """Fixes and changes of the surveys, through restarts of the daemon."""
    lines = asyncio.Queue[bytes](maxsize=100)
    tasks = [asyncio.create_task(follow(lines)) for follow in (_follow_fixes, _follow_surveys)]
    try:
        return await _relay(request, lines.get)
    finally:
        for task in tasks:
            task.cancel()


def _summary(reply: manage.Message, room: str | None) -> manage.Message:
    scans, _, health = decoded(Recorded, reply)
    warnings = [f"Warning: {each}." for each in advice.warnings_after_learning(room, scans, health)] if room else []
    verdict = " ".join([*warnings, *(advice.verdict(room, health) if room else ())])
    return {"type": "done", "scans": scans, "verdict": verdict, "isWarning": bool(warnings)}


class _Recorder:
    """The page's one recording, which lasts as long as the request that began it."""

    def __init__(self) -> None:
        self._session: manage.Session | None = None

    async def record(self, request: web.Request) -> web.StreamResponse:
        arguments = await request.read()
        room = fields.place(fields.json_object(arguments).get("place")).room
        session = _session(request.match_info["op"], arguments)
        if self._session:  # the page has moved on from it
            self._session.hang_up()
        self._session = session
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def tell(message: manage.Message) -> None:
            loop.call_soon_threadsafe(lines.put_nowait, _line(message))

        def follow() -> None:
            try:
                tell(_summary(session.finish(tell), room))
            except KfdadError as error:
                tell({"type": "error", "message": str(error)})
            loop.call_soon_threadsafe(lines.put_nowait, b"")

        loop.run_in_executor(None, follow)
        try:
            return await _relay(request, lines.get)
        finally:
            session.hang_up()

    async def turn(self, request: web.Request) -> web.Response:
        """A click of a walk; an empty object ends it."""
        if self._session:
            self._session.send(fields.json_object(await request.read()))
        return web.json_response({})


def make_app(guard: Guard) -> web.Application:
    async def page(request: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    app, recorder = web.Application(client_max_size=MAX_IMAGE_BYTES + 1), _Recorder()
    guard.protect(app)
    app.middlewares.append(_explain)
    app.router.add_get("/", page)
    app.router.add_static("/static", _STATIC)
    app.router.add_post("/api/image", _get_image)
    app.router.add_post("/api/plan", _put_plan)
    app.router.add_post("/api/live", _live)
    app.router.add_post("/api/ping", _ping)
    app.router.add_post("/api/health", _get_health)
    app.router.add_post("/api/{op:learn|walk}", recorder.record)
    app.router.add_post("/api/turn", recorder.turn)
    app.router.add_post("/api/{op}", _ask)
    return app


async def serve_map(port: int, on_ready: Callable[[str], None], until_deserted: bool = False) -> None:
    """Until cancelled, or until no page has been open for a while."""
    with socket.create_server(("127.0.0.1", port)) as sock:
        host = f"127.0.0.1:{sock.getsockname()[1]}"
        guard = Guard(host)
        runner = web.AppRunner(make_app(guard), access_log=None)
        await runner.setup()
        await web.SockSite(runner, sock).start()
        on_ready(f"http://{host}/#{guard.token}")
        while not until_deserted or time.monotonic() - guard.admitted_s < _DESERTED_S:
            await asyncio.sleep(_DESERTED_S / 10)
