"""What every back end offers."""

import asyncio
import time
from abc import ABC, abstractmethod
from typing import NamedTuple

from kfdad.records import Channels, Reading, Scan

# The slowest drivers take 20 s, and iwlwifi itself gives up at 30.
SCAN_TIMEOUT_S = 30.0


def boot_time_s() -> float:
    """A steady clock that, unlike asyncio's, runs on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Facts(NamedTuple):
    """What a radio has found out about its driver."""

    driver: str | None = None
    boot_stamps: bool | None = None
    random_address: bool | None = None


class Radio(ABC):
    name: str

    @abstractmethod
    async def scan(self, channels_mhz: Channels) -> Scan:
        """Fresh readings from these channels or more. Raises ScanError."""

    async def level(self) -> Reading | None:
        """The connected access point's, without a scan."""
        return None

    async def overhear(self) -> Scan | None:
        """Wait for another program's scan, or give None when the laptop joins or leaves a network."""
        return await asyncio.Future[Scan | None]()

    def facts(self) -> Facts:
        return Facts()

    def rest(self) -> None:  # noqa: B027
        """Let go of whatever would wake the process, and of anything heard so far."""

    def close(self) -> None:  # noqa: B027
        """For good."""
