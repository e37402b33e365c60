"""Store a site file: add what is new in it, or make a site what it says."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kfdad.errors import InputError
from kfdad.names import Spellings, commonest_first, same
from kfdad.positioning.training.survey import MAX_ACCESS_POINTS, with_visits
from kfdad.protocol import Imported
from kfdad.records import Place
from kfdad.service.surveys import linking, sites
from kfdad.service.surveys.request import Request
from kfdad.site import Site
from kfdad.storage.offer import Offer
from kfdad.storage.sitefile import SiteFile
from kfdad.storage.store import Entry, Origin, Store
from kfdad.words import counted

_MAX_CONFLICTS = 10
_ROUNDING_M = 0.05


def import_site(store: Store, request: Request) -> Imported:
    return _Import(store, request).run()


def _name_of(place: Place) -> str:
    return place.room or f"{place.x:g},{place.y:g} on floor {place.floor}"


def _alike(place: Place, other: Place) -> bool:
    """Points that came through another origin are rounded twice."""
    near = math.hypot((place.x or 0) - (other.x or 0), (place.y or 0) - (other.y or 0)) < _ROUNDING_M
    return near and place[2:] == other[2:] and (place.x is None) == (other.x is None)


class _Import:
    def __init__(self, store: Store, request: Request) -> None:
        self._store, self._wanted = store, request.site
        self._source = source = SiteFile(request.body, "the import")
        self._replacing = bool(request.get("replace"))
        # A scan log says nothing of plans and drawings, and so takes none away.
        self._mirroring = self._replacing and not request.get("scans_only")
        self._whole = not request.get("scans_only")
        self._bssids: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._conflicts: dict[str, None] = {}
        self._offer = Offer(store, self._entries())

        site = self._choose_site()
        self._is_new = site not in store.names()
        file = request.optional_name("file") or "a file"
        what = f"replacing the site with {file}" if self._replacing and not self._is_new else f"the import of {file}"
        self._edit = sites.begin(store, site, what, self._wanted or source.site.name)
        self._site = self._edit.site
        self._before = store.details(self._site)
        offered = commonest_first(entry.place for entry in self._offer) + source.site.names()
        own = store.labels(self._site) + self._before.names()
        self._spellings = Spellings(offered + own if self._replacing else own + offered)

    def _entries(self) -> Iterator[Entry]:
        visits: dict[str | None, int] = {}
        for scan in with_visits(scan for scan in self._source.scans() if scan.place and scan.readings):
            self._bssids.update(reading.bssid for reading in scan.readings)
            if len(self._bssids) > MAX_ACCESS_POINTS:
                raise InputError(f"the import has over {MAX_ACCESS_POINTS:,} access points; split it into sites")
            self._counts["offered"] += 1
            yield sites.check_size(
                self._store.entry_for(scan, visits.setdefault(scan.visit, len(visits)), Origin.IMPORTED)
            )

    def _choose_site(self) -> int | None:
        """A replacement takes things away, so it never goes by sound alone to a site that has another name."""
        store, name = self._store, self._source.site.name
        if self._wanted:
            return linking.choose_site(store, self._wanted, self._bssids)
        names = store.names()
        namesake = None if sites.is_automatic(name) else sites.named(names, name)
        sharing = next((site for site in names if self._offer.visits_in(site)), None)
        if namesake and (self._replacing or namesake in linking.sites_hearing(store, self._bssids)):
            return namesake
        site = sharing or linking.choose_site(store, None, self._bssids)
        is_another = not (sharing or sites.is_automatic(name) or sites.is_automatic(names.get(site or 0)))
        return None if self._replacing and is_another else site

    def run(self) -> Imported:
        store, edit, counts = self._store, self._edit, self._counts
        self._take_scans()
        self._review_other_scans()
        self._offer.end()
        self._take_details()
        store.count_added(edit, counts["added"])
        if changed := store.finish(edit):
            sites.check_limits(store, self._site)
            # These two follow a change but are none, or a laptop that learns would never be found up to date.
            store.begin_era(edit, store.learned(self._site).merged(self._source.learned()))
            if self._source.revision:
                store.set_imported_revision(edit, self._source.revision)
        store.cache_revisions()
        return Imported(
            *(store.names()[self._site], changed, self._is_new, store.revision(self._site)),
            scans=counts["added"],
            duplicates=counts["offered"] - counts["added"] - counts["updated"],
            updated=counts["updated"],
            removed=counts["removed"],
            kept=counts["kept"],
            conflicts=list(self._conflicts),
        )

    def _take_scans(self) -> None:
        store, source = self._store, self._source.site
        visits = defaultdict(itertools.count(store.next_visit()).__next__, self._offer.visits_in(self._site))
        for offered in self._offer:
            place = offered.place if self._mirroring else self._before.in_own_metres(offered.place, source)
            entry = offered._replace(place=self._spellings.of(place), visit=visits[offered.visit])
            stored = store.entry(self._site, entry.key)
            if stored is None:
                store.put(self._edit, entry)
                self._counts["added"] += 1
            elif self._replacing and stored != (entry := entry._replace(origin=stored.origin)):
                store.put(self._edit, entry)
                self._counts["updated"] += 1
            elif not any(_alike(entry.place, each) for each in (stored.place, self._before.with_room(stored.place))):
                self._conflict(f"it has {_name_of(entry.place)} where the site has {_name_of(stored.place)}")

    def _review_other_scans(self) -> None:
        """Those of the site that the file lacks."""
        store, counts = self._store, self._counts
        is_revision = self._whole and counts["added"] < counts["offered"]
        if self._is_new or not (self._replacing or is_revision):
            return
        for entry in store.entries(self._site):
            if entry.key in self._offer:
                continue
            if not self._replacing:
                counts["lacking"] += entry.origin == Origin.IMPORTED
            elif entry.origin == Origin.IMPORTED:
                store.remove(self._edit, entry.key)
                counts["removed"] += 1
            else:
                counts["kept"] += 1
                if (place := self._spellings.of(entry.place)) != entry.place:
                    store.put(self._edit, entry._replace(place=place))
        if counts["lacking"]:
            self._conflict(f"it lacks {counted(counts['lacking'], 'scan')} that an earlier import brought")

    def _spelled(self, site: Site) -> Site:
        def floor(name: str) -> str:
            return str(self._spellings.of(Place(floor=name)).floor)

        outlines = [
            each._replace(floor=floor(each.floor), room=str(self._spellings.of(Place(room=each.room)).room))
            for each in site.outlines
        ]
        return replace(site, outlines=outlines, plans={floor(name): plan for name, plan in site.plans.items()})

    def _take_details(self) -> None:
        store, before, source = self._store, self._before, self._spelled(self._source.site)
        if self._mirroring:
            details = replace(source, name=self._name())
        else:
            details = replace(before)
            details.absorb(source)
            self._compare_drawings(details, source)
        for floor in before.plans.keys() - details.plans.keys():
            store.set_image(self._edit, floor, None)
        for name, image in self._source.images():
            floor = str(self._spellings.of(Place(floor=name)).floor)
            if floor in details.plans and (self._mirroring or floor not in before.plans):
                store.set_image(self._edit, floor, image)
            elif store.images(self._site, floor).get(floor) != image:
                self._conflict(f"it has another plan of floor {floor}")
        store.describe(self._edit, details)

    def _name(self) -> str | None:
        name = self._source.site.name
        if self._wanted or sites.is_automatic(name):
            return self._before.name
        return name if sites.named(self._store.names(), name) in (None, self._site) else self._before.name

    def _compare_drawings(self, details: Site, source: Site) -> None:
        for floor, plan in source.plans.items():
            if details.plans.get(floor) != plan:
                self._conflict(f"it has another plan of floor {floor}")
        for outline in source.outlines:
            if outline not in details.outlines:
                self._conflict(f"it draws {outline.room} differently")
        if self._whole and self._counts["added"] < self._counts["offered"]:  # so it is a revision of this very site
            for outline in details.outlines:
                if outline not in source.outlines and not any(
                    same(outline.room, each.room) for each in source.outlines
                ):
                    self._conflict(f"it does not draw {outline.room}")
            if source.geo and source.geo != details.geo:
                self._conflict("it has another geo-reference")
            if not same(self._name(), details.name):
                self._conflict(f"it calls the site {source.name}")

    def _conflict(self, text: str) -> None:
        if len(self._conflicts) < _MAX_CONFLICTS:
            self._conflicts[text] = None
