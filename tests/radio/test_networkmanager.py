"""The NetworkManager back end and `auto`, over a real private bus."""

import asyncio
import errno

import pytest

from fakes import services
from fakes.nl80211 import Kernel
from kfdad.bus import Bus
from kfdad.errors import RadioError
from kfdad.radio.auto import live_radio
from kfdad.radio.networkmanager import percent_to_dbm
from kfdad.radio.nl80211 import Nl80211
from kfdad.records import Reading

HEARD = [Reading(f"02:00:00:00:0{n}:00", dbm, 2412, ssid=f"net {n}") for n, dbm in enumerate([-33, -50, -77])]


def no_kernel():
    raise OSError(errno.EAFNOSUPPORT, "no netlink")


def scans(backend="networkmanager", connect=no_kernel, between=()):
    """The radio, and its last scan after each step in `between`."""

    async def main():
        bus = Bus()
        connection = asyncio.create_task(bus.run())
        await bus.tried.wait()
        radio = live_radio(backend, None, bus, Nl80211(None, connect))
        try:
            scan = await radio.scan(None)
            for step in between:
                await asyncio.to_thread(step)
                scan = await radio.scan(None)
            return radio, scan
        finally:
            connection.cancel()

    return asyncio.run(main())


@pytest.fixture
def manager(bus):
    return services.NetworkManager(bus.address, lambda: HEARD)


def test_percentages_invert_exactly():
    assert [percent_to_dbm(services.percent(dbm)) for dbm in range(-100, -39)] == list(range(-100, -39))


def test_the_connected_network_is_masked_and_vanished_or_opted_out_ones_dropped(manager):
    manager.connected_to = HEARD[1].bssid

    def change():
        manager.hear = lambda: [*HEARD[:2], Reading("02:00:00:00:09:00", -60, ssid="shy_nomap")]

    _, scan = scans(between=[change])
    assert (scan.levels(), scan.masked) == ({HEARD[0].bssid: -40}, (HEARD[1].bssid,))


def test_500_networks_stay_within_the_bus_limits(manager):
    manager.hear = lambda: [Reading(f"02:00:00:00:{n >> 8:02x}:{n & 255:02x}", -70) for n in range(500)]
    assert len(scans()[1].readings) == 500


def test_without_permission_auto_lets_networkmanager_trigger_and_reads_true_dbm(manager):
    kernel = Kernel(lambda _: HEARD)
    kernel.refusal, manager.connected_to = errno.EPERM, HEARD[1].bssid
    manager.hear = lambda: kernel.run_scan() or []
    radio, scan = scans("auto", kernel.connect)
    assert (radio.name, scan.readings, scan.masked) == ("networkmanager", tuple(HEARD), ())


def test_auto_prefers_nl80211(manager):
    assert scans("auto", Kernel(lambda _: HEARD).connect)[0].name == "nl80211"
    assert manager.scans == 0


def test_with_neither_permission_nor_networkmanager_the_cure_is_named_and_the_cache_is_not_read(bus):
    kernel = Kernel(lambda _: HEARD[:1])
    kernel.run_scan()
    kernel.refusal = errno.EPERM
    with pytest.raises(RadioError, match="no permission to scan: run kfdad as its system service"):
        scans("auto", kernel.connect)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("state", 20, "radio off"),
        ("error", "Device.NotAllowed", "radio off"),
        ("error", "PermissionDenied", "polkit must allow"),
        ("hear", lambda: [Reading("00:01:02:00:00:01", -50, 2417)], "runs on iwd"),
    ],
)
def test_each_refusal_names_its_cause(manager, setting, value, message):
    setattr(manager, setting, value)
    with pytest.raises(RadioError, match=message):
        scans()


def test_it_carries_on_after_networkmanager_restarts(bus, manager):
    def restart():
        manager.stop()
        services.NetworkManager(bus.address, lambda: HEARD[2:])

    assert scans(between=[restart])[1].levels() == {HEARD[2].bssid: -77}
