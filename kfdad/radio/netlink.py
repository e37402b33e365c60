"""The few nl80211 messages that scanning needs, coded by pyroute2, with a timeout on every wait.

pyroute2's own `IW.scan` is not used: it waits for ever on an abort, and takes no channel list.
Its sockets are not used either, because 0.7 and 0.9 block and time out in different ways.
"""

import errno
import importlib.util
import os
import socket
import struct
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

# pyroute2's own __init__ imports all of it, which takes 20 MB and 0.2 s. Only its message classes are needed.
if "pyroute2" not in sys.modules and (_spec := importlib.util.find_spec("pyroute2")):
    sys.modules["pyroute2"] = importlib.util.module_from_spec(_spec)

from pyroute2.netlink import ctrlmsg, genlmsg, nla

GET_INTERFACE, GET_STATION, GET_SCAN, TRIGGER_SCAN, NEW_SCAN_RESULTS, SCAN_ABORTED = 5, 17, 32, 33, 34, 35
# Any of these means that the laptop is joining or leaving a network. Cards that roam by themselves send only ROAM.
AUTHENTICATE, CONNECT, ROAM, DISCONNECT = LINK_EVENTS = 37, 46, 47, 48
REPLY_TIMEOUT_S = 5.0

_NETLINK_GENERIC, _SOL_NETLINK, _ADD_MEMBERSHIP = 16, 270, 1
_CONTROLLER, _GET_FAMILY = 16, 3
_ERROR, _DONE = 2, 3
_REQUEST, _ACK, _INTERRUPTED, _DUMP = 0x1, 0x4, 0x10, 0x300
_STATION = 2
_RANDOM_ADDRESS, _COLOCATED_6GHZ = 1 << 3, 1 << 14
_HEADER = struct.Struct("=IHHI4x")  # length, type, flags, sequence
_DATAGRAM_BYTES = 1 << 16
_DUMP_ATTEMPTS = 3
_MAX_DUMP_MESSAGES = 2000


class _Message(genlmsg):  # type: ignore[misc]
    """Information elements stay bytes: pyroute2's own class spends its time on them, and trips."""

    nla_map = (
        (3, "IFINDEX", "uint32"),
        (4, "IFNAME", "cdata"),
        (5, "IFTYPE", "uint32"),
        (6, "MAC", "cdata"),
        (21, "STA_INFO", "station"),
        (44, "SCAN_FREQUENCIES", "*uint32"),
        (45, "SCAN_SSIDS", "*string"),
        (47, "BSS", "bss"),
        (52, "SSID", "cdata"),
        (158, "SCAN_FLAGS", "uint32"),
    )

    class station(nla):  # type: ignore[misc]
        nla_map = ((7, "SIGNAL", "int8"),)  # the plain one, since iwlmld has no average of beacons

    class bss(nla):  # type: ignore[misc]
        nla_map = (
            (1, "BSSID", "cdata"),
            (2, "FREQUENCY", "uint32"),
            (6, "INFORMATION_ELEMENTS", "cdata"),
            (7, "SIGNAL_MBM", "int32"),
            (10, "SEEN_MS_AGO", "uint32"),
            (15, "LAST_SEEN_BOOTTIME", "uint64"),
        )


class Interface(NamedTuple):
    number: int
    name: str
    connected: bool


class Event(NamedTuple):
    command: int
    interface: int | None
    channels_mhz: tuple[int, ...]


class Bss(NamedTuple):
    """An entry of the kernel's cache of networks."""

    bssid: str
    mhz: int | None
    dbm: float | None
    ssid: str | None
    seen_at_boot_s: float | None
    seen_ago_s: float


def open_socket() -> socket.socket:
    sock = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_GENERIC)
    sock.bind((0, 0))
    return sock


def _split(datagram: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    """Each message's type, flags, sequence number and bytes."""
    offset = 0
    while offset + _HEADER.size <= len(datagram):
        length, kind, flags, sequence = _HEADER.unpack_from(datagram, offset)
        if length < _HEADER.size + 4 or offset + length > len(datagram):
            raise OSError(errno.EBADMSG, "a netlink message is cut short")
        yield kind, flags, sequence, datagram[offset : offset + length]
        offset += (length + 3) & ~3


def _decoded(kind: Any, data: bytes) -> Any:
    message = kind(data)
    try:
        message.decode()
    except Exception as error:  # pyroute2 raises whatever its parsing ran into
        raise OSError(errno.EBADMSG, "a netlink message is malformed") from error
    return message


def _value(message: Any, name: str, kind: type) -> Any:
    """pyroute2 decodes an attribute when asked, and gives something else if that fails."""
    value = message.get_attr(name)
    return value if isinstance(value, kind) else None


def _ssid(elements: bytes) -> str | None:
    """The first SSID element, which is the one that the kernel goes by."""
    offset = 0
    while offset + 2 <= len(elements):
        end = offset + 2 + elements[offset + 1]
        if elements[offset] == 0:
            return elements[offset + 2 : end].replace(b"\0", b"").decode(errors="replace") or None
        offset = end
    return None


def _bss(message: Any) -> Bss | None:
    entry = _value(message, "BSS", _Message.bss)
    address = entry and _value(entry, "BSSID", bytes)
    if not address:
        return None
    mbm, boot_ns = _value(entry, "SIGNAL_MBM", int), _value(entry, "LAST_SEEN_BOOTTIME", int)
    return Bss(
        address.hex(":"),
        _value(entry, "FREQUENCY", int),
        mbm / 100 if mbm and -15000 < mbm < 0 else None,  # 0 means invalid
        _ssid(_value(entry, "INFORMATION_ELEMENTS", bytes) or b""),
        boot_ns / 1e9 if boot_ns else None,
        (_value(entry, "SEEN_MS_AGO", int) or 0) / 1e3,
    )


class Netlink:
    """Every failure is an OSError."""

    def __init__(self, connect: Callable[[], socket.socket] = open_socket) -> None:
        self._sequence = 0
        self._requests = connect()
        self.events = connect()
        try:
            self._requests.settimeout(REPLY_TIMEOUT_S)
            [reply], _ = self._ask(ctrlmsg, _CONTROLLER, _GET_FAMILY, _ACK, CTRL_ATTR_FAMILY_NAME="nl80211")
            self._family = reply.get_attr("CTRL_ATTR_FAMILY_ID")
            for group in reply.get_attr("CTRL_ATTR_MCAST_GROUPS"):
                if group.get_attr("CTRL_ATTR_MCAST_GRP_NAME") in ("scan", "mlme"):
                    self.events.setsockopt(_SOL_NETLINK, _ADD_MEMBERSHIP, group.get_attr("CTRL_ATTR_MCAST_GRP_ID"))
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        self._requests.close()
        self.events.close()

    def interfaces(self) -> list[Interface]:
        replies, _ = self._ask(_Message, self._family, GET_INTERFACE, _DUMP)
        return [
            Interface(number, os.fsdecode(name.rstrip(b"\0")), bool(_value(reply, "SSID", bytes)))
            for reply in replies
            if _value(reply, "IFTYPE", int) == _STATION
            and (number := _value(reply, "IFINDEX", int))
            and (name := _value(reply, "IFNAME", bytes))
        ]

    def trigger(self, interface: int, channels_mhz: tuple[int, ...] | None, random_address: bool = False) -> None:
        flags = _RANDOM_ADDRESS * random_address | _COLOCATED_6GHZ * (not channels_mhz)
        which = {"SCAN_FREQUENCIES": list(channels_mhz)} if channels_mhz else {}
        # One empty SSID makes the scan active, and so quick, without naming any network.
        self._ask(
            _Message, self._family, TRIGGER_SCAN, _ACK, IFINDEX=interface, SCAN_SSIDS=[""], SCAN_FLAGS=flags, **which
        )

    def station(self, interface: int) -> tuple[str, int] | None:
        """The connected access point, and the level at which it was last heard."""
        for reply in self._ask(_Message, self._family, GET_STATION, _DUMP, IFINDEX=interface)[0]:
            address, details = _value(reply, "MAC", bytes), _value(reply, "STA_INFO", _Message.station)
            if address and details and (dbm := _value(details, "SIGNAL", int) or 0) < 0:
                return address.hex(":"), dbm
        return None

    def cache(self, interface: int) -> list[Bss]:
        """A dump that changes while it is read may skip or repeat entries, so it is read again and merged."""
        merged: dict[tuple[str, str | None, int | None], Bss] = {}
        for _ in range(_DUMP_ATTEMPTS):
            replies, interrupted = self._ask(_Message, self._family, GET_SCAN, _DUMP, IFINDEX=interface)
            merged.update(((bss.bssid, bss.ssid, bss.mhz), bss) for bss in map(_bss, replies) if bss)
            if not interrupted:
                break
        return list(merged.values())

    def read_events(self, timeout_s: float) -> list[Event]:
        """The events of one datagram, or none if the time runs out."""
        self.events.settimeout(max(timeout_s, 0))
        try:
            datagram = self.events.recv(_DATAGRAM_BYTES)
        except (TimeoutError, BlockingIOError):
            return []
        messages = [_decoded(_Message, data) for kind, _, _, data in _split(datagram) if kind == self._family]
        return [
            Event(each["cmd"], _value(each, "IFINDEX", int), tuple(_value(each, "SCAN_FREQUENCIES", list) or ()))
            for each in messages
        ]

    def _ask(self, kind: Any, family: int, command: int, flags: int, **attributes: Any) -> tuple[list[Any], bool]:
        """The replies, and whether the kernel's list changed meanwhile."""
        self._sequence += 1
        request = kind()
        request.update(cmd=command, version=1, attrs=[list(pair) for pair in attributes.items()])
        request["header"].update(type=family, flags=_REQUEST | flags, sequence_number=self._sequence)
        request.encode()
        self._requests.send(request.data)
        replies: list[Any] = []
        interrupted = False
        for _ in range(_MAX_DUMP_MESSAGES):
            for reply_kind, reply_flags, sequence, data in _split(self._requests.recv(_DATAGRAM_BYTES)):
                if sequence != self._sequence:
                    continue
                interrupted |= bool(reply_flags & _INTERRUPTED)
                if reply_kind not in (_ERROR, _DONE):
                    replies.append(_decoded(kind, data))
                elif code := -struct.unpack_from("=i", data, _HEADER.size)[0]:
                    raise OSError(code, errno.errorcode.get(code, "an unknown error"))
                else:
                    return replies, interrupted
        raise OSError(errno.EBADMSG, "a netlink reply does not end")
