"""Checks on single values from outside. Each raises InputError with the cause."""

import json
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from kfdad.errors import InputError
from kfdad.records import Place

MAX_NAME_CHARACTERS = 200
MAX_COORDINATE_M = 1e8
MIN_DBM = -150
MAX_TIME_S = 1e11
_MAC = re.compile(r"[0-9a-f]{12}")
_MAC_SEPARATORS = re.compile(r"[-:. ]")
# D-Bus and SQLite can carry neither.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@contextmanager
def at(where: object) -> Iterator[None]:
    """Say where in the input an error is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def json_object(text: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "not plain text"
        raise InputError(f"this is not JSON ({cause})") from None
    return mapping(value, "each line")


def mapping(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object, not {shown(value)}")
    return value


def sequence(value: object, what: str, most: int) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{what} must be a list, not {shown(value)}")
    if len(value) > most:
        raise InputError(f"{what} has over {most:,} entries")
    return value


def number(value: object, what: str, low: float, high: float) -> float:
    if (type(value) is int or type(value) is float) and low <= value <= high:
        return value
    if value is None:
        raise InputError(f"{what} is missing")
    raise InputError(f"{what} must be a number from {low:g} to {high:g}, not {shown(value)}")


def coordinate(value: object, what: str) -> float:
    return float(number(value, what, -MAX_COORDINATE_M, MAX_COORDINATE_M))


def name(value: object, what: str) -> str:
    """A user's text. A whole number will do, since floors are often written so."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        value = f"{value:.0f}" if type(value) is float else str(value)
    if not isinstance(value, str) or not 0 < len(value.strip()) <= MAX_NAME_CHARACTERS or _NOT_TEXT.search(value):
        raise InputError(f"{what} must be text of 1 to {MAX_NAME_CHARACTERS} characters, not {shown(value)}")
    return unicodedata.normalize("NFC", value.strip())


def optional_name(value: object, what: str) -> str | None:
    return None if value is None or value == "" else name(value, what)


def ssid(value: object) -> str | None:
    """A network's name is only ever shown, so a strange one is tidied and never refused."""
    return sys.intern(_NOT_TEXT.sub("", value[:64])) or None if isinstance(value, str) else None


def is_mac(text: str) -> bool:
    return bool(_MAC.fullmatch(_MAC_SEPARATORS.sub("", text.lower())))


@lru_cache(maxsize=1 << 14)
def _spelled(text: str) -> str:
    text = name(text, "bssid").lower()
    return bytes.fromhex(_MAC_SEPARATORS.sub("", text)).hex(":") if is_mac(text) else text


def bssid(value: object) -> str:
    """One spelling for each address. Other names are kept, because published tables have only those."""
    return _spelled(value if type(value) is str else name(value, "bssid"))


def place(value: object) -> Place:
    raw = mapping(value, "place")
    x, y = raw.get("x"), raw.get("y")
    if x is not None or y is not None:
        x, y = coordinate(x, "x"), coordinate(y, "y")
    result = Place(x, y, optional_name(raw.get("floor"), "floor"), optional_name(raw.get("room"), "room"))
    if result.x is None and result.room is None:
        raise InputError("a place needs a room, or x and y")
    return result
