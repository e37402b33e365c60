"""find3's dump: a JSON object a line, with `t` in Unix milliseconds, room `l`, device `d` and sensors `s`."""

from collections import Counter
from pathlib import Path

from kfdad import fields
from kfdad.importers.base import Imported, in_order_of_time, shared
from kfdad.records import Place, Scan
from kfdad.storage.files import numbered_lines
from kfdad.storage.scanlog import MAX_READINGS, each_once, parse_reading


def read_find3(path: Path) -> Imported:
    scans = []
    skipped: Counter[str] = Counter()
    for number, line in numbered_lines(path):
        if line.isspace():
            continue
        with fields.at(f"{path}:{number}"):
            raw = fields.json_object(line)
            sensors = dict(fields.mapping(raw.get("s"), "s"))
            wifi = fields.mapping(sensors.pop("wifi", None) or {}, "s.wifi")
            pairs = fields.sequence(list(wifi.items()), "s.wifi", MAX_READINGS)
            room = fields.optional_name(raw.get("l"), "l")
            scan = Scan(
                fields.number(raw.get("t"), "t", 0, 1000 * fields.MAX_TIME_S) / 1000,
                each_once(shared(parse_reading({"bssid": bssid, "dbm": dbm})) for bssid, dbm in pairs),
                Place(room=room) if room else None,
                device=fields.optional_name(raw.get("d"), "d"),
            )
        scans.append(scan)
        skipped.update("records of other sensors" for _ in sensors)
    return Imported("a find3 dump", in_order_of_time(scans), skipped=skipped)
