"""Take sweeps straight from the radio, with no daemon."""

import asyncio
import itertools
from collections.abc import Callable

from kfdad.bus import Bus
from kfdad.records import Scan
from kfdad.service.config import Config
from kfdad.service.daemon import open_radio, policy_for
from kfdad.service.loop import Loop, next_scan


async def capture(config: Config, count: int | None, on_scan: Callable[[Scan], None]) -> None:
    bus = Bus(config.bus)
    loop = Loop(open_radio(config, bus), policy_for(config))
    tasks, latest = [asyncio.create_task(bus.run()), asyncio.create_task(loop.run())], 0.0
    try:
        await bus.tried.wait()
        with loop.recording() as feed:
            for _ in range(count) if count else itertools.count():
                while (scan := await next_scan(feed)).channels_mhz:
                    pass
                latest = max(latest, scan.time)  # a log's time must not run backwards, even if the clock does
                on_scan(scan._replace(time=latest))
    finally:
        for task in tasks:
            task.cancel()
