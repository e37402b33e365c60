"""Scan logs, models, site files and configuration: round trips, bad input, and fuzzing."""

import contextlib
import gzip
import io
import json
import re
import unicodedata
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fakes.building import Laptop
from fakes.surveyed import FLAT, flat_model, flat_survey
from kfdad.errors import InputError
from kfdad.importers import Options, read_import
from kfdad.positioning.settings import PAPER
from kfdad.positioning.tracking.tracker import Tracker
from kfdad.records import Place, Reading, Scan
from kfdad.service.config import Config, read_config
from kfdad.storage.arrays import load_arrays, save_arrays
from kfdad.storage.images import check_image
from kfdad.storage.modelfile import load_model
from kfdad.storage.scanlog import append_to_log, mend_log, parse_lines, read_log, scan_line, write_log
from tests.fuzzing import mutated
from tests.support import FIXTURES, ROOT

GOOD = '{"time": 5, "aps": [{"bssid": "a4:2b:b0:11:22:33", "dbm": -61}]}'
names = (
    st.text(st.characters(blacklist_categories=["Cs"], blacklist_characters="\0"), min_size=1, max_size=9)
    .map(lambda text: unicodedata.normalize("NFC", text.strip()))
    .filter(bool)
)
scans = st.builds(
    Scan,
    st.floats(0, 2e9),
    st.lists(
        st.builds(
            Reading,
            st.binary(min_size=6, max_size=6).map(lambda raw: raw.hex(":")),
            st.floats(-120, 0),
            st.none() | st.integers(1, 7000),
            st.floats(0, 60),
            st.none() | names,
        ),
        max_size=4,
        unique_by=lambda reading: reading.bssid,
    ).map(tuple),
    st.none() | st.builds(Place, st.floats(-1e7, 1e7), st.floats(-1e7, 1e7), st.none() | names, st.none() | names),
    st.none() | names,
    st.none() | names,
    st.none() | st.just((2412, 5180)),
    st.sampled_from([(), ("02:00:00:00:00:01",)]),
    st.floats(0, 60),
)


@given(scans)
def test_a_scan_survives_its_line(scan):
    assert list(parse_lines([(1, scan_line(scan))], "log")) == [scan]


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.gz"])
def test_logs_are_written_and_appended_to_privately(folder, name):
    write_log(folder / name, flat_survey()[:3])
    append_to_log(folder / name, flat_survey()[3])
    assert list(read_log(folder / name)) == flat_survey()[:4]
    assert (folder / name).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.gz"])
def test_half_a_line_left_by_a_full_disk_costs_only_that_line(folder, name, caplog):
    log, scans = folder / name, flat_survey()[:4]
    for scan in scans[:3]:
        append_to_log(log, scan)
    log.write_bytes(log.read_bytes()[:-60])
    assert list(read_log(log)) == scans[:2] and "cut short after line 2" in caplog.text
    mend_log(log)
    append_to_log(log, scans[3])
    assert list(read_log(log)) == [*scans[:2], scans[3]]


def test_a_log_as_people_save_it_reads_like_a_clean_one(folder):
    aps = [{"bssid": "A4-2B-B0-11-22-33", "dbm": -61.0}]
    messy = json.dumps({"time": 5, "new": 1, "place": {"room": " hall ", "floor": 2}, "aps": aps})
    (folder / "log").write_bytes(f"\ufeff\r\n{messy}\r\n\r\n".encode())
    assert list(read_log(folder / "log")) == [
        Scan(5, (Reading("a4:2b:b0:11:22:33", -61),), Place(floor="2", room="hall"))
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (GOOD[:30], "this is not JSON"),
        ("[1]", "must be a JSON object"),
        ("[" * 100_000, "this is not JSON"),
        (GOOD.replace("-61", "NaN"), "dbm must be a number from -150 to 0, not nan"),
        (GOOD.replace("-61", "61"), "dbm must be a number from -150 to 0, not 61"),
        (GOOD.replace("-61", '"-61"'), "dbm must be a number"),
        (GOOD.replace("5", "4", 1), "time runs backwards"),
        (GOOD.replace("5", "1720544692400", 1), "Unix seconds"),
        ('{"time": 6}', '"aps" is missing'),
        (GOOD.replace('"aps"', '"place": {"x": 1}, "aps"'), "y is missing"),
        (GOOD.replace('"aps"', '"place": {"room": "\\ud800"}, "aps"'), "room must be text"),
        (" " * 2_000_000 + GOOD, "the line is over"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named_with_its_file_and_cause(folder, line, cause):
    (folder / "log").write_text(f"{GOOD}\n{line}\n")
    with pytest.raises(InputError, match=f"log:2: .*{re.escape(cause)}"):
        list(read_log(folder / "log"))


def test_a_truncated_gzip_is_named(folder):
    (folder / "log.gz").write_bytes(gzip.compress(GOOD.encode())[:-9])
    with pytest.raises(InputError, match=r"log\.gz:1: the compressed data is damaged"):
        list(read_log(folder / "log.gz"))


@given(st.data())
def test_fuzzed_lines_give_a_scan_or_an_input_error(data):
    line = mutated(data, scan_line(flat_survey()[0]._replace(readings=flat_survey()[0].readings[:2])).encode())
    with contextlib.suppress(InputError):
        for scan in parse_lines([(1, line.decode(errors="replace"))], "log"):
            assert list(parse_lines([(1, scan_line(scan))], "log")) == [scan]


def test_a_model_file_gives_the_same_fixes(model_file):
    walk = Laptop(FLAT, 1).walk([(1, 1), (13, 8)])
    assert list(map(Tracker(load_model(model_file).model).step, walk)) == list(map(Tracker(flat_model()).step, walk))


@given(st.data())
def test_a_fuzzed_model_works_or_is_refused(model_file, folder, data):
    with model_file.open("rb") as file:
        header, arrays = load_arrays(file)
    name = data.draw(st.sampled_from(["bytes", *header, *header["settings"], *arrays]))
    odd = st.sampled_from([0, -1, 1e9, float("nan"), 3, 1000])
    if name in arrays:
        array = arrays[name]
        if data.draw(st.booleans()):
            array.flat[data.draw(st.integers(0, array.size - 1))] = np.nan_to_num(data.draw(odd))
        else:
            arrays[name] = data.draw(
                st.sampled_from([array[:0], array[1:], array[None], np.ones(array.shape, np.int32), array.ravel()[0]])
            )
    elif name != "bytes":
        (header if name in header else header["settings"])[name] = data.draw(
            odd | st.sampled_from([None, "x", [], [[]], {}])
        )
    save_arrays(folder / "fuzzed", header, arrays)
    if name == "bytes":
        (folder / "fuzzed").write_bytes(mutated(data, model_file.read_bytes()))
    try:
        tracker = Tracker(load_model(folder / "fuzzed").model)
    except InputError as error:
        assert "make it again with `kfdad train`" in str(error)
    else:
        json.dumps([tracker.step(scan).to_dict() for scan in flat_survey()[:3]], allow_nan=False)


@given(st.data())
def test_a_fuzzed_site_file_is_read_or_refused(folder, data):
    original = FIXTURES / "version-1" / "home.kfdad"
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(folder / "site", "w") as target:
        victim = data.draw(st.sampled_from(["bytes", *source.namelist()]))
        for name in source.namelist():
            target.writestr(name, mutated(data, source.read(name)) if name == victim else source.read(name))
    if victim == "bytes":
        (folder / "site").write_bytes(mutated(data, original.read_bytes()))
    with contextlib.suppress(InputError):
        assert len(list(read_import(folder / "site", Options()).scans)) <= 52


def test_an_archive_that_unpacks_too_large_is_refused_unread(folder):
    with zipfile.ZipFile(folder / "bomb", "w") as archive:
        archive.writestr("site.json", "{}")
        archive.writestr("survey.jsonl", "")
        archive.getinfo("survey.jsonl").file_size = 9 << 30
    with pytest.raises(InputError, match="unpacks to over 8 GB"):
        read_import(folder / "bomb", Options())


def test_oversized_damaged_and_foreign_images_are_refused():
    Image.new("1", (9000, 9000)).save(huge := io.BytesIO(), "PNG")
    Image.new("L", (90, 90)).save(small := io.BytesIO(), "PNG")
    for image, cause in (
        (huge.getvalue(), "million pixels"),
        (small.getvalue()[:-30], "damaged"),
        (b"<svg onload='alert(1)'/>", "must be a PNG"),
        (b"\x89PNG" + bytes(26 << 20), "over 25 MB"),
    ):
        with pytest.raises(InputError, match=cause):
            check_image(image)


def test_the_example_configuration_shows_only_real_keys(folder):
    example = ROOT / "config" / "config.yaml"
    assert read_config(example) == Config()
    uncommented = [line[2:] for line in example.read_text().splitlines()[2:] if line.startswith("# ")]
    (folder / "all").write_text("\n".join(uncommented))
    assert read_config(folder / "all").method == Config().method.giving(window_scans=12)


def test_method_settings(folder):
    (folder / "config").write_text("m: 3\nmethod:\n  preset: paper\n  ridge: 1\n")
    method = read_config(folder / "config").method
    assert (method.window_scans, method.ridge, method.kernel) == (3, 1, PAPER.kernel)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m: 3\nbakend: auto", "2: unknown key 'bakend'; did you mean 'backend'?"),
        ("method:\n  rige: 1", "2: unknown key 'rige'"),
        ("method:\n  ridge: -1", "2: ridge must be a number"),
        ("method:\n  kernel: round", "2: kernel must be one of sorensen, gaussian"),
        ("backend: [a]", "1: backend must be one of"),
        ("m: 1\nm: 2", "2: 'm' is given twice"),
        ("m: 2.5", "1: window_scans must be a whole number"),
        ("a: &a [1]\nb: *a", "2: aliases"),
        ("m: [", "1: expected"),
        ("just words", "1: expected lines"),
    ],
)
def test_a_wrong_configuration_names_the_line(folder, text, message):
    (folder / "config").write_text(text)
    with pytest.raises(InputError, match=f"config:{re.escape(message)}"):
        read_config(folder / "config")


@given(st.data())
def test_a_fuzzed_configuration_is_read_or_refused(folder, data):
    (folder / "config").write_bytes(
        mutated(data, b"backend: auto\nm: 3\ngeoclue: no\nmethod: {preset: paper, ridge: 0.5}\n")
    )
    with contextlib.suppress(InputError):
        assert read_config(folder / "config").method.window_scans > 0
