"""Import and export, and shipping a site to other laptops."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from fakes.building import Laptop
from fakes.processes import KFDAD, kfdad
from fakes.surveyed import FLAT
from kfdad import manage
from kfdad.records import Place, Reading, Scan
from kfdad.storage.scanlog import write_log
from tests.service.surveys import NASTY, learn, rooms, visits
from tests.support import FIXTURES


def test_the_same_file_twice_adds_nothing_and_a_bad_file_adds_nothing(surveyed, survey_file):
    before = visits()
    assert "Stored 0 scans" in kfdad("import", survey_file).stdout
    write_log(survey_file, Laptop(FLAT, 5, time=1.9e9).learn_rooms(["hall"]))
    survey_file.write_text(survey_file.read_text() + '{"time": 2e9, "aps": [{"bssid": "a", "dbm": 3}]}\n')
    assert "survey.jsonl:21: dbm must be" in kfdad("import", survey_file, status=2).stderr
    assert visits() == before
    assert "Undid the import" in kfdad("survey", "undo").stdout and not visits()


def replayed_fixes(daemon, log):
    daemon.stop()
    with daemon.start("--replay", log, "--speed", 1000).subscribe() as subscriber:
        return [subscriber.read() for _ in log.read_text().splitlines()]


@pytest.mark.parametrize("name", ["home.kfdad", "home.jsonl.gz", "home.csv"])
def test_export_then_import_on_an_empty_machine_gives_the_same_fixes(surveyed, folder, name):
    learn(surveyed, "hall", NASTY)
    manage.ask("outline", floor="0", room="corner", corners=[[0, 0], [3, 0], [3, 3]])
    kfdad("survey", "rename", "--", "kitchen", "-1+2")
    if name.endswith("kfdad"):
        kfdad("survey", "georeference", "--point", "0,0,52,13", "--point", "14,0,52,13.0002")
    write_log(folder / "walk.jsonl", Laptop(FLAT, 1).walk([(1, 1), (13, 1), (10, 4.5), (1, 8)]))
    kfdad("export", folder / name)
    here = replayed_fixes(surveyed, folder / "walk.jsonl")
    surveyed.stop()
    shutil.rmtree(surveyed.state)
    surveyed.start()
    kfdad("import", folder / name, *([] if name.endswith("kfdad") else ["--site", "home"]))
    assert replayed_fixes(surveyed, folder / "walk.jsonl") == here
    assert ("latitude" in here[0]) == name.endswith("kfdad")


def imported(*arguments):
    return json.loads(kfdad("import", *arguments, "--json").stdout)


def revision():
    [site] = json.loads(kfdad("status", "--json").stdout)["revisions"]
    return site["revision"]


@pytest.fixture
def shipped(surveyed, folder):
    """Two revisions of a site, and a laptop that has the first."""
    manage.ask("outline", floor="0", room="corner", corners=[[0, 0], [3, 0], [3, 3]])
    kfdad("export", folder / "first.kfdad")
    manage.ask("rename", old="hall", new="lobby", wait=False)
    manage.ask("remove", where={"room": "bathroom"}, wait=False)
    manage.ask("remove", where={"room": "corner"}, wait=False)
    manage.ask("rename", old="home", new="office 2", wait=False)
    learn(surveyed, "office", "desk")
    kfdad("export", folder / "second.kfdad")
    surveyed.stop()
    shutil.rmtree(surveyed.state)
    surveyed.start()
    assert imported(folder / "first.kfdad", "--replace")["new"]
    return folder / "first.kfdad", folder / "second.kfdad"


def test_a_replaced_site_exports_to_the_very_bytes_of_its_file(shipped, folder):
    first, second = shipped
    assert imported(second, "--replace").items() >= {"changed": True, "site": "office 2", "new": False}.items()
    kfdad("export", folder / "again.kfdad")
    assert (folder / "again.kfdad").read_bytes() == second.read_bytes()
    assert json.loads(zipfile.ZipFile(second).read("site.json"))["revision"] == revision()
    assert f"office 2: revision {revision()}\n" in kfdad("status").stdout

    log, trained = manage.ask("log"), next(folder.glob("state/*.model")).stat()
    assert not imported(second, "--replace")["changed"]
    assert manage.ask("log") == log and next(folder.glob("state/*.model")).stat().st_mtime == trained.st_mtime

    kfdad("survey", "undo")
    kfdad("export", folder / "again.kfdad")
    assert (folder / "again.kfdad").read_bytes() == first.read_bytes()


def test_replacing_keeps_the_users_own_recordings(shipped, daemon):
    learn(daemon, "bedroom", "my corner")
    assert "of your own recordings" in kfdad("import", shipped[1], "--replace").stdout
    assert {"my corner", "lobby", "desk"} <= set(rooms()) and not {"hall", "bathroom"} & set(rooms())
    assert not imported(shipped[1], "--replace")["changed"] and "changed here since revision" in kfdad("status").stdout


def test_a_plain_import_that_conflicts_says_so(shipped):
    said = kfdad("import", shipped[1]).stderr
    assert "it has lobby where the site has hall" in said and "it lacks" in said and "--replace" in said
    assert "hall" in rooms() and "desk" in rooms()


def test_a_replacement_leaves_alone_another_site_that_merely_sounds_alike(surveyed, folder):
    kfdad("learn", "desk", "--site", "next door")
    kfdad("export", folder / "other.kfdad", "--site", "next door")
    kfdad("survey", "forget", "next door", "--yes")
    assert imported(folder / "other.kfdad", "--replace").items() >= {"site": "next door", "removed": 0}.items()


def test_using_a_site_does_not_change_its_export(surveyed, folder):
    kfdad("export", folder / "before.kfdad")
    with surveyed.subscribe() as subscriber:
        subscriber.read(), subscriber.read()
    kfdad("export", folder / "after.kfdad")
    assert (folder / "before.kfdad").read_bytes() == (folder / "after.kfdad").read_bytes()


@pytest.mark.parametrize("kind", ["site", "log", "csv"])
def test_an_export_to_standard_output_can_be_imported_from_a_pipe(surveyed, folder, kind):
    (link := folder / "stdout").symlink_to("/proc/self/fd/1")
    with (folder / "f").open("wb") as file:
        subprocess.run([*KFDAD, "export", link, "--format", kind], stdout=file, check=True)
    assert link.is_symlink()
    piped = subprocess.run([*KFDAD, "import", "/dev/stdin"], input=(folder / "f").read_bytes(), capture_output=True)
    assert b"Stored 0 scans; 280 were there already" in piped.stdout and not piped.stderr


@pytest.mark.parametrize("command", ["import", "train"])
def test_an_output_does_not_overwrite_a_survey_unasked(folder, survey_file, command):
    precious = Path(shutil.copy(FIXTURES / "version-1" / "home.kfdad", folder / "precious.jsonl"))
    assert "add --yes" in kfdad(command, survey_file, "-o", precious, status=2).stderr
    assert precious.read_bytes() == (FIXTURES / "version-1" / "home.kfdad").read_bytes()
    kfdad(command, survey_file, "-o", precious, "--yes")
    kfdad(command, survey_file, "-o", precious, status=0 if command == "train" else 2)


def test_limits_hold_across_imports(daemon, folder):
    daemon.start()
    for part in range(2):
        heard = [[Reading(f"{part} {number} {n}", -60) for n in range(2000)] for number in range(13)]
        write_log(folder / "part.jsonl", [Scan(n, tuple(each), Place(room="hall")) for n, each in enumerate(heard)])
        said = kfdad("import", folder / "part.jsonl", "--site", "big", status=2 * part).stderr
    assert "at most 50,000 access points" in said and visits()[0]["scans"] == 13
