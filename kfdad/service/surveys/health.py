"""How each site is doing: the replies behind `doctor`, `learn` and `survey networks`."""

from kfdad.positioning.upkeep.changes import Status, changes
from kfdad.protocol import Health, Network, SiteHealth
from kfdad.service.surveys.library import Library
from kfdad.storage.recovery import read_damage

_TRAVELLING, _IGNORED, _IN_USE = "travelling", "ignored", "in use"


async def health(library: Library) -> Health:
    await library.settled()
    names = await library.keeper.transact(lambda store: store.names())
    sites = {name: await site_health(library, site) for site, name in names.items()}
    lost = [label.name for each in library.stranded() for label in each.file.model.sites]
    return Health(sites, read_damage(library.state_dir), lost, library.trouble)


async def site_health(library: Library, site: int) -> SiteHealth:
    details, ssids = await library.keeper.transact(lambda store: (store.details(site), store.networks(site)))
    result = SiteHealth(library.failures.get(site))
    networks = {bssid: Network(bssid, ssids.get(bssid), _IN_USE) for bssid in (*ssids, *details.ignored)}
    if loaded := library.loaded(site):
        number, model = loaded.group.index(site), loaded.file.model
        found = changes(loaded.site.learner, model, number)
        result = result._replace(trained=True, reliable=not found.weak, weak=found.weak, offset_db=found.offset_db)
        result = result._replace(**loaded.file.findings[number]._asdict())
        for bssid, ssid, status, near, shift_db in found.networks:
            networks[bssid] = Network(bssid, ssid or ssids.get(bssid), status, False, near, shift_db)
        for bssid in networks.keys() & set(model.travellers):
            networks[bssid] = networks[bssid]._replace(status=_TRAVELLING)
    listed = [
        each._replace(status=_IGNORED, ignored=True) if details.ignores(bssid, each.ssid) else each
        for bssid, each in networks.items()
    ]
    listed += [Network(None, name, _IGNORED, True) for name in sorted(set(details.ignored_names) - set(ssids.values()))]

    def having(status: str) -> list[Network]:
        return [each for each in listed if each.status == status]

    return result._replace(
        gone=having(Status.GONE),
        changed=having(Status.CHANGED),
        new=having(Status.NEW),
        adopted=having(Status.ADOPTED),
        travelling=having(_TRAVELLING),
        networks=listed,
    )
