"""One model, with what it has learned since: it weighs what was heard, and takes lessons."""

import numpy as np

from kfdad.positioning.features import LOUDEST_DBM, TINY, Array, Observation, strength, voices
from kfdad.positioning.model import Model
from kfdad.positioning.tracking.matcher import CACHE_BYTES, Evidence, Matcher, Matching
from kfdad.positioning.tracking.window import Average, channel_index
from kfdad.positioning.upkeep.learner import Learner
from kfdad.positioning.upkeep.lesson import Lesson
from kfdad.records import router_of

# Less doubt than this about every access point is not worth the time.
_MIN_BLIND = 0.1
# Another card is suspected from this offset on, and believed if the logarithms of the fit improve by this much.
_OTHER_CARD_DB = 3.0
_CLEARLY_BETTER = 0.1


class Site:
    def __init__(self, model: Model, cache_bytes: int = CACHE_BYTES, stages: Matching | None = None) -> None:
        self.model, self.matcher = model, Matcher(model, cache_bytes, stages)
        self._travellers = set(model.travellers)
        self._ignored_names = {name for label in model.sites for name in label.ignored_names}
        self.restore(Learner(model))

    def restore(self, learner: Learner) -> None:
        self.learner = learner
        # The channel on which each access point was last heard, or 0.
        self.mhz = np.pad(self.model.networks.mhz, (0, len(learner.grafts.bssids) - len(self.model.bssids)))
        self._catch_up(amended=True)

    def _catch_up(self, amended: bool) -> None:
        learner = self.learner
        if amended:
            self.matcher.amend(learner.amendments)
            self._index = {learner.grafts.bssids[ap]: ap for ap in np.flatnonzero(learner.usable).tolist()}
        doubt = learner.absences.chances() * learner.usable
        self._doubt = doubt if doubt.max() > _MIN_BLIND else None
        self.correction_db = np.full(len(doubt), learner.card.offset_db, np.float32)
        self.correction_db[: len(self.model.bssids)] += learner.card.correction_db

    def observe(self, average: Average) -> Observation | None:
        """As the survey's card would have heard it on the survey's day; None if the site knows none of it."""
        index = self._index
        numbers = [index.get(bssid, -1) for bssid in average.bssids]
        if max(numbers, default=-1) < 0:
            return None
        aps, dbm, presence, mhz = np.array(numbers, np.intp), average.dbm, average.presence, average.mhz
        strangers = stranger_loudness = 0.0
        if -1 in numbers:
            known = (aps >= 0).nonzero()[0]
            strangers, stranger_loudness = self._strangers(average, numbers)
            aps, dbm, presence, mhz = aps[known], dbm[known], presence[known], mhz[known]
        if mhz[0] and mhz.all():
            self.mhz[aps] = mhz
        blind = self._doubt
        if average.listened is not None or average.masked:
            blind = np.maximum(1 - self._listened(average), 0 if blind is None else blind)
        if blind is not None:
            blind = blind.copy()
            blind[aps] = 0
        dbm, router = np.minimum(dbm - self.correction_db[aps], LOUDEST_DBM), self.learner.amendments.router[aps]
        return Observation(aps, router, dbm, presence, voices(router, presence), blind, strangers, stranger_loudness)

    def weigh(self, seen: Observation) -> Evidence:
        """Until this card has been compared with the survey's, a scan may be louder or fainter throughout."""
        evidence = self.matcher.weigh(seen)
        if self.learner.card.is_known or not self.model.settings.adaptive or not evidence.mapped:
            return evidence
        cluster = evidence.cluster
        offset_db = cluster.levels.best_offset_db(cluster.row_of_ap[seen.aps], seen)
        if abs(offset_db) < _OTHER_CARD_DB:
            return evidence
        rival = self.matcher.weigh(seen._replace(dbm=np.minimum(seen.dbm - offset_db, LOUDEST_DBM)))
        gain = evidence.fit.misfit + evidence.fit.novelty - rival.fit.misfit - rival.fit.novelty
        return rival if gain > _CLEARLY_BETTER else evidence

    def _strangers(self, average: Average, numbers: list[int]) -> tuple[float, float]:
        """How many unknown routers were heard, and their share of the signal."""
        features = (average.presence * strength(average.dbm, 2)).tolist()
        routers, strange, known = {}, 0.0, TINY
        for bssid, ap, presence, feature in zip(
            average.bssids, numbers, average.presence.tolist(), features, strict=True
        ):
            if ap >= 0:
                known += feature
            elif not self._ignores(bssid, average):
                routers[router_of(bssid)] = presence
                strange += feature
        return sum(routers.values()), strange / (strange + known)

    def _ignores(self, bssid: str, average: Average) -> bool:
        return bssid in self._travellers or average.ssids.get(bssid) in self._ignored_names

    def _listened(self, average: Average) -> Array:
        """[access points] the share of the scans in which it would have been a reading."""
        listened = np.ones(len(self.mhz), np.float32)
        if average.listened is not None:
            listened = average.listened[channel_index(self.mhz)]
        index = self.learner.grafts.index
        listened[[index[bssid] for bssid in average.masked if bssid in index]] = 0
        return listened

    def recognised(self, average: Average) -> None:
        """The laptop heard this somewhere in the building."""
        self._catch_up(self.learner.notice(average.bssids, average.presence * strength(average.dbm, 2)))

    def teach(self, average: Average, evidence: Evidence, place: int) -> None:
        """The laptop heard this at a place that is settled."""
        cluster, levels = evidence.cluster, evidence.cluster.levels
        expected = cluster.aps, levels.dbm[:-1, evidence.best], levels.presence[:-1, evidence.best], levels.strength
        kept = [each for each, bssid in enumerate(average.bssids) if not self._ignores(bssid, average)]
        heard = [average.bssids[each] for each in kept], average.ssids, average.dbm[kept], average.presence[kept]
        worth, offset_db = average.scans / (average.scans + 1), evidence.fit.offset_db
        amended = self.learner.learn(
            Lesson(place, cluster.places, worth, *heard, self._listened(average), offset_db, *expected)
        )
        for bssid, mhz in zip(average.bssids, average.mhz.tolist(), strict=True) if average.mhz.any() else ():
            if bssid not in self._index and (ap := self.learner.grafts.index.get(bssid)) is not None:
                self.mhz[ap] = mhz
        self._catch_up(amended)
