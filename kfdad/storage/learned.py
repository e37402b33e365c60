"""What a site has learned by itself, as JSON: in the store, and in a site file."""

import json
from collections.abc import Iterator
from typing import Any

from kfdad import fields
from kfdad.errors import InputError
from kfdad.positioning.upkeep.absences import MAX_SILENCE
from kfdad.positioning.upkeep.grafts import MAX_CELLS, MAX_LESSONS
from kfdad.positioning.upkeep.memory import Graft, Learned, Vote

# Grafts at removed places are kept too, for an undo.
_MAX_ROWS = 5 * MAX_CELLS


def learned_json(learned: Learned) -> str:
    """No longer than can be read back, however many imports were merged into it."""
    parts = {key: value for key, value in learned._asdict().items() if value}
    cut = {key: value[:_MAX_ROWS] for key, value in parts.items() if isinstance(value, list)}
    return json.dumps(parts | cut, separators=(",", ":"))


def parse_learned(text: str | bytes) -> Learned:
    raw = fields.json_object(text)

    def rows(key: str, length: int) -> Iterator[list[Any]]:
        for row in fields.sequence(raw.get(key, []), key, _MAX_ROWS):
            if len(fields.sequence(row, f"each of {key}", length)) < length:
                raise InputError(f"each of {key} must have {length} entries")
            yield row

    def place(anchor: object, bssid: object, weight: object) -> tuple[int, str, float]:
        lessons = fields.number(weight, "a weight", 0, MAX_LESSONS)
        return int(fields.number(anchor, "an anchor", 1, 2**48)), fields.bssid(bssid), max(lessons, 0.01)

    def level(value: object) -> float:
        return fields.number(value, "a level", fields.MIN_DBM - 100, 200)

    return Learned(
        [Graft(*place(*row[:3]), fields.number(row[3], "presence", 0, 1), level(row[4])) for row in rows("grafts", 5)],
        [
            (fields.bssid(bssid), fields.number(value, "silence", 0, MAX_SILENCE))
            for bssid, value in rows("silences", 2)
        ],
        [(fields.bssid(bssid), name) for bssid, text in rows("names", 2) if (name := fields.ssid(text))],
        [Vote(*place(*row[:3]), level(row[3])) for row in rows("votes", 4)],
        level(raw["faintest_dbm"]) if "faintest_dbm" in raw else None,
    )
