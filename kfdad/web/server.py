"""Pass the page's requests on to the daemon."""

import asyncio
import contextlib
import io
import json
import socket
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from aiohttp import web

from kfdad import fields, manage, paths
from kfdad.client import connect
from kfdad.errors import DeniedError, InputError, KfdadError
from kfdad.site import MAX_IMAGE_BYTES
from kfdad.storage.images import check_image
from kfdad.web.guard import Guard, Handler

_STATIC = Path(__file__).parent / "static"
# aiohttp tells a handler that its page has gone only when it next writes.
_HEARTBEAT_S = 1.0


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except KfdadError as error:
        status = 400 if isinstance(error, InputError) else 403 if isinstance(error, DeniedError) else 503
        return web.Response(status=status, text=str(error))


def _session(op: str, arguments: str | bytes, upload: IO[bytes] | None = None) -> manage.Session:
    """The page does not wait for training."""
    return manage.Session(op, fields.json_object(arguments) | {"wait": False}, upload, page=True)


async def _ask(request: web.Request) -> web.Response:
    op, arguments = request.match_info["op"], await request.read()
    return web.json_response(await asyncio.to_thread(lambda: _session(op, arguments).finish()))


async def _get_image(request: web.Request) -> web.Response:
    arguments, body = await request.read(), io.BytesIO()
    reply = await asyncio.to_thread(lambda: _session("image", arguments).finish(download=body))
    return web.Response(body=body.getvalue(), content_type=reply["mime"])


async def _put_plan(request: web.Request) -> web.Response:
    if (request.content_length or 0) > MAX_IMAGE_BYTES:
        raise InputError(f"the plan is over {MAX_IMAGE_BYTES >> 20} MB; save it smaller")
    if image := await request.read():
        await asyncio.to_thread(check_image, image)
    arguments = request.query.get("with", "")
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


async def _positions(request: web.Request) -> web.StreamResponse:
    reader, writer = await asyncio.open_unix_connection(sock=connect(paths.runtime_dir() / paths.POSITION_SOCKET))
    with contextlib.closing(writer):
        return await _relay(request, reader.readline)


class _Recorder:
    """The page's one recording, which lasts as long as the request that began it."""

    def __init__(self) -> None:
        self._session: manage.Session | None = None

    async def record(self, request: web.Request) -> web.StreamResponse:
        session = _session(request.match_info["op"], await request.read())
        if self._session:  # the page has moved on from it
            self._session.hang_up()
        self._session = session
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def tell(message: manage.Message) -> None:
            loop.call_soon_threadsafe(lines.put_nowait, json.dumps(message).encode() + b"\n")

        def follow() -> None:
            try:
                tell({"type": "done", "scans": session.finish(tell)["scans"]})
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
    app.router.add_post("/api/positions", _positions)
    app.router.add_post("/api/{op:learn|walk}", recorder.record)
    app.router.add_post("/api/turn", recorder.turn)
    app.router.add_post("/api/{op}", _ask)
    return app


async def serve_map(port: int, on_ready: Callable[[str], None]) -> None:
    """Until cancelled."""
    with socket.create_server(("127.0.0.1", port)) as sock:
        host = f"127.0.0.1:{sock.getsockname()[1]}"
        guard = Guard(host)
        runner = web.AppRunner(make_app(guard), access_log=None)
        await runner.setup()
        await web.SockSite(runner, sock).start()
        on_ready(f"http://{host}/#{guard.token}")
        await asyncio.Future()
