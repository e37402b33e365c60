"""Requests that remove, move and rename what was surveyed. Each is one change."""

import math
from collections.abc import Callable
from functools import cache

from kfdad import fields
from kfdad.errors import InputError
from kfdad.names import Spellings, same
from kfdad.protocol import Edited
from kfdad.records import Place
from kfdad.service.surveys import sites
from kfdad.service.surveys.request import Request
from kfdad.service.surveys.selection import Selection
from kfdad.site import Outline, Site
from kfdad.storage.journal import Edit
from kfdad.storage.store import Store
from kfdad.words import counted


def _is_drawn(outline: Outline, selection: Selection) -> bool:
    """Whether the selection is a whole room, and this is part of its drawing."""
    whole = selection._replace(room=None, floor=None) == Selection()
    return whole and same(outline.room, selection.room) and same(outline.floor, selection.floor or outline.floor)


def _only_site(store: Store, request: Request, has: Callable[[int], object]) -> int | None:
    """Without a name, the one site that has what is meant."""
    having = [site for site in ([sites.find(store, request.site)] if request.site else store.names()) if has(site)]
    return sites.find(store, None) if len(having) > 1 else next(iter(having), None)


def _holds(store: Store, site: int, selection: Selection) -> bool:
    drawn = any(_is_drawn(each, selection) for each in store.details(site).outlines)
    return drawn or any(selection.entries(store, site))


def _site_holding(store: Store, request: Request, selection: Selection) -> int:
    if site := _only_site(store, request, lambda site: _holds(store, site, selection)):
        return site
    raise InputError("no scans match; `kfdad survey list` shows what there is")


def _relabel(store: Store, edit: Edit, selection: Selection, label: Callable[[Place], Place]) -> int:
    count = 0
    for entry in selection.entries(store, edit.site):
        if (place := label(entry.place)) != entry.place:
            store.put(edit, entry._replace(place=place))
            count += 1
    return count


def remove(store: Store, request: Request) -> Edited:
    """A whole room goes with its outline."""
    selection = Selection.parsed(request.get("where"))
    edit = store.begin(_site_holding(store, request, selection), "")
    count, details = 0, store.details(edit.site)
    for entry in selection.entries(store, edit.site):
        store.remove(edit, entry.key)
        count += 1
    details.outlines = [each for each in details.outlines if not _is_drawn(each, selection)]
    store.describe(edit, details)
    store.reword(edit, f"removing {counted(count, 'scan')} {selection}")
    return sites.finished(store, edit, count)


def _room_at(point: Place, details: Site, surveyed: list[Place]) -> str | None:
    """For a point that had a room and has been moved: none where drawings decide, and otherwise the nearest point's."""
    if details.with_room(point._replace(room=None)).room or any(
        same(each.room, point.room) for each in details.outlines
    ):
        return None
    near = [
        (math.hypot(x - (point.x or 0), y - (point.y or 0)), room)
        for x, y, floor, room in surveyed
        if room and floor == point.floor and x is not None and y is not None
    ]
    return min(near)[1] if near else point.room


def move(store: Store, request: Request) -> Edited:
    """Give scans whatever `to` has of a point, a floor and a room."""
    selection = Selection.parsed(request.get("where"))
    site = _site_holding(store, request, selection)
    to = sites.spellings(store, site).of(fields.place(request.get("to")))

    details, surveyed = store.details(site), list(store.places(site)) if to.room is None else []

    @cache
    def moved(place: Place) -> Place:
        there = Place._make(old if new is None else new for old, new in zip(place, to, strict=True)).on_a_floor()
        return there._replace(room=_room_at(there, details, surveyed)) if there.room and not to.room else there

    edit = store.begin(site, f"moving the scans {selection} to {to.room or f'{to.x:g},{to.y:g}'}")
    return sites.finished(store, edit, _relabel(store, edit, selection, moved))


def _spelled_beside(store: Store, site: int, old: Place, new: Place) -> Place:
    """As it is spelled already, unless only the spelling is being changed."""
    respelled = same(old.room, new.room) and same(old.floor, new.floor)
    return (Spellings() if respelled else sites.spellings(store, site)).of(new)


def rename(store: Store, request: Request) -> Edited:
    """A room if there is one of that name, and otherwise a site."""
    old, new = request.name("old"), request.name("new")
    has_room = not request.get("is_site")
    if site := _only_site(store, request, lambda site: has_room and _holds(store, site, Selection(room=old))):
        return _rename_room(store, site, old, new)
    names = store.names()
    if (site := sites.named(names, old)) is None:
        raise InputError(f"there is no room or site {old!r}; `kfdad survey list` shows what there is")
    if sites.named(names, new) not in (None, site):
        raise InputError(f"there is a site {new!r} already")
    edit, details = store.begin(site, f"renaming the site {old} to {new}"), store.details(site)
    details.name = new
    store.describe(edit, details)
    return sites.finished(store, edit)


def _rename_room(store: Store, site: int, old: str, new: str) -> Edited:
    room = str(_spelled_beside(store, site, Place(room=old), Place(room=new)).room)
    edit, details = store.begin(site, f"renaming the room {old} to {room}"), store.details(site)
    count = _relabel(store, edit, Selection(room=old), lambda place: place._replace(room=place.room and room))
    details.outlines = [each._replace(room=room) if same(each.room, old) else each for each in details.outlines]
    store.describe(edit, details)
    return sites.finished(store, edit, count)


def rename_floor(store: Store, request: Request) -> Edited:
    """Onto another floor's name, it merges the two. Of two plans, the other floor's stays."""
    old = request.name("old")

    def has_floor(site: int) -> bool:
        return any(same(each.floor, old) for each in (*store.labels(site), *store.details(site).names()))

    if (site := _only_site(store, request, has_floor)) is None:
        raise InputError(f"there is no floor {old!r}; `kfdad survey list` shows what there is")
    floor = str(_spelled_beside(store, site, Place(floor=old), Place(floor=request.name("new"))).floor)
    edit, details = store.begin(site, f"renaming the floor {old} to {floor}"), store.details(site)
    count = _relabel(store, edit, Selection(floor=old), lambda place: place._replace(floor=floor))
    details.outlines = [each._replace(floor=floor) if same(each.floor, old) else each for each in details.outlines]
    for planned in [each for each in details.plans if same(each, old) and each != floor]:
        if floor not in details.plans:
            store.set_image(edit, floor, store.images(site, planned)[planned])
        details.plans.setdefault(floor, details.plans.pop(planned))
        store.set_image(edit, planned, None)
    store.describe(edit, details)
    return sites.finished(store, edit, count)
