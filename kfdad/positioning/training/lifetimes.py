"""Find the access points that were put up or taken down between one visit and another.

One that no earlier visit heard, although some should have, did not exist yet; and likewise for later visits and one
that is gone. A visit should hear what another heard clearly at the same place, or at a place with much the same
networks. Erring towards a short life costs little, since it only stops some silences from counting.
"""

from dataclasses import replace

import numpy as np

from kfdad.positioning.features import TINY, Array
from kfdad.positioning.model import Fingerprints, spans
from kfdad.positioning.training.survey import Survey

# Before any evidence: the chance of a change between visits on one day, and an access point's usual life.
_SAME_DAY_CHANCE = 0.004
_LIFE_S = 3 * 365 * 86_400.0
# Routers are often replaced together. The share that changed at a visit is believed against this many that did not.
_STEADY_NETWORKS = 4.0
_ROUNDS = 6
# A network that is new at one visit and never heard again may well have been passing by.
_PASSING_CHANCE = 0.25
# One that the tracker has found to be new, or gone.
_NOTICED_CHANCE = 0.5
_LIKELY = 0.2
# These bound the work: the networks compared between two stands, and the visits whose silence is counted.
_WITNESSES = 24
_SILENT_VISITS = 4
_MIN_SHARE = 0.1
# Even at one spot a level varies by about this much, and one scan in twenty misses a loud network.
_SAME_SPOT_DB = 4.0
_MISS_CHANCE = 0.05
_MAX_CERTAINTY = 0.999


def with_lifetimes(survey: Survey) -> Survey:
    stands, visit, scans, _ = survey.stands()
    comparison = _Comparison(stands, scans, len(survey.bssids))
    new, gone = (np.array([bssid in noticed for bssid in survey.bssids]) for noticed in (survey.new, survey.gone))
    born = _changed(comparison, visit, 1, np.where(new, _NOTICED_CHANCE, _SAME_DAY_CHANCE)) > _LIKELY
    visits = np.bincount(
        np.unique(stands.ap.astype(np.int64) * len(visit) + visit[comparison.row]) // len(visit), minlength=len(born)
    )
    gone_chance = _changed(
        comparison,
        visit,
        -1,
        np.select([gone, born & (visits == 1)], [_NOTICED_CHANCE, _PASSING_CHANCE], _SAME_DAY_CHANCE),
    )
    died = gone_chance > _LIKELY
    # A whole visit counts as within the life of what any of its scans heard.
    lives_s = []
    for changed, extreme, never in ((born, np.minimum, np.inf), (died, np.maximum, -np.inf)):
        of_visit_s, of_ap_s = np.full(survey.visit.max() + 1, never), np.full(len(changed), never)
        extreme.at(of_visit_s, survey.visit, survey.scans.time_s)
        extreme.at(of_ap_s, survey.scans.ap, of_visit_s[survey.visit[survey.scans.row_of_entry()]])
        lives_s.append(np.where(changed, of_ap_s, -never))
    return replace(
        survey, networks=survey.networks._replace(born_s=lives_s[0], died_s=lives_s[1], gone_chance=gone_chance * died)
    )


def _changed(comparison: "_Comparison", visit: Array, direction: int, least_chance: Array) -> Array:
    """[access points] the chance of having been born during the survey or, with time running backwards, of dying."""
    stands, row, count = comparison.stands, comparison.row, comparison.ap_count
    time_s, first_s = direction * stands.time_s, np.full(count, np.inf)
    np.minimum.at(first_s, stands.ap, time_s[row])
    place_first_s = np.full(stands.place.max() + 1, np.inf)
    np.minimum.at(place_first_s, stands.place, time_s)
    # Each is judged where it is clearest, and by choice at a place that was visited before it was first heard.
    revisited = place_first_s[stands.place[row]] < first_s[stands.ap]
    order = np.argsort(stands.presence * (stands.dbm - comparison.floor_dbm) * (1 + 3 * revisited), kind="stable")
    clearest = np.zeros(count, np.intp)
    clearest[stands.ap[order]] = order

    odds, prior = np.zeros(count), least_chance.copy()
    late = np.flatnonzero(np.isfinite(first_s) & (first_s > time_s.min()))
    for ap in late[np.argsort(clearest[late])].tolist():
        others, would_hear = comparison.would_hear(int(clearest[ap]))
        silent = np.flatnonzero(time_s[others] < first_s[ap])
        odds[ap] = 1
        if len(silent):
            silent = silent[np.argsort(-would_hear[silent])[: 8 * _SILENT_VISITS]]
            silent = silent[np.sort(np.unique(visit[others[silent]], return_index=True)[1])[:_SILENT_VISITS]]
            odds[ap] = 1 / np.prod(1 - would_hear[silent])
            prior[ap] += min((first_s[ap] - time_s[others[silent[0]]]) / _LIFE_S, 0.5)

    # Expectation-maximisation of each visit's share of changed networks.
    heard, its_visit = np.bincount(visit[row], stands.presence) / np.bincount(visit), visit[row[clearest]]
    chance = np.minimum(prior, 0.5)
    for _ in range(_ROUNDS):
        posterior = chance * odds / (chance * odds + 1 - chance)
        share = np.bincount(its_visit, posterior**1.5, len(heard)) / (heard + _STEADY_NETWORKS)
        chance = np.minimum(prior + share[its_visit], 0.5)
    return posterior


class _Comparison:
    """Holds one stand at a time against all those that share networks with it."""

    def __init__(self, stands: Fingerprints, scans: Array, ap_count: int) -> None:
        self.stands, self.row, self.ap_count = stands, stands.row_of_entry(), ap_count
        self.floor_dbm = float(np.percentile(stands.dbm, 10))
        self._start, self._order = stands.by_access_point(ap_count)
        self._certainty = np.minimum(1 - _MISS_CHANCE**scans, _MAX_CERTAINTY)
        self._stand = -1

    def would_hear(self, entry: int) -> tuple[Array, Array]:
        """Other stands, and the chance that each would hear what one stand heard in this entry."""
        if self.row[entry] != self._stand:
            self._compare(int(self.row[entry]))
        margin = (self.stands.dbm[entry] - self.floor_dbm) / self._spread_db
        # The logistic curve that is nearest to the normal distribution's.
        return self._others, min(self.stands.presence[entry], 1) * self._share / (1 + np.exp(-1.7 * margin))

    def _compare(self, stand: int) -> None:
        stands = self.stands
        own = np.arange(stands.start[stand], stands.start[stand + 1])
        own = own[np.argsort(stands.dbm[own])][:: len(own) // _WITNESSES + 1]
        start, entries = spans(self._start, stands.ap[own])
        theirs, ours = self._order[entries], np.repeat(own, np.diff(start))
        both = np.minimum(stands.presence[theirs], stands.presence[ours])
        shared, squares = (
            np.bincount(self.row[theirs], weights, len(stands.place))
            for weights in (both, both * (stands.dbm[theirs] - stands.dbm[ours]) ** 2)
        )
        share = np.where(stands.place == stands.place[stand], 1, (shared / stands.presence[own].sum()) ** 2)
        self._stand, self._others = stand, np.flatnonzero(share > _MIN_SHARE)
        self._share = (share * self._certainty)[self._others]
        self._spread_db = np.sqrt(squares[self._others] / (shared[self._others] + TINY) + _SAME_SPOT_DB**2)
