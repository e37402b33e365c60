"""Scans from a log, at the log's own pace."""

import asyncio
import time
from collections.abc import Iterator

from kfdad.errors import ScanError
from kfdad.radio.base import Radio
from kfdad.reasons import Reason
from kfdad.records import Channels, Scan

# A longer gap in the log becomes a short pause.
_LONGEST_GAP_S, _PAUSE_S = 10.0, 2.0
# Its last fix should not be outdated the moment that it is published.
_LAST_FIX_S = 1.0


class Replay(Radio):
    name = "replay"

    def __init__(self, scans: Iterator[Scan], speed: float) -> None:
        self._scans, self._speed = scans, speed
        self._last: tuple[float, float] | None = None  # by the log's clock, and by ours

    async def scan(self, channels_mhz: Channels) -> Scan:
        scan = next(self._scans, None)
        if scan is None:
            await asyncio.sleep(self._last[1] + _LAST_FIX_S - time.monotonic() if self._last else 0)
            raise ScanError(Reason.REPLAY_ENDED)
        due_s = time.monotonic()
        if self._last:
            gap_s = scan.time - self._last[0]
            due_s = max(due_s, self._last[1] + (gap_s if gap_s <= _LONGEST_GAP_S else _PAUSE_S) / self._speed)
        await asyncio.sleep(due_s - time.monotonic())
        self._last = scan.time, due_s
        return scan._replace(place=None, visit=None)
