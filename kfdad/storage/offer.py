"""Scans on their way into the store, held on disk while it is decided where they belong."""

from collections.abc import Iterable, Iterator

from kfdad.storage.store import ENTRY_COLUMNS, Entry, Store, entry_of


class Offer:
    """Of equal scans, the first counts. It lasts for one transaction."""

    def __init__(self, store: Store, entries: Iterable[Entry]) -> None:
        self._store = store
        self._earlier_contents = store.one("SELECT coalesce(max(id), 0) FROM contents")
        store.execute(f"CREATE TEMP TABLE IF NOT EXISTS offered ({ENTRY_COLUMNS}, UNIQUE (key))")
        for entry in entries:
            store.execute(f"INSERT OR IGNORE INTO offered VALUES ({'?, ' * 10}?)", *entry[:-1], *entry.place)
        self._last_content = store.one("SELECT coalesce(max(id), 0) FROM contents")

    def __iter__(self) -> Iterator[Entry]:
        return map(entry_of, self._store.execute(f"SELECT {ENTRY_COLUMNS} FROM offered ORDER BY rowid"))

    def __contains__(self, key: bytes) -> bool:
        return bool(self._store.one("SELECT 1 FROM offered WHERE key = ?", key))

    def visits_in(self, site: int) -> dict[int, int]:
        """For each offered visit that shares scans with one of the site's, that one. No two get the same."""
        pairs = self._store.execute(
            "SELECT DISTINCT scans.visit, offered.visit FROM offered CROSS JOIN scans USING (key)"
            " WHERE site = ? AND +current ORDER BY 1, 2",
            site,
        )
        return {offered: own for own, offered in dict(pairs).items()}

    def end(self) -> None:
        """The readings of the scans that were not taken go too."""
        self._store.execute(
            "DELETE FROM contents WHERE id > ? AND id <= ? AND id NOT IN (SELECT content FROM scans WHERE content)",
            *(self._earlier_contents, self._last_content),
        )
        self._store.execute("DELETE FROM offered")
