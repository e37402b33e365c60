"""The commands that need no daemon, and installing."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from fakes.building import Laptop
from fakes.processes import kfdad
from fakes.surveyed import FLAT
from kfdad.evaluation.metrics import natural
from kfdad.storage.scanlog import read_log, write_log
from tests.support import ROOT, shared


@pytest.fixture
def walk(folder):
    write_log(folder / "walk.jsonl.gz", Laptop(FLAT, 1).walk([(1, 1), (13, 1), (10, 4.5), (1, 8)]))
    return folder / "walk.jsonl.gz"


def test_train_and_locate_are_repeatable_causal_and_quiet_when_piped(folder, survey_file, walk):
    for name in ("a", "b"):
        assert "\r" not in kfdad("train", survey_file, "--output", folder / name, "--site", "home").stderr
    assert (folder / "a").read_bytes() == (folder / "b").read_bytes()
    whole = kfdad("locate", "--model", folder / "a", walk)
    assert not whole.stderr and len(whole.stdout.splitlines()) == len(list(read_log(walk)))
    write_log(folder / "start", list(read_log(walk))[:5])
    assert whole.stdout.startswith(kfdad("locate", "--model", folder / "a", folder / "start").stdout)


def test_no_track_judges_each_scan_alone(folder, model_file, walk):
    write_log(folder / "end", list(read_log(walk))[5:])
    whole, end = (kfdad("locate", "--no-track", "--model", model_file, log).stdout for log in (walk, folder / "end"))
    assert whole.endswith(end)


def test_bad_input_gets_a_message_and_status_2(folder, survey_file, model_file, walk):
    (folder / "empty").touch()
    (folder / "short").write_bytes(model_file.read_bytes()[:-100])
    (folder / "config").write_text("colour: red")
    for arguments, message in (
        (("train", folder / "empty", "-o", folder / "out"), "empty: the file is empty"),
        (("train", folder / "config", "-o", folder / "out"), "no format that kfdad knows"),
        (("locate", "--model", model_file, folder / "config"), "`kfdad import FILE --output LOG` converts it"),
        (("train", model_file, "-o", folder / "out"), "this is a model, which holds no scans"),
        (("train", survey_file, "-o", survey_file), "would be lost"),
        (("train", survey_file, "-o", folder / "no" / "out"), "there is no folder"),
        (("locate", "--model", folder / "short", walk), "short: this is no model, or it is damaged or truncated"),
        (("serve", "--config", folder / "config"), "config:1: unknown key 'colour'"),
        (("serve", "--replay", folder / "config"), "config:1: this is not JSON"),
        (("learn", "--at", "1,5,2"), "write it as X,Y"),
    ):
        assert message in kfdad(*arguments, status=2).stderr
    assert not (folder / "out").exists()


def test_with_no_daemon_the_cure_is_named():
    assert "sudo systemctl start kfdad" in kfdad("where", status=5).stderr
    assert "FAULT service" in kfdad("doctor", status=1).stdout


def test_where_tells_unknown_by_its_status_and_loads_no_numpy(surveyed):
    surveyed.set_world(building="cafe", at=(1, 1))
    done = kfdad("where", status=3, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.startswith("unknown") and "numpy" not in done.stderr and "asyncio" not in done.stderr


def test_record_appends_labelled_scans(folder, walk):
    (folder / "config").write_text(f"replay: {walk}\nspeed: 1000")
    for room in ("hall", "den"):
        kfdad("record", folder / "log.gz", "--count", 2, "--room", room, "--config", folder / "config")
    assert [scan.place.room for scan in read_log(folder / "log.gz", survey=True)] == ["hall", "hall", "den", "den"]


def test_evaluate_on_a_test_log_with_a_report(folder, walk):
    laptop = Laptop(FLAT)
    nasty = "<script>alert($x_$)</script>"
    places = [
        place._replace(room=nasty) if place.room == "hall" else place
        for room in FLAT.rooms.values()
        for place in (room.place(0.3), room.place(0.7))
    ]
    write_log(folder / "<i>.jsonl", laptop.survey(places, 6))
    done = kfdad("evaluate", folder / "<i>.jsonl", "--test", walk, "--json", "--report", folder / "report.html")
    methods = json.loads(done.stdout)["methods"]
    assert {"kfdad", "paper", "RADAR (3-NN)", "weighted k-NN"} <= methods.keys()
    assert methods["kfdad"].keys() >= {"mean_m", "variance_m2", "p90_m", "floor", "room", "in_radius"}
    assert 0.3 < methods["kfdad"]["mean_m"] < 2.5
    page = (folder / "report.html").read_text()
    assert page.count('src="data:image/png') == 5 and "<i>" not in page and "<script" not in page and "http" not in page


def test_evaluate_by_holding_out_visits(folder):
    write_log(folder / "rooms", Laptop(FLAT).learn_rooms(FLAT.rooms, 5, spots=3))
    table = kfdad("evaluate", folder / "rooms", "--report", folder / "report.html").stdout
    assert "held out by whole visits" in table and float(re.search(r"^kfdad +([\d.]+)%", table, re.M)[1]) > 80


def test_on_real_data_it_beats_radar_and_our_radar_is_the_published_one():
    done = kfdad("evaluate", shared("data/dsi/survey.jsonl.gz"), "--test", shared("data/dsi/test.jsonl.gz"), "--json")
    means = {method: figures["mean_m"] for method, figures in json.loads(done.stdout)["methods"].items()}
    assert means["RADAR (3-NN)"] == pytest.approx(4.43, rel=0.05) and means["kfdad"] < 0.75 * 4.43


def test_evaluate_takes_a_site_file_and_gives_a_row_for_each_configuration(folder):
    (folder / "flat.yaml").write_text("method: {level_weight: 0}")
    (folder / "sharp.yaml").write_text("method: {sharpness: 6}")
    site, report = ROOT / "kfdad" / "demo" / "flat.site", folder / "out.html"
    done = kfdad(
        "evaluate", site, "--config", folder / "flat.yaml", folder / "sharp.yaml", "--json", "--report", report
    )
    found = json.loads(done.stdout)
    assert len({found["methods"][name]["mean_m"] for name in ("kfdad", "flat.yaml", "sharp.yaml")}) == 3
    assert list(found["rooms"]) == sorted(FLAT.rooms) and all("mean_m" in each for each in found["rooms"].values())
    page = report.read_text()
    assert "simulated flat (flat.site)" in page and all(
        f"<dt>{term}</dt>" in page for term in ("flat.yaml", "in radius")
    )


def test_floors_and_rooms_sort_by_their_numbers():
    assert sorted(["10", "2", "-1", "B1", "0-10", "0-2"], key=natural) == ["-1", "0-2", "0-10", "2", "10", "B1"]


def test_completion_and_the_manual_know_every_command():
    words = {"_KFDAD_COMPLETE": "bash_complete", "COMP_WORDS": "kfdad ", "COMP_CWORD": "1"}
    commands = [line.split(",")[1] for line in kfdad(env=os.environ | words).stdout.splitlines()]
    listed = re.findall(r"^  (\w+)  +[A-Z]", kfdad("--help").stdout, re.MULTILINE)
    section = (ROOT / "docs" / "kfdad.1").read_text().partition(".SH COMMANDS")[2].partition("\n.SH")[0]
    headings = re.findall(r"^\.TP\n\.B[RI]? (.*)", section, re.MULTILINE)
    described = [word for line in headings for word in re.findall(r'(?:^"?|", " |,\\fP )(\w+)', line)]
    assert len(commands) == 22 and sorted(commands) == sorted(listed) == sorted(described)


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout_with_no_compiler(folder, source):
    def run(*command, **options):
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=folder, **options).stdout

    shutil.copytree(ROOT / "kfdad", folder / "copy" / "kfdad", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "copy")
    run(sys.executable, "-m", "venv", "venv")
    if source == "wheel":
        run("venv/bin/pip", "wheel", "--quiet", "--no-deps", "./copy")
        target = next(folder.glob("*.whl"))
    else:
        for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm copy"):
            run("git", "-C", "copy", *words.split())
        target = f"git+file://{folder}/copy"
    run("venv/bin/pip", "install", "--quiet", "--no-compile", target, env=os.environ | {"CC": "false", "CXX": "false"})
    shutil.rmtree(folder / "copy")
    assert float(re.search(r"Mean error ([\d.]+) m", run("venv/bin/kfdad", "demo", timeout=60))[1]) < 1.5
