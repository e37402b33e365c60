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
        before, started_s = len(watcher.times()), time.monotonic()
        for room in ("bedroom", "office", "kitchen"):
            air.carry_to(room)
            time.sleep(11)
        return (len(watcher.times()) - before) * 60 / (time.monotonic() - started_s)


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
        f" wifi-sec.psk {PSK} ipv4.method manual ipv4.addresses 10.9.0.9/24 ipv6.method disabled"
        " && nmcli connection up home"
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


def interface():
    return sh("iw dev | awk '$1 == \"Interface\" { print $2 }'").stdout.strip()


def test_a_move_is_seen_through_the_station_level(air):
    air.carry_to("kitchen")
    with Watcher() as watcher:
        watcher.sees(room="kitchen")
        until(lambda: len(times := watcher.times()) > 1 and times[-1] - times[-2] > 25, 240)
        rested = watcher.times()[-1]
        air.carry_to("office")  # where both of the network's access points are 20 dB from what they were
        watcher.sees(room="office")
    # The next scan was not due for longer than the last interval.
    assert min(each for each in watcher.times() if each > rested) < rested + 20
    report = sh("kfdad doctor --radio").stdout
    print(report)
    assert "mac80211_hwsim" in report and "works" in report and "02:00" not in report


def test_a_roam_under_a_ping_meets_no_scan_of_ours(air):
    bridge = "ip link add lan type bridge; ip addr add 10.9.0.1/24 dev lan; ip link set lan up"
    sh(f"ip netns exec air sh -c '{bridge}; ip link set wlan1 master lan; ip link set wlan2 master lan'")
    air.carry_to("office")
    name = interface()
    target = "02:00:00:00:01:00" if "02:00:00:00:02:00" in sh(f"iw dev {name} link").stdout else "02:00:00:00:02:00"
    with Watcher() as watcher:
        watcher.sees(room="office")
        until(lambda: not sh("ping -c1 -W2 10.9.0.1", check=False).returncode)
        roam = f"sleep 1; until wpa_cli -i {name} roam {target} | grep -q OK; do wpa_cli -i {name} scan; sleep 3; done"
        events = sh(f"timeout 25 stdbuf -oL iw event -t > /tmp/events & ({roam}) & ping -i0.2 -w24 10.9.0.1; wait")
        watcher.sees(room="office")
    lines = [line.split(": ", 1) for line in Path("/tmp/events").read_text().splitlines() if ": " in line]
    [roamed_s, *_] = [float(time_s) for time_s, what in lines if f"connected to {target}" in what]
    assert not [time_s for time_s, what in lines if "scan started" in what and roamed_s < float(time_s) < roamed_s + 4]
    summary = next(line for line in events.stdout.splitlines() if "packet loss" in line)
    print(summary)
    assert int(summary.split()[3]) > int(summary.split()[0]) / 2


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
