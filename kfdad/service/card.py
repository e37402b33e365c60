"""Measure how the Wi-Fi card behaves, for `kfdad doctor --radio`."""

import asyncio
import os
import time

from kfdad.protocol import Card
from kfdad.records import Channels, Scan
from kfdad.service.loop import Loop, next_scan

_REPEATS = 3
_FEW_CHANNELS_MHZ = (2412, 2437, 2462)
_LEVELS, _BETWEEN_LEVELS_S = 8, 0.25
# Longer than a recording's own rest, so that this is no part of the next scan's time.
_REST_S = 0.6


async def _timed(loop: Loop, channels_mhz: Channels) -> tuple[float, Scan]:
    await asyncio.sleep(_REST_S)
    began_s = time.monotonic()
    with loop.recording(channels_mhz) as feed:
        scan = await next_scan(feed)
    return round(time.monotonic() - began_s, 2), scan


async def measure_card(loop: Loop) -> Card:
    sweeps = [await _timed(loop, None) for _ in range(_REPEATS)]
    short = [await _timed(loop, _FEW_CHANNELS_MHZ) for _ in range(_REPEATS)]
    links = []
    for _ in range(_LEVELS):
        links += [link] if (link := await loop.radio.level()) else []
        await asyncio.sleep(_BETWEEN_LEVELS_S)
    if not loop.status().listeners:
        loop.radio.rest()
    sweep, facts = sweeps[-1][1], loop.radio.facts()
    ages_s = [reading.age_s for reading in sweep.readings] or [0]
    return Card(
        *(loop.radio.name, facts.driver, os.uname().release, bool(links), len(sweep.readings)),
        sweeps_s=[took_s for took_s, _ in sweeps],
        short_scans_s=[took_s for took_s, _ in short],
        short_scans_listed=all(scan.channels_mhz for _, scan in short),
        boot_stamps=facts.boot_stamps,
        age_spread_s=round(max(ages_s) - min(ages_s), 1),
        random_address=facts.random_address,
        levels_dbm=[link.dbm for link in links],
        level_in_scan_dbm=sweep.levels().get(links[0].bssid) if links else None,
    )
