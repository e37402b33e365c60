"""Requests that read or change stored surveys. Each runs as one transaction, in the store's thread."""

import itertools
from collections.abc import Callable, Iterator
from typing import IO, Any

from kfdad.errors import InputError
from kfdad.positioning.training.survey import MAX_ACCESS_POINTS, with_visits
from kfdad.positioning.upkeep.memory import Learned
from kfdad.records import Place, Scan, folded
from kfdad.service.linking import choose_site
from kfdad.storage import fields
from kfdad.storage.site import Site, image_type, parse_geo, parse_outline, parse_plan
from kfdad.storage.sitefile import SiteFile, write_site
from kfdad.storage.store import Selection, Store

Request = dict[str, Any]
Reply = dict[str, Any]


def site_name(request: Request) -> str | None:
    return fields.optional_name(request.get("site"), "site")


def _selection(request: Request) -> Selection:
    raw = fields.mapping(request.get("where"), "where")
    given: dict[str, Any] = {key: fields.name(raw[key], key) for key in ("room", "floor", "device") if key in raw}
    given |= {key: fields.number(raw[key], key, -1e12, 1e12) for key in ("since", "until", "x", "y") if key in raw}
    if raw.get("visits"):
        given["visits"] = [
            fields.number(each, "visit", 0, 1e12) for each in fields.sequence(raw["visits"], "visits", 1000)
        ]
    if not given:
        raise InputError("say which scans: by visit, room, floor, device or time")
    return Selection(**given)


def _site_holding(store: Store, request: Request, selection: Selection) -> int:
    """Without a name, the one site that has such scans."""
    name = site_name(request)
    sites = [store.find(name)] if name else list(store.sites())
    holding = [site for site in sites if store.count(site, selection)]
    if not holding:
        raise InputError("no scans match; `kfdad survey list` shows what there is")
    return holding[0] if len(holding) == 1 else store.find(None)


def list_sites(store: Store, request: Request) -> Reply:
    name = site_name(request)
    chosen = store.find(name) if name else None
    sites = [(number, site) for number, site in store.sites().items() if chosen in (None, number)]
    return {"sites": [{"id": number, **site.to_dict(), "visits": store.visits(number)} for number, site in sites]}


def list_points(store: Store, request: Request) -> Reply:
    return {"points": store.points(store.find(site_name(request)))}


def latest(store: Store, request: Request) -> Reply:
    action, _, what = store.latest()
    return {"latest": what, "scans": max(store.scans_gained(action), 0)}


def undo(store: Store, request: Request) -> Reply:
    return {"undone": store.undo()}


def remove(store: Store, request: Request) -> Reply:
    selection = _selection(request)
    site = _site_holding(store, request, selection)
    return {"scans": store.remove(site, store.add_action(site, "removing scans"), selection)}


def move(store: Store, request: Request) -> Reply:
    selection = _selection(request)
    site = _site_holding(store, request, selection)
    return {
        "scans": store.relabel(
            site, store.add_action(site, "relabelling scans"), selection, fields.place(request.get("to"))
        )
    }


def rename(store: Store, request: Request) -> Reply:
    """A room if there is one of that name, and otherwise a site."""
    old, new = fields.name(request.get("old"), "the old name"), fields.name(request.get("new"), "the new name")
    sites, name = store.sites(), site_name(request)
    scope = [store.find(name)] if name else list(sites)
    holding = [
        site
        for site in scope
        if store.count(site, Selection(room=old))
        or any(folded(each.room) == folded(old) for each in sites[site].outlines)
    ]
    if holding:
        site = holding[0] if len(holding) == 1 else store.find(None)
        action = store.add_action(site, f"renaming the room {old} to {new}")
        store.relabel(site, action, Selection(room=old), Place(room=new))
        sites[site].outlines = [
            each._replace(room=new) if folded(each.room) == folded(old) else each for each in sites[site].outlines
        ]
    else:
        site = store.named(old) or 0
        if not site:
            raise InputError(f"there is no room or site {old!r}; `kfdad survey list` shows what there is")
        if store.named(new) not in (None, site):
            raise InputError(f"there is a site {new!r} already")
        action = store.add_action(site, f"renaming the site {old} to {new}")
        sites[site].name = new
    store.describe(site, action, sites[site])
    return {"renamed": "room" if holding else "site"}


def forget(store: Store, request: Request) -> Reply:
    store.forget(store.find(fields.name(request.get("site"), "site")))
    return {}


def _edit(store: Store, request: Request, what: str, change: Callable[[Site], object]) -> tuple[int, int]:
    """Change a site's details. A plan can come before any scan, so it may start the site."""
    name = site_name(request)
    if not (request.get("create") and name):
        name = store.sites()[store.find(name)].name
    site, action, _ = store.begin(what, store.named(name), name)
    details = store.sites()[site]
    change(details)
    store.describe(site, action, details)
    return site, action


def ignore(store: Store, request: Request) -> Reply:
    """By BSSID, or by name. It need not have been heard yet, and there need not be a site yet."""
    wanted, ignoring = fields.name(request.get("network"), "network"), request.get("ignored")
    if ignoring and not store.sites():
        request = {**request, "create": True, "site": site_name(request) or "site-1"}
    networks = store.networks(store.find(site_name(request))) if store.sites() else {}
    bssid = fields.bssid(wanted)
    heard = {each for each, ssid in networks.items() if wanted == ssid or bssid == each}
    by_address = bssid in heard or fields.is_mac(bssid)

    def change(site: Site) -> None:
        bssids, names = set(site.ignored), set(site.ignored_names)
        if ignoring:
            bssids.add(bssid) if by_address else names.add(wanted)
        else:
            name = networks.get(bssid) if by_address else wanted
            if name in names:  # the others of that name stay ignored, unless they are meant too
                bssids |= {each for each, ssid in networks.items() if ssid == name}
            bssids, names = bssids - heard - {bssid}, names - {name}
        site.ignored, site.ignored_names = sorted(bssids), sorted(names)
        if networks and all(site.ignores(*each) for each in networks.items()):
            raise InputError("that would leave no network to locate by")

    _edit(store, request, f"the change to the network {wanted}", change)
    return {"networks": len(heard)}


def reset(store: Store, request: Request) -> Reply:
    store.set_learned(store.find(site_name(request)), Learned())
    return {}


def set_geo(store: Store, request: Request) -> Reply:
    geo = parse_geo(request.get("geo"))
    _edit(store, request, "the change of geo-reference", lambda site: setattr(site, "geo", geo))
    return {}


def set_outline(store: Store, request: Request) -> Reply:
    """Draw a room, or with no corners erase it."""
    key = fields.name(request.get("floor"), "floor"), fields.name(request.get("room"), "room")
    drawn = [parse_outline(request)] if request.get("corners") else []

    def change(site: Site) -> None:
        site.outlines = [each for each in site.outlines if (each.floor, each.room) != key] + drawn

    _edit(store, request, f"{'drawing' if drawn else 'erasing'} the room {key[1]}", change)
    return {}


def set_plan(store: Store, request: Request, body: IO[bytes]) -> Reply:
    """Place a floor's plan, and replace its image if one is sent."""
    floor, plan, image = fields.name(request.get("floor"), "floor"), parse_plan(request.get("plan")), body.read()
    site, action = _edit(
        store, request, f"the change of plan on floor {floor}", lambda site: site.plans.update({floor: plan})
    )
    if image or floor not in store.images(site):
        image_type(image)
        store.set_image(site, action, floor, image)
    return {}


def get_image(store: Store, request: Request, body: IO[bytes]) -> Reply:
    image = store.images(store.find(site_name(request))).get(fields.name(request.get("floor"), "floor"))
    if image is None:
        raise InputError("that floor has no plan")
    body.write(image)
    return {"mime": image_type(image)}


def export_site(store: Store, request: Request, body: IO[bytes]) -> Reply:
    site = store.find(site_name(request))
    details = store.sites()[site]
    write_site(body, details, store.lines(site), store.images(site), store.learned(site))
    return {"site": details.name, "scans": store.count(site, Selection())}


def import_site(store: Store, request: Request, body: IO[bytes]) -> Reply:
    source = SiteFile(body, "the import")
    bssids: set[str] = set()
    for scan in source.scans():
        bssids.update(reading.bssid for reading in scan.readings)
        if len(bssids) > MAX_ACCESS_POINTS:
            raise InputError(f"the import has over {MAX_ACCESS_POINTS:,} access points; split it into sites")
    name = site_name(request)
    site, action, is_new = store.begin("the import", choose_site(store, name, bssids), name or source.site.name)
    details = store.sites()[site]
    before = details.to_dict()
    numbers: dict[str | None, int] = {}
    fresh_numbers, offered = itertools.count(store.next_visit()), 0

    def numbered() -> Iterator[tuple[int, Scan]]:
        nonlocal offered
        for scan in with_visits(scan for scan in source.scans() if scan.place and scan.readings):
            if scan.visit not in numbers:
                numbers[scan.visit] = next(fresh_numbers)
            offered += 1
            yield numbers[scan.visit], details.in_own_metres(scan, source.site)

    added = store.add_scans(site, action, numbered())
    details.absorb(source.site)
    for floor, image in source.images():
        if floor in details.plans and floor not in before["plans"]:
            store.set_image(site, action, floor, image)
    store.describe(site, action, details)
    if any(learned := source.learned()):
        store.set_learned(site, store.learned(site).merged(learned))
    if not added and details.to_dict() == before:
        store.undo()  # or the user's next undo would seem to do nothing
    return {"site": details.name, "new": is_new, "scans": added, "duplicates": offered - added}


QUERIES = {"list": list_sites, "points": list_points, "latest": latest}
CHANGES = {
    "undo": undo,
    "remove": remove,
    "move": move,
    "rename": rename,
    "forget": forget,
    "ignore": ignore,
    "geo": set_geo,
    "outline": set_outline,
}
UPLOADS = {"plan": set_plan, "import": import_site}
DOWNLOADS = {"image": get_image, "export": export_site}
