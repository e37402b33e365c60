"""What a lasting client makes of the position socket. It does no I/O, so that plain and asyncio clients share it."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from kfdad import paths
from kfdad.errors import DeniedError, KfdadError, NoAnswerError, NotRunningError
from kfdad.reasons import Reason
from kfdad.records import Area, Event, Fix, News

PROTOCOL = 1
# The daemon gives up on a slow radio after 23 s, and may first have to start.
FIRST_FIX_TIMEOUT_S = 40.0
# A client looks up this often, and so knows when it was stopped, asleep or busy for longer than LATE_S.
TICK_S, LATE_S = 4.0, 10.0
# Twice the longest wait between fixes.
_SILENCE_S = {"located": 100.0, "unknown": 640.0, "unavailable": math.inf}
_RETRY_S = (0.25, TICK_S)
CHUNK_BYTES = 1 << 16


def _now_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def socket_path(path: Path | None) -> Path:
    return path or paths.runtime_dir() / paths.POSITION_SOCKET


def refusal(path: Path, error: OSError) -> KfdadError:
    if isinstance(error, PermissionError):
        return DeniedError(f"no permission to open {path}: that daemon serves only the user who started it")
    return NotRunningError(
        f"kfdad is not running at {path} ({error.strerror or error}); start it with"
        " `sudo systemctl start kfdad`, or try `kfdad demo`"
    )


class Follower:
    """Gives news of the wanted kinds. If those include `type(None)`, there is a None at least every TICK_S."""

    def __init__(self, kinds: tuple[type, ...], timeout_s: float | None, patient: bool) -> None:
        self._kinds, self._timeout_s = kinds, timeout_s or math.inf
        self._lasting = patient  # otherwise only once the daemon has answered
        self._deadline_s = _now_s() + self._timeout_s
        self._area, self._state = Area(0), ""
        self._retry_s = _RETRY_S[0]

    def connected(self) -> None:
        self._unread, self._introduced = b"", False
        self._events: list[Event] = []
        self._looked_s, self._awake_s = _now_s(), time.monotonic()
        self._silent_at_s = self._looked_s + FIRST_FIX_TIMEOUT_S

    def wait_s(self) -> float:
        """For the next bytes."""
        return max(min(TICK_S, self._deadline_s - _now_s()), 0.001)

    def retry_s(self) -> float:
        """Before connecting again."""
        retry_s, self._retry_s = self._retry_s, min(2 * self._retry_s, _RETRY_S[1])
        return min(retry_s, max(self._deadline_s - _now_s(), 0))

    def received(self, chunk: bytes | None) -> Iterator[News | None]:
        """None if the wait ran out. Raises an error for `lost` if the connection should be made anew."""
        self._check_lateness()
        if chunk == b"":
            raise NotRunningError("kfdad closed the connection")
        if chunk is None and _now_s() > self._silent_at_s:
            raise NotRunningError("kfdad does not answer; see `systemctl status kfdad`")
        looked = _now_s(), time.monotonic()
        *lines, self._unread = (self._unread + (chunk or b"")).split(b"\n")
        for line in lines:
            yield from self._wanted(self._read(line))
            self._check_lateness()
        self._looked_s, self._awake_s = looked
        yield from self._wanted([None])

    def lost(self, error: KfdadError) -> Iterator[News | None]:
        if not self._lasting or isinstance(error, NoAnswerError):
            raise error
        news = Fix.unavailable(
            time.time(), error.reason if isinstance(error, _LateError) else Reason.NOT_RUNNING, error
        )
        is_news, self._state = self._state != news.state or news.code is Reason.ASLEEP, news.state
        yield from self._wanted([news] if is_news else [None])

    def _check_lateness(self) -> None:
        """What waited so long is no longer news. A new connection brings the present instead."""
        if (waited_s := _now_s() - self._looked_s) > LATE_S:
            self._retry_s = _RETRY_S[0]
            raise _LateError(Reason.ASLEEP if time.monotonic() - self._awake_s < waited_s - 1 else Reason.BEHIND)

    def _wanted(self, items: Iterable[News | None]) -> Iterator[News | None]:
        for item in items:
            if isinstance(item, self._kinds):
                yield item
                self._deadline_s = _now_s() + self._timeout_s
        if _now_s() >= self._deadline_s:
            raise NoAnswerError(f"kfdad has had nothing to say for {self._timeout_s:g} s; see `kfdad status`")

    def _read(self, line: bytes) -> list[News]:
        message = json.loads(line)
        match message["type"]:
            case "hello" if message["protocol"] != PROTOCOL:
                raise KfdadError(f"the daemon speaks protocol {message['protocol']}, not {PROTOCOL}; upgrade kfdad")
            case "fix":
                fix = Fix.from_dict(message)
                self._lasting, self._state, self._silent_at_s = True, fix.state, _now_s() + _SILENCE_S[fix.state]
                if fix.state != "unavailable":
                    self._retry_s = _RETRY_S[0]
                return [fix]
            case "event":
                self._events.append(Event._make(map(message.get, Event._fields)))
            case "area":
                return self._settle(Area._make(map(message.get, Area._fields)))
        return []

    def _settle(self, area: Area) -> list[News]:
        """Each connection begins by entering where the laptop is, which may be no news at all."""
        events = self._events if self._introduced else area.events_since(self._area, observed=False)
        self._area, self._events, self._introduced = area, [], True
        return [*events, area]


class _LateError(NotRunningError):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.text())
        self.reason = reason
