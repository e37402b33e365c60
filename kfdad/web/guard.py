"""Keep other local users and other web pages away from the map.

The address carries a token, and shows in the process list, so the token works once, and only
for this user's own processes. The page trades it for a key that it sends in a header. A cookie
would not do, because browsers send those to every port of the host, and so to other users' servers.
The browser keeps the key for this host and port alone, so that it can come back.
"""

import os
import secrets
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

KEY_HEADER = "X-Kfdad-Key"
_ESTABLISHED = "01"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _same(given: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _peer_uid(request: web.Request) -> int | None:
    """Who owns the other end of this loopback connection, by the kernel's tables of sockets."""
    assert request.transport
    ends = [request.transport.get_extra_info(end) for end in ("peername", "sockname")]
    local, remote = (f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}" for host, port in ends)
    for table in Path("/proc/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()):
            if row[1].endswith(local) and row[2].endswith(remote) and row[3] == _ESTABLISHED:
                return int(row[7])
    return None


class Guard:
    def __init__(self, host: str) -> None:
        self._host = host
        self.token: str | None = secrets.token_urlsafe(24)
        self.admitted_s = time.monotonic()  # when a request last was
        self._key = secrets.token_urlsafe(32)

    def protect(self, app: web.Application) -> None:
        @web.middleware
        async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
            # The Host check defeats DNS rebinding, in which a stranger's name is made to mean 127.0.0.1.
            own = f"http://{self._host}"
            if request.headers.get("Host") != self._host or request.headers.get("Origin", own) != own:
                raise web.HTTPForbidden(text="This page answers only at the address that `kfdad map` printed.")
            if request.path.startswith("/api/") and not _same(request.headers.get(KEY_HEADER, ""), self._key):
                raise web.HTTPForbidden(text="This tab has no access. Run `kfdad map` again.")
            self.admitted_s = time.monotonic()
            return await handler(request)

        async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        app.middlewares.append(check)
        app.on_response_prepare.append(add_headers)
        app.router.add_post("/session", self._redeem)

    async def _redeem(self, request: web.Request) -> web.Response:
        # Under sudo, the browser belongs to the user who typed it.
        if _peer_uid(request) not in (os.geteuid(), 0, int(os.environ.get("SUDO_UID", 0))):
            raise web.HTTPForbidden(text="This map belongs to another user.")
        if not _same(request.headers.get(KEY_HEADER, ""), self.token):
            raise web.HTTPForbidden(text="This address has been used already. Run `kfdad map` again.")
        self.token = None
        return web.json_response({"key": self._key})
