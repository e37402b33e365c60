"""Requests that change what is said about a site: its networks, plans, drawn rooms and place on Earth."""

import time

from kfdad import fields
from kfdad.errors import DoubtError, InputError
from kfdad.geo import Anchor, GeoReference
from kfdad.positioning.upkeep.memory import Learned
from kfdad.protocol import Edited
from kfdad.records import Place
from kfdad.service.surveys import sites
from kfdad.service.surveys.request import Request
from kfdad.site import Outline, Plan, Site, image_type, parse_geo, parse_outline, parse_plan
from kfdad.storage.journal import Edit
from kfdad.storage.store import Origin, Store
from kfdad.words import counted


def _begin(store: Store, request: Request, what: str, create: bool = False) -> tuple[Edit, Site]:
    """A plan can come before any scan, so it may start the site."""
    starts = create or (request.get("create") and request.site)
    site = sites.named(store.names(), request.site) if starts else sites.find(store, request.site)
    edit = sites.begin(store, site, what, request.site)
    return edit, store.details(edit.site)


def _end(store: Store, edit: Edit, details: Site, networks: int = 0) -> Edited:
    store.describe(edit, details)
    reply = sites.finished(store, edit, networks=networks)
    sites.check_limits(store, edit.site)
    return reply


def ignore(store: Store, request: Request) -> Edited:
    """By BSSID, or by name. It need not have been heard yet, and there need not be a site yet."""
    wanted, ignoring = request.name("network"), bool(request.get("ignored"))
    what = f"ignoring the network {wanted}" if ignoring else f"using the network {wanted} again"
    edit, details = _begin(store, request, what, create=ignoring and not store.names())
    networks, bssid = store.networks(edit.site), fields.bssid(wanted)
    heard = {each for each, ssid in networks.items() if wanted == ssid or bssid == each}
    by_address = bssid in heard or fields.is_mac(bssid)
    bssids, names = set(details.ignored), set(details.ignored_names)
    if ignoring:
        bssids.add(bssid) if by_address else names.add(wanted)
    else:
        name = networks.get(bssid) if by_address else wanted
        if name in names:  # the others of that name stay ignored, unless they are meant too
            bssids |= {each for each, ssid in networks.items() if ssid == name}
        bssids, names = bssids - heard - {bssid}, names - {name}
    details.ignored, details.ignored_names = sorted(bssids), sorted(names)
    if networks and all(details.ignores(*each) for each in networks.items()):
        raise InputError("that would leave no network to locate by")
    return _end(store, edit, details, len(heard))


def reset(store: Store, request: Request) -> Edited:
    edit, details = _begin(store, request, "dropping what kfdad had learned by itself")
    store.begin_era(edit, Learned())
    return _end(store, edit, details)


def set_geo(store: Store, request: Request) -> Edited:
    geo = parse_geo(request.get("geo"))
    if geo and request.get("careful") and (doubt := geo.doubt(time.localtime().tm_gmtoff / 3600)):
        raise DoubtError(doubt)
    edit, details = _begin(store, request, f"placing the site at {geo}" if geo else "removing the geo-reference")
    details.geo = geo
    return _end(store, edit, details)


def _as_spelled(store: Store, edit: Edit, floor: str, room: str | None = None) -> tuple[str, str]:
    place = sites.spellings(store, edit.site).of(Place(floor=floor, room=room))
    return str(place.floor), str(place.room)


def set_outline(store: Store, request: Request) -> Edited:
    """Draw an outline, or erase it. A room may have several."""
    outline, erasing = parse_outline(request.arguments), request.get("erase")
    what = f"{'erasing' if erasing else 'drawing'} the room {outline.room} on floor {outline.floor}"
    edit, details = _begin(store, request, what)
    outline = Outline(*_as_spelled(store, edit, outline.floor, outline.room), outline.corners)
    details.outlines = [each for each in details.outlines if each._replace(room=outline.room) != outline]
    details.outlines += [] if erasing else [outline]
    return _end(store, edit, details)


def scale(store: Store, request: Request) -> Edited:
    """Stretch a floor's plan, with whatever was clicked on it; with `all`, its other points too."""
    floor, about = request.name("floor"), fields.mapping(request.get("about"), "about")
    x0, y0 = fields.coordinate(about.get("x"), "x"), fields.coordinate(about.get("y"), "y")
    stretch = fields.number(request.get("stretch"), "the change of scale", 1e-5, 1e5)

    def stretched(x: float, y: float) -> tuple[float, float]:
        return fields.coordinate(round(x0 + (x - x0) * stretch, 2), "x"), fields.coordinate(
            round(y0 + (y - y0) * stretch, 2), "y"
        )

    edit, details = _begin(store, request, "")
    if (plan := details.plans.get(floor)) is None:
        raise InputError("that floor has no plan")
    details.plans[floor] = Plan(*stretched(plan.x, plan.y), plan.width_m * stretch, plan.turn_deg)
    details.outlines = [
        each._replace(corners=[stretched(*corner) for corner in each.corners]) if each.floor == floor else each
        for each in details.outlines
    ]
    moved = stayed = 0
    for entry in store.entries(edit.site):
        x, y, its_floor, room = entry.place
        if x is None or y is None:
            continue
        if its_floor == floor and (request.get("all") or entry.origin == Origin.CLICKED):
            store.put(edit, entry._replace(place=Place(*stretched(x, y), floor, room)))
            moved += 1
        else:
            stayed += 1
    if details.geo and not stayed:  # it is the whole site's
        details.geo = GeoReference(*(Anchor(*stretched(each.x, each.y), *each[2:]) for each in details.geo))
    store.reword(edit, f"scaling floor {floor} to {plan.width_m * stretch:.1f} m wide, with {counted(moved, 'scan')}")
    return _end(store, edit, details)


def set_plan(store: Store, request: Request) -> Edited:
    """Place a floor's plan, and replace its image if one is sent."""
    floor, plan, image = request.name("floor"), parse_plan(request.get("plan")), request.body.read()
    what = (
        f"loading a plan for floor {floor}"
        if image
        else f"fitting the plan of floor {floor}, {plan.width_m:.1f} m wide"
    )
    edit, details = _begin(store, request, what)
    floor, _ = _as_spelled(store, edit, floor)
    if image or floor not in details.plans:
        image_type(image)
        store.set_image(edit, floor, image)
    details.plans[floor] = plan
    return _end(store, edit, details)
