"""NMEA sentences by a parser that we did not write, and the switch. tests/vm has the real GeoClue."""

import asyncio
import getpass
from dataclasses import replace

import pynmea2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fakes.building import Laptop
from fakes.processes import kfdad
from fakes.surveyed import FLAT, flat_model
from kfdad import client
from kfdad.engine.messages import SitesSet
from kfdad.engine.policy import Replayed
from kfdad.errors import KfdadError
from kfdad.geo import GeoReference
from kfdad.integrations import geoclue
from kfdad.positioning.tracking.site import Site
from kfdad.radio.replay import Replay
from kfdad.records import Fix
from kfdad.service.api import nmea
from kfdad.service.api.sockets import Listener
from kfdad.service.config import read_config
from kfdad.service.loop import Loop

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


def through_the_socket(folder, test):
    """The second scan never comes."""
    model, scans = flat_model(), Laptop(FLAT, 1).stand(FLAT.at(3, 3), 2)
    model = replace(model, sites=(model.sites[0]._replace(geo=GeoReference.around(52, 13)),))

    async def main():
        loop = Loop(Replay(iter(scans), 0.001), Replayed())
        loop.send(SitesSet([Site(model)]))
        listener = Listener(folder / "nmea.sock", 0o600, nmea.Nmea(loop, folder).serve)
        await listener.open()
        reader, _ = await asyncio.open_unix_connection(folder / "nmea.sock")
        await asyncio.wait_for(test(reader), 30)
        listener.close()

    asyncio.run(main())


def test_the_socket_serves_geoclue_alone(folder, monkeypatch):
    monkeypatch.setattr(nmea, "GEOCLUE_USER", "daemon")

    async def test(reader):
        assert await reader.read() == b""

    through_the_socket(folder, test)


def test_it_repeats_the_position_and_falls_silent_without_hanging_up_while_geoclue_would_upload(folder, monkeypatch):
    monkeypatch.setattr(nmea, "GEOCLUE_USER", getpass.getuser())
    monkeypatch.setattr(nmea, "REPEAT_S", 0.1)
    (folder / "conf.d").mkdir()
    (mine := folder / "conf.d" / "50-mine.conf").write_text("[wifi]\n  submit-data = true\n")

    async def test(reader):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(reader.read(1), 0.5)
        mine.unlink()
        sentences = [pynmea2.parse((await reader.readline()).decode()) for _ in range(3)]
        assert len({each.latitude for each in sentences}) == 1

    through_the_socket(folder, test)


@pytest.mark.parametrize("reads_drop_ins", [False, True])
def test_the_switch_makes_its_edits_and_takes_them_back(folder, reads_drop_ins):
    def files():
        return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}

    before = {
        geoclue.CONFIG: "# mine\nm: 3\n",
        geoclue.SETTINGS: SETTINGS,
        geoclue.PROFILE: "",
        geoclue.PROFILE_ADDITIONS: "",
    }
    for name, text in before.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    socket = folder / "nmea.sock"
    for _ in range(2):
        geoclue.set_feed(True, folder, socket, reads_drop_ins)
    assert read_config(folder / geoclue.CONFIG).geoclue and files()[geoclue.PROFILE_ADDITIONS] == f"{socket} rw,\n"
    assert nmea.geoclue_settings(folder / "geoclue")[-1]["network-nmea"]["nmea-socket"] == str(socket)
    assert (files()[geoclue.SETTINGS] == SETTINGS) == reads_drop_ins and "PartOf=kfdad" in files()[geoclue.UNIT_DROP_IN]
    geoclue.set_feed(False, folder, socket, reads_drop_ins)
    assert files() == before

    (folder / geoclue.SETTINGS).write_text(SETTINGS.replace("false", "true"))
    with pytest.raises(KfdadError, match="submit-data"):
        geoclue.set_feed(True, folder, socket, reads_drop_ins)
    assert not read_config(folder / geoclue.CONFIG).geoclue
