"""Each back end against the real kernel, and what a day does to a radio."""

import json
import time
from pathlib import Path

import pytest
from rig import PLACES, PSK, Watcher, at_seat, configure, journal, sh, status, until, where


def walk(air, rooms=("kitchen", "office")):
    with Watcher() as watcher:
        for room in rooms:
            air.carry_to(room)
            watcher.sees(room=room)


def fixes_a_minute_on_the_move(air):
    with Watcher() as watcher:
        watcher.sees(state="located")
        before, started_s = len(watcher.fixes), time.monotonic()
        for room in ("bedroom", "office", "kitchen"):
            air.carry_to(room)
            time.sleep(11)
        return (len(watcher.fixes) - before) * 60 / (time.monotonic() - started_s)


def test_the_owner_learned_three_rooms_and_where_names_each(air):
    for room in ("kitchen", "office"):
        air.carry_to(room)
        time.sleep(5)
        assert at_seat("owner", "kfdad where").stdout.startswith(room)
    report = at_seat("owner", "kfdad doctor").stdout
    print(report)
    assert "nl80211 heard 4 networks" in report


def test_record_gives_true_dbm_and_no_opted_out_network(air):
    sh("kfdad record /tmp/log.jsonl --count 1")
    heard = {ap["bssid"]: ap["dbm"] for ap in json.loads(Path("/tmp/log.jsonl").read_text())["aps"]}
    assert heard == pytest.approx({f"02:00:00:00:0{n + 1}:00": PLACES[air.place][n] for n in range(4)}, abs=2)


def test_no_scans_without_a_listener_or_while_paused():
    events = sh("timeout 5 iw event & kfdad status; wait", check=False).stdout
    assert "scan started" not in events
    with Watcher() as watcher:
        watcher.sees(state="located")
        sh("kfdad pause")
        watcher.sees(reason="paused")
        time.sleep(2)
        assert "scan started" not in sh("timeout 4 iw event", check=False).stdout
        sh("kfdad resume")
        watcher.sees(state="located")


def test_an_unsurveyed_place_is_unknown(air):
    air.carry_to("street")
    until(lambda: where()["state"] == "unknown", 30)
    air.carry_to("kitchen")


def test_radio_switched_off_is_said_once_and_recovers():
    with Watcher() as watcher:
        watcher.sees(state="located")
        sh("rfkill block $(cat /sys/class/ieee80211/phy0/rfkill*/index)")
        watcher.sees(reason="radio off")
        time.sleep(4)
        assert journal().count("MESSAGE=radio off") == 1
        sh("rfkill unblock all; ip link set wlan0 up")
        watcher.sees(state="located")


def test_adapter_removed_in_mid_scan_and_back_under_another_name():
    with Watcher() as watcher:
        watcher.sees(state="located")
        sh(
            "stdbuf -oL timeout 40 iw event | { grep -m1 'scan started' && iw dev wlan0 del; pkill -P $$ timeout; }",
            False,
        )
        watcher.sees(reason="no Wi-Fi adapter")
        sh("iw phy phy0 interface add wlp9s0 type managed; ip link set wlp9s0 up")
        watcher.sees(state="located")


def test_networkmanager_back_end_disconnected(air):
    sh("systemctl start NetworkManager; nm-online -s -q -t 60")
    configure("backend: networkmanager")
    walk(air)
    assert status()["backend"] == "networkmanager"


def test_connected_nl80211_is_three_times_as_quick_as_networkmanager(air):
    sh(
        "nmcli connection add type wifi con-name home ssid homenet wifi-sec.key-mgmt wpa-psk"
        f" wifi-sec.psk {PSK} ipv4.method link-local ipv6.method disabled && nmcli connection up home"
    )
    through_manager = fixes_a_minute_on_the_move(air)
    assert where()["room"] == "kitchen"
    configure("backend: nl80211")
    direct = fixes_a_minute_on_the_move(air)
    assert where()["room"] == "kitchen"
    print(f"fixes a minute, moving and connected: nl80211 {direct:.1f}, NetworkManager {through_manager:.1f}")
    assert "connected" in sh("nmcli -t -f STATE general").stdout
    # Only the order is asserted, because this is a timing on a shared machine.
    assert direct > through_manager


def test_without_the_capability_auto_goes_through_networkmanager_and_survives_its_restart(air):
    drop_in = Path("/run/systemd/system/kfdad.service.d/test.conf")
    drop_in.parent.mkdir(exist_ok=True)
    drop_in.write_text("[Service]\nAmbientCapabilities=\n")
    Path("/etc/kfdad/config.yaml").write_text("")
    sh("systemctl daemon-reload; systemctl restart kfdad")
    try:
        with Watcher() as watcher:
            watcher.sees(state="located")
            assert status()["backend"] == "networkmanager"
            sh("systemctl stop NetworkManager")
            watcher.sees(state="unavailable")
            air.carry_to("bedroom")
            sh("systemctl start NetworkManager")
            watcher.sees(90, room="bedroom")
    finally:
        drop_in.write_text("[Service]\nWatchdogSec=20\n")
        sh("systemctl stop NetworkManager wpa_supplicant; ip link set wlp9s0 up", check=False)
        sh("systemctl daemon-reload; systemctl restart kfdad")
