"""Take sweeps straight from the radio, with no daemon."""

import asyncio
import itertools
from collections.abc import Callable

from kfdad.bus import Bus
from kfdad.errors import ScanAbortedError
from kfdad.radio.base import SteadyClock
from kfdad.records import Scan
from kfdad.service.config import Config
from kfdad.service.daemon import open_radio

_MAX_ABORTS = 3


async def capture(config: Config, count: int | None, on_scan: Callable[[Scan], None]) -> None:
    bus, clock = Bus(config.bus), SteadyClock()
    radio, connection = open_radio(config, bus), asyncio.create_task(bus.run())
    try:
        await bus.tried.wait()
        for _ in range(count) if count else itertools.count():
            for attempts_left in reversed(range(_MAX_ABORTS)):
                try:
                    scan = await radio.scan(None)
                    on_scan(clock.stamped(scan) if radio.live else scan)
                    break
                except ScanAbortedError:
                    if not attempts_left:
                        raise
    finally:
        connection.cancel()
