"""The real daemon with a fake kernel under it: python -m fakes.laptop WORLD.json [CONFIG]

The world is read anew for each scan, so that a test can carry the laptop about by rewriting it.
"""

import json
import sys
from pathlib import Path

from fakes.building import Laptop, flat, offices
from fakes.drivers import DRIVERS
from fakes.nl80211 import Kernel
from kfdad.radio.auto import live_radio
from kfdad.radio.nl80211 import Nl80211
from kfdad.records import Reading
from kfdad.service.config import Config, read_config
from kfdad.service.daemon import serve


def main(world_file: Path, config_file: Path | None = None) -> None:
    laptops = {"flat": Laptop(flat(), 1), "offices": Laptop(offices(), 1), "cafe": Laptop(flat(9))}

    def hear(channels_mhz: tuple[int, ...] | None) -> list[Reading]:
        world = json.loads(world_file.read_text())
        kernel.scan_s = world.get("scan_s", 0.01)
        if "readings" in world:
            return [Reading(*reading) for reading in world["readings"]]
        laptop = laptops[world["building"]]
        laptop.offset_db, laptop.gone = world.get("offset_db", 0), set(world.get("gone", ()))
        readings = laptop.scan(laptop.building.at(*world["at"]), channels_mhz=channels_mhz).readings
        # The networks under "replaced" have been swapped for new ones in the same spots.
        replaced = world.get("replaced", ())
        readings = [r._replace(bssid=f"02:ee{r.bssid[5:]}") if r.bssid in replaced else r for r in readings]
        return [reading._replace(ssid=f"net {reading.bssid[-8:]}") for reading in readings]

    def station() -> Reading | None:
        """The access point whose number is under "connected"."""
        world = json.loads(world_file.read_text())
        kernel.driver = next(each for each in DRIVERS if each.name == world.get("driver", DRIVERS[0].name))
        kernel.time_scale = world.get("time_scale", 0)
        if (number := world.get("connected")) is None:
            return None
        building = laptops[world["building"]].building
        return Reading(building.aps[number].bssid, building.mean_dbm(building.at(*world["at"]))[number])

    kernel = Kernel(hear)
    kernel.station = station
    serve(
        lambda: read_config(config_file) if config_file else Config(),
        lambda config, bus: live_radio(
            config.backend, config.interface, bus, Nl80211(config.interface, kernel.connect)
        ),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
