"""Other tools' files: real ones where they are at hand, and small ones as people save them."""

import contextlib
import json
import math
import re
from collections import Counter
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kfdad.errors import InputError
from kfdad.importers import Options, read_import
from kfdad.records import Place
from kfdad.storage.scanlog import parse_lines, scan_line
from tests.fuzzing import mutated
from tests.support import FIXTURES, shared

A, B = "a4:2b:b0:11:22:33", "a4:2b:b0:11:22:44"
WIDE = f"""time,x,y,floor,room,{A},{B}
1700000000,1.5,2,1,hall,-61,
1700000003,1.5,2,1,hall,-60,-80
1700000100,1234.25,4,2,den,100,-45
"""
EXPECTED = [
    (1700000000, Place(1.5, 2, "1", "hall"), {A: -61}),
    (1700000003, Place(1.5, 2, "1", "hall"), {A: -60, B: -80}),
    (1700000100, Place(1234.25, 4, "2", "den"), {B: -45}),
]
LONG = "Timestamp,X (m),Y (m),Floor,Location,MAC Address,RSSI (dBm)\n" + "".join(
    f"{time},{','.join(map(str, place))},{bssid},{dbm}\n"
    for time, place, levels in EXPECTED
    for bssid, dbm in levels.items()
)
SENSORS = f"""% Date of creation: Wed Jun 14 10:00:58 GMT+02:00 2023
ACCE;0.1;1;0;0;9.8;3
WIFI;1.0;9;early;{A};2412;-70
POSI;10;1;52.0;13.0;3;0
WIFI;15.0;9;semi;colon;{A};2412;-61
WIFI;15.0;9;old style;{B};-80;
POSI;20;2;52.0001;13.0;3;0
"""
FIND3 = (
    json.dumps({"t": 1700000000500, "d": "phone", "l": "hall", "s": {"wifi": {A: -61}, "bluetooth": {B: -3}}}) + "\n"
)
WHEREAMI = json.dumps({f"my net {A.upper()}": 65, f"shy_nomap {B}": 90}) + "\n"


def whole(path, **options):
    imported = read_import(path, Options(**options))
    imported.scans = list(imported.scans)
    return imported


def read(folder, text, name="survey.csv", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return whole(folder / name, **options)


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "clean": lambda text: text,
    "semicolons and decimal commas": european,
    "thousands points": lambda text: european(text).replace("1234", "1.234"),
    "thousands commas": lambda text: text.replace("1234.25", '"1,234.25"'),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Survey of room 4, 2027,,\nsep=,\n\n" + text,
    "empty rows and columns": lambda text: text.replace("\n", ",,\n,,,,\n\n"),
    "upper-case dashed addresses": lambda text: re.sub(
        r"a4:\S{14}", lambda mac: mac[0].upper().replace(":", "-"), text
    ),
    "quoted and padded": lambda text: re.sub(r"[^,\n]+", lambda cell: f' "{cell[0]} "', text),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "milliseconds": lambda text: re.sub(r"17\d{8}", r"\g<0>000", text),
    "dates": lambda text: text.replace("1700000000", "14.11.2023 22:13:20 UTC").replace(
        "1700000003", "2023-11-14T22:13:23Z"
    ),
    "header repeated": lambda text: text + text.splitlines()[0],
    "floors as decimals": lambda text: text.replace(",1,hall", ",1.0,hall"),
}


@pytest.mark.parametrize("table", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(folder, table, how):
    assert [(scan.time, scan.place, scan.levels()) for scan in read(folder, SAVED[how](table)).scans] == EXPECTED


def test_columns_can_be_named_and_access_points_may_have_any_name(folder):
    imported = read(folder, "Zimmer,hall router,note\nBad,-50,x\nFlur,-99,y\n", columns={"room": "zimmer"}, unheard=-99)
    assert [(scan.place.room, scan.levels()) for scan in imported.scans] == [("Bad", {"hall router": -50})]
    assert "columns left out: note" in imported.notes and imported.skipped == {"scans that heard nothing": 1}


def test_spellings_of_one_room_and_a_spreadsheets_day_numbers(folder):
    rows = zip(["KÜCHE", "Küche", "Ku\u0308che"], ["46402.5", "46402.50005787", "46403"], strict=True)
    scans = read(folder, "room,time,ap1\n" + "".join(f"{room},{day},-50\n" for room, day in rows)).scans
    assert {scan.place.room for scan in scans} == {"Küche"}
    assert [scan.time - datetime(2027, 1, 15, 12).timestamp() for scan in scans] == [0, 5, 43200]


def test_degrees_become_metres_with_a_geo_reference(folder):
    imported = read(folder, "lat,lon,ap1\n52.0,13.0,-50\n52.0001,13.0,-60\n")
    assert imported.scans[1].place[:2] == pytest.approx((0, 11.13), abs=0.01)
    assert imported.site.geo.to_degrees(*imported.scans[1].place[:2]) == pytest.approx((52.0001, 13), abs=1e-7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("-80", "loud"), f":3: column {B}: 'loud' is not a number"),
        (WIDE.replace("-80", "80"), ":3: column .*see --unheard"),
        (WIDE.replace("1234.25,", ","), ":4: x is missing"),
        (WIDE.replace("den", "den, upstairs"), ":4: the row has more cells"),
        ('x,y,ap1\n"1,234",2,-50\n', "decimal comma or a thousands comma"),
        ("date,room,ap1\n01/02/2027,hall,-50\n", "--day-first or --month-first"),
        ("Dear diary\ntoday\n", "no format that kfdad knows"),
        ("\n \n", "the file is empty"),
        (WIDE.splitlines()[0], "it has no Wi-Fi scans"),
        (WIDE.replace("hall", "Küche").encode("latin-1"), "save it as UTF-8"),
    ],
    ids=range(10),
)
def test_a_doubtful_table_is_refused_with_the_cause(folder, text, message):
    with pytest.raises(InputError, match=message):
        read(folder, text)


def test_getsensordata(folder):
    early, placed = read(folder, SENSORS).scans
    assert early.place is None and placed.time == 1686729658 + 15
    assert placed.place == (0, pytest.approx(5.565, abs=0.01), "3", None)
    assert [(each.ssid, each.mhz, each.dbm) for each in placed.readings] == [
        ("semi;colon", 2412, -61),
        ("old style", None, -80),
    ]


def test_find3(folder):
    [scan] = read(folder, FIND3).scans
    assert (scan.time, scan.place.room, scan.device, scan.levels()) == (1700000000.5, "hall", "phone", {A: -61})


@pytest.mark.parametrize(("scanner", "dbm"), [("nmcli", -61), ("iwlist", -45), ("macos", -67.5)])
def test_whereami(folder, scanner, dbm):
    for name in ("hall.txt", "current.loc.txt", "model.pkl"):
        (folder / name).write_text(WHEREAMI)
    [scan] = read_import(folder, Options(scanner=scanner)).scans
    assert (scan.place.room, scan.levels()) == ("hall", {A: dbm})


@pytest.mark.parametrize(
    ("name", "scans", "detail"),
    [
        ("ujiindoorloc.csv", 150, "520 access point columns"),
        ("sodindoorloc.csv", 120, "56 access point columns"),
        ("wifine.csv", 60, "436 access point columns"),
        ("getsensordata.txt", 58, "GetSensorData"),
    ],
)
def test_real_files(name, scans, detail):
    imported = whole(shared(f"imports/{name}"))
    levels = [reading.dbm for scan in imported.scans for reading in scan.readings]
    assert len(imported.scans) == scans and detail in imported.format
    assert levels.count(-100) < 5 and max(levels) < 0 and (scans != 58 or len(levels) == 982)


def test_real_whereami_data_agrees_with_the_find3_dump_that_it_came_from():
    dump, converted = (whole(shared(f"imports/{name}")).scans for name in ("find3.jsons", "whereami"))
    assert Counter(scan.place.room.split()[-1] for scan in dump) == {"office": 175, "kitchen": 119, "bedroom": 49}
    for room in ("office", "kitchen", "bedroom"):
        first = [scan.levels() for scan in dump if scan.place.room.endswith(room)][:20]
        expected = [{bssid: min(dbm, -40) for bssid, dbm in levels.items()} for levels in first]
        assert [scan.levels() for scan in converted if scan.place.room == room] == expected


@pytest.mark.parametrize(
    "sample",
    [
        WIDE,
        european(LONG),
        SAVED["dates"](WIDE),
        SENSORS,
        FIND3 * 2,
        WHEREAMI,
        *(path.read_text() for path in sorted(FIXTURES.glob("faults/*.[ct][sx][vt]"))),
    ],
    ids=len,
)
@given(data=st.data())
def test_a_fuzzed_file_gives_a_valid_log_or_an_input_error(folder, sample, data):
    scans = []
    with contextlib.suppress(InputError):
        scans = read(folder, mutated(data, sample.encode())).scans
    assert all(math.isfinite(scan.time) for scan in scans)
    assert list(parse_lines(enumerate(map(scan_line, scans)), "log", survey=True)) == scans
