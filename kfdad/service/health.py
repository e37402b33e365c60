"""How each site is doing, and why the latest fix is what it is: the replies behind `doctor`, `learn` and `why`."""

from typing import Any

from kfdad.positioning.tracking.explanation import explain
from kfdad.positioning.upkeep.changes import Status, changes
from kfdad.records import plain
from kfdad.service.engine import Engine
from kfdad.service.library import Library
from kfdad.storage.site import Site

_TRAVELLING, _IGNORED, _IN_USE = "travelling", "ignored", "in use"


def site_health(library: Library, site: int, details: Site, ssids: dict[str, str | None]) -> dict[str, Any]:
    """`ssids` has the networks of its survey."""
    health: dict[str, Any] = {"failure": library.failures.get(site)}
    networks: dict[str, dict[str, Any]] = {
        bssid: {"bssid": bssid, "ssid": ssids.get(bssid), "status": _IN_USE} for bssid in (*ssids, *details.ignored)
    }
    if loaded := library.loaded(site):
        number, model = loaded.group.index(site), loaded.file.model
        found = changes(loaded.site.learner, model, number)
        health |= plain(loaded.file.findings[number]) | {"offset_db": found.offset_db, "weak": found.weak}
        health["reliable"] = not found.weak
        for each in found.networks:
            networks[each.bssid] = plain(each._replace(ssid=each.ssid or ssids.get(each.bssid)))
        for bssid in networks.keys() & set(model.travellers):
            networks[bssid]["status"] = _TRAVELLING
    for network in networks.values():
        network["ignored"] = details.ignores(network["bssid"], network["ssid"])
        network["status"] = _IGNORED if network["ignored"] else network["status"]
    unheard = sorted(set(details.ignored_names) - set(ssids.values()))
    listed: list[dict[str, Any]] = [
        *networks.values(),
        *({"bssid": None, "ssid": name, "status": _IGNORED, "ignored": True} for name in unheard),
    ]
    by_status = {
        str(status): [each for each in listed if each["status"] == status] for status in (*Status, _TRAVELLING)
    }
    return health | by_status | {"networks": listed}


async def why(engine: Engine) -> dict[str, Any]:
    fix = await engine.fresh_fix()
    reasoning = engine.tracker.reasoning if fix.state != "unavailable" else None
    nothing = {"candidates": [], "unsurveyed": 0.0, "elsewhere": float(fix.state == "unknown"), "unused": []}
    return {"fix": fix.to_dict(), **(plain(explain(reasoning)) if reasoning else nothing)}
