"""The real GeoClue reads the NMEA socket, and the user unit runs rules."""

import asyncio
import json
from pathlib import Path

import pytest
from dbus_next import BusType, PropertyAccess
from dbus_next.aio import MessageBus
from dbus_next.service import ServiceInterface, dbus_property, method
from rig import PLACES, remotely, sh, until

SETTINGS = Path("/etc/geoclue/geoclue.conf")
GEOCLUE = "org.freedesktop.GeoClue2"


class Agent(ServiceInterface):
    """The desktop's part: GeoClue answers nobody until an agent has said yes."""

    @method()
    def AuthorizeApp(self, application: "s", level: "u") -> "bu":  # noqa: F821
        return [True, level]

    @dbus_property(PropertyAccess.READ)
    def MaxAccuracyLevel(self) -> "u":  # noqa: F821
        return 8


async def ask_geoclue():
    bus = await MessageBus(bus_type=BusType.SYSTEM).connect()

    async def at(path, interface):
        return bus.get_proxy_object(GEOCLUE, path, await bus.introspect(GEOCLUE, path)).get_interface(
            f"{GEOCLUE}.{interface}"
        )

    bus.export("/org/freedesktop/GeoClue2/Agent", Agent(f"{GEOCLUE}.Agent"))
    manager = await at("/org/freedesktop/GeoClue2/Manager", "Manager")
    await manager.call_add_agent("gnome-shell")
    client = await at(await manager.call_get_client(), "Client")
    updates = asyncio.Queue()
    client.on_location_updated(lambda old, new: updates.put_nowait(new))
    await client.set_desktop_id("test")
    await client.set_requested_accuracy_level(8)
    await client.call_start()
    location = await at(await asyncio.wait_for(updates.get(), 60), "Location")
    answer = await location.get_latitude(), await location.get_longitude(), await location.get_accuracy()
    bus.disconnect()
    return answer


def test_the_user_units_run_rules_and_keep_history(air):
    air.carry_to("office")
    sh("usermod -aG kfdad guest; loginctl enable-linger guest")
    remotely("guest", "mkdir -p /home/guest/.config/kfdad")
    Path("/home/guest/.config/kfdad/rules.yaml").write_text("- {enter: office, run: [touch, /home/guest/entered]}")
    until(lambda: not sh("systemctl --user -M guest@ start kfdad-on", check=False).returncode)
    until(Path("/home/guest/entered").exists)
    session = "-M guest@ --user -q --wait --pipe"
    assert "could not" not in sh(f"systemd-run {session} kfdad history on").stdout
    until(lambda: "office" in sh(f"systemd-run {session} kfdad history").stdout, 120)
    sh(f"systemd-run {session} kfdad history off --yes")
    sh("systemctl --user -M guest@ stop kfdad-on; loginctl disable-linger guest")
    assert Path("/home/guest/entered").owner() == "guest"


def test_turning_it_on_is_refused_while_geoclue_would_upload():
    original = SETTINGS.read_text()
    SETTINGS.write_text(original.replace("submit-data=false", "submit-data=true"))
    refusal = sh("kfdad geoclue on", check=False)
    SETTINGS.write_text(original)
    assert refusal.returncode and "submit-data" in refusal.stderr
    assert not Path("/run/kfdad/nmea.sock").exists()


def test_geoclue_and_nobody_else_gets_the_indoor_position(air):
    scans = [
        {
            "time": 1e9 + 100 * x + repeat,
            "place": {"x": x, "y": 0},
            "aps": [
                {"bssid": f"02:00:00:00:0{n + 1}:00", "dbm": PLACES[room][n] + (n + repeat) % 3 - 1} for n in range(4)
            ],
        }
        for x, room in ((0, "kitchen"), (10, "office"), (20, "bedroom"))
        for repeat in range(6)
    ]
    Path("/tmp/points.jsonl").write_text("\n".join(map(json.dumps, scans)))
    sh("kfdad import /tmp/points.jsonl; kfdad survey georeference --point 0,0,52,13 --point 20,0,52,13.000291")
    before = SETTINGS.read_text()
    assert "GeoClue's own rules" in sh("kfdad geoclue on").stdout
    until(Path("/run/kfdad/nmea.sock").exists)

    air.carry_to("office")
    latitude, longitude, accuracy_m = asyncio.run(ask_geoclue())
    print("GeoClue says", latitude, longitude, accuracy_m)
    assert (latitude, longitude) == pytest.approx((52, 13.0001455), abs=0.00006)
    assert 0 < accuracy_m <= 50
    assert not remotely("guest", "timeout 8 nc -d -U /run/kfdad/nmea.sock").stdout
    if Path("/etc/apparmor.d/usr.libexec.geoclue").exists():
        label = sh("cat /proc/$(systemctl show geoclue -P MainPID)/attr/current").stdout
        print("GeoClue is confined as", label)
        assert "enforce" in label
    else:
        assert "bookworm" in Path("/etc/os-release").read_text()

    air.carry_to("bedroom")
    sh("systemctl restart kfdad")
    assert asyncio.run(ask_geoclue())[:2] == pytest.approx((52, 13.000291), abs=0.00006)

    sh("kfdad geoclue off")
    until(lambda: not Path("/run/kfdad/nmea.sock").exists())
    assert SETTINGS.read_text() == before
