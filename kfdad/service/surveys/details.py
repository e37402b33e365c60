"""Requests that change what is said about a site: its networks, plans, drawn rooms and place on Earth."""

from kfdad import fields
from kfdad.errors import InputError
from kfdad.names import same
from kfdad.positioning.upkeep.memory import Learned
from kfdad.protocol import Edited
from kfdad.records import Place
from kfdad.service.surveys import sites
from kfdad.service.surveys.request import Request
from kfdad.site import Site, image_type, parse_geo, parse_outline, parse_plan
from kfdad.storage.journal import Edit
from kfdad.storage.store import Store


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
    what = (
        f"placing the site at {geo.first.latitude:.5f}, {geo.first.longitude:.5f}"
        if geo
        else "removing the geo-reference"
    )
    edit, details = _begin(store, request, what)
    details.geo = geo
    return _end(store, edit, details)


def _as_spelled(store: Store, edit: Edit, floor: str, room: str | None = None) -> tuple[str, str]:
    place = sites.spellings(store, edit.site).of(Place(floor=floor, room=room))
    return str(place.floor), str(place.room)


def set_outline(store: Store, request: Request) -> Edited:
    """Draw a room, or with no corners erase it."""
    floor, room, drawing = request.name("floor"), request.name("room"), request.get("corners")
    edit, details = _begin(store, request, f"{'drawing' if drawing else 'erasing'} the room {room} on floor {floor}")
    floor, room = _as_spelled(store, edit, floor, room)
    details.outlines = [each for each in details.outlines if not (same(each.floor, floor) and same(each.room, room))]
    if drawing:
        details.outlines.append(parse_outline(request.arguments)._replace(floor=floor, room=room))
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
