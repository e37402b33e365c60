"""The kernel's side of nl80211, over socket pairs. It packs its own bytes, so it checks pyroute2's too."""

import contextlib
import errno
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from fakes.drivers import PLAIN, SWEEP_MHZ, Driver
from kfdad.records import Reading

FAMILY = 32
GET_INTERFACE, GET_STATION, GET_SCAN, TRIGGER_SCAN, NEW_SCAN_RESULTS, SCAN_ABORTED = 5, 17, 32, 33, 34, 35
CONNECT, ROAM, DISCONNECT = 46, 47, 48
_RANDOM_ADDRESS = 1 << 3


def attribute(kind: int, payload: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(payload), kind) + payload + bytes(-len(payload) % 4)


def u32(kind: int, value: int) -> bytes:
    return attribute(kind, struct.pack("=I", value & 0xFFFFFFFF))


def attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    while data:
        length, kind = struct.unpack_from("=HH", data)
        yield kind & 0x3FFF, data[4:length]
        data = data[(length + 3) & ~3 :]


def message(kind: int, sequence: int, payload: bytes, flags: int = 0) -> bytes:
    return struct.pack("=IHHII", 16 + len(payload), kind, flags, sequence, 0) + payload


def generic(command: int, *parts: bytes) -> bytes:
    return bytes([command, 1, 0, 0]) + b"".join(parts)


def now_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def bss(reading: Reading, seen_s: float, boot_stamp: bool) -> bytes:
    ssid = (reading.ssid or "").encode(errors="surrogateescape")
    parts = (
        attribute(1, bytes.fromhex(reading.bssid.replace(":", ""))),
        u32(2, reading.mhz or 2412),
        attribute(6, bytes([0, len(ssid)]) + ssid),
        u32(7, int(reading.dbm * 100)),
        u32(10, round(1000 * (now_s() - seen_s))),
        attribute(15, struct.pack("=Q", round(1e9 * seen_s))) * boot_stamp,
    )
    return generic(NEW_SCAN_RESULTS, attribute(47, b"".join(parts)))


class _Socket(socket.socket):
    """Joins the fake's multicast group as a netlink socket would."""

    join: Callable[[], None]

    def setsockopt(self, level: int, *option: int) -> None:
        self.join()


class Kernel:
    """Tests set the attributes below to make it misbehave."""

    def __init__(self, hear: Callable[[tuple[int, ...] | None], Iterable[Reading]], driver: Driver = PLAIN) -> None:
        self.hear, self.driver = hear, driver
        self.station: Callable[[], Reading | None] = lambda: None  # the connected access point
        self.time_scale = 0.0  # a scan takes this share of the driver's real time, besides `scan_s`
        self.random_addresses: list[bool] = []
        self.interfaces = {2: "wlan0"}
        self.down: set[int] = set()
        self.scan_s = 0.01
        self.refusal = 0  # an errno for every trigger
        self.ending: int | None = NEW_SCAN_RESULTS  # None: the scan never finishes
        self.busy = False
        self.interrupted_dumps = 0
        self.triggers: list[tuple[int, ...] | None] = []
        self.cache: dict[tuple[str, str | None], tuple[Reading, float]] = {}  # with when each was heard
        self._listeners: set[socket.socket] = set()

    def connect(self) -> socket.socket:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        client = _Socket(fileno=theirs.detach())
        client.join = lambda: self._listeners.add(ours)
        threading.Thread(target=self._serve, args=[ours], daemon=True).start()
        return client

    def announce(self, command: int, interface: int = 2, channels_mhz: Iterable[int] = ()) -> None:
        channels = attribute(44, b"".join(u32(index, mhz) for index, mhz in enumerate(channels_mhz)))
        for listener in list(self._listeners):
            with contextlib.suppress(OSError):
                listener.send(message(FAMILY, 0, generic(command, u32(3, interface), channels)), socket.MSG_DONTWAIT)

    def run_scan(self, channels_mhz: tuple[int, ...] | None = None, interface: int = 2) -> None:
        """Begin a scan, whether for kfdad or for another program."""

        def finish() -> None:
            # Real scans are seconds apart; these follow so closely that the last one would pass for fresh.
            self.cache = {
                key: (reading, seen_s - 20) for key, (reading, seen_s) in self.cache.items() if seen_s > now_s() - 100
            }
            for reading in self.hear(channels_mhz if self.driver.honours_channels else None):
                visited = self.driver.visited(channels_mhz)
                share_left = 1 - (visited.index(reading.mhz) + 1) / len(visited) if reading.mhz in visited else 0
                self.cache[reading.bssid, reading.ssid] = reading, now_s() - share_left * took_s
            self.busy = False
            if self.ending:
                self.announce(self.ending, interface, channels_mhz or SWEEP_MHZ)

        self.busy = True
        took_s = self.scan_s + self.time_scale * self.driver.took_s(channels_mhz, self.station() is not None)
        self.announce(TRIGGER_SCAN, interface, channels_mhz or SWEEP_MHZ)
        timer = threading.Timer(took_s, finish)
        timer.daemon = True
        timer.start()

    def roam(self) -> None:
        for command in (ROAM,) if self.driver.roams_by_itself else (DISCONNECT, CONNECT):
            self.announce(command)

    def _serve(self, sock: socket.socket) -> None:
        with sock, contextlib.suppress(OSError):
            while request := sock.recv(1 << 16):
                _, kind, _, sequence, _, command = struct.unpack_from("=IHHIIB", request)
                for datagram in self._answer(kind, command, sequence, dict(attributes(request[20:]))):
                    sock.send(datagram)
        self._listeners.discard(sock)

    def _answer(self, kind: int, command: int, sequence: int, asked: dict[int, bytes]) -> Iterator[bytes]:
        code = 0
        if kind != FAMILY:
            group = attribute(1, attribute(1, b"scan\0") + u32(2, 10))
            yield message(kind, sequence, generic(1, attribute(1, struct.pack("=H", FAMILY)), attribute(7, group)))
        elif command == GET_INTERFACE:
            for number, name in self.interfaces.items():
                parts = u32(3, number), attribute(4, name.encode() + b"\0"), u32(5, 2)
                yield message(FAMILY, sequence, generic(7, *parts, attribute(52, b"net") if self.station() else b""))
        elif command == GET_STATION:
            if link := self.station():
                address, level = bytes.fromhex(link.bssid.replace(":", "")), struct.pack("=b", round(link.dbm))
                yield message(FAMILY, sequence, generic(19, attribute(6, address), attribute(21, attribute(7, level))))
        elif command == TRIGGER_SCAN:
            code = self._trigger(asked)
        else:
            entries, flags = [bss(*entry, self.driver.boot_stamps) for entry in list(self.cache.values())], 0
            if self.interrupted_dumps:  # as when entries shift under the reader: some twice, some not at all
                self.interrupted_dumps -= 1
                entries, flags = entries[: len(entries) // 2] * 2, 0x10
            yield from (message(FAMILY, sequence, entry, flags) for entry in entries)
        yield message(2 if command == TRIGGER_SCAN else 3, sequence, struct.pack("=i", -code))

    def _trigger(self, asked: dict[int, bytes]) -> int:
        [interface] = struct.unpack("=I", asked[3])
        channels = tuple(struct.unpack("=I", value)[0] for _, value in attributes(asked.get(44, b""))) or None
        random_address = bool(struct.unpack("=I", asked.get(158, bytes(4)))[0] & _RANDOM_ADDRESS)
        code = self.refusal or errno.ENETDOWN * (interface in self.down) or self.driver.busy * self.busy
        code = code or errno.EOPNOTSUPP * (random_address and (not self.driver.random_address or bool(self.station())))
        code = code or errno.EINVAL * (not set(channels or ()) <= set(SWEEP_MHZ))
        if not code:
            self.triggers.append(channels)
            self.random_addresses.append(random_address)
            self.run_scan(channels, interface)
        return code


def renumbered(datagram: bytes, sequence: int) -> bytes:
    """A captured reply, as an answer to this request."""
    patched, offset = bytearray(datagram), 0
    while offset + 16 <= len(patched):
        struct.pack_into("=I", patched, offset + 8, sequence)
        offset += max((struct.unpack_from("=I", patched, offset)[0] + 3) & ~3, 16)
    return bytes(patched)
