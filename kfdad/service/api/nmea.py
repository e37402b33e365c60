"""The NMEA socket, which gives geo-referenced fixes to GeoClue and to nobody else."""

import asyncio
import configparser
import contextlib
import functools
import logging
import operator
import pwd
import time
from pathlib import Path

from kfdad.records import Fix
from kfdad.service.api.sockets import Client
from kfdad.service.loop import Loop

log = logging.getLogger(__name__)

SOCKET = "nmea.sock"
GEOCLUE_USER = "geoclue"
GEOCLUE_DIR = Path("/etc/geoclue")
# GeoClue prefers NMEA to its other sources for only 30 s after each sentence.
REPEAT_S = 15.0
UPLOAD_REFUSAL = (
    "GeoClue is set to upload positions with the Wi-Fi around them; set submit-data=false in its configuration first"
)


def geoclue_settings(folder: Path) -> list[configparser.ConfigParser]:
    """GeoClue's file and its drop-ins, each on its own, since not every version reads the drop-ins."""
    parsers = []
    for path in [folder / "geoclue.conf", *sorted(folder.glob("conf.d/*.conf"))]:
        parser = configparser.ConfigParser(strict=False, interpolation=None)
        with contextlib.suppress(FileNotFoundError):
            parser.read_file(line.strip() for line in path.read_text(errors="replace").splitlines())
        parsers.append(parser)
    return parsers


def geoclue_would_upload(folder: Path) -> bool:
    """True too if its settings cannot be read."""
    try:
        return any(each.getboolean("wifi", "submit-data", fallback=False) for each in geoclue_settings(folder))
    except (OSError, ValueError, configparser.Error):
        return True


def _degrees_minutes(degrees: float, width: int, signs: str) -> str:
    # Rounded first, so that 59.999999 minutes carry into the degrees.
    whole, minutes = divmod(round(abs(degrees) * 60, 5), 60)
    return f"{whole:0{width}.0f}{minutes:08.5f},{signs[degrees < 0]}"


def gga_sentence(fix: Fix) -> bytes | None:
    """None when lost: GeoClue takes even a sentence marked "no fix" for a position."""
    if fix.latitude is None or fix.longitude is None or fix.radius_m is None:
        return None
    # GeoClue turns HDOP into metres by steps: up to 2 is 1 m, up to 5 is 3 m, up to 10 is 50 m.
    # Take the step that is nearest by ratio. Up to 1 would claim no error at all.
    hdop = 2 if fix.radius_m < 1.7 else 5 if fix.radius_m < 12 else 10
    position = f"{_degrees_minutes(fix.latitude, 2, 'NS')},{_degrees_minutes(fix.longitude, 3, 'EW')}"
    body = f"GPGGA,{time.strftime('%H%M%S', time.gmtime(fix.time))}.00,{position},1,04,{hdop:.1f},,M,,M,,".encode()
    return b"$%s*%02X\r\n" % (body, functools.reduce(operator.xor, body))


class Nmea:
    def __init__(self, loop: Loop, geoclue_dir: Path = GEOCLUE_DIR) -> None:
        self._loop, self._geoclue_dir = loop, geoclue_dir

    async def serve(self, client: Client) -> None:
        with contextlib.suppress(KeyError):
            if client.caller.uid == pwd.getpwnam(GEOCLUE_USER).pw_uid:
                await client.until_gone(self._send_sentences(client))

    async def _send_sentences(self, client: Client) -> None:
        """It falls silent but never hangs up: GeoClue would spin, and never connect again."""
        client.writer.transport.set_write_buffer_limits(0)
        while True:
            if geoclue_would_upload(self._geoclue_dir):
                log.warning("%s", UPLOAD_REFUSAL)
            while geoclue_would_upload(self._geoclue_dir):
                await asyncio.sleep(REPEAT_S)
            await self._send_while_allowed(client)
            await client.writer.drain()  # one that has stopped reading must not be fed old positions later

    async def _send_while_allowed(self, client: Client) -> None:
        fix = None
        with self._loop.listening() as feed:
            while not client.writer.transport.get_write_buffer_size():
                try:
                    async with asyncio.timeout(REPEAT_S if fix and fix.latitude is not None else None):
                        while not isinstance(news := await feed.get(), Fix):
                            pass
                    fix = news
                except TimeoutError:
                    fix = fix if self._loop.still_holds(fix) else None
                # Asked each time, because GeoClue's settings can change after this was switched on.
                if geoclue_would_upload(self._geoclue_dir):
                    return
                # GeoClue passes over a sentence that is no newer than the last.
                if fix and (sentence := gga_sentence(fix._replace(time=time.time()))):
                    client.writer.write(sentence)
