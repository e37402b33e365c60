"""What the journal's rows hold: each site's scans, details and images, and what it has learned.

Call each method within `transaction()`, and `finish()` after writing.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from kfdad.positioning.upkeep.memory import Learned
from kfdad.records import Place, Scan, known_fields
from kfdad.site import Site
from kfdad.storage.database import digest
from kfdad.storage.journal import Edit, Journal
from kfdad.storage.learned import learned_json, parse_learned
from kfdad.storage.scanlog import scan_line

ENTRY_COLUMNS = "key, content, size, visit, time, device, origin, x, y, floor, room"
# Keys among a site's details that are no part of a `Site`.
_ERA, _IMPORTED = '["era"]', '["imported"]'
_NAME = '["name"]'


class Origin(IntEnum):
    RECORDED = 0
    IMPORTED = 1
    CLICKED = 2  # recorded at a click on a plan, so its metres are only as good as the plan's scale


class Entry(NamedTuple):
    """A stored scan, without its readings."""

    key: bytes
    content: int
    size: int
    visit: int
    time: float
    device: str | None
    origin: int  # an Origin
    place: Place


class Usage(NamedTuple):
    scans: int
    networks: int
    size: int  # of scans and images, in bytes
    details_size: int


def entry_of(row: tuple[Any, ...]) -> Entry:
    return Entry._make((*row[:7], Place._make(row[7:])))


def _facts(site: Site) -> dict[str, bytes]:
    """A key for each thing that can change by itself, so that changes to different things never collide."""
    raw = site.to_dict()
    facts = [
        (["name"], raw["name"]),
        (["geo"], raw["geo"]),
        *((["plans", floor], plan) for floor, plan in raw["plans"].items()),
        *((["outlines", outline["floor"], outline["corners"]], outline) for outline in raw["outlines"]),
        *(([kind, each], each) for kind in ("ignored", "ignored_names") for each in raw[kind]),
    ]
    return {json.dumps(key): json.dumps(value).encode() for key, value in facts if value is not None}


def _site(facts: dict[str, bytes]) -> Site:
    raw: dict[str, Any] = {"plans": {}}
    for key, value in facts.items():
        kind, *which = json.loads(key)
        if kind == "plans":
            raw[kind][which[0]] = json.loads(value)
        elif which:
            raw.setdefault(kind, []).append(json.loads(value))
        else:
            raw[kind] = json.loads(value)
    return Site.from_dict(raw)


class Store(Journal):
    # Details and images

    def _values(self, table: str, site: int, key: str | None = None) -> dict[str, bytes]:
        rows = self.execute(
            f"SELECT key, hash, bytes FROM {table} LEFT JOIN contents ON contents.id = content"
            " WHERE site = ?1 AND current AND coalesce(key = ?2, 1) ORDER BY key",
            *(site, key),
        )
        return {key: self.verified(*content) for key, *content in rows}

    def _write(self, table: str, edit: Edit, old: dict[str, bytes], new: dict[str, bytes]) -> None:
        for key in sorted(old.keys() | new.keys()):
            if old.get(key) != new.get(key):
                self.execute(
                    f"INSERT INTO {table} (change, site, key, content, current) VALUES (?, ?, ?, ?, ?)",
                    *(*edit, key, self.keep(new[key]) if key in new else None, key in new),
                )

    def names(self) -> dict[int, str]:
        """Of the sites that exist now."""
        return self._names("current")

    def last_names(self) -> dict[int, str]:
        """Also of those that exist only in changes that are undone."""
        return self._names("(content OR change IN (SELECT id FROM changes WHERE NOT undone))") | self.names()

    def _names(self, condition: str) -> dict[int, str]:
        rows = self.execute(
            "SELECT site, hash, bytes FROM details LEFT JOIN contents ON contents.id = content"
            f" WHERE key = ? AND {condition} ORDER BY site, details.id",
            _NAME,
        )
        names = {site: content and json.loads(self.verified(expected, content)) for site, expected, content in rows}
        return {site: name for site, name in names.items() if name}

    def details(self, site: int) -> Site:
        return _site(self._values("details", site))

    def describe(self, edit: Edit, details: Site) -> None:
        readable = Site.from_dict(json.loads(json.dumps(details.to_dict())))
        self._write("details", edit, _facts(self.details(edit.site)), _facts(readable))

    def images(self, site: int, floor: str | None = None) -> dict[str, bytes]:
        return self._values("images", site, floor)

    def image_ids(self, site: int) -> dict[str, int]:
        """For each floor, a number that changes with its image."""
        return dict(self.execute("SELECT key, id FROM images WHERE site = ? AND current", site))

    def set_image(self, edit: Edit, floor: str, image: bytes | None) -> None:
        self._write("images", edit, self.images(edit.site, floor), {floor: image} if image else {})

    def imported_revision(self, site: int) -> str | None:
        """That of the site file that last changed the site."""
        stored = self._values("details", site, _IMPORTED).get(_IMPORTED)
        return str(json.loads(stored)) if stored else None

    def set_imported_revision(self, edit: Edit, revision: str) -> None:
        self._write("details", edit, {}, {_IMPORTED: json.dumps(revision).encode()})

    # What a site learns by itself

    def era(self, site: int) -> int:
        return int(self.one("SELECT id FROM details WHERE site = ? AND key = ? AND current", site, _ERA) or 0)

    def learned(self, site: int) -> Learned:
        row = self.execute(
            "SELECT hash, bytes FROM learned WHERE site = ? AND era = ?", site, self.era(site)
        ).fetchone()
        return parse_learned(self.verified(*row)) if row else Learned()

    def set_learned(self, site: int, era: int, learned: Learned) -> None:
        """Nothing is stored for a site that has gone meanwhile."""
        content = learned_json(learned).encode()
        self.execute(
            "REPLACE INTO learned SELECT id, ?, ?, ? FROM sites WHERE id = ?", era, digest(content), content, site
        )

    def begin_era(self, edit: Edit, learned: Learned) -> None:
        """Replace what has been learned, in a way that can be undone."""
        if learned_json(learned) != learned_json(self.learned(edit.site)):
            self._write("details", edit, {}, {_ERA: b"true"})
            self.set_learned(edit.site, self.era(edit.site), learned)

    # Scans

    def entry_for(self, scan: Scan, visit: int, origin: Origin) -> Entry:
        """Keeps the readings, which belong to no site until the entry is put in one."""
        assert scan.place
        heard = scan_line(scan._replace(place=None, visit=None)).encode()
        levels = sorted((reading.bssid, float(reading.dbm)) for reading in scan.readings)  # -61 is -61.0
        key = hashlib.blake2b(repr((scan.time, levels)).encode(), digest_size=16).digest()
        return Entry(key, self.keep(heard), len(heard), visit, scan.time, scan.device, origin, scan.place.on_a_floor())

    def put(self, edit: Edit, entry: Entry) -> None:
        self.execute(
            f"INSERT INTO scans (change, site, {ENTRY_COLUMNS}, current) VALUES ({'?, ' * 13}1)",
            *(*edit, *entry[:-1], *entry.place),
        )

    def remove(self, edit: Edit, key: bytes) -> None:
        self.execute("INSERT INTO scans (change, site, key, current) VALUES (?, ?, ?, 0)", *edit, key)

    def count_added(self, edit: Edit, scans: int) -> None:
        self.execute("UPDATE changes SET scans = scans + ? WHERE id = ?", scans, edit.change)

    def entry(self, site: int, key: bytes) -> Entry | None:
        row = self.execute(
            f"SELECT {ENTRY_COLUMNS} FROM scans WHERE site = ? AND key = ? AND +current", site, key
        ).fetchone()
        return row and entry_of(row)

    def entries(self, site: int) -> Iterator[Entry]:
        """Those that there are now, whatever is written while they are being read."""
        newest = self.one("SELECT max(id) FROM scans")
        return map(
            entry_of,
            self.execute(f"SELECT {ENTRY_COLUMNS} FROM scans WHERE site = ? AND current AND +id <= ?", site, newest),
        )

    def next_visit(self) -> int:
        return int(self.one("SELECT coalesce(max(visit), 0) + 1 FROM scans"))

    def has_scans(self, site: int) -> bool:
        return bool(self.one("SELECT 1 FROM scans WHERE site = ? AND current", site))

    def labels(self, site: int) -> list[Place]:
        return list(self.places(site, points=False))

    def places(self, site: int, points: bool = True) -> dict[Place, int]:
        """With how many scans each has. Without `points`, only floors and rooms are told apart."""
        columns = "x, y, floor, room" if points else "NULL, NULL, floor, room"
        query = f"SELECT {columns}, count(*) FROM scans WHERE site = ? AND current GROUP BY 3, 1, 2, 4"
        return {Place._make(place): scans for *place, scans in self.execute(query, site)}

    def floors(self, site: int) -> list[str]:
        """Those that have points."""
        rows = self.execute("SELECT DISTINCT floor FROM scans WHERE site = ? AND current AND x NOT NULL", site)
        return [floor for (floor,) in rows]

    def points(self, site: int) -> Iterable[tuple[Any, ...]]:
        """The fields of `protocol.Point`."""
        return self.execute(
            "SELECT floor, x, y, count(*), max(origin != ?) FROM scans"
            " WHERE site = ? AND current AND x NOT NULL GROUP BY 1, 2, 3",
            *(Origin.CLICKED, site),
        )

    def visits(self, site: int) -> Iterable[tuple[Any, ...]]:
        """The fields of `protocol.Visit`."""
        return self.execute(
            "SELECT visit, min(time), count(*), max(device), max(room), max(floor), avg(x), avg(y),"
            " coalesce(min(x) < max(x) OR min(y) < max(y), 0) FROM scans WHERE site = ? AND current GROUP BY visit",
            site,
        )

    def networks(self, site: int, past_too: bool = False) -> dict[str, str | None]:
        """Each BSSID that the site's survey hears, with its name."""
        return dict(self.execute("SELECT bssid, ssid FROM networks WHERE site = ? AND (scans OR ?)", site, past_too))

    def usage(self, site: int) -> Usage:
        scans, size = self.execute(
            "SELECT count(*), total(size) FROM scans WHERE site = ? AND current", site
        ).fetchone()
        sized = "SELECT total(length(bytes)) FROM {} JOIN contents ON contents.id = content WHERE site = ? AND current"
        images_size, details_size = (self.one(sized.format(table), site) for table in ("images", "details"))
        networks = self.one("SELECT count(*) FROM networks WHERE site = ? AND scans", site)
        return Usage(scans, networks, int(size + images_size), int(details_size))

    def lines(self, site: int) -> Iterator[bytes]:
        """The site's survey as a scan log, which is the same however its scans came to be here."""

        @lru_cache(maxsize=1)
        def labels(number: int, *place: Any) -> bytes:
            return json.dumps({"visit": f"v{number}", "place": known_fields(Place(*place))}).encode()[:-1]

        visits = "SELECT visit FROM scans WHERE site = ? AND current GROUP BY visit ORDER BY min(time), min(key)"
        scans = """SELECT hash, bytes, x, y, floor, room FROM scans LEFT JOIN contents ON contents.id = content
            WHERE site = ? AND visit = ? AND current ORDER BY time, key"""
        for number, (visit,) in enumerate(self.execute(visits, site).fetchall(), 1):
            for expected, heard, *place in self.execute(scans, site, visit):
                # Joins the two objects without parsing the large one.
                yield b"%s, %s\n" % (labels(number, *place), self.verified(expected, heard)[1:])

    def revision(self, site: int) -> str:
        """The same on every laptop that has the same scans, plans and details, under whatever name."""
        if cached := self.one("SELECT revision FROM sites WHERE id = ?", site):
            return str(cached)
        facts = _facts(self.details(site))
        facts.pop(_NAME, None)
        images = [(floor, digest(image)) for floor, image in self.images(site).items()]
        whole = hashlib.sha256(ascii((sorted(facts.items()), images)).encode())
        for line in self.lines(site):
            whole.update(line)
        return whole.hexdigest()[:12]

    def cache_revisions(self) -> None:
        for (site,) in self.execute("SELECT id FROM sites WHERE revision IS NULL").fetchall():
            self.execute("UPDATE sites SET revision = ? WHERE id = ?", self.revision(site), site)
