"""Bring a store to the current format."""

import json

from kfdad.errors import InputError, KfdadError
from kfdad.records import Place
from kfdad.site import Site
from kfdad.storage.journal import Edit
from kfdad.storage.schema import STATEMENTS, VERSION
from kfdad.storage.store import Entry, Origin, Store

_TABLES_1 = ("scans", "details", "images", "networks", "actions", "sites")


def migrate(store: Store) -> None:
    """All of it, or nothing."""
    with store.explained(otherwise_damage=True), store.transaction():
        version = store.one("PRAGMA user_version")
        tables = {name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if version > VERSION:
            raise KfdadError(f"{store.path} is from a newer kfdad (format {version}); upgrade kfdad")
        if version == 1:
            try:
                _from_version_1(store)
            except (InputError, ValueError, KeyError, TypeError):
                raise store.damaged() from None
        elif not tables:
            _create(store)
        elif version != VERSION:
            raise store.damaged()


def _create(store: Store) -> None:
    for statement in STATEMENTS:
        store.execute(statement)


def _from_version_1(store: Store) -> None:
    """Each of its rows names the action that added it, and the one that removed it. They are played again."""
    store.execute("DROP INDEX scans_in_order")
    for table in _TABLES_1:
        store.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    store.execute("CREATE INDEX old_scans_by_removal ON old_scans (removed)")
    _create(store)
    store.execute("INSERT INTO sites (id) SELECT id FROM old_sites")
    for action, site, what in store.execute("SELECT id, site, what FROM old_actions WHERE site ORDER BY id").fetchall():
        store.execute("INSERT INTO changes (id, site, what, turn) VALUES (?1, ?2, ?3, ?1)", action, site, what)
        edit = Edit(action, site)
        _replay_scans(store, edit, Origin.IMPORTED if what == "the import" else Origin.RECORDED)
        for (text,) in store.execute("SELECT json FROM old_details WHERE added = ? ORDER BY rowid", action).fetchall():
            store.describe(edit, Site.from_dict(json.loads(text)))
        for floor, image in store.execute("SELECT floor, image FROM old_images WHERE added = ? ORDER BY rowid", action):
            store.set_image(edit, floor, image)
        store.finish(edit)
    for table in _TABLES_1:
        store.execute(f"DROP TABLE old_{table}")


def _replay_scans(store: Store, edit: Edit, first_origin: Origin) -> None:
    added = "SELECT digest, heard, visit, time, device, x, y, floor, room FROM old_scans WHERE added = ? ORDER BY rowid"
    for key, heard, visit, time, device, *place in store.execute(added, edit.change):
        earlier, content = store.entry(edit.site, key), store.keep(heard.encode())
        origin = earlier.origin if earlier else first_origin
        store.put(edit, Entry(key, content, len(heard), visit, time, device, origin, Place(*place)))
        store.count_added(edit, earlier is None)
    removed = "SELECT digest FROM old_scans WHERE removed = ?1 EXCEPT SELECT digest FROM old_scans WHERE added = ?1"
    for (key,) in store.execute(removed, edit.change):
        store.remove(edit, key)
