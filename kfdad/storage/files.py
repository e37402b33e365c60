"""Reading and writing that stays bounded, and leaves no half-written file."""

import gzip
import io
import os
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from kfdad.errors import InputError

MAX_LINE_CHARACTERS = 1 << 20
MAX_LINES = 10_000_000
# Twice what a site can hold, since an export adds each scan's labels.
MAX_FILE_BYTES = 8 << 30
_MAX_ARCHIVE_MEMBERS = 1000
_GZIP_MAGIC = b"\x1f\x8b"
# What zipfile, gzip and zlib raise on damaged, encrypted or exotic data.
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


class CutShortError(InputError):
    """A file ends too soon."""


def is_standard_output(path: Path) -> bool:
    with suppress(OSError):
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(1))
    return False


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Write a file, private unless told otherwise, that takes the place of `path` only once it is whole and on disk.

    A link stays a link. Standard output, a pipe or a device is written as it is.
    """
    if (is_output := is_standard_output(path)) or (path.exists() and not path.is_file()):
        with os.fdopen(os.dup(1), "wb") if is_output else path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no folder {target.parent}")
    with tempfile.NamedTemporaryFile(
        dir=target.parent, prefix=f".{target.name[:50]}.", suffix=".part", delete=False
    ) as part:
        try:
            yield part
            part.flush()
            os.fchmod(part.fileno(), mode)
            os.fsync(part)
            Path(part.name).replace(target)
        finally:
            Path(part.name).unlink(missing_ok=True)


def lines_of(stream: IO[bytes] | gzip.GzipFile, name: str) -> Iterator[tuple[int, str]]:
    """Numbered lines of UTF-8 text."""
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    number = characters = 0
    try:
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            number, characters = number + 1, characters + len(line)
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(f"{name}:{number}: the line is over {MAX_LINE_CHARACTERS:,} characters long")
            if number > MAX_LINES or characters > MAX_FILE_BYTES:
                raise InputError(f"{name}: over {MAX_LINES:,} lines or {MAX_FILE_BYTES >> 30} GB; split it")
            yield number, line
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not UTF-8 text; if it is text, save it as UTF-8") from None
    except DAMAGE as error:
        kind = CutShortError if isinstance(error, EOFError) else InputError
        raise kind(f"{name}:{number + 1}: the compressed data is damaged or cut short ({error})") from None


def numbered_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """The lines of a file, which may be gzipped."""
    with path.open("rb") as file:
        yield from lines_of(gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file, str(path))


def open_archive(source: IO[bytes] | Path, name: str, most_bytes: int) -> zipfile.ZipFile:
    """zipfile never unpacks more than a member declares, so checking the declarations is enough."""
    archive = zipfile.ZipFile(source)
    members = archive.infolist()
    if len(members) > _MAX_ARCHIVE_MEMBERS or sum(member.file_size for member in members) > most_bytes:
        raise InputError(f"{name}: it unpacks to over {most_bytes >> 30} GB or {_MAX_ARCHIVE_MEMBERS} files")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise zipfile.BadZipFile("unknown compression")
    return archive
