"""The nl80211 back end: hands the scanner's blocking work to its thread, and immutable scans back."""

import asyncio
import queue
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from kfdad.errors import RadioError
from kfdad.radio.base import Radio
from kfdad.radio.netlink import open_socket
from kfdad.radio.scanner import Scanner
from kfdad.records import Scan

T = TypeVar("T")


class Nl80211(Radio):
    name = "nl80211"

    def __init__(self, interface: str | None, connect: Callable[[], socket.socket] = open_socket) -> None:
        self._scanner = Scanner(interface, connect)
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        # Not an executor: those are joined at exit, which would wait for a slow scan.
        threading.Thread(target=self._work, name="scanner", daemon=True).start()

    async def scan(self, channels_mhz: tuple[int, ...] | None) -> Scan:
        return await self._with_scanner(lambda scanner: scanner.scan(channels_mhz))

    async def scan_through(self, interface: str, trigger: Callable[[], Awaitable[object]]) -> Scan:
        """True levels from a scan that another program starts for us."""
        await self._with_scanner(lambda scanner: scanner.prepare(interface))
        await trigger()
        return await self._with_scanner(Scanner.await_sweep)

    async def overhear(self) -> Scan | None:
        loop = asyncio.get_running_loop()
        while True:
            readable = asyncio.Event()
            try:
                # A duplicate, so that the thread may close its own at any time.
                with await self._with_scanner(lambda scanner: scanner.link.events.dup()) as events:
                    loop.add_reader(events, readable.set)
                    try:
                        await readable.wait()
                    finally:
                        loop.remove_reader(events)
                heard = await self._with_scanner(Scanner.overhear)
            except RadioError:
                return await super().overhear()  # the next scan of our own will report it
            if heard:
                return heard if isinstance(heard, Scan) else None

    def rest(self) -> None:
        self._jobs.put((self._scanner.close, Future()))

    async def _with_scanner(self, job: Callable[[Scanner], T]) -> T:
        def run() -> T:
            try:
                return job(self._scanner)
            except OSError as error:
                self._scanner.close()
                raise RadioError(f"no recent scan: the Wi-Fi driver failed ({error.strerror or error})") from None

        future: Future[T] = Future()
        self._jobs.put((run, future))
        return await asyncio.wrap_future(future)

    def _work(self) -> None:
        while True:
            job, future = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
