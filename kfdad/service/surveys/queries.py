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
    chosen = [sites.find(store, request.site)] if request.site else store.names()
    return Listing([_listed(store, site, request.get("visits") is not False) for site in chosen])


def _listed(store: Store, site: int, with_visits: bool) -> SiteListing:
    details, visits = store.details(site), [Visit(*row) for row in store.visits(site)] if with_visits else []
    floors = {*store.floors(site), *(each.floor for each in details.names())}
    if details.outlines:
        visits = [_with_drawn_room(visit, details) for visit in visits]
    return SiteListing(
        *(
            site,
            str(details.name),
            store.revision(site),
            details.geo and list(details.geo),
            details.plans,
            store.image_ids(site),
        ),
        *(details.outlines, details.ignored, details.ignored_names, _rooms(store, site, details)),
        sorted(filter(None, floors)),
        visits,
    )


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
    return Points([Point(*row) for row in store.points(sites.find(store, request.site))])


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
