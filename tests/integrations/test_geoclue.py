"""NMEA sentences by a parser that we did not write, and the switch. tests/vm has the real GeoClue."""

import asyncio
import getpass

import pynmea2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kfdad import client
from kfdad.errors import KfdadError
from kfdad.integrations.geoclue import set_feed
from kfdad.records import Fix
from kfdad.service.api import nmea
from kfdad.service.api.sockets import Listener
from kfdad.service.config import read_config
from tests.support import World, kfdad

SETTINGS = "[network-nmea]\n# nmea-socket=/var/run/gps-share.sock\nenable=true\n\n[wifi]\nsubmit-data=false\n"


@given(st.floats(-89.9, 89.9), st.floats(-180, 180), st.floats(1, 100))
@example(51.99999999, -0.00000001, 1)
def test_a_sentence_reads_back(latitude, longitude, radius_m):
    sentence = nmea.gga_sentence(
        Fix(1720544692.4, "located", radius_m=radius_m, latitude=latitude, longitude=longitude)
    )
    parsed = pynmea2.parse(sentence.decode(), check=True)
    assert (parsed.latitude, parsed.longitude) == pytest.approx((latitude, longitude), abs=2e-7)
    assert float(parsed.horizontal_dil) > 1 and parsed.altitude_units == "M" and len(parsed.data) == 14
    assert f"{parsed.timestamp:%H:%M:%S}" == "17:04:52" and sentence.endswith(b"\r\n") and len(sentence) <= 82


def test_when_lost_nothing_is_sent():
    assert nmea.gga_sentence(Fix(0, "unknown")) is nmea.gga_sentence(Fix(0, "located", room="hall")) is None


def test_two_points_add_latitude_and_longitude_but_open_no_socket(surveyed):
    assert (
        "m apart on Earth"
        in kfdad("survey", "georeference", "--point", "0,0,52,13", "--point", "14,0,13,52", status=2).stderr
    )
    kfdad("survey", "georeference", "--point", "0,0,52,13", "--point", "14,0,52,13.000204")
    fix = client.get_position()
    assert (fix.latitude, fix.longitude) == pytest.approx((52 + fix.y / 111_267, 13 + fix.x / 68_678), abs=1e-6)
    assert not surveyed.socket.with_name("nmea.sock").exists()


@pytest.mark.parametrize(
    ("user", "submit", "served"),
    [(getpass.getuser(), "false", True), ("daemon", "false", False), (getpass.getuser(), "true", False)],
)
def test_the_socket_serves_geoclue_alone_and_only_while_it_uploads_nothing(folder, monkeypatch, user, submit, served):
    monkeypatch.setattr(nmea, "GEOCLUE_USER", user)
    monkeypatch.setattr(nmea, "gga_sentence", lambda fix: f"{fix.room}\n".encode())
    (folder / "conf.d").mkdir()
    (folder / "conf.d" / "50-mine.conf").write_text(f"[wifi]\n  submit-data = {submit}\n")
    world = World()

    async def test():
        listener = Listener(folder / "nmea.sock", 0o600, nmea.Nmea(world.engine, folder).serve)
        await listener.open()
        reader, _ = await asyncio.open_unix_connection(folder / "nmea.sock")
        assert await reader.readline() == (b"office\n" if served else b"")
        listener.close()

    world.run(test)


def test_the_switch_edits_one_line_of_each_file_and_takes_it_back(folder):
    config, settings = folder / "config.yaml", folder / "geoclue.conf"
    config.write_text("# mine\nm: 3\n")
    settings.write_text(SETTINGS)
    for _ in range(2):
        set_feed(True, config, folder, folder / "nmea.sock")
    assert read_config(config).geoclue
    assert nmea.geoclue_settings(folder)[0]["network-nmea"]["nmea-socket"] == str(folder / "nmea.sock")
    set_feed(False, config, folder, folder / "nmea.sock")
    assert (config.read_text(), settings.read_text()) == ("# mine\nm: 3\n", SETTINGS)

    settings.write_text(SETTINGS.replace("false", "true"))
    with pytest.raises(KfdadError, match="submit-data"):
        set_feed(True, config, folder, folder / "nmea.sock")
    assert not read_config(config).geoclue
