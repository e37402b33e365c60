"""Which sites are one building: for a new recording or import, and for training."""

import re
from collections.abc import Collection, Iterable

from kfdad.positioning.training.survey import MAX_ACCESS_POINTS
from kfdad.records import router_of
from kfdad.storage.site import Site
from kfdad.storage.store import Selection, Store

# A phone's hotspot goes everywhere, so one shared router does not make two buildings one.
_MIN_SHARED_ROUTERS = 2
# Of the routers of the smaller side: to be the same site, and to be worth telling apart in one model.
_SAME_SITE_SHARE = 0.25
_OVERLAP_SHARE = 0.1


def _routers(bssids: Iterable[str]) -> set[str]:
    return set(map(router_of, bssids))


def _in_use(store: Store, site: int, details: Site) -> set[str]:
    return {bssid for bssid, ssid in store.networks(site).items() if not details.ignores(bssid, ssid)}


def _linked(ours: set[str], theirs: set[str], share: float) -> bool:
    """Where one router is all that there is to hear, it has to do."""
    shared, fewer = len(ours & theirs), min(len(ours), len(theirs))
    return shared >= max(min(_MIN_SHARED_ROUTERS, fewer), share * fewer, 1)


def sites_hearing(store: Store, bssids: Collection[str], travellers: Collection[str] = ()) -> list[int]:
    """The sites that these networks belong to, the best first. Adopted networks count, and travelling ones do not."""
    heard, shared = _routers(bssids) - _routers(travellers), {}
    for site, details in store.sites().items():
        known = _routers(_in_use(store, site, details) | store.learned(site).new_networks()) - _routers(travellers)
        if _linked(heard, known, _SAME_SITE_SHARE):
            shared[site] = len(heard & known)
    return sorted(shared, key=lambda site: -shared[site])


def choose_site(
    store: Store, name: str | None, bssids: Collection[str], travellers: Collection[str] = ()
) -> int | None:
    """For new scans: the named site, or one that shares networks, or one that only awaits its first; else None."""
    if name:
        return store.named(name)
    awaiting = (
        site for site, details in store.sites().items() if not (details.plans or store.count(site, Selection()))
    )
    return next(iter(sites_hearing(store, bssids, travellers)), None) or next(awaiting, None)


def is_plain(site: Site) -> bool:
    """Nobody has named it or drawn on it, so nothing says that it should stay apart."""
    return bool(re.fullmatch(r"site-\d+", str(site.name))) and not (site.geo or site.plans or site.outlines)


def groups(store: Store, sites: Collection[int]) -> list[tuple[int, ...]]:
    """Sites that overlap are trained as one model, which can then tell their places apart."""
    details = store.sites()
    networks = {site: _in_use(store, site, details[site]) for site in sites} if len(sites) > 1 else {}
    routers = {site: _routers(bssids) for site, bssids in networks.items()}
    found: list[tuple[int, ...]] = []
    for site in sorted(sites):
        group: tuple[int, ...] = (site,)
        for other in [each for each in found if any(_linked(routers[site], routers[n], _OVERLAP_SHARE) for n in each)]:
            if len(set().union(*(networks[each] for each in group + other))) <= MAX_ACCESS_POINTS:
                found.remove(other)
                group += other
        found.append(tuple(sorted(group)))
    return sorted(found)
