"""Files that are easy to misread, and the layouts that researchers have."""

import json
import zipfile
from datetime import datetime

import openpyxl
import pytest

from fakes.processes import kfdad
from kfdad.errors import InputError
from kfdad.importers import Options, read_import
from kfdad.records import Place
from tests.support import FIXTURES

FAULTS = FIXTURES / "faults"
BSSIDS = {f"02:5e:0{n}:00:00:01" for n in range(1, 5)}


def read(path, **options):
    return list(read_import(path, Options(**options)).scans)


def extents_m(scans):
    return [max(axis) - min(axis) for axis in zip(*(scan.place[:2] for scan in scans), strict=True)]


def test_an_anyplace_radio_map_has_the_latitude_first():
    scans = read(FAULTS / "degrees.txt")
    assert len({scan.place for scan in scans}) == 8 and extents_m(scans) == pytest.approx([30, 10], abs=0.1)


@pytest.mark.parametrize("kind", ["table", "log"])
@pytest.mark.parametrize(
    ("points", "options"),
    [
        ([(13.4, 52.5), (13.4001, 52.5002)], {}),
        ([(52.5, 13.4), (52.5002, 13.4001)], {"latitude": "x"}),
        ([(52.5, 103.4), (52.5002, 103.4001)], {}),
    ],
)
def test_degrees_are_recognised_whatever_they_are_called(folder, kind, points, options):
    lines = ["x,y,ap1", *(f"{x},{y},-50" for x, y in points)]
    if kind == "log":
        lines = [
            json.dumps({"time": 1, "place": {"x": x, "y": y}, "aps": [{"bssid": "a", "dbm": -50}]}) for x, y in points
        ]
    (folder / "survey").write_text("\n".join(lines))
    assert extents_m(read(folder / "survey", **options)) == pytest.approx([6.79, 22.26], abs=0.02)


def test_a_bssid_is_found_inside_a_header_and_other_sensors_are_skipped(folder):
    scans = read(FAULTS / "bssid-in-header.csv")
    assert len(scans) == 9 and all(scan.levels().keys() == BSSIDS for scan in scans)
    (folder / "t").write_text(
        "room,RSSI 02_5E_01_00_00_01 (dBm),freq 02_5E_01_00_00_01,mag_x,ble 1\nhall,-50,2412,-33,-70"
    )
    assert read(folder / "t")[0].levels() == {"02:5e:01:00:00:01": -50}


def test_two_files_of_one_survey_get_the_same_floors():
    done = kfdad("evaluate", FAULTS / "floors-survey.csv", "--test", FAULTS / "floors-test.csv", "--json")
    assert json.loads(done.stdout)["methods"]["kfdad"]["floor"] == 1


def test_and_the_same_origin_even_where_each_would_round_to_another(folder):
    rows = [f"{10.24995 + 0.0001 * n},20,{-40 - 9 * n},{-80 + 9 * n}\n" for n in range(4) for _ in range(3)]
    for name, order in (("survey", 1), ("test", -1)):
        (folder / name).write_text("lat,lon,ap1,ap2\n" + "".join(rows[::order]))
    done = kfdad("evaluate", folder / "survey", "--test", folder / "test", "--json")
    assert json.loads(done.stdout)["methods"]["RADAR (3-NN)"]["mean_m"] < 15


def test_rows_of_one_scan_stay_together(folder):
    text = (FAULTS / "split-scans.csv").read_text().replace("hall,02:5e:02", "HALL,02:5e:02")
    (folder / "t").write_text(text)
    for scans in (read(FAULTS / "split-scans.csv"), read(folder / "t")):
        assert [len(scan.readings) for scan in scans] == [4] * 9 and scans[0].place.room == "hall"


def test_one_odd_cell_is_read_or_named_and_never_drops_a_column(folder):
    first, *_ = read(FAULTS / "loud-cell.csv")
    assert len(first.readings) == 4 and first.levels()["hall router"] == -9
    (folder / "t").write_text((FAULTS / "loud-cell.csv").read_text().replace("-9,", "oops,"))
    with pytest.raises(InputError, match=r":2: column hall router: 'oops' is not a number"):
        read(folder / "t")


@pytest.mark.parametrize("delimiter", ["\t", ",", "  ", ";"])
def test_a_table_with_no_header(folder, delimiter):
    (folder / "t").write_text((FAULTS / "no-header.txt").read_text().replace("\t", delimiter))
    with pytest.raises(InputError, match=r"header is missing\. Name the columns with --header"):
        read(folder / "t")
    scans = read(folder / "t", header="...,room")
    assert [scan.place.room for scan in scans] == list("111222333") and scans[0].levels()["ap4"] == -75


@pytest.mark.parametrize(
    ("coordinates", "place"),
    [("1.5,2,3.7", Place(1.5, 2, "3.7")), ("1.5,2", Place(1.5, 2)), ("1.5,2,9.1,3,1", Place(1.5, 2, "1-3"))],
)
def test_a_pair_of_level_and_coordinate_files(folder, coordinates, place):
    (folder / "Training_rss.csv").write_text("100,100,-50\n100,-60,-51\n")
    (folder / "Training_coordinates.csv").write_text(f"{coordinates}\n" * 2)
    assert [(scan.place, scan.levels()) for scan in read(folder / "Training_rss.csv")] == [
        (place, {"ap3": -50}),
        (place, {"ap2": -60, "ap3": -51}),
    ]
    (folder / "short").write_text(coordinates)
    with pytest.raises(InputError, match=r"has 2 rows, and .*short has 1"):
        read(folder / "Training_rss.csv", coordinates=folder / "short")


def test_traces_alone_or_in_a_folder(folder):
    scans = read(FAULTS / "trace.txt")
    assert [(scan.place, len(scan.readings)) for scan in scans] == [(Place(x, 0, "F1"), 4) for x in (2, 4, 6)]
    assert scans[0].readings[0][2:] == (2412, 0.3, "net0")
    for name in ("a.txt", "b.txt"):
        (folder / name).write_text((FAULTS / "trace.txt").read_text())
    assert len({scan.visit for scan in read(folder)}) == 2


def test_wigle():
    scans = read(FAULTS / "wigle.csv")
    assert len(scans) == 4 and all(scan.levels().keys() == BSSIDS and scan.place.x is not None for scan in scans)
    assert (scans[0].time, scans[0].readings[0].mhz) == (datetime(2026, 5, 14, 10).timestamp(), 2437)


def test_a_channel_may_have_decimals(folder):
    (folder / "t").write_text(
        "room;bssid;rssi;channel\nden;02:5e:01:00:00:01;-50;6.0\nden;02:5e:02:00:00:01;-60;36,0\n"
    )
    assert [reading.mhz for reading in read(folder / "t")[0].readings] == [2437, 5180]


def test_a_workbook(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the survey"])
    for title in ("Monday", "Tuesday"):
        sheet = book.create_sheet(title)
        for row in (["A title"], [], ["time", "x", "y", "ap1", "ap2"], [datetime(2027, 1, 4, 9), 1.5, 2, -50, None]):
            sheet.append(row)
        book.save(folder / f"{title}.xlsx")
    [scan] = read(folder / "Monday.xlsx")
    assert (scan.time, scan.place, scan.levels()) == (datetime(2027, 1, 4, 9).timestamp(), Place(1.5, 2), {"ap1": -50})
    with pytest.raises(InputError, match="choose one with --sheet: 'Monday', 'Tuesday'"):
        read(folder / "Tuesday.xlsx")
    assert read(folder / "Tuesday.xlsx", sheet="tuesday") == [scan]


def test_what_is_of_no_use_for_locating_is_said(folder):
    (folder / "t").write_text("ap1,ap2\n-50,-60\n")
    said = kfdad("import", folder / "t", "-o", folder / "log").stderr
    assert "no scan has a room, or x and y" in said and "no live scan can match them" in said
    assert "Warning" not in kfdad("import", FAULTS / "wigle.csv", "-o", folder / "other").stderr


@pytest.mark.parametrize("command", ["import", "train", "evaluate"])
def test_a_refusal_gives_the_true_cause_and_never_advises_the_same_command(folder, command):
    with zipfile.ZipFile(folder / "zip", "w") as archive:
        archive.writestr("data.csv", "")
    (folder / "log").write_text('{"time": 1, "aps": [{"bssid": "a", "dbm": 5}]}')
    (folder / "json").write_text('[\n  {"time": 1}\n]')
    (folder / "titled").write_text('# Monday\n{"time": 1, "aps": []}')
    causes = {"zip": "unpack it", "log": "dbm must be", "json": "one JSON document", "titled": ":1: this is not JSON"}
    for name, cause in causes.items():
        said = kfdad(command, folder / name, *(["-o", folder / "out"] * (command != "evaluate")), status=2).stderr
        assert cause in said and "`kfdad" not in said
