"""Which sites are one building: for a new recording or import, and for training."""

from collections.abc import Collection, Iterable

from kfdad.positioning.training.survey import MAX_ACCESS_POINTS
from kfdad.records import router_of
from kfdad.service.surveys import sites
from kfdad.site import Site
from kfdad.storage.store import Store

# A phone's hotspot goes everywhere, so one shared router does not make two buildings one.
_MIN_SHARED_ROUTERS = 2
# Of the routers of the smaller side: to be the same site, and to be worth telling apart in one model.
_SAME_SITE_SHARE = 0.25
_OVERLAP_SHARE = 0.1


def _routers(bssids: Iterable[str]) -> set[str]:
    return set(map(router_of, bssids))


def _in_use(store: Store, site: int) -> set[str]:
    details = store.details(site)
    return {bssid for bssid, ssid in store.networks(site).items() if not details.ignores(bssid, ssid)}


def _linked(ours: set[str], theirs: set[str], share: float) -> bool:
    """Where one router is all that there is to hear, it has to do."""
    shared, fewer = len(ours & theirs), min(len(ours), len(theirs))
    return shared >= max(min(_MIN_SHARED_ROUTERS, fewer), share * fewer, 1)


def is_same_site(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    """By their BSSIDs."""
    return _linked(_routers(ours), _routers(theirs), _SAME_SITE_SHARE)


def sites_hearing(store: Store, bssids: Collection[str], travellers: Collection[str] = ()) -> list[int]:
    """The sites that these networks belong to, the best first. Adopted networks count, and travelling ones do not."""
    heard, shared = _routers(bssids) - _routers(travellers), {}
    for site in store.names():
        known = _routers(_in_use(store, site) | store.learned(site).new_networks()) - _routers(travellers)
        if _linked(heard, known, _SAME_SITE_SHARE):
            shared[site] = len(heard & known)
    return sorted(shared, key=lambda site: -shared[site])


def choose_site(
    store: Store, name: str | None, bssids: Collection[str], travellers: Collection[str] = ()
) -> int | None:
    """For new scans: the named site, or one that shares networks, or one that only awaits its first; else None.

    It may be one that was undone.
    """
    names = store.names()
    awaiting = (site for site in names if not (store.details(site).plans or store.has_scans(site)))
    undone = (
        site
        for site, last_name in sites.undone_sites(store).items()
        if (name is None or sites.is_automatic(last_name)) and is_same_site(bssids, store.networks(site, past_too=True))
    )
    if name:
        return sites.named(names, name) or sites.named(store.last_names(), name) or next(undone, None)
    return next(iter(sites_hearing(store, bssids, travellers)), None) or next(awaiting, None) or next(undone, None)


def is_plain(site: Site) -> bool:
    """Nobody has named it or drawn on it, so nothing says that it should stay apart."""
    return sites.is_automatic(site.name) and not (site.geo or site.plans or site.outlines)


def join(store: Store, kept: int, ended: int) -> None:
    """Move a plain site's scans into another, as a change of its own."""
    details, other, spellings = store.details(kept), store.details(ended), sites.spellings(store, kept)
    edit = store.begin(kept, f"joining the site {other.name} to {details.name}", joined=ended)
    ending = edit._replace(site=ended)
    for entry in store.entries(ended):
        store.remove(ending, entry.key)
        store.put(edit, entry._replace(place=spellings.of(entry.place)))
    details.absorb(other)
    store.describe(edit, details)
    store.describe(ending, Site())
    store.begin_era(edit, store.learned(kept).merged(store.learned(ended)))
    store.finish(edit)
    sites.check_limits(store, kept)


def groups(store: Store, surveyed: Collection[int]) -> list[tuple[int, ...]]:
    """Sites that overlap are trained as one model, which can then tell their places apart."""
    networks = {site: _in_use(store, site) for site in surveyed} if len(surveyed) > 1 else {}
    routers = {site: _routers(bssids) for site, bssids in networks.items()}
    found: list[tuple[int, ...]] = []
    for site in sorted(surveyed):
        group: tuple[int, ...] = (site,)
        for other in [each for each in found if any(_linked(routers[site], routers[n], _OVERLAP_SHARE) for n in each)]:
            if len(set().union(*(networks[each] for each in group + other))) <= MAX_ACCESS_POINTS:
                found.remove(other)
                group += other
        found.append(tuple(sorted(group)))
    return sorted(found)
