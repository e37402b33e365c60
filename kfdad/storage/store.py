"""The surveys of every site, and the changes that users make to them.

Call each method within `transaction()`.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kfdad.errors import InputError
from kfdad.positioning.training.survey import DEFAULT_FLOOR
from kfdad.positioning.upkeep.memory import Learned
from kfdad.records import Place, Scan, folded, known_fields
from kfdad.storage.database import Database
from kfdad.storage.learned import learned_json, parse_learned
from kfdad.storage.scanlog import scan_line
from kfdad.storage.site import Site

FILE_NAME = "surveys.sqlite3"
MAX_SITES = 100
MAX_SITE_SCANS = 1_000_000
_COLUMNS = "site, visit, time, device, digest, heard"
_TESTS = {
    "visits": "visit IN (SELECT value FROM json_each(?))",
    "room": "folded(room) = ?",
    "mapped": "(x IS NOT NULL) = ?",
    "other_than_visit": "visit != ?",
    "since": "time >= ?",
    "until": "time < ?",
}


class Selection(NamedTuple):
    """Scans that meet every condition given."""

    visits: list[float] | None = None
    room: str | None = None
    floor: str | None = None
    device: str | None = None
    since: float | None = None
    until: float | None = None
    x: float | None = None
    y: float | None = None
    mapped: bool | None = None
    other_than_visit: int | None = None

    def where(self) -> tuple[str, list[Any]]:
        given = known_fields(self._replace(room=folded(self.room)))
        tests = ["site = ? AND removed IS NULL", *(_TESTS.get(name, f"{name} = ?") for name in given)]
        return " AND ".join(tests), [json.dumps(value) if name == "visits" else value for name, value in given.items()]


class Store(Database):
    def __init__(self, state_dir: Path) -> None:
        super().__init__(state_dir / FILE_NAME)

    def revisions(self) -> dict[int, str]:
        """For each site that has scans, a token that changes whenever the site does."""
        has_scans = "EXISTS (SELECT 1 FROM scans WHERE site = id AND removed IS NULL)"
        return dict(self.execute(f"SELECT id, revision FROM sites WHERE {has_scans}"))

    def sites(self) -> dict[int, Site]:
        rows = self.execute("SELECT site, json FROM details WHERE removed IS NULL ORDER BY site")
        return {site: Site.from_dict(json.loads(text)) for site, text in rows}

    def named(self, name: str | None) -> int | None:
        return next((number for number, site in self.sites().items() if folded(site.name) == folded(name)), None)

    def find(self, name: str | None) -> int:
        """The site of this name or, with no name, the only one."""
        sites = self.sites()
        if not sites:
            raise InputError("there is no survey yet; start one with `kfdad learn ROOM`")
        if name is None and len(sites) == 1:
            return next(iter(sites))
        if site := self.named(name):
            return site
        problem = "choose a site with --site" if name is None else f"there is no site {name!r}"
        raise InputError(f"{problem}; the sites are {', '.join(repr(each.name) for each in sites.values())}")

    def begin(self, what: str, site: int | None, name: str | None) -> tuple[int, int, bool]:
        """Start an action on this site or, with none, on a new one that is called `name` if that is free.

        Gives the site, the action, and whether the site is new.
        """
        if site is not None:
            return site, self.add_action(site, what), False
        if len(self.sites()) >= MAX_SITES:
            raise InputError(f"there are {MAX_SITES} sites already; drop one with `kfdad survey forget`")
        choices = [name, *(f"site-{number + 1}" for number in range(MAX_SITES))]
        site = self.add_site()
        action = self.add_action(site, what)
        self.describe(site, action, Site(next(choice for choice in choices if choice and not self.named(choice))))
        return site, action, True

    def describe(self, site: int, action: int, details: Site) -> None:
        text = json.dumps(details.to_dict())
        Site.from_dict(json.loads(text))  # never store what could not be read back
        self.execute("UPDATE details SET removed = ? WHERE site = ? AND removed IS NULL", action, site)
        self.execute("INSERT INTO details VALUES (?, ?, ?, NULL)", site, text, action)

    def set_image(self, site: int, action: int, floor: str, image: bytes) -> None:
        self.execute(
            "UPDATE images SET removed = ? WHERE site = ? AND floor = ? AND removed IS NULL", action, site, floor
        )
        self.execute("INSERT INTO images VALUES (?, ?, ?, NULL, ?)", site, floor, action, image)

    def images(self, site: int) -> dict[str, bytes]:
        return dict(self.execute("SELECT floor, image FROM images WHERE site = ? AND removed IS NULL", site))

    def networks(self, site: int) -> dict[str, str | None]:
        """Each BSSID that the site's survey has heard, with its name."""
        return dict(self.execute("SELECT bssid, ssid FROM networks WHERE site = ? AND removed IS NULL", site))

    def learned(self, site: int) -> Learned:
        row = self.execute("SELECT json FROM learned WHERE site = ?", site).fetchone()
        return parse_learned(row[0]) if row else Learned()

    def set_learned(self, site: int, learned: Learned) -> None:
        """Nothing is stored for a site that has gone meanwhile."""
        self.execute("REPLACE INTO learned SELECT id, ? FROM sites WHERE id = ?", learned_json(learned), site)

    def next_visit(self) -> int:
        return int(self.execute("SELECT coalesce(max(visit), 0) + 1 FROM scans").fetchone()[0])

    def add_scans(self, site: int, action: int, scans: Iterable[tuple[int, Scan]]) -> int:
        """Store placed scans under their visits' numbers. Gives how many were not there already."""
        added = 0
        rooms = self.execute("SELECT DISTINCT room FROM scans WHERE site = ? AND removed IS NULL AND room > ''", site)
        spellings = {folded(room): room for (room,) in rooms}
        networks: dict[str, str | None] = {}
        for visit, scan in scans:
            assert scan.place
            place = scan.place if scan.place.x is None else scan.place._replace(floor=scan.place.floor or DEFAULT_FLOOR)
            place = place._replace(room=place.room and spellings.get(folded(place.room), place.room))
            heard = scan_line(scan._replace(place=None, visit=None))
            digest = hashlib.blake2b(repr((scan.time, sorted(_rounded(scan)))).encode(), digest_size=16).digest()
            added += self.execute(
                f"INSERT OR IGNORE INTO scans ({_COLUMNS}, x, y, floor, room, added) VALUES ({', '.join('?' * 11)})",
                *(site, visit, scan.time, scan.device, digest, heard, *place, action),
            ).rowcount
            networks.update((reading.bssid, reading.ssid) for reading in scan.readings)
        for bssid, ssid in networks.items():
            self.execute("INSERT OR IGNORE INTO networks VALUES (?, ?, ?, ?, NULL)", site, bssid, ssid, action)
        if self.count(site, Selection()) > MAX_SITE_SCANS:
            raise InputError(f"a site holds at most {MAX_SITE_SCANS:,} scans; split it into several")
        self.revise(site)
        return added

    def count(self, site: int, selection: Selection) -> int:
        where, values = selection.where()
        return int(self.execute(f"SELECT count(*) FROM scans WHERE {where}", site, *values).fetchone()[0])

    def remove(self, site: int, action: int, selection: Selection) -> int:
        """Networks that only these scans heard go too, or they would draw later recordings to this site."""
        count = self._retire(site, action, selection)
        current = "site = ?1 AND removed IS NULL"
        heard = f"SELECT json_extract(value, '$.bssid') FROM scans, json_each(heard, '$.aps') WHERE {current}"
        self.execute(
            f"UPDATE networks SET removed = ?2 WHERE {current} AND bssid NOT IN ({heard})",
            site,
            action,
        )
        return count

    def _retire(self, site: int, action: int, selection: Selection) -> int:
        where, values = selection.where()
        return self.execute(f"UPDATE scans SET removed = ? WHERE {where}", action, site, *values).rowcount

    def relabel(self, site: int, action: int, selection: Selection, label: Place) -> int:
        """Give the selected scans whatever `label` has of x, y, floor and room."""
        count = self._retire(site, action, selection)
        labels = ", ".join(f"coalesce(?, {column})" for column in Place._fields)
        self.execute(
            f"INSERT INTO scans ({_COLUMNS}, x, y, floor, room, added)"
            f" SELECT {_COLUMNS}, {labels}, removed FROM scans WHERE site = ? AND removed = ? ORDER BY rowid",
            *(*label, site, action),
        )
        return count

    def join(self, site: int, action: int, other: int) -> None:
        """Move the other site's scans into this one, and end it."""
        for table in ("scans", "networks", "details"):
            self.execute(f"UPDATE {table} SET removed = ? WHERE site = ? AND removed IS NULL", action, other)
        moved = "WHERE site = ?3 AND removed = ?2 ORDER BY rowid"
        labelled = "visit, time, device, digest, heard, x, y, floor, room"
        self.execute(
            f"INSERT OR IGNORE INTO scans (site, added, {labelled}) SELECT ?1, ?2, {labelled} FROM scans {moved}",
            *(site, action, other),
        )
        self.execute(
            f"INSERT OR IGNORE INTO networks SELECT ?1, bssid, ssid, ?2, NULL FROM networks {moved}",
            site,
            action,
            other,
        )
        self.execute("UPDATE images SET removed = ? WHERE site = ? AND removed IS NULL", action, other)
        self.execute("INSERT INTO images SELECT ?1, floor, ?2, NULL, image FROM images " + moved, site, action, other)
        self.set_learned(site, self.learned(site).merged(self.learned(other)))

    def lines(self, site: int) -> Iterator[str]:
        """The site's survey as a scan log."""
        query = "SELECT visit, x, y, floor, room, heard FROM scans WHERE site = ? AND removed IS NULL"
        for visit, *place, heard in self.execute(f"{query} ORDER BY visit, time, rowid", site):
            labels = json.dumps({"visit": f"v{visit}", "place": known_fields(Place(*place))})
            yield f"{labels[:-1]}, {heard[1:]}"  # joins the two objects without parsing the large one

    def visits(self, site: int) -> list[dict[str, Any]]:
        return self._grouped(
            "visit, min(time) AS time, count(*) AS scans, max(device) AS device, max(room) AS room,"
            " max(floor) AS floor, avg(x) AS x, avg(y) AS y, min(x) < max(x) OR min(y) < max(y) AS walk",
            "visit",
            site,
        )

    def points(self, site: int) -> list[dict[str, Any]]:
        return self._grouped("floor, x, y, count(*) AS scans", "floor, x, y HAVING x IS NOT NULL", site)

    def _grouped(self, columns: str, grouping: str, site: int) -> list[dict[str, Any]]:
        rows = self.execute(f"SELECT {columns} FROM scans WHERE site = ? AND removed IS NULL GROUP BY {grouping}", site)
        names = [column[0] for column in rows.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def forget(self, site: int) -> None:
        self.execute("DELETE FROM sites WHERE id = ?", site)
        # Sites that were joined to another were kept only for an undo, which stops here.
        self.execute("DELETE FROM sites WHERE id NOT IN (SELECT site FROM details WHERE removed IS NULL)")
        # Whoever regrets this will try undo, which must not then erase some other site's recording.
        self.execute("INSERT INTO actions (what) VALUES ('forgetting a site')")


def _rounded(scan: Scan) -> Iterator[tuple[str, float]]:
    """-61 and -61.0 are the same reading."""
    return ((reading.bssid, float(reading.dbm)) for reading in scan.readings)
