"""Undo, redo and the log of changes; and forgetting, which alone erases."""

from collections import Counter

from kfdad.errors import InputError
from kfdad.names import folded, same
from kfdad.protocol import Edited, Latest, Log
from kfdad.service.surveys import sites
from kfdad.service.surveys.request import Request
from kfdad.site import Site
from kfdad.storage.journal import Logged
from kfdad.storage.store import Store


def log(store: Store, request: Request) -> Log:
    names = store.last_names()
    changes = [sites.shown(each, names) for each in store.log()]
    if request.site and not sites.named(names, request.site):
        sites.find(store, request.site)
    return Log([each for each in changes if request.site is None or same(each.site, request.site)])


def latest(store: Store, request: Request) -> Latest:
    names = store.last_names()
    done, undone = store.latest(undone=False), store.latest(undone=True)
    return Latest(done and sites.shown(done, names), undone and sites.shown(undone, names))


def undo(store: Store, request: Request) -> Edited:
    number, change = request.number("change"), store.latest(undone=False)
    if change is None:
        raise InputError("there is nothing to undo")
    if change.number != number:
        raise InputError(
            f"change {number} is not the latest, so nothing was undone; that is {change.number}, {change.what}"
        )
    return _turned(store, change)


def redo(store: Store, request: Request) -> Edited:
    """Any undone change can come back. Where a later one wrote the same thing, the later one holds."""
    number = request.number("change")
    change = store.change(number)
    if change is None or not change.undone:
        raise InputError(f"change {number} is not one that is undone; `kfdad survey log` lists them")
    reply = _turned(store, change)
    sites.check_limits(store, change.site)
    if len(store.names()) > sites.MAX_SITES:
        raise InputError(f"there are {sites.MAX_SITES} sites already; drop one with `kfdad survey forget`")
    return reply


def _turned(store: Store, change: Logged) -> Edited:
    store.set_undone(change.number, not change.undone)
    names, site = store.names(), change.site
    if site not in names and (store.has_scans(site) or store.details(site) != Site()):
        raise InputError(f"the site of change {change.number} is gone; `kfdad survey log` shows what to redo first")
    for name, count in Counter(map(folded, names.values())).items():
        if count > 1:
            raise InputError(f"two sites would be called {name!r}; first give the present one another name")
    shown = sites.shown(change._replace(undone=not change.undone), store.last_names())
    return Edited(shown.site, True, shown)


def forget(store: Store, request: Request) -> Edited:
    """Also sites of that name that exist only in undone changes."""
    name = request.name("site")
    meant = {site: each for site, each in store.last_names().items() if same(each, name)}
    if not meant:
        sites.find(store, name)
    for site in meant:
        store.forget(site)
    return Edited(next(iter(meant.values())), True)
