"""The Home Assistant bridge, against a real Mosquitto."""

import json
import os
import re
import ssl
import time

from fakes.processes import KFDAD, kfdad, running
from kfdad import manage
from kfdad.integrations.mqtt import Bridge, Broker
from kfdad.records import Area, Fix
from tests.integrations.moves import hold_up

ROOM = 'a/b/+/# {{ "ü" }}'


def test_discovery_rooms_availability_and_reconnecting(surveyed, broker, folder):
    kfdad("survey", "rename", "kitchen", ROOM)
    broker.password_file.rename(folder / "mqtt-password")
    credentials = os.environ | {"CREDENTIALS_DIRECTORY": str(folder)}
    with running(*KFDAD, "mqtt", *broker.options, "--ca-file", broker.ca_file, env=credentials) as bridge:
        with broker.listening() as wait_for:
            topic, payload = wait_for("/config")
            config = json.loads(payload)
            assert re.fullmatch(r"homeassistant/sensor/[\w-]+/config", topic) and config["expire_after"] > 300
            assert wait_for(config["state_topic"])[1] == ROOM
            assert json.loads(wait_for(config["json_attributes_topic"])[1])["site"] == "home"
            manage.ask("pause")
            wait_for(config["availability_topic"], "offline")
            surveyed.set_world(building="cafe", at=(1, 1))
            manage.ask("resume")
            assert wait_for(config["state_topic"])[1] == "not_home"
            with broker.client("mosquitto_pub", "-t", "homeassistant/status", "-m", "online") as publisher:
                publisher.wait()
            wait_for("/config")
        broker.stop()
        broker.start()
        with broker.listening() as wait_for:
            wait_for("/config")
            wait_for(config["availability_topic"], "online")
            bridge.kill()  # to the broker, a sleeping laptop looks the same
            wait_for(config["availability_topic"], "offline")


def test_a_bridge_that_was_stopped_publishes_no_old_room(surveyed, broker):
    options = [*broker.options, "--ca-file", broker.ca_file, "--password-file", broker.password_file]
    with broker.listening() as wait_for, running(*KFDAD, "mqtt", *options) as bridge:
        wait_for("/state", "kitchen")
        hold_up(bridge, surveyed, "office", "bedroom")
        wait_for("/availability", "offline")
        assert wait_for("/state")[1] == "bedroom"


def test_a_tls_error_in_mid_write_is_survived(broker, monkeypatch):
    send, faults = ssl.SSLSocket.send, [ssl.SSLEOFError()]

    def failing_once(sock, data):
        if b"kitchen" in bytes(data) and faults:
            raise faults.pop()
        return send(sock, data)

    def fixes():
        yield Fix(time.time(), "located", site="home", room="kitchen")
        yield Area(time.time(), "home", "kitchen")
        assert wait_for("/state")[1] == "kitchen"

    monkeypatch.setattr(ssl.SSLSocket, "send", failing_once)
    with broker.listening() as wait_for:
        Bridge(Broker("127.0.0.1", broker.port, True, broker.ca_file, "laptop", "s3cret"), "x", "ha").run(fixes())
    assert not faults


def test_remove_clears_the_discovery_topic(surveyed, broker):
    options = [*broker.options, "--ca-file", broker.ca_file, "--password-file", broker.password_file]
    with broker.listening() as wait_for:
        with running(*KFDAD, "mqtt", *options):
            wait_for("/config")
        kfdad("mqtt", *options, "--remove")
        assert wait_for("/config", "")


def test_an_unverified_broker_a_wrong_password_and_a_password_on_the_command_line_are_refused(broker):
    assert (
        "cannot be verified" in kfdad("mqtt", *broker.options, "--password-file", broker.password_file, status=1).stderr
    )
    broker.password_file.write_text("guess")
    wrong = kfdad(
        "mqtt", *broker.options, "--ca-file", broker.ca_file, "--password-file", broker.password_file, status=1
    )
    assert "check the port, user name and password" in wrong.stderr
    assert "No such option" in kfdad("mqtt", *broker.options, "--password", "s3cret", status=2).stderr
