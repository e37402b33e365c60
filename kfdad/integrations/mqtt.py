"""A device for Home Assistant, with the room, the site and a tracker, announced through MQTT discovery."""

import contextlib
import json
import logging
import math
import re
import ssl
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import paho.mqtt.client as paho

from kfdad import __version__
from kfdad.client.follower import LATE_S
from kfdad.errors import KfdadError
from kfdad.names import same
from kfdad.radio.base import boot_time_s
from kfdad.records import Area, Fix, News

log = logging.getLogger(__name__)

# The broker declares a sleeping laptop gone after one and a half of these.
KEEPALIVE_S = 30
EXPIRE_AFTER_S = 420
# States are repeated this often; and at each chance for a while after an announcement, since Home Assistant may
# subscribe only after the first.
_REPEAT_S, _EAGER_S = 60.0, 30.0
HOME, AWAY, NO_ROOM = "home", "not_home", "no_room"
_TOPICS = ("state", "attributes", "site", "tracker", "availability")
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
    def __init__(self, broker: Broker, name: str, prefix: str, home: str = HOME) -> None:
        self._broker, self._name, self._prefix, self._home = broker, name, prefix, home
        # Topics hold only this, never a room's name.
        self._id = "kfdad_" + re.sub(r"[^A-Za-z0-9_-]", lambda found: "_" + found[0].encode().hex(), name)
        self._topics = {kind: f"kfdad/{self._id}/{kind}" for kind in _TOPICS}
        self._latest: dict[str, str] = {"availability": "offline"}
        self._updated_s = self._published_s = self._announced_s = -math.inf
        self._lock = threading.Lock()
        self._answered = threading.Event()
        self._refusal: str | None = None

        # paho 2 must be told which callbacks to make; paho 1, in Debian 12, has only one kind.
        version: list[Any] = [vars(paho)["CallbackAPIVersion"].VERSION2] if "CallbackAPIVersion" in vars(paho) else []
        self._client = _Client(*version)
        if broker.tls:
            context = ssl.create_default_context(cafile=broker.ca_file)
            if broker.ca_file:  # from Python 3.13, the strict check refuses a CA made as mosquitto-tls(7) says
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            self._client.tls_set_context(context)
        if broker.username:
            self._client.username_pw_set(broker.username, broker.password)
        self._client.will_set(self._topics["availability"], "offline", 1, retain=True)
        self._client.reconnect_delay_set(*_RECONNECT_S)
        self._client.on_connect = self._on_connect
        self._client.on_message = lambda *_: self._announce()

    def run(self, stream: Iterable[News | None]) -> None:
        self._connect(patient=True)
        area = fix = None
        try:
            for news in stream:
                if isinstance(news, Area):
                    area = news
                elif isinstance(news, Fix):
                    fix, area = news, None if news.state == "unavailable" else area
                self._update(self._states(area, fix))
        finally:
            self._update(self._states(None, None))
            self._disconnect()

    def remove(self) -> None:
        """Take the device out of Home Assistant."""
        self._client.on_connect = lambda client, data, flags, code, *_: self._note_answer(code)
        self._connect(patient=False)
        for topic in (*self._entities(), self._topics["availability"]):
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

    def _entities(self) -> dict[str, dict[str, Any]]:
        """By the topics of their configurations."""
        topics, own = self._topics, self._id
        sensor = {"expire_after": EXPIRE_AFTER_S}
        room = {"name": "Room", "unique_id": own, "state_topic": topics["state"], "icon": "mdi:map-marker"}
        site = {"name": "Site", "unique_id": f"{own}_site", "state_topic": topics["site"], "icon": "mdi:domain"}
        tracker = {"name": None, "unique_id": f"{own}_tracker", "state_topic": topics["tracker"]}
        return {
            f"{self._prefix}/sensor/{own}/config": room | sensor | {"json_attributes_topic": topics["attributes"]},
            f"{self._prefix}/sensor/{own}/site/config": site | sensor,
            f"{self._prefix}/device_tracker/{own}/config": tracker | {"source_type": "router"},
        }

    def _announce(self) -> None:
        device = {"identifiers": [self._id], "name": self._name, "model": "kfdad", "sw_version": __version__}
        for topic, entity in self._entities().items():
            config = {**entity, "availability_topic": self._topics["availability"], "device": device}
            self._client.publish(topic, json.dumps(config), retain=True)
        with self._lock:
            self._announced_s = boot_time_s()
            if self._announced_s - self._updated_s > LATE_S:  # from before a sleep
                self._latest = self._states(None, None)
            self._publish()

    def _states(self, area: Area | None, fix: Fix | None) -> dict[str, str]:
        if not (area and fix):
            return {"availability": "offline"}
        chance = (fix.rooms or {}).get(area.room or "")
        return {
            "state": area.room or (NO_ROOM if area.site else AWAY),
            "attributes": json.dumps({"site": area.site, "floor": fix.floor, "room_probability": chance}),
            "site": area.site or AWAY,
            "tracker": HOME if same(area.site, self._home) else area.site or AWAY,
            "availability": "online",
        }

    def _update(self, states: dict[str, str]) -> None:
        with self._lock:
            changed, self._latest, self._updated_s = states != self._latest, states, (now_s := boot_time_s())
            if changed or now_s - self._published_s > (1 if now_s - self._announced_s < _EAGER_S else _REPEAT_S):
                self._publish()

    def _publish(self) -> None:
        """Rooms are neither queued nor retained, so that an old one is never delivered as current."""
        self._published_s = boot_time_s()
        for kind, payload in self._latest.items() if self._client.is_connected() else ():
            self._client.publish(self._topics[kind], payload, retain=kind == "availability")
