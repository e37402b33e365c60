"""Why the latest fix came out as it did: the likeliest places, and the networks that speak for and against each."""

import numpy as np

from kfdad.positioning.features import Array
from kfdad.positioning.tracking.answer import LISTED_ROOMS, room_chances
from kfdad.positioning.tracking.tracker import Reasoning
from kfdad.reports import Candidate, Explanation, Witness

# A level at one spot stays within about this of its survey.
_AGREEING_DB = 6.0
# Below these shares of a place's scans, a network is not expected there; and is not missed.
_EXPECTED, _MISSED = 0.1, 0.6
_MIN_PROBABILITY = 0.005
_LEAST_CANDIDATES = 2


def explain(reasoning: Reasoning) -> Explanation:
    site, average, evidence, belief, result = reasoning
    model = site.model
    ranked = [(result.place, belief.surveyed)] if result.place >= 0 else []
    if model.rooms and len(belief.places):
        chances = room_chances(model, belief.places, belief.probability)
        # Rivals that the belief has all but dropped are still of interest.
        places = np.concatenate(
            [belief.places[np.argsort(-belief.probability)], evidence.places[np.argsort(-evidence.likelihood)]]
        )
        best: dict[int, int] = {}
        for room, place in zip(model.places.room[places].tolist(), places.tolist(), strict=True):
            best.setdefault(room, place)
        rooms = sorted(best, key=lambda room: -chances[room])[:LISTED_ROOMS]
        ranked = [(best[room], float(chances[room])) for room in rooms]
        ranked = ranked[: max(sum(chance >= _MIN_PROBABILITY for _, chance in ranked), _LEAST_CANDIDATES)]
    used = {site.learner.grafts.bssids[ap] for ap in evidence.seen.aps.tolist()}
    heard = sorted(zip(average.dbm.tolist(), average.bssids, strict=True), reverse=True)
    return Explanation(
        [_candidate(reasoning, place, chance) for place, chance in ranked],
        round(belief.unsurveyed, 3),
        round(max(1 - belief.surveyed - belief.unsurveyed, 0), 3),
        [Witness(bssid, average.ssids.get(bssid), round(dbm), None) for dbm, bssid in heard if bssid not in used],
    )


def _candidate(reasoning: Reasoning, place: int, chance: float) -> Candidate:
    site, average, (seen, *_), *_ = reasoning
    model, cluster = site.model, reasoning.evidence.cluster
    if place not in cluster.places:
        cluster = site.matcher.cluster(int(model.clusters.core[place]))
    levels, column = cluster.levels, int(np.searchsorted(cluster.places, place))
    aps = np.union1d(seen.aps, cluster.aps)
    rows, heard_dbm = cluster.row_of_ap[aps], np.full(len(aps), np.nan)
    heard_dbm[np.searchsorted(aps, seen.aps)] = seen.dbm
    expected_dbm, presence, heard = levels.dbm[rows, column], levels.presence[rows, column], ~np.isnan(heard_dbm)
    listened = np.ones(len(aps), bool) if seen.blind is None else seen.blind[aps] < 0.5
    known = np.ones(len(aps), bool) if levels.known is None else levels.known[rows, column] > 0.5

    # A silent network is as far off as if it had been heard at the noise floor.
    off_db = np.abs(np.where(heard, heard_dbm, site.learner.card.floor_dbm) - expected_dbm)
    agreeing = heard & known & (presence > _EXPECTED) & (off_db <= _AGREEING_DB)
    opposing = known & (off_db > _AGREEING_DB) & (heard | (listened & (presence > _MISSED)))
    # An agreeing level says more, the further it is from what the other places expect.
    elsewhere_db = np.abs(np.nan_to_num(heard_dbm)[:, None] - levels.dbm[rows]).mean(axis=1)

    def witnesses(chosen: Array, force: Array) -> list[Witness]:
        order = np.flatnonzero(chosen)[np.argsort(-force[chosen], kind="stable")]
        order = order[np.sort(np.unique(site.learner.amendments.router[aps[order]], return_index=True)[1])]
        found = []
        for each in order.tolist():
            bssid, card_db = site.learner.grafts.bssids[aps[each]], float(site.correction_db[aps[each]])
            as_heard = round(average.dbm[average.bssids.index(bssid)]) if heard[each] else None
            as_expected = round(expected_dbm[each] + card_db) if presence[each] > _EXPECTED else None
            found.append(Witness(bssid, average.ssids.get(bssid), as_heard, as_expected))
        return found

    point_m, floor, room, label = (each.item() for each in model.places.take(np.array([place])))
    x, y = (None, None) if np.isnan(point_m) else (round(point_m.real, 2), round(point_m.imag, 2))
    where = model.rooms[room] if room >= 0 else None, model.floors[floor] if floor >= 0 else None, x, y
    speaking = witnesses(agreeing, elsewhere_db - off_db), witnesses(opposing, off_db)
    return Candidate(model.sites[label].name, *where, round(min(chance, 0.99), 3), *speaking)
