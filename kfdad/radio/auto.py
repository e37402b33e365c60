"""Choose a live back end."""

from kfdad.bus import Bus
from kfdad.radio.base import Radio
from kfdad.radio.networkmanager import NetworkManager, NoNetworkManagerError
from kfdad.radio.nl80211 import Nl80211
from kfdad.radio.scanner import NoKernelSupportError, NoPermissionError
from kfdad.records import Scan


class Auto(Radio):
    """nl80211 where it is allowed, else NetworkManager. A refusal is instant, so each scan chooses anew."""

    name = "auto"

    def __init__(self, kernel: Nl80211, manager: NetworkManager) -> None:
        self._kernel, self._manager = kernel, manager

    async def scan(self, channels_mhz: tuple[int, ...] | None) -> Scan:
        try:
            scan = await self._kernel.scan(channels_mhz)
            self.name = self._kernel.name
        except (NoPermissionError, NoKernelSupportError) as refusal:
            try:
                scan = await self._manager.scan(channels_mhz)
            except NoNetworkManagerError:
                raise refusal from None
            self.name = self._manager.name
        return scan

    async def overhear(self) -> Scan | None:
        return await self._kernel.overhear()

    def rest(self) -> None:
        self._kernel.rest()


def live_radio(backend: str, interface: str | None, bus: Bus, kernel: Nl80211 | None = None) -> Radio:
    kernel = kernel or Nl80211(interface)
    manager = NetworkManager(bus, interface, kernel)
    return {"nl80211": kernel, "networkmanager": manager, "auto": Auto(kernel, manager)}[backend]
