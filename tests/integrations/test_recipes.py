"""Run the code of docs/recipes.md, as it stands there."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fakes.processes import until
from kfdad import client, manage
from kfdad.integrations.rules import read_rules
from tests.support import ROOT

SYSTEM_PYTHON = "/usr/bin/python3"
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "recipes.md").read_text(), re.DOTALL)


def recipe(holding):
    [block] = [block for block in BLOCKS if holding in block[1]]
    return block


@contextlib.contextmanager
def started(language, code, folder, **environment):
    path = f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    command = [sys.executable if language == "python" else "sh", "-c", code]
    environment = os.environ | {"PATH": path, "HOME": str(folder), **environment}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, start_new_session=True
    ) as process:
        try:
            yield process.stdout
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_locking_the_screen(surveyed, folder):
    (folder / "loginctl").write_text('#!/bin/sh\necho "$1 after $KFDAD_ROOM"')
    (folder / "loginctl").chmod(0o755)
    surveyed.carry_to("office")
    with started(*recipe("--leave office"), folder) as output:
        until(lambda: manage.ask("status")["scans"])
        surveyed.carry_to("kitchen")
        assert output.readline() == "lock-session after office\n"


def test_the_rules_file(folder):
    (folder / "rules").write_text(recipe("- leave: office")[1])
    assert [rule.name for rule in read_rules(folder / "rules")] == ["office", "kitchen", "*"]


@pytest.mark.parametrize("holding", ["watch --json", "client.events", "aio.events", "nc -d", "Gio"])
def test_clients_ride_out_a_restart(bus, surveyed, folder, holding):
    language, code = recipe(holding)
    if holding == "Gio":
        if subprocess.run([SYSTEM_PYTHON, "-c", "import gi"], capture_output=True).returncode:
            pytest.skip("needs the package python3-gi")
        language, code = "sh", shlex.join([SYSTEM_PYTHON, "-c", code])
    with started(language, code, folder) as output:
        assert any(line.rstrip().endswith("kitchen") for line in output)
        surveyed.stop()
        if holding in ("watch --json", "nc -d", "Gio"):
            assert any(line == "unavailable\n" for line in output)
        surveyed.carry_to("office")
        surveyed.start()
        assert any(line.rstrip().endswith("office") for line in output)


def test_one_answer_over_dbus(bus, surveyed, folder):
    with started(*recipe("dbus-send"), folder) as output:
        assert '"kitchen"' in output.read()


def test_home_assistant(surveyed, broker, folder):
    (folder / ".config" / "kfdad").mkdir(parents=True)
    broker.password_file.rename(folder / ".config" / "kfdad" / "mqtt-password")
    code = recipe("kfdad mqtt")[1].replace("broker.example", "127.0.0.1")
    ours = {"KFDAD_MQTT_PORT": str(broker.port), "KFDAD_MQTT_CA_FILE": str(broker.ca_file)}
    with broker.listening() as wait_for, started("sh", code, folder, **ours):
        assert wait_for("/state")[1] == "kitchen"


def test_geo_referencing(surveyed, folder):
    with started(*recipe("georeference"), folder) as output:
        assert "now have latitude" in output.read()
    assert client.get_position().latitude == pytest.approx(52.51634, abs=3e-5)
