"""Changes, their undoing and their redoing.

A change only ever adds rows, each of which writes one key of a site. A key's value is that of its newest row among the
changes that are not undone. So the surveys depend on nothing but which changes are done, in whatever order they were
undone, redone or interleaved. `current` marks the rows that hold now.
"""

import json
from collections import Counter
from typing import NamedTuple

from kfdad.storage.database import Database
from kfdad.storage.schema import JOURNALLED

MAX_CHANGES = 10_000
# Of scans that are kept only for an undo or a redo: twice what a site can hold.
MAX_PAST_SCANS, MAX_PAST_BYTES = 2_000_000, 8 << 30


class Edit(NamedTuple):
    """A change that is being written, and the site to which it writes."""

    change: int
    site: int


class Logged(NamedTuple):
    number: int
    site: int
    what: str
    time: float | None
    scans: int  # that it added
    undone: bool


class Journal(Database):
    def add_site(self) -> int:
        return int(self.execute("INSERT INTO sites DEFAULT VALUES").lastrowid or 0)

    def begin(self, site: int, what: str, joined: int | None = None) -> Edit:
        added = self.execute(
            "INSERT INTO changes (site, joined, what, time, turn) VALUES (?, ?, ?, strftime('%s'), ?)",
            *(site, joined, what, self._next_turn()),
        )
        return Edit(int(added.lastrowid or 0), site)

    def reword(self, edit: Edit, what: str) -> None:
        self.execute("UPDATE changes SET what = ? WHERE id = ?", what, edit.change)

    def finish(self, edit: Edit) -> bool:
        """Follows each batch of writes. A change that has written nothing is dropped, and gives False."""
        wrote = any(self.one(f"SELECT 1 FROM {table} WHERE change = ?", edit.change) for table in JOURNALLED)
        if wrote:
            self._refresh(edit.change)
        else:
            self.execute("DELETE FROM changes WHERE id = ?", edit.change)
            self.execute("UPDATE sqlite_sequence SET seq = seq - 1 WHERE name = 'changes' AND seq = ?", edit.change)
        return wrote

    def _next_turn(self) -> int:
        return int(self.one("SELECT coalesce(max(turn), 0) + 1 FROM changes"))

    def _logged(self, condition: str, *values: object) -> list[Logged]:
        rows = self.execute(f"SELECT id, site, what, time, scans, undone FROM changes {condition}", *values)
        return [Logged._make([*row, bool(undone)]) for *row, undone in rows]

    def log(self) -> list[Logged]:
        return self._logged("ORDER BY id")

    def change(self, number: int) -> Logged | None:
        return next(iter(self._logged("WHERE id = ?", number)), None)

    def latest(self, undone: bool) -> Logged | None:
        """The change that was done last, or undone last."""
        return next(iter(self._logged("WHERE undone = ? ORDER BY turn DESC LIMIT 1", undone)), None)

    def set_undone(self, change: int, undone: bool) -> None:
        self.execute("UPDATE changes SET undone = ?, turn = ? WHERE id = ?", undone, self._next_turn(), change)
        for table in JOURNALLED:
            newest = f"""SELECT max(id) FROM {table} AS rival WHERE site = own.site AND key = own.key
                AND NOT EXISTS (SELECT 1 FROM changes WHERE id = rival.change AND undone)"""
            self.execute(
                f"UPDATE {table} SET current = 0 WHERE +current"
                f" AND (site, key) IN (SELECT site, key FROM {table} WHERE change = ?)",
                change,
            )
            self.execute(
                f"UPDATE {table} SET current = 1 WHERE content IS NOT NULL"
                f" AND id IN (SELECT ({newest}) FROM {table} AS own WHERE change = ?)",
                change,
            )
        self._refresh(change)

    def _refresh(self, change: int) -> None:
        """Bring up to date what is derived from the rows."""
        touched = "SELECT site FROM changes WHERE id = ?1 UNION SELECT joined FROM changes WHERE id = ?1"
        self.execute(f"UPDATE sites SET revision = NULL WHERE id IN ({touched})", change)
        gains: dict[int, Counter[str]] = {}
        ssids: dict[str, str] = {}
        moved = "SELECT site, content, sum(gain) AS gain FROM uncounted GROUP BY content, site HAVING sum(gain)"
        for site, gain, *content in self.execute(
            f"SELECT site, gain, hash, bytes FROM ({moved}) JOIN contents ON id = content"
        ):
            heard = gains.setdefault(site, Counter())
            for reading in json.loads(self.verified(*content))["aps"]:
                heard[reading["bssid"]] += gain
                if "ssid" in reading:
                    ssids[reading["bssid"]] = reading["ssid"]
        self.execute("DELETE FROM uncounted")
        for site, heard in gains.items():
            for bssid, gain in heard.items():
                self.execute(
                    "INSERT INTO networks VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
                    " SET scans = scans + ?4, ssid = iif(scans, coalesce(ssid, ?3), ?3)",
                    *(site, bssid, ssids.get(bssid), gain),
                )

    # Erasing

    def prune(self) -> None:
        """Past the limits, the oldest changes can no longer be undone or redone. The latest always can."""
        count = self.one("SELECT count(*) FROM changes")
        excess = count - MAX_CHANGES
        while count > 1 and (excess > 0 or self._holds_too_much()):
            oldest = self._logged("ORDER BY turn LIMIT ?", max(excess, 1))
            for change in oldest:
                self._drop(change)
            self._sweep()
            count, excess = count - len(oldest), 0

    def _holds_too_much(self) -> bool:
        scans, size = self.execute("SELECT count(*), total(size) FROM scans WHERE NOT current AND content").fetchone()
        return bool(scans > MAX_PAST_SCANS or size > MAX_PAST_BYTES)

    def _drop(self, change: Logged) -> None:
        """The rows of a done change stay, as rows of no change, and what they replaced can never return."""
        for table in JOURNALLED:
            if change.undone:
                self.execute(f"DELETE FROM {table} WHERE change = ?", change.number)
            else:
                replaced = f"""SELECT old.id FROM {table} AS new JOIN {table} AS old USING (site, key)
                    WHERE new.change = ? AND old.id < new.id"""
                self.execute(f"DELETE FROM {table} WHERE id IN ({replaced})", change.number)
                self.execute(f"DELETE FROM {table} WHERE change = ? AND content IS NULL", change.number)
        self.execute("DELETE FROM changes WHERE id = ?", change.number)

    def _sweep(self) -> None:
        """Erase what no row refers to."""
        self.execute("DELETE FROM sites WHERE id NOT IN (SELECT site FROM details UNION SELECT site FROM scans)")
        self.execute("DELETE FROM learned WHERE era AND era NOT IN (SELECT id FROM details)")
        used = " UNION ALL ".join(f"SELECT content FROM {table} WHERE content" for table in JOURNALLED)
        self.execute(f"DELETE FROM contents WHERE id NOT IN ({used})")

    def forget(self, site: int) -> None:
        """Erase a site, its history, and the sites that became part of it. `scrubbed` must follow."""
        joins = "SELECT id, site, joined, undone FROM changes WHERE ? IN (site, joined) AND joined"
        parts = []
        for change, kept, joined, undone in self.execute(joins, site).fetchall():
            for table in JOURNALLED if joined == site else ():  # the other's history has copies of this one's rows
                copied = f"SELECT key FROM {table} WHERE change = ?2 AND site = ?1"
                undone_there = "SELECT id FROM changes WHERE site = ?1 AND undone"
                self.execute(
                    f"DELETE FROM {table} WHERE site = ?1 AND key IN ({copied}) AND change IN ({undone_there})",
                    *(kept, change),
                )
            if joined == site:
                self.execute("DELETE FROM networks WHERE site = ? AND NOT scans", kept)
            elif undone:
                for table in JOURNALLED:
                    self.execute(f"DELETE FROM {table} WHERE change = ?", change)
            else:
                parts.append(joined)
            self.execute("DELETE FROM changes WHERE id = ?", change)
        self.execute("DELETE FROM sites WHERE id = ?", site)
        self.execute("INSERT INTO unscrubbed VALUES (?)", site)
        self._sweep()
        for part in parts:
            self.forget(part)

    def is_unscrubbed(self) -> bool:
        return bool(self.one("SELECT 1 FROM unscrubbed"))

    def scrubbed(self) -> None:
        self.execute("DELETE FROM unscrubbed")
