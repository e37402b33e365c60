"""The kernel's side of nl80211, over socket pairs. It packs its own bytes, so it checks pyroute2's too."""

import contextlib
import errno
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from kfdad.records import Reading

FAMILY = 32
GET_INTERFACE, GET_SCAN, TRIGGER_SCAN, NEW_SCAN_RESULTS, SCAN_ABORTED, CONNECT = 5, 32, 33, 34, 35, 46
SWEEP_MHZ = (*range(2412, 2473, 5), *range(5180, 5321, 20), *range(5500, 5721, 20), *range(5745, 5826, 20))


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


def bss(reading: Reading, seen_ns: int) -> bytes:
    ssid = (reading.ssid or "").encode(errors="surrogateescape")
    parts = (
        attribute(1, bytes.fromhex(reading.bssid.replace(":", ""))),
        u32(2, reading.mhz or 2412),
        attribute(6, bytes([0, len(ssid)]) + ssid),
        u32(7, int(reading.dbm * 100)),
        u32(10, 0),
        attribute(15, struct.pack("=Q", seen_ns)),
    )
    return generic(NEW_SCAN_RESULTS, attribute(47, b"".join(parts)))


class _Socket(socket.socket):
    """Joins the fake's multicast group as a netlink socket would."""

    join: Callable[[], None]

    def setsockopt(self, level: int, *option: int) -> None:
        self.join()


class Kernel:
    """Tests set the attributes below to make it misbehave."""

    def __init__(self, hear: Callable[[tuple[int, ...] | None], Iterable[Reading]]) -> None:
        self.hear = hear
        self.interfaces = {2: "wlan0"}
        self.down: set[int] = set()
        self.scan_s = 0.01
        self.refusal = 0  # an errno for every trigger
        self.ending: int | None = NEW_SCAN_RESULTS  # None: the scan never finishes
        self.busy = False
        self.interrupted_dumps = 0
        self.triggers: list[tuple[int, ...] | None] = []
        self.cache: dict[str, bytes] = {}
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
            self.cache = {bssid: entry[:-8] + struct.pack("=Q", 1) for bssid, entry in self.cache.items()}
            for reading in self.hear(channels_mhz):
                self.cache[reading.bssid] = bss(reading, time.clock_gettime_ns(time.CLOCK_BOOTTIME))
            self.busy = False
            if self.ending:
                self.announce(self.ending, interface, channels_mhz or SWEEP_MHZ)

        self.busy = True
        self.announce(TRIGGER_SCAN, interface, channels_mhz or SWEEP_MHZ)
        timer = threading.Timer(self.scan_s, finish)
        timer.daemon = True
        timer.start()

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
                yield message(
                    FAMILY, sequence, generic(7, u32(3, number), attribute(4, name.encode() + b"\0"), u32(5, 2))
                )
        elif command == TRIGGER_SCAN:
            code = self._trigger(asked)
        else:
            entries, flags = list(self.cache.values()), 0
            if self.interrupted_dumps:  # as when entries shift under the reader: some twice, some not at all
                self.interrupted_dumps -= 1
                entries, flags = entries[: len(entries) // 2] * 2, 0x10
            yield from (message(FAMILY, sequence, entry, flags) for entry in entries)
        yield message(2 if command == TRIGGER_SCAN else 3, sequence, struct.pack("=i", -code))

    def _trigger(self, asked: dict[int, bytes]) -> int:
        [interface] = struct.unpack("=I", asked[3])
        channels = tuple(struct.unpack("=I", value)[0] for _, value in attributes(asked.get(44, b""))) or None
        code = self.refusal or errno.ENETDOWN * (interface in self.down) or errno.EBUSY * self.busy
        code = code or errno.EINVAL * (not set(channels or ()) <= set(SWEEP_MHZ))
        if not code:
            self.triggers.append(channels)
            self.run_scan(channels, interface)
        return code


def renumbered(datagram: bytes, sequence: int) -> bytes:
    """A captured reply, as an answer to this request."""
    patched, offset = bytearray(datagram), 0
    while offset + 16 <= len(patched):
        struct.pack_into("=I", patched, offset + 8, sequence)
        offset += max((struct.unpack_from("=I", patched, offset)[0] + 3) & ~3, 16)
    return bytes(patched)
