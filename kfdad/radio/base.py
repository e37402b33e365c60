"""What every back end offers."""

import asyncio
import time
from abc import ABC, abstractmethod

from kfdad.records import Scan

# The slowest drivers take 20 s, and iwlwifi itself gives up at 30.
SCAN_TIMEOUT_S = 30.0


def boot_time_s() -> float:
    """A steady clock that, unlike asyncio's, runs on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class SteadyClock:
    """Unix time that runs on evenly from now, even if the system's clock is stepped."""

    def __init__(self) -> None:
        self._offset_s = time.time() - boot_time_s()

    def now(self) -> float:
        return boot_time_s() + self._offset_s

    def stamped(self, scan: Scan) -> Scan:
        """For a live scan that has only just ended."""
        age_s = min(max(time.time() - scan.time, 0), SCAN_TIMEOUT_S)
        return scan._replace(time=round(self.now() - age_s, 3))


class Radio(ABC):
    name: str
    # False if scans come at a pace of their own, and each must be answered.
    live = True

    @abstractmethod
    async def scan(self, channels_mhz: tuple[int, ...] | None) -> Scan:
        """Fresh readings from these channels or more; None asks for all. Raises RadioError."""

    async def overhear(self) -> Scan | None:
        """Wait for another program's scan, or give None when the laptop joins or leaves a network."""
        return await asyncio.Future[Scan | None]()

    def rest(self) -> None:  # noqa: B027
        """Let go of whatever would wake the process, and of anything heard so far."""
