"""How the families of Wi-Fi drivers differ, by a reading of Linux 7.0's source. No real card has confirmed them.

Times that the source does not give are those of mac80211's own scan.
"""

import errno
from typing import NamedTuple

from kfdad.engine.channels import dwell_s
from kfdad.records import Channels

SWEEP_MHZ = (*range(2412, 2473, 5), *range(5180, 5321, 20), *range(5500, 5721, 20), *range(5745, 5826, 20))
SWEEP_S = sum(map(dwell_s, SWEEP_MHZ))


class Driver(NamedTuple):
    name: str
    stretch: float = 1.0  # while connected, a scan takes this many times as long as it is away, going home in between
    honours_channels: bool = True
    boot_stamps: bool = True
    busy: int = errno.EBUSY
    random_address: bool = True
    roams_by_itself: bool = False  # and so says only ROAM

    def visited(self, channels_mhz: Channels) -> tuple[int, ...]:
        return channels_mhz if channels_mhz and self.honours_channels else SWEEP_MHZ

    def away_s(self, channels_mhz: Channels) -> float:
        return sum(map(dwell_s, self.visited(channels_mhz)))

    def took_s(self, channels_mhz: Channels, connected: bool) -> float:
        return self.away_s(channels_mhz) * (self.stretch if connected else 1)


PLAIN = Driver("mac80211")
DRIVERS = (
    PLAIN,
    Driver("Intel", stretch=(44 + 95) / 44),  # iwlmvm under traffic, in time units away and at home
    Driver("MediaTek"),  # mt76 differs from mac80211's own in nothing that the source shows
    Driver("Realtek", boot_stamps=False),  # rtw88
    Driver("Qualcomm", boot_stamps=False),  # ath11k and ath12k
    # The worst of wl and brcmfmac.
    Driver("Broadcom", honours_channels=False, busy=errno.EAGAIN, random_address=False, roams_by_itself=True),
)
