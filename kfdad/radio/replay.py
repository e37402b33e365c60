"""Scans from a log, at the log's own pace."""

import asyncio
import time
from collections.abc import Iterator

from kfdad.errors import RadioError
from kfdad.radio.base import Radio
from kfdad.records import Scan

_LONGEST_WAIT_S = 10.0


class Replay(Radio):
    name = "replay"
    live = False

    def __init__(self, scans: Iterator[Scan], speed: float) -> None:
        self._scans, self._speed = scans, speed
        self._last: tuple[float, float] | None = None  # by the log's clock, and by ours

    async def scan(self, channels_mhz: tuple[int, ...] | None) -> Scan:
        scan = next(self._scans, None)
        if scan is None:
            raise RadioError("no recent scan: the replayed log has ended")
        due_s = time.monotonic()
        if self._last and (gap_s := scan.time - self._last[0]) <= _LONGEST_WAIT_S:
            due_s = max(due_s, self._last[1] + gap_s / self._speed)
        await asyncio.sleep(due_s - time.monotonic())
        self._last = scan.time, due_s
        return scan._replace(place=None, visit=None)
