"""The bridge, against a real Home Assistant and a real Mosquitto."""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from fakes.processes import KFDAD, running
from kfdad import manage

PYTHON = os.environ.get("KFDAD_TEST_HOME_ASSISTANT")
pytestmark = pytest.mark.skipif(
    not PYTHON, reason="needs a Python with Home Assistant; scripts/test-home-assistant sets one up"
)
# The room's is that of the sensor in 0.1.0.
ROOM = "kfdad_my_20laptop"
SITE, TRACKER = f"{ROOM}_site", f"{ROOM}_tracker"


@contextlib.contextmanager
def home_assistant(broker):
    """Gives a function that waits until the room, the site and the tracker have these states."""
    command = PYTHON, Path(__file__).with_name("home_assistant.py")
    with (
        tempfile.TemporaryDirectory(dir=broker.folder) as folder,
        running(*command, folder, broker.port, broker.ca_file, stdout=subprocess.PIPE) as process,
    ):
        states, devices = {}, set()

        def wait_for(*wanted):
            while states != dict(zip((ROOM, SITE, TRACKER), wanted, strict=True)):
                entity, states[entity], device = json.loads(process.stdout.readline())
                devices.add(device)
            assert len(devices) == 1 and None not in devices

        yield wait_for


def test_the_entities_appear_follow_a_move_go_unavailable_and_come_back(surveyed, broker):
    options = [*broker.options, "--ca-file", broker.ca_file, "--password-file", broker.password_file]
    unavailable, in_the_office = ["unavailable"] * 3, ["office", "home", "home"]
    with contextlib.ExitStack() as stack:
        with home_assistant(broker) as wait_for:
            with running(*KFDAD, "mqtt", *options):
                wait_for("kitchen", "home", "home")
                surveyed.carry_to("office")
                wait_for(*in_the_office)
                manage.ask("pause")
                wait_for(*unavailable)
                surveyed.set_world(building="cafe", at=(1, 1))
                manage.ask("resume")
                wait_for(*["not_home"] * 3)
                surveyed.stop()
                wait_for(*unavailable)
                surveyed.carry_to("office")
                surveyed.start()
                wait_for(*in_the_office)
            wait_for(*unavailable)
            stack.enter_context(running(*KFDAD, "mqtt", *options))
            wait_for(*in_the_office)
            broker.stop()
            wait_for(*unavailable)
            broker.start()
            wait_for(*in_the_office)
        with home_assistant(broker) as wait_for:
            wait_for(*in_the_office)
