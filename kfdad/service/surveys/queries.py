"""Requests that only read the surveys."""

from collections import Counter

from kfdad.errors import InputError
from kfdad.names import Spellings
from kfdad.protocol import Download, Listing, Point, Points, Room, SiteListing, Visit
from kfdad.records import Place
from kfdad.service.surveys import sites
from kfdad.service.surveys.request import Request
from kfdad.site import Site, image_type
from kfdad.storage.sitefile import write_site
from kfdad.storage.store import Store


def list_sites(store: Store, request: Request) -> Listing:
    return Listing(
        [_listed(store, site) for site in ([sites.find(store, request.site)] if request.site else store.names())]
    )


def _listed(store: Store, site: int) -> SiteListing:
    details = store.details(site)
    visits = [Visit(*row) for row in store.visits(site)]
    if details.outlines:
        visits = [_with_drawn_room(visit, details) for visit in visits]
    drawings = details.geo, details.plans, details.outlines, details.ignored, details.ignored_names
    return SiteListing(site, str(details.name), store.revision(site), *drawings, _rooms(store, site, details), visits)


def _with_drawn_room(visit: Visit, details: Site) -> Visit:
    place = Place(visit.x, visit.y, visit.floor, visit.room)
    return visit if visit.walk else visit._replace(room=details.with_room(place).room)


def _rooms(store: Store, site: int, details: Site) -> list[Room]:
    spellings = Spellings()
    scans: Counter[str | None] = Counter()
    for place, count in store.places(site, points=bool(details.outlines)).items():
        scans[spellings.of(details.with_room(place)).room] += count
    drawn = {spellings.of(place).room for place in details.names()}
    return sorted(Room(room, scans[room], room in drawn) for room in drawn | scans.keys() if room)


def list_points(store: Store, request: Request) -> Points:
    scans: Counter[tuple[str, float, float]] = Counter()
    for (x, y, floor, _), count in store.places(sites.find(store, request.site)).items():
        if x is not None and y is not None and floor:
            scans[floor, x, y] += count
    return Points([Point(*point, count) for point, count in scans.items()])


def get_image(store: Store, request: Request) -> Download:
    site, floor = sites.find(store, request.site), request.name("floor")
    if (image := store.images(site, floor).get(floor)) is None:
        raise InputError("that floor has no plan")
    request.body.write(image)
    return Download(store.names()[site], mime=image_type(image))


def export_site(store: Store, request: Request) -> Download:
    site = sites.find(store, request.site)
    details = store.details(site)
    write_site(request.body, details, store.lines(site), store.images(site), store.learned(site), store.revision(site))
    return Download(str(details.name), store.usage(site).scans)
