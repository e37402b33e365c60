"""Choose the few channels that tell the places around here apart."""

from collections.abc import Sequence

import numpy as np

from kfdad.positioning.features import strength
from kfdad.positioning.tracking.matcher import Evidence
from kfdad.positioning.tracking.site import Site
from kfdad.positioning.tracking.window import average_of_one
from kfdad.records import Channels, Reading, is_probed

# Radar and 6 GHz channels may not be probed, so a card waits there for a beacon.
_PROBE_S = 0.06
_LISTEN_S = 0.11
# Flattens the likelihood, to take in the places that a walker will reach next.
_LOOK_AROUND = 0.6
_MIN_KNOWN_SHARE = 0.8
_ENOUGH_SHARE = 0.92


def dwell_s(mhz: int) -> float:
    """About how long a scan stays on this channel, by mac80211's timings."""
    return _LISTEN_S if 5250 < mhz < 5730 or mhz > 5900 else _PROBE_S


def evidence_of_link(sites: Sequence[Site], link: Reading) -> tuple[Site, Evidence] | None:
    """Where the laptop may be, by nothing but the access point to which it is connected."""
    for site in sites:
        if seen := site.observe(average_of_one(link)):
            return site, site.matcher.weigh(seen)
    return None


def telling_channels(site: Site, evidence: Evidence, budget_s: float) -> Channels:
    """The most telling channels that fit the budget, or None if the channels are not known."""
    cluster = evidence.cluster
    nearby = evidence.likelihood[np.searchsorted(evidence.places, cluster.places)] ** _LOOK_AROUND
    nearby /= nearby.sum()
    features = cluster.levels.presence[:-1] * strength(cluster.levels.dbm[:-1], 2)
    variance = np.maximum(features**2 @ nearby - (features @ nearby) ** 2, 0)
    channels, channel = np.unique(site.mhz[cluster.aps], return_inverse=True)
    # Roots, so that one loud access point does not decide. Loudness breaks ties in a site of one place.
    worth = np.bincount(channel, np.sqrt(variance) + 0.1 * features @ nearby)
    if worth[channels > 0].sum() <= _MIN_KNOWN_SHARE * worth.sum():
        return None
    chosen, wanted = [], _ENOUGH_SHARE * worth.sum()
    offers = zip(worth.tolist(), channels.tolist(), strict=True)
    for value, mhz in sorted(offers, key=lambda offer: -offer[0] / dwell_s(offer[1])):
        if mhz and is_probed(mhz) and wanted > 0 and dwell_s(mhz) <= budget_s:
            budget_s, wanted = budget_s - dwell_s(mhz), wanted - value
            chosen.append(mhz)
    return tuple(sorted(chosen)) or None
