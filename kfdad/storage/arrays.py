"""A zip of numpy arrays with a JSON header, and no pickle: the container of all derived files."""

import json
import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from kfdad.positioning.features import Array
from kfdad.storage.files import DAMAGE, open_archive, replacing

_HEADER = "header.json"
_MAX_BYTES = 1 << 30
# What reading and using the contents of a damaged file raises.
UNREADABLE = (*DAMAGE, ValueError, KeyError, TypeError, IndexError, OverflowError, OSError)


def save_arrays(path: Path, header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """The same contents always give the same bytes."""
    listing = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    members = {_HEADER: json.dumps({**header, "arrays": listing}).encode()}
    members.update((name, array.tobytes()) for name, array in arrays.items())
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def holds_arrays(path: Path) -> bool:
    """Even if it is damaged further on, or of another version."""
    with path.open("rb") as file:
        return _HEADER.encode() in file.read(64)


def load_arrays(file: IO[bytes]) -> tuple[dict[str, Any], dict[str, Array]]:
    with open_archive(file, file.name, _MAX_BYTES) as archive:
        header = dict(json.loads(archive.read(_HEADER)))
        arrays = {}
        for name, (dtype, shape) in dict(header.pop("arrays")).items():
            if dtype not in ("<i4", "<i8", "<f4", "<f8", "<c16"):
                raise ValueError(f"{name} is not an array of numbers")
            # Sized by the bytes that are there, so a false shape cannot ask for memory.
            arrays[name] = np.frombuffer(archive.read(name), dtype).reshape(shape).copy()
    return header, arrays


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"its {what} are inconsistent")


def within(array: Array, shape: tuple[int, ...], kind: str, low: float = -math.inf, high: float = math.inf) -> bool:
    """Whether the array has this shape and kind of number, with every value from `low` to below `high`."""
    return array.shape == shape and array.dtype.kind == kind and bool(((array >= low) & (array < high)).all())
