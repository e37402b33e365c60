"""The scan log: JSON Lines, one scan a line. docs/formats.md describes it."""

import gzip
import itertools
import json
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from kfdad import fields
from kfdad.errors import InputError
from kfdad.records import Reading, Scan, known_fields
from kfdad.storage.files import CutShortError, numbered_lines, replacing

log = logging.getLogger(__name__)

MAX_READINGS = 2000  # twice what the kernel keeps
_MAX_MHZ = 100_000
_MAX_AGE_S = 1e9


def parse_reading(raw: object) -> Reading:
    entry = fields.mapping(raw, "each of aps")
    dbm, mhz, age_s, ssid = entry.get("dbm"), entry.get("mhz"), entry.get("age_s"), entry.get("ssid")
    return Reading(
        fields.bssid(entry.get("bssid")),
        fields.number(dbm, "dbm", fields.MIN_DBM, 0),
        None if mhz is None else int(fields.number(mhz, "mhz", 0, _MAX_MHZ)) or None,
        0.0 if age_s is None else max(fields.number(age_s, "age_s", -1, _MAX_AGE_S), 0.0),
        None if ssid is None else fields.ssid(ssid),
    )


def each_once(readings: Iterable[Reading]) -> tuple[Reading, ...]:
    """The freshest reading of each access point that has not opted out of mapping."""
    kept: dict[str, Reading] = {}
    for reading in readings:
        if not (reading.ssid and reading.opted_out) and reading.age_s < kept.setdefault(reading.bssid, reading).age_s:
            kept[reading.bssid] = reading
    return tuple(kept.values())


def parse_scan(raw: dict[str, Any]) -> Scan:
    if "aps" not in raw:
        raise InputError('"aps" is missing')
    channels = fields.sequence(raw.get("channels_mhz") or [], "channels_mhz", MAX_READINGS)
    return Scan(
        float(fields.number(raw.get("time"), "time (in Unix seconds)", 0, fields.MAX_TIME_S)),
        each_once(map(parse_reading, fields.sequence(raw["aps"], "aps", MAX_READINGS))),
        fields.place(raw["place"]) if raw.get("place") else None,
        fields.optional_name(raw.get("visit"), "visit"),
        fields.optional_name(raw.get("device"), "device"),
        tuple(int(fields.number(mhz, "channels_mhz", 1, _MAX_MHZ)) for mhz in channels) or None,
        tuple(map(fields.bssid, fields.sequence(raw.get("masked") or [], "masked", MAX_READINGS))),
        float(fields.number(raw.get("took_s") or 0, "took_s", 0, _MAX_AGE_S)),
    )


def _entry(reading: Reading) -> dict[str, object]:
    """Spelled out, since a large import comes here millions of times."""
    entry: dict[str, object] = {"bssid": reading.bssid, "dbm": reading.dbm}
    if reading.mhz is not None:
        entry["mhz"] = reading.mhz
    if reading.age_s:
        entry["age_s"] = reading.age_s
    if reading.ssid is not None:
        entry["ssid"] = reading.ssid
    return entry


def scan_line(scan: Scan) -> str:
    aps = list(map(_entry, scan.readings))
    extras = {key: getattr(scan, key) for key in ("visit", "device", "channels_mhz", "masked", "took_s")}
    place = {"place": known_fields(scan.place)} if scan.place else {}
    return json.dumps(
        {"time": scan.time, **{key: value for key, value in extras.items() if value}, **place, "aps": aps}
    )


def parse_lines(lines: Iterable[tuple[int, str]], name: object, survey: bool = False) -> Iterator[Scan]:
    """A stream must be in order of time; a survey only within each visit."""
    before = None
    for number, line in lines:
        if line.isspace():
            continue
        try:
            scan = parse_scan(fields.json_object(line))
            if before and scan.time < before.time and not (survey and _starts_visit(before, scan)):
                raise InputError(f"time runs backwards, from {before.time} to {scan.time}; sort the log by time")
        except InputError as error:
            raise InputError(f"{name}:{number}: {error}") from None
        yield (before := scan)


def _starts_visit(before: Scan, scan: Scan) -> bool:
    return scan.visit != before.visit or (scan.visit is None and scan.place != before.place)


class _WholeLines:
    """All but a last line that was cut off in the writing, as by a full disk."""

    def __init__(self, path: Path, quietly: bool = False) -> None:
        self._path, self._quietly = path, quietly
        self.ends_cleanly = True  # known once they have been read

    def __iter__(self) -> Iterator[tuple[int, str]]:
        whole = 0
        try:
            for number, line in numbered_lines(self._path):
                self.ends_cleanly = line.endswith("\n")
                if whole and not self.ends_cleanly and line.startswith("{") and not _is_json(line):
                    raise CutShortError
                whole = number
                yield number, line
        except CutShortError:
            if not whole:
                raise
            self.ends_cleanly = False
            if not self._quietly:
                log.warning("Warning: %s is cut short after line %d, and is read up to there.", self._path, whole)


def _is_json(line: str) -> bool:
    with suppress(InputError):
        return bool(fields.json_object(line))
    return False


def read_log(path: Path, survey: bool = False, quietly: bool = False) -> Iterator[Scan]:
    return parse_lines(_WholeLines(path, quietly), path, survey)


def read_stream(path: Path, survey: bool = False) -> Iterator[Scan]:
    """For the commands that take nothing but a scan log."""
    scans = read_log(path, survey)
    try:
        first = list(itertools.islice(scans, 1))
    except InputError as error:
        raise InputError(f"{error}. If it is no scan log, `kfdad import FILE --output LOG` converts it") from None
    yield from itertools.chain(first, scans)


def encoded(scan: Scan) -> bytes:
    return scan_line(scan).encode() + b"\n"


def _write_lines(path: Path, lines: Iterable[bytes]) -> None:
    zipped = path.suffix.lower() == ".gz"
    with replacing(path) as raw, gzip.GzipFile("", "wb", 6, raw, 0) if zipped else nullcontext(raw) as file:
        file.writelines(lines)


def write_log(path: Path, scans: Iterable[Scan]) -> None:
    _write_lines(path, map(encoded, scans))


def mend_log(path: Path) -> None:
    """Before appending: whatever followed half a line would be lost with it."""
    lines = _WholeLines(path)
    if path.is_file():
        deque(lines, 0)
    if not lines.ends_cleanly:
        _write_lines(path, (line.rstrip("\n").encode() + b"\n" for _, line in _WholeLines(path, quietly=True)))


def append_to_log(path: Path, scan: Scan) -> None:
    """Each scan is whole on its own, as a gzip member if need be, so that a crash loses none."""
    path.touch(0o600)
    with path.open("ab") as file:
        file.write(gzip.compress(encoded(scan)) if path.suffix.lower() == ".gz" else encoded(scan))
