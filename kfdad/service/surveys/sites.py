"""Find sites by name, start them, and hold each to its limits."""

import itertools
import re

from kfdad.errors import InputError
from kfdad.names import Spellings, same
from kfdad.positioning.training.survey import MAX_ACCESS_POINTS
from kfdad.protocol import Change, Edited
from kfdad.storage.files import MAX_FILE_BYTES, MAX_LINE_CHARACTERS
from kfdad.storage.journal import Edit, Logged
from kfdad.storage.store import Entry, Store, Usage

MAX_SITES = 100
# Whatever a site may hold, an export can carry and an import can read.
_MOST = Usage(scans=1_000_000, networks=MAX_ACCESS_POINTS, size=MAX_FILE_BYTES // 2, details_size=8 << 20)
_MOST_SAID = ("1,000,000 scans", f"{MAX_ACCESS_POINTS:,} access points", "4 GB of scans and plans", "8 MB of drawings")
_MAX_SCAN_BYTES = MAX_LINE_CHARACTERS - (8 << 10)  # which leaves room for the longest labels


def is_automatic(name: str | None) -> bool:
    return name is None or bool(re.fullmatch(r"site-\d+", name))


def named(names: dict[int, str], name: str | None) -> int | None:
    return next((site for site, each in names.items() if same(each, name)), None)


def find(store: Store, name: str | None) -> int:
    """The site of this name or, with no name, the only one."""
    names = store.names()
    if not names:
        raise InputError("there is no survey yet; start one with `kfdad learn ROOM`")
    if name is None and len(names) == 1:
        return next(iter(names))
    if site := named(names, name):
        return site
    problem = "choose a site with --site" if name is None else f"there is no site {name!r}"
    raise InputError(f"{problem}; the sites are {', '.join(map(repr, names.values()))}")


def undone_sites(store: Store) -> dict[int, str]:
    """Those that a redo would bring back."""
    existing = store.names()
    return {site: name for site, name in store.last_names().items() if site not in existing}


def begin(store: Store, site: int | None, what: str, name: str | None = None) -> Edit:
    """Begin a change. A site that does not exist now is started, and is called `name` if that is free.

    One that was undone is started again under its old number, so that a redo adds to it and `forget` erases both.
    """
    names, undone = store.names(), undone_sites(store)
    if site in names:
        return store.begin(site, what)
    if len(names) >= MAX_SITES:
        raise InputError(f"there are {MAX_SITES} sites already; drop one with `kfdad survey forget`")
    free = name if name and not named(names, name) else None
    site = site or named(undone, free) or store.add_site()
    taken = names | {other: each for other, each in undone.items() if other != site}
    automatic = (f"site-{number}" for number in itertools.count(1))
    choices = itertools.chain([undone[site]] if site in undone else [], automatic)
    edit, details = store.begin(site, what), store.details(site)
    details.name = free or next(each for each in choices if not named(taken, each))
    store.describe(edit, details)
    return edit


def spellings(store: Store, site: int) -> Spellings:
    return Spellings([*store.labels(site), *store.details(site).names()])


def check_size(entry: Entry) -> Entry:
    if entry.size > _MAX_SCAN_BYTES:
        raise InputError(f"a scan takes over {_MAX_SCAN_BYTES:,} bytes; shorten the names of its access points")
    return entry


def check_limits(store: Store, site: int) -> None:
    """After whatever may have added to a site."""
    for used, most, said in zip(store.usage(site), _MOST, _MOST_SAID, strict=True):
        if used > most:
            raise InputError(f"a site holds at most {said}; split it into several")


def shown(change: Logged, names: dict[int, str]) -> Change:
    return Change(change.number, names.get(change.site, ""), *change[2:])


def finished(store: Store, edit: Edit, scans: int = 0, networks: int = 0) -> Edited:
    changed, names = store.finish(edit), store.names()
    change = store.change(edit.change)
    return Edited(names[edit.site], changed, change and shown(change, names), scans, networks)
