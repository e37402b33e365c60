"""Reading and writing that stays bounded, and leaves no half-written file."""

import gzip
import io
import os
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kfdad.errors import InputError

MAX_LINE_CHARACTERS = 1 << 20
MAX_LINES = 10_000_000
MAX_TEXT_CHARACTERS = 2 << 30
MAX_ARCHIVE_BYTES = 1 << 30
_MAX_ARCHIVE_MEMBERS = 1000
# What zipfile, gzip and zlib raise on damaged, encrypted or exotic data.
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Write a file, private unless told otherwise, that takes the place of `path` only once it is whole and on disk."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        with path.open("wb") as file:
            yield file
        return
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:100]}.", suffix=".part")
    try:
        with os.fdopen(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def lines_of(stream: IO[bytes] | gzip.GzipFile, name: str) -> Iterator[tuple[int, str]]:
    """Numbered lines of UTF-8 text."""
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    number = characters = 0
    try:
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            number, characters = number + 1, characters + len(line)
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{name}:{number}: the line is over {MAX_LINE_CHARACTERS:,} characters long")
            if number > MAX_LINES or characters > MAX_TEXT_CHARACTERS:
                raise InputError(f"{name}: over {MAX_LINES:,} lines or {MAX_TEXT_CHARACTERS >> 30} GB; split it")
            yield number, line
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not UTF-8 text; if it is text, save it as UTF-8") from None
    except DAMAGE as error:
        raise InputError(f"{name}:{number + 1}: the compressed data is damaged or cut short ({error})") from None


def numbered_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """The lines of a file, which is gzipped if its name ends in .gz."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        yield from lines_of(stream, str(path))


def open_archive(source: IO[bytes], name: str) -> zipfile.ZipFile:
    """zipfile never unpacks more than a member declares, so checking the declarations is enough."""
    archive = zipfile.ZipFile(source)
    members = archive.infolist()
    if len(members) > _MAX_ARCHIVE_MEMBERS or sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise InputError(f"{name}: it unpacks to over {MAX_ARCHIVE_BYTES >> 30} GB or {_MAX_ARCHIVE_MEMBERS} files")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise zipfile.BadZipFile("unknown compression")
    return archive
