"""The nl80211 back end, on captures from a real kernel and against a fake one."""

import asyncio
import contextlib
import errno
import json
import socket
import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes import nl80211 as fake
from fakes.drivers import DRIVERS
from kfdad.errors import RadioError, ScanError
from kfdad.radio import netlink, scanner
from kfdad.radio.netlink import Bss, Interface, Netlink
from kfdad.radio.nl80211 import Nl80211
from kfdad.radio.scanner import fresh_readings
from kfdad.reasons import Reason
from kfdad.records import Reading
from tests.support import FIXTURES

CAPTURES = FIXTURES / "nl80211"
HEARD = [Reading("02:00:00:00:01:00", -41, 2412, ssid="home"), Reading("02:00:00:00:02:00", -67, 5180, ssid="next")]


def capture(name):
    return [bytes.fromhex(line) for line in (CAPTURES / f"{name}.hex").read_text().split()]


class Recorded:
    """A socket that answers each request with the next capture."""

    def __init__(self, *replies):
        self.replies, self.waiting, self.sent, self.groups = list(replies), [], [], []

    def send(self, request):
        self.sent.append(bytes(request))
        self.waiting = [fake.renumbered(each, struct.unpack_from("=I", request, 8)[0]) for each in self.replies.pop(0)]

    def recv(self, size):
        if not self.waiting:
            raise TimeoutError
        return self.waiting.pop(0)

    def setsockopt(self, level, option, group):
        self.groups.append(group)

    def settimeout(self, seconds): ...
    def close(self): ...


def linked(*replies):
    sock = Recorded([*capture("ctrl_getfamily"), fake.message(2, 0, bytes(4))], *replies)
    return Netlink(lambda: sock), sock


def scan(kernel, channels_mhz=None, interface=None):
    return asyncio.run(Nl80211(interface, kernel.connect).scan(channels_mhz))


def timeless(scan):
    return tuple(each._replace(age_s=0) for each in scan.readings)


@pytest.fixture(params=DRIVERS, ids=lambda driver: driver.name)
def kernel(request):
    def hear(channels):
        return [each for each in HEARD if channels is None or each.mhz in channels]

    return fake.Kernel(hear, request.param)


@pytest.mark.parametrize("name", sorted(path.stem for path in CAPTURES.glob("*.json")))
def test_each_captured_dump_reads_as_it_was_decoded_independently(name):
    expected = [
        (
            entry["bssid"],
            entry["freq"],
            entry["mbm"] / 100,
            bytes.fromhex(entry["ssid"]).replace(b"\0", b"").decode(errors="replace") or None,
            entry["boottime"] / 1e9,
            entry["ago"] / 1e3,
        )
        for entry in json.loads((CAPTURES / f"{name}.json").read_text())["bss"]
    ]
    assert linked(capture(name))[0].cache(2) == expected


def test_captured_interfaces_events_and_groups():
    link, sock = linked(capture("get_interface_dump"), capture("dump_associated"))
    assert link.interfaces() == [Interface(2, "wlan0", False)]
    assert all(bss.dbm < 0 for bss in link.cache(2))
    assert 10 in sock.groups
    sock.waiting = capture("events_3ch") + capture("events_aborted")[1:]
    assert [link.read_events(1)[0] for _ in range(2)] == [(command, 2, (2412, 2437, 2462)) for command in (33, 34)]
    assert link.read_events(1)[0].command == netlink.SCAN_ABORTED


@pytest.mark.parametrize("name", ["ebusy", "eperm", "enodev", "enetdown", "einval_freq", "dump_enodev"])
def test_captured_errors(name):
    link, _ = linked(capture(f"err_{name}"))
    with pytest.raises(OSError) as raised:
        link.cache(2) if "dump" in name else link.trigger(2, None)
    assert errno.errorcode[raised.value.errno].lower() in name


def test_only_entries_seen_in_this_scan_are_kept_and_never_those_that_opted_out():
    heard = fresh_readings(linked(capture("dump_stale"))[0].cache(2), since_s=78.3, now_s=78.6)
    assert heard and "02:00:00:00:02:00" not in {reading.bssid for reading in heard}
    # In this dump SEEN_MS_AGO says 8 ms of entries that are 7 s old.
    cache = linked(capture("dump_normal"))[0].cache(2)
    now_s = json.loads((CAPTURES / "dump_normal.json").read_text())["dumped_at_boottime_ns"] / 1e9
    assert fresh_readings(cache, now_s - 1, now_s) == ()
    assert len(fresh_readings(cache, 0, now_s)) == len(cache) - 1


def test_a_driver_with_no_boot_time_falls_back_to_the_age():
    cache = [Bss("a", 2412, -50, None, None, 0.5), Bss("b", 2412, -50, None, None, 9.0)]
    assert [reading.bssid for reading in fresh_readings(cache, 98, 100)] == ["a"]


def test_a_driver_with_no_dbm_is_refused():
    with pytest.raises(RadioError, match="does not report levels in dBm"):
        fresh_readings([Bss("a", 2412, None, None, 99, 0)], 98, 100)


def test_sweeps_and_channel_lists(kernel):
    assert (timeless(sweep := scan(kernel)), sweep.channels_mhz) == (tuple(HEARD), None)
    partial = scan(kernel, (2412, 2437))
    assert (timeless(partial), partial.channels_mhz) == (tuple(HEARD[:1]), (2412, 2437))
    assert scan(kernel, (2412, 5955)).channels_mhz is None  # this card has no 6 GHz
    assert kernel.triggers == [None, (2412, 2437), None]


def test_a_busy_device_says_so_and_the_other_programs_scan_is_overheard_if_its_start_was_seen(kernel):
    async def main():
        radio = Nl80211(None, kernel.connect)
        await radio.scan(None)
        overhearing, kernel.busy = asyncio.create_task(radio.overhear()), True
        with pytest.raises(ScanError) as refusal:
            await radio.scan((2412,))
        kernel.announce(fake.NEW_SCAN_RESULTS, channels_mhz=[2412])  # of one that began unseen
        kernel.run_scan()
        return refusal.value.reason, await overhearing

    reason, overheard = asyncio.run(main())
    assert (reason, timeless(overheard), overheard.channels_mhz) == (Reason.BUSY, tuple(HEARD), None)


def test_readings_carry_their_own_age(kernel):
    kernel.scan_s = 0.6
    early, late = scan(kernel).readings
    assert early.age_s > late.age_s > 0


def test_a_network_heard_from_a_neighbouring_channel_is_dropped(kernel):
    kernel.hear = lambda _: [HEARD[0], HEARD[1]._replace(mhz=2417)]
    assert timeless(scan(kernel, (2412,))) == (HEARD[0],)


@pytest.mark.parametrize("order", [1, -1])
def test_a_hidden_network_has_its_beacons_level_and_its_probed_name(order):
    cache = [Bss("a", 2412, -40, "hidden", 99, 0), Bss("a", 2412, -80, None, 99, 0)]
    cache += [Bss("b", 2412, -40, "shy_nomap", 50, 0), Bss("b", 2412, -80, None, 99, 0)]
    assert fresh_readings(cache[::order], 98, 100) == (Reading("a", -80, 2412, 1.0, "hidden"),)


def test_the_silence_of_a_6_ghz_channel_that_drivers_skip_never_counts(kernel):
    async def main():
        radio = Nl80211(None, kernel.connect)
        await radio.scan(None)
        kernel.run_scan((2412, 5955, 5975))
        return await radio.overhear()

    assert asyncio.run(main()).channels_mhz == (2412, 5975)


def test_probes_come_from_a_random_address_while_disconnected_where_the_driver_can(kernel):
    scan(kernel)
    kernel.station = lambda: HEARD[0]
    scan(kernel)
    assert kernel.random_addresses == [kernel.driver.random_address, False]


def test_the_connected_access_points_level_needs_no_scan(kernel):
    radio = Nl80211(None, kernel.connect)
    assert asyncio.run(radio.level()) is None
    kernel.station = lambda: HEARD[0]
    assert asyncio.run(radio.level()) == Reading(HEARD[0].bssid, -41) and not kernel.triggers


def test_a_roam_that_began_during_one_scan_holds_back_the_next(kernel):
    async def main():
        radio, kernel.hear = Nl80211(None, kernel.connect), lambda _: kernel.roam() or HEARD
        await radio.scan(None)
        await radio.scan(None)

    with pytest.raises(ScanError, match="changing networks"):
        asyncio.run(main())
    assert len(kernel.triggers) == 1


def test_a_long_list_of_channels_is_no_sweep_even_after_a_rest(kernel):
    async def main():
        radio = Nl80211(None, kernel.connect)
        await radio.scan(None)
        radio.rest()
        own = await radio.scan(fake.SWEEP_MHZ[:13])
        kernel.run_scan(fake.SWEEP_MHZ[:13])
        return own, await radio.overhear()

    assert [each.channels_mhz for each in asyncio.run(main())] == [fake.SWEEP_MHZ[:13]] * 2


def test_a_scan_that_aborts_or_never_ends_fails_and_the_next_works(kernel, monkeypatch):
    monkeypatch.setattr(scanner, "SCAN_TIMEOUT_S", 0.5)

    async def main():
        radio = Nl80211(None, kernel.connect)
        for kernel.ending, error in ((fake.SCAN_ABORTED, "aborted it"), (None, "never finished")):
            with pytest.raises(ScanError, match=error):
                await radio.scan(None)
        kernel.ending = fake.NEW_SCAN_RESULTS
        return await radio.scan(None)

    assert timeless(asyncio.run(main())) == tuple(HEARD)


def test_another_adapters_scan_does_not_end_ours(kernel):
    def hear(channels):
        kernel.announce(fake.SCAN_ABORTED, interface=7)
        return HEARD

    kernel.hear = hear
    assert timeless(scan(kernel)) == tuple(HEARD)


def test_adapters_that_are_off_missing_renamed_or_two(kernel):
    kernel.down = {2}
    with pytest.raises(RadioError, match="radio off"):
        scan(kernel)
    kernel.interfaces[5] = "wlx0"
    assert scan(kernel).readings
    with pytest.raises(RadioError, match="no Wi-Fi adapter called wlan9"):
        scan(kernel, interface="wlan9")
    kernel.interfaces = {}
    with pytest.raises(RadioError, match="no Wi-Fi adapter; plug one in"):
        scan(kernel)


def test_500_networks_in_a_dump_that_changes_are_all_read_once(kernel):
    crowd = [Reading(f"02:00:00:00:{n >> 8:02x}:{n & 255:02x}", -40 - n % 50, 2412) for n in range(500)]
    kernel.hear, kernel.interrupted_dumps = lambda _: crowd, 2
    assert sorted(timeless(scan(kernel))) == crowd


@pytest.mark.parametrize("ssid", ["café ☕", "\udcff\udcfe", "a\0b", "a:b", "two\nlines", "", "\0\0\0"])
def test_no_name_harms_a_scan(kernel, ssid):
    kernel.hear = lambda _: [HEARD[0]._replace(ssid=ssid), HEARD[1]]
    assert scan(kernel).levels() == {each.bssid: each.dbm for each in HEARD}


def test_other_programs_scans_and_changes_of_network_are_overheard(kernel):
    async def main():
        radio = Nl80211(None, kernel.connect)
        await radio.scan(None)
        kernel.run_scan()
        overheard = await asyncio.wait_for(radio.overhear(), 10)
        kernel.roam()
        return overheard, await asyncio.wait_for(radio.overhear(), 10)

    overheard, change = asyncio.run(main())
    assert (timeless(overheard), overheard.channels_mhz, change) == (tuple(HEARD), None, None)


def test_failures_leak_no_descriptor(kernel):
    def open_sockets():
        return sum(path.is_socket() for path in Path("/proc/self/fd").iterdir())

    async def main():
        radio, kernel.refusal, before = Nl80211(None, kernel.connect), errno.EIO, open_sockets()
        for _ in range(50):
            with pytest.raises(RadioError, match="driver failed"):
                await radio.scan(None)
        return open_sockets() - before

    assert asyncio.run(main()) < 10


def test_a_kernel_that_never_answers_times_out(monkeypatch):
    monkeypatch.setattr(netlink, "REPLY_TIMEOUT_S", 0.05)
    ours, silent = socket.socketpair()
    with ours, silent, pytest.raises(RadioError):
        asyncio.run(Nl80211(None, ours.dup).scan(None))


@given(st.sampled_from(["dump_normal", "dump_odd_rsn_pmkid", "get_interface_dump", "events_3ch"]), st.data())
def test_damaged_messages_give_sane_values_or_an_error(name, data):
    first, *rest = capture(name)
    damaged = bytearray(first)
    for _ in range(data.draw(st.integers(1, 6))):
        damaged[data.draw(st.integers(0, min(len(damaged), 160) - 1))] = data.draw(st.integers(0, 255))
    link, sock = linked(*[[bytes(damaged), *rest]] * 3)
    with contextlib.suppress(OSError):
        if name.startswith("dump"):
            assert all(bss.dbm is None or -150 < bss.dbm < 0 for bss in link.cache(2))
        elif name.startswith("get"):
            assert all(isinstance(each.name, str) for each in link.interfaces())
        else:
            sock.waiting = [bytes(damaged)]
            assert all(isinstance(mhz, int) for event in link.read_events(1) for mhz in event.channels_mhz)
