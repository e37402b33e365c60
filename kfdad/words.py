"""Counts and times, as people write them."""

import re
from datetime import datetime

from kfdad.errors import InputError

_PART = r"(\d{1,9}(?:[.,]\d+)?)\s*([a-z]+)"
_UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_LONGEST_S = 366 * 86400


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def when(time: float) -> str:
    return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}"


def duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds:.0f} s" if seconds < 60 else f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def parse_duration(text: str) -> float:
    """In seconds. A bare number is refused, because minutes and seconds are equally likely to be meant."""
    parts = re.findall(_PART, text.lower())
    if not parts or re.sub(_PART, "", text.lower()).strip() or any(unit not in _UNITS for _, unit in parts):
        raise InputError(f"{text[:40]!r} is no length of time; write it as 30s, 2m, 1h30m or 1d")
    seconds = float(sum(float(number.replace(",", ".")) * _UNITS[unit] for number, unit in parts))
    if not 1 <= seconds <= _LONGEST_S:
        raise InputError("a length of time must be from a second to a year")
    return seconds
