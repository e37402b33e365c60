"""A room sensor for Home Assistant, announced through MQTT discovery."""

import contextlib
import json
import logging
import re
import ssl
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import paho.mqtt.client as paho

from kfdad import __version__
from kfdad.errors import KfdadError
from kfdad.integrations.presence import Presence
from kfdad.records import Fix

log = logging.getLogger(__name__)

# The broker declares a sleeping laptop gone after one and a half of these.
KEEPALIVE_S = 30
# Longer than the longest wait between fixes, which is five minutes while away.
EXPIRE_AFTER_S = 420
AWAY, NO_ROOM = "not_home", "no_room"
_LONGEST_GAP_S = 60.0  # between fixes, while located and awake
_CONNECT_TIMEOUT_S = 15.0
_RECONNECT_S = (1, 60)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = True
    ca_file: str | None = None
    username: str | None = None
    password: str | None = None


class _Client(paho.Client):
    """paho 1 lets a TLS error end its thread, and with it all reconnecting."""

    def loop_read(self, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(OSError):
            return super().loop_read(*arguments, **options)
        return paho.MQTT_ERR_CONN_LOST

    def loop_write(self, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(OSError):
            return super().loop_write(*arguments, **options)
        return paho.MQTT_ERR_CONN_LOST


class Bridge:
    def __init__(self, broker: Broker, name: str, prefix: str) -> None:
        self._broker, self._name, self._prefix = broker, name, prefix
        # Topics hold only this, never a room's name.
        self._id = "kfdad_" + re.sub(r"[^A-Za-z0-9_-]", lambda found: "_" + found[0].encode().hex(), name)
        self._config_topic = f"{prefix}/sensor/{self._id}/config"
        self._topics = {kind: f"kfdad/{self._id}/{kind}" for kind in ("state", "attributes", "availability")}
        self._latest: dict[str, str] = {"availability": "offline"}
        self._updated = 0.0
        self._lock = threading.Lock()
        self._answered = threading.Event()
        self._refusal: str | None = None

        # paho 2 must be told which callbacks to make; paho 1, in Debian 12, has only one kind.
        version: list[Any] = [vars(paho)["CallbackAPIVersion"].VERSION2] if "CallbackAPIVersion" in vars(paho) else []
        self._client = _Client(*version)
        if broker.tls:
            self._client.tls_set_context(ssl.create_default_context(cafile=broker.ca_file))
        if broker.username:
            self._client.username_pw_set(broker.username, broker.password)
        self._client.will_set(self._topics["availability"], "offline", 1, retain=True)
        self._client.reconnect_delay_set(*_RECONNECT_S)
        self._client.on_connect = self._on_connect
        self._client.on_message = lambda *_: self._announce()

    def run(self, fixes: Iterable[Fix]) -> None:
        self._connect(patient=True)
        presence, available, last_time = Presence(), False, 0.0
        try:
            for fix in fixes:
                presence.step(fix)
                # After a sleep or a pause, the old room is not repeated until a fix has confirmed it.
                unbroken = available and fix.state != "unavailable" and fix.time - last_time < _LONGEST_GAP_S
                available, last_time = unbroken or presence.fix is fix, fix.time
                self._update(presence, available)
        finally:
            self._update(presence, available=False)
            self._disconnect()

    def remove(self) -> None:
        """Take the sensor out of Home Assistant."""
        self._client.on_connect = lambda client, data, flags, code, *_: self._note_answer(code)
        self._connect(patient=False)
        for topic in (self._config_topic, self._topics["availability"]):
            self._client.publish(topic, "", 1, retain=True).wait_for_publish(_CONNECT_TIMEOUT_S)
        self._disconnect()

    def _connect(self, patient: bool) -> None:
        """A wrong certificate or password ends the command. A broker that is out of reach is waited for."""
        where = f"{self._broker.host}:{self._broker.port}"
        try:
            self._client.connect(self._broker.host, self._broker.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise KfdadError(
                f"{where} cannot be verified ({error.verify_message}); give its CA with --ca-file"
            ) from None
        except (ssl.SSLError, ConnectionResetError):
            raise KfdadError(f"{where} does not speak TLS; check the port, or say --no-tls") from None
        except OSError as error:
            if not patient:
                raise KfdadError(f"cannot reach {where} ({error})") from None
            log.warning("cannot reach %s (%s); trying again", where, error)
            self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
            self._client.loop_start()
            return
        self._client.loop_start()
        if not self._answered.wait(_CONNECT_TIMEOUT_S) or self._refusal:
            self._disconnect()
            raise KfdadError(
                f"{where} refused ({self._refusal or 'no answer'}); check the port, user name and password"
            )

    def _disconnect(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _note_answer(self, code: Any) -> None:
        self._refusal = None if code == 0 else paho.connack_string(code) if isinstance(code, int) else str(code)
        if self._refusal and self._answered.is_set():
            log.warning("the broker refused: %s", self._refusal)
        self._answered.set()

    def _on_connect(self, client: paho.Client, data: object, flags: object, code: Any, *_: object) -> None:
        self._note_answer(code)
        if not self._refusal:
            log.info("connected to the broker")
            client.subscribe(f"{self._prefix}/status")  # Home Assistant says there when it has restarted
            self._announce()

    def _announce(self) -> None:
        config = {
            "name": "Room",
            "unique_id": self._id,
            "state_topic": self._topics["state"],
            "json_attributes_topic": self._topics["attributes"],
            "availability_topic": self._topics["availability"],
            "expire_after": EXPIRE_AFTER_S,
            "icon": "mdi:map-marker",
            "device": {"identifiers": [self._id], "name": self._name, "model": "kfdad", "sw_version": __version__},
        }
        self._client.publish(self._config_topic, json.dumps(config), retain=True)
        with self._lock:
            if time.time() - self._updated > _LONGEST_GAP_S and self._latest.get("state") != AWAY:
                self._latest = {"availability": "offline"}  # from before a sleep
            self._publish()

    def _update(self, presence: Presence, available: bool) -> None:
        latest = {"availability": "online" if available else "offline"}
        if available and presence.fix:
            site, room = presence.area
            attributes = {"site": site, "floor": presence.fix.floor, "room_probability": presence.fix.room_probability}
            latest = {"state": room or (NO_ROOM if site else AWAY), "attributes": json.dumps(attributes), **latest}
        with self._lock:
            self._latest, self._updated = latest, time.time()
            self._publish()

    def _publish(self) -> None:
        """Rooms are neither queued nor retained, so that an old one is never delivered as current."""
        for kind, payload in self._latest.items() if self._client.is_connected() else ():
            self._client.publish(self._topics[kind], payload, retain=kind == "availability")
