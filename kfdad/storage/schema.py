"""The store's tables. journal.py explains how they hold history."""

VERSION = 2
# Each row of these is one write to a key of a site. A row with no content takes the key away.
JOURNALLED = ("scans", "details", "images")

_WRITE = """
    id INTEGER PRIMARY KEY, site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, key NOT NULL, content INTEGER,
    change INTEGER REFERENCES changes ON DELETE SET NULL, current INTEGER NOT NULL"""

STATEMENTS = [
    # The revision is only a cache.
    "CREATE TABLE sites (id INTEGER PRIMARY KEY AUTOINCREMENT, revision TEXT)",
    # `joined` is a site that the change made part of `site`. `turn` counts each doing, undoing and redoing.
    """CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, joined INTEGER,
        what TEXT NOT NULL, time REAL, scans INTEGER NOT NULL DEFAULT 0, undone INTEGER NOT NULL DEFAULT 0,
        turn INTEGER NOT NULL)""",
    "CREATE INDEX changes_in_turn ON changes (turn)",
    # Each value is stored once, and its hash reveals damage that SQLite cannot see.
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL)",
    # The content is a scan log's line with no visit or place, and the key a hash of its time and levels.
    f"""CREATE TABLE scans ({_WRITE}, visit INTEGER, time REAL, device TEXT, size INTEGER,
        x REAL, y REAL, floor TEXT, room TEXT, origin INTEGER)""",
    # It holds every column, so that SQLite's own check covers the labels too.
    """CREATE INDEX scans_in_order ON scans (site, visit, time, key, content, device, size, x, y, floor, room, origin,
        current) WHERE current""",
    f"CREATE TABLE details ({_WRITE})",
    f"CREATE TABLE images ({_WRITE})",
    *(f"CREATE INDEX {table}_by_key ON {table} (site, key)" for table in JOURNALLED),
    *(f"CREATE INDEX {table}_by_change ON {table} (change)" for table in JOURNALLED),
    *(
        f"""CREATE TRIGGER {table}_superseded BEFORE INSERT ON {table} BEGIN
            UPDATE {table} SET current = 0 WHERE site = NEW.site AND key = NEW.key AND +current; END"""
        for table in JOURNALLED
    ),
    # How many current scans hear each network, and the scans that have come or gone since that was counted.
    """CREATE TABLE networks (site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, bssid TEXT NOT NULL, ssid TEXT,
        scans INTEGER NOT NULL, PRIMARY KEY (site, bssid))""",
    "CREATE TABLE uncounted (site INTEGER, content INTEGER, gain INTEGER)",
    """CREATE TRIGGER scan_written AFTER INSERT ON scans WHEN NEW.current BEGIN
        INSERT INTO uncounted VALUES (NEW.site, NEW.content, 1); END""",
    """CREATE TRIGGER scan_turned AFTER UPDATE OF current ON scans WHEN NEW.current != OLD.current BEGIN
        INSERT INTO uncounted VALUES (NEW.site, NEW.content, NEW.current - OLD.current); END""",
    # What a site learns by itself is no change. But a change may begin a new era, whose undoing brings back the last.
    """CREATE TABLE learned (site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, era INTEGER NOT NULL,
        hash BLOB NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (site, era))""",
    # Has a row from the moment that a site is forgotten until no file holds a trace of it.
    "CREATE TABLE unscrubbed (site INTEGER)",
    f"PRAGMA user_version = {VERSION}",
]
