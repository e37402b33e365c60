"""The SQLite file: transactions, checked contents, and telling damage from a full disk."""

import hashlib
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from kfdad.errors import DamageError, KfdadError

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_CURES = {
    sqlite3.SQLITE_FULL: "free some disk space",
    sqlite3.SQLITE_IOERR: "free some disk space, or check the disk",
    sqlite3.SQLITE_CANTOPEN: "check its folder's permissions and free space",
    sqlite3.SQLITE_READONLY: "check its permissions, and that the disk is writable",
    sqlite3.SQLITE_PERM: "check its permissions",
    sqlite3.SQLITE_BUSY: "close the other program that has it open",
}


def digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._queries: weakref.WeakSet[sqlite3.Cursor] = weakref.WeakSet()
        if not path.exists():
            path.touch(0o600)
        with self.explained():
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
            try:
                # The log lets training read while a recording writes. Erased rows are overwritten.
                for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                    self.execute(f"PRAGMA {pragma}")
            except sqlite3.Error:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        cursor = self._connection.execute(sql, values)
        if cursor.description:
            self._queries.add(cursor)
        return cursor

    def one(self, sql: str, *values: Any) -> Any:
        """The first value of the first row, if there is one."""
        row = self.execute(sql, *values).fetchone()
        return row and row[0]

    def damaged(self) -> DamageError:
        """SQLite's own message is never passed on, because it may quote a scan."""
        return DamageError(f"{self.path} is damaged")

    @contextmanager
    def explained(self, otherwise_damage: bool = False) -> Iterator[None]:
        """Any other failure is a bug, unless the work was so simple that it must be damage."""
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _CURES:
                raise KfdadError(f"cannot use {self.path} ({error}); {_CURES[code]}. Nothing is lost") from None
            if code in _DAMAGE or otherwise_damage:
                raise self.damaged() from None
            raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on disk when it ends."""
        with self.explained():
            self.execute("BEGIN")
            with self._connection:
                try:
                    yield
                finally:  # one that is left half read would hold the file
                    for query in self._queries:
                        query.close()

    def keep(self, content: bytes) -> int:
        """Gives the number by which rows refer to it."""
        key = digest(content)
        kept = self.execute("INSERT OR IGNORE INTO contents (hash, bytes) VALUES (?, ?)", key, content)
        return int((kept.rowcount and kept.lastrowid) or self.one("SELECT id FROM contents WHERE hash = ?", key))

    def verified(self, expected: object, content: object) -> bytes:
        if not isinstance(content, bytes) or digest(content) != expected:
            raise self.damaged()
        return content

    def check(self) -> None:
        """Read everything, and raise DamageError if any of it is wrong."""
        with self.explained(otherwise_damage=True):
            if self.one("PRAGMA integrity_check(1)") != "ok":
                raise self.damaged()
            for table in ("contents", "learned"):
                for row in self.execute(f"SELECT hash, bytes FROM {table}"):
                    self.verified(*row)

    def copy_to(self, path: Path) -> None:
        with self.explained(), closing(sqlite3.connect(path)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            self._connection.backup(copy)

    def erase_log(self) -> None:
        """Until a checkpoint, the write-ahead log holds copies of erased rows."""
        with self.explained():
            if self.one("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise KfdadError(f"cannot use {self.path}; {_CURES[sqlite3.SQLITE_BUSY]}")

    def is_wasteful(self) -> bool:
        with self.explained():
            return bool(4 * self.one("PRAGMA freelist_count") > self.one("PRAGMA page_count"))

    def compact(self) -> None:
        """Write the file anew, with nothing but its rows."""
        with self.explained():
            self.execute("VACUUM")
        self.erase_log()
