"""Choose a live back end."""

from kfdad.bus import Bus
from kfdad.errors import ScanError
from kfdad.radio.base import Radio
from kfdad.radio.networkmanager import NetworkManager
from kfdad.radio.nl80211 import Beside, Nl80211
from kfdad.reasons import Reason
from kfdad.records import Channels, Scan


class Auto(Beside):
    """nl80211 where it is allowed, else NetworkManager. A refusal is instant, so each scan chooses anew."""

    name = "auto"

    def __init__(self, kernel: Nl80211, manager: NetworkManager) -> None:
        super().__init__(kernel)
        self._manager = manager

    async def scan(self, channels_mhz: Channels) -> Scan:
        try:
            scan = await self._kernel.scan(channels_mhz)
            self.name = self._kernel.name
        except ScanError as refusal:
            if refusal.reason not in (Reason.SCAN_DENIED, Reason.NO_DRIVER):
                raise
            try:
                scan = await self._manager.scan(channels_mhz)
            except ScanError as error:
                raise (refusal if error.reason is Reason.NO_MANAGER else error) from None
            self.name = self._manager.name
        return scan


def live_radio(backend: str, interface: str | None, bus: Bus, kernel: Nl80211 | None = None) -> Radio:
    kernel = kernel or Nl80211(interface)
    manager = NetworkManager(bus, interface, kernel)
    return {"nl80211": kernel, "networkmanager": manager, "auto": Auto(kernel, manager)}[backend]
