"""The nl80211 back end: hands the scanner's blocking work to its thread, and immutable scans back."""

import asyncio
import contextlib
import queue
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from kfdad.errors import ScanError
from kfdad.radio.base import Facts, Radio
from kfdad.radio.netlink import open_socket
from kfdad.radio.scanner import Scanner
from kfdad.reasons import Reason
from kfdad.records import Channels, Reading, Scan

T = TypeVar("T")
_RETRY_S = 30.0


class Nl80211(Radio):
    name = "nl80211"

    def __init__(self, interface: str | None, connect: Callable[[], socket.socket] = open_socket) -> None:
        self._scanner = Scanner(interface, connect)
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        # Not an executor: those are joined at exit, which would wait for a slow scan.
        threading.Thread(target=self._work, name="scanner", daemon=True).start()

    async def scan(self, channels_mhz: Channels) -> Scan:
        return await self._with_scanner(lambda scanner: scanner.scan(channels_mhz))

    async def scan_through(self, interface: str, trigger: Callable[[], Awaitable[object]]) -> Scan:
        """True levels from a scan that another program starts for us."""
        await self._with_scanner(lambda scanner: scanner.prepare(interface))
        await trigger()
        return await self._with_scanner(Scanner.await_sweep)

    async def level(self) -> Reading | None:
        with contextlib.suppress(ScanError):  # the next scan will report it
            return await self._with_scanner(Scanner.level)
        return None

    async def overhear(self) -> Scan | None:
        loop = asyncio.get_running_loop()
        while True:
            readable = asyncio.Event()
            try:
                # A duplicate, so that the thread may close its own at any time.
                with await self._with_scanner(Scanner.events) as events:
                    loop.add_reader(events, readable.set)
                    try:
                        await readable.wait()
                    finally:
                        loop.remove_reader(events)
                heard = await self._with_scanner(Scanner.overhear)
            except ScanError:  # the next scan of our own will report it
                await asyncio.sleep(_RETRY_S)
                continue
            if heard:
                return heard if isinstance(heard, Scan) else None

    def rest(self) -> None:
        self._jobs.put((self._scanner.close, Future()))

    def close(self) -> None:
        self.rest()
        self._jobs.put(None)

    def facts(self) -> Facts:
        return self._scanner.facts

    async def _with_scanner(self, job: Callable[[Scanner], T]) -> T:
        def run() -> T:
            try:
                return job(self._scanner)
            except OSError as error:
                self._scanner.close()
                raise ScanError(Reason.SCAN_FAILED, f"the Wi-Fi driver failed ({error.strerror or error})") from None

        future: Future[T] = Future()
        self._jobs.put((run, future))
        return await asyncio.wrap_future(future)

    def _work(self) -> None:
        for job, future in iter(self._jobs.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)


class Beside(Radio):
    """A back end that scans in its own way, and asks the kernel for everything else."""

    def __init__(self, kernel: Nl80211) -> None:
        self._kernel = kernel

    async def level(self) -> Reading | None:
        return await self._kernel.level()

    async def overhear(self) -> Scan | None:
        return await self._kernel.overhear()

    def facts(self) -> Facts:
        return self._kernel.facts()

    def rest(self) -> None:
        self._kernel.rest()

    def close(self) -> None:
        self._kernel.close()
