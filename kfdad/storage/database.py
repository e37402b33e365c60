"""The SQLite file that holds the surveys: its schema, its transactions, and undo.

Rows are never altered. Each records the action that added it and, once it is no longer
current, the action that removed it. So one rule undoes every kind of change.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kfdad.errors import InputError, KfdadError
from kfdad.records import folded

_VERSIONED = ("scans", "details", "images", "networks")
_HISTORY = "added INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE, removed INTEGER"
_VERSION_1 = f"""
CREATE TABLE sites (id INTEGER PRIMARY KEY AUTOINCREMENT, revision TEXT NOT NULL DEFAULT '');
-- An action with no site is one that undo stops at.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, site INTEGER REFERENCES sites ON DELETE CASCADE, what TEXT NOT NULL);
-- heard is a scan log's line with no visit or place; digest is its hash.
CREATE TABLE scans (
    site INTEGER NOT NULL, visit INTEGER NOT NULL, time REAL NOT NULL, device TEXT,
    x REAL, y REAL, floor TEXT, room TEXT, digest BLOB NOT NULL, {_HISTORY}, heard TEXT NOT NULL);
CREATE UNIQUE INDEX each_scan_once ON scans (site, digest) WHERE removed IS NULL;
CREATE INDEX scans_in_order ON scans (site, visit, time);
CREATE INDEX scans_by_action ON scans (added);
CREATE TABLE details (site INTEGER NOT NULL, json TEXT NOT NULL, {_HISTORY});
CREATE TABLE images (site INTEGER NOT NULL, floor TEXT NOT NULL, {_HISTORY}, image BLOB NOT NULL);
CREATE TABLE networks (site INTEGER NOT NULL, bssid TEXT NOT NULL, ssid TEXT, {_HISTORY});
CREATE UNIQUE INDEX each_network_once ON networks (site, bssid) WHERE removed IS NULL;
"""
_VERSION_2 = """
-- What a site has learned by itself. It is no action, so undo leaves it alone.
CREATE TABLE learned (site INTEGER PRIMARY KEY REFERENCES sites ON DELETE CASCADE, json TEXT NOT NULL);
"""
_MIGRATIONS = (_VERSION_1, _VERSION_2)
VERSION = len(_MIGRATIONS)


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch(0o600)
        with self._explained():
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
            self._connection.create_function("folded", 1, folded, deterministic=True)
            [(version,)] = self.execute("PRAGMA user_version")
            if version > VERSION:
                raise KfdadError(f"{path} is from a newer kfdad (format {version}); upgrade kfdad")
            # The log lets training read while a recording writes. Erased rows are overwritten.
            for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                self.execute(f"PRAGMA {pragma}")
            if version < VERSION:
                steps = "".join(_MIGRATIONS[version:])
                self._connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {VERSION}; COMMIT;")

    def close(self) -> None:
        self._connection.close()

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise KfdadError(f"cannot write {self._path} ({error}); free some disk space. Nothing is lost") from None
        except sqlite3.DatabaseError as error:
            raise KfdadError(f"{self._path} is damaged ({error}); restore it from a backup") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and on disk when it ends."""
        with self._explained():
            self.execute("BEGIN")
            with self._connection:
                yield

    def add_site(self) -> int:
        return int(self.execute("INSERT INTO sites DEFAULT VALUES").lastrowid or 0)

    def add_action(self, site: int, what: str) -> int:
        self.revise(site)
        return int(self.execute("INSERT INTO actions (site, what) VALUES (?, ?)", site, what).lastrowid or 0)

    def has_action(self, action: int) -> bool:
        return self.execute("SELECT 1 FROM actions WHERE id = ?", action).fetchone() is not None

    def revise(self, site: int) -> None:
        """Random, so that a model is not mistaken for current after a backup is restored."""
        self.execute("UPDATE sites SET revision = hex(randomblob(8)) WHERE id = ?", site)

    def latest(self) -> tuple[int, int, str]:
        """The action that undo would take back, its site, and what it was."""
        latest = self.execute("SELECT id, site, what FROM actions ORDER BY id DESC LIMIT 1").fetchone()
        if latest is None:
            raise InputError("there is nothing to undo")
        action, site, what = latest
        if site is None:
            raise InputError(f"{what} cannot be undone, nor can anything before it; see `kfdad survey remove`")
        return action, site, what

    def scans_gained(self, action: int) -> int:
        return int(self.execute("SELECT total(added = ?1) - total(removed = ?1) FROM scans", action).fetchone()[0])

    def undo(self) -> str:
        """Take back the latest action, and say what it was."""
        action, site, what = self.latest()
        for (joined,) in self.execute("SELECT site FROM details WHERE removed = ?", action).fetchall():
            self.revise(joined)
        self.execute("DELETE FROM actions WHERE id = ?", action)
        for table in _VERSIONED:
            self.execute(f"UPDATE {table} SET removed = NULL WHERE removed = ?", action)
        self.execute("DELETE FROM sites WHERE id NOT IN (SELECT site FROM actions WHERE site IS NOT NULL)")
        self.revise(site)
        return what

    def erase_log(self) -> None:
        """Until a checkpoint, the write-ahead log holds copies of erased rows."""
        with self._explained():
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
