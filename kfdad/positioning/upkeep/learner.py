"""Learn from settled fixes, with no labels. The survey itself is never changed."""

import numpy as np

from kfdad.positioning.amendments import Amendments, Cells
from kfdad.positioning.features import LOUDEST_DBM, SILENT_DBM, Array, is_pocketed, strength
from kfdad.positioning.model import Model
from kfdad.positioning.upkeep.absences import Absences
from kfdad.positioning.upkeep.card import Card
from kfdad.positioning.upkeep.grafts import Grafts
from kfdad.positioning.upkeep.lesson import Lesson
from kfdad.positioning.upkeep.reserve import released, routers_by_place, worth_dropping
from kfdad.positioning.upkeep.successors import inherited
from kfdad.records import router_of

# A network is enrolled once this share of a stay's scans heard it, and adopted after this many lessons.
_ENROLLING_PRESENCE = 0.3
_ADOPTING_LESSONS = 3.0
# A cell is as good as a surveyed place after this many lessons.
_FULL_LESSONS = 2.0
# A scan that is this much fainter throughout explains its own silences: it may be from the floor above.
_FAINT_SCAN_DB = -5.0
# Fitting clusters anew is costly, so it waits until this share of one has changed, or the card's hearing by this much.
_STALE_SHARE = 0.08
_STALE_DB = 3.0
# Until then, a gone network already counts against no place, so dropping it is this much less urgent.
_GONE_URGENCY = 0.3
# What a silence adds to a cluster, in features: about that of a reading at -95 dBm.
_SILENCE_WORTH = 0.02


class Learner:
    def __init__(self, model: Model) -> None:
        self._model, self._surveyed, networks = model, len(model.bssids), model.networks
        self.card, self.grafts = Card(model), Grafts(model)
        spare = len(self.grafts.bssids) - self._surveyed
        self.absences = Absences(np.pad(networks.gone_chance, (0, spare)))
        self.short_lived = np.pad(networks.short_lived, (0, spare))
        self._is_new = np.arange(len(self.grafts.bssids)) >= self._surveyed
        self._travels = np.isin(self.grafts.bssids, model.travellers)
        self.lessons = 0  # since the start, of any kind
        self.review()

    def learn(self, lesson: Lesson) -> bool:
        """True if the amendments have changed."""
        self.lessons += 1
        aps = self._numbers(lesson)
        presence, dbm = np.zeros((2, len(self.grafts.bssids)), np.float32)
        presence[aps[aps >= 0]], dbm[aps[aps >= 0]] = lesson.presence[aps >= 0], lesson.dbm[aps >= 0]
        area = self.card.area_of(lesson.place)
        own = (lesson.aps < self._surveyed) & (presence[lesson.aps] > 0)
        weight = lesson.worth * lesson.expected_presence[own] * presence[lesson.aps[own]]
        self.card.heard(lesson.dbm)
        # Grafts were corrected by the card's figures, so a fix that rests on them would only confirm those.
        if not presence[self.usable & self._is_new].any():
            self.card.vote(area, lesson.aps[own], dbm[lesson.aps[own]], lesson.expected_dbm[own], 2 * weight)
        if lesson.offset_db > _FAINT_SCAN_DB:
            margin_db, worth = lesson.expected_dbm - self.card.floor_dbm, lesson.worth * lesson.listened[lesson.aps]
            self.absences.expected(area, lesson.aps, lesson.expected_presence, margin_db, worth)
        self.absences.heard(aps[aps >= 0])
        self._graft(lesson, presence, np.minimum(dbm - self.card.offset_db, LOUDEST_DBM))

        gone = self.absences.gone & ~self._gone_before
        changed = self._backlog[lesson.nearby].sum() + _GONE_URGENCY * lesson.cluster_strength @ gone[lesson.aps]
        deafness_db = max(self.card.deaf_below_dbm, SILENT_DBM) - max(self.amendments.deaf_below_dbm, SILENT_DBM)
        stale = changed > _STALE_SHARE * lesson.cluster_strength.sum() or abs(deafness_db) > _STALE_DB
        if stale:
            self.review()
        return bool(stale)

    def notice(self, bssids: list[str], features: Array) -> bool:
        """These are back, wherever in the site they were heard. True if the amendments have changed."""
        self.lessons += 1
        aps = np.array([self.grafts.index.get(bssid, -1) for bssid in bssids], np.intp)
        self.absences.heard(aps[aps >= 0])
        stale = features @ ((aps >= 0) & self._gone[aps]) > _STALE_SHARE * features.sum()
        if stale:
            self.review()
        return bool(stale)

    def adopted(self) -> Array:
        """[access points] new ones that have been heard often enough, and that say something of place."""
        cells, count = self.grafts.cells, len(self.grafts.bssids)
        heard = cells.take(cells.presence > _ENROLLING_PRESENCE)
        return self._is_new & (self.grafts.heard >= _ADOPTING_LESSONS) & ~is_pocketed(heard.ap, heard.dbm, count)

    def review(self) -> None:
        """Bring the amendments up to date with all that has been learned."""
        model, cells, router, missed = self._model, self.grafts.cells, self.routers(), self.absences.suspected
        self._gone = worth_dropping(model, self.absences.gone)
        self._gone_before = self.absences.gone
        in_use = released(model, cells, router, self.adopted(), missed)
        self.usable = in_use & ~self._gone & ~self._travels
        self._backlog = np.zeros(len(model.places.room))  # [places] features grafted since
        grafts = cells.take(self.usable[cells.ap])
        grafts = grafts._replace(weight=np.minimum(grafts.weight / _FULL_LESSONS, 1))
        self.amendments = Amendments(router, ~self.usable, inherited(model, grafts, missed), self.card.deaf_below_dbm)
        # [places] where new grafts are likely to be wanted at once
        self._needy = np.zeros(len(model.places.room), bool)
        if missed.any():
            lost, surveyed = (routers_by_place(model, each) for each in (missed, np.ones(len(missed))))
            self._needy = lost >= model.settings.reserve_share * surveyed

    def routers(self) -> Array:
        """[access points] the same number for all networks of one router."""
        first: dict[str, int] = {}
        new = enumerate(self.grafts.bssids[self._surveyed :], self._surveyed)
        return np.append(self._model.networks.router, [first.setdefault(router_of(bssid), ap) for ap, bssid in new])

    def _numbers(self, lesson: Lesson) -> Array:
        """Of the networks heard, with new ones enrolled; -1 for those that are not."""
        aps = np.array([self.grafts.index.get(bssid, -1) for bssid in lesson.bssids], np.intp)
        new = np.flatnonzero((aps < 0) & (lesson.presence > _ENROLLING_PRESENCE)).tolist()
        if new:
            worth = self.grafts.heard * (1 - self.absences.chances())
            worth[self.usable], worth[aps[aps >= 0]] = np.inf, np.inf
            numbers = self.grafts.enrol([lesson.bssids[each] for each in new], worth)
            aps[new[: len(numbers)]] = numbers
            enrolled = (self.grafts.bssids[ap] for ap in numbers.tolist())
            self.grafts.names.update((bssid, name) for bssid in enrolled if (name := lesson.ssids.get(bssid)))
        return aps

    def _graft(self, lesson: Lesson, presence: Array, dbm: Array) -> None:
        """Silence is grafted too, for the networks that are heard nearby."""
        wanted = presence > 0
        wanted[self.grafts.heard_at(lesson.nearby)] = wanted[lesson.aps] = True
        weight = lesson.worth * np.maximum(lesson.listened, presence)
        aps = np.flatnonzero(wanted & (self._is_new | self.short_lived) & ~self.absences.suspected & (weight > 0))
        if not len(aps):
            return
        cells = self.grafts.add(Cells(np.full(len(aps), lesson.place), aps, weight[aps], presence[aps], dbm[aps]))
        needed = self.short_lived[cells.ap] | self._needy[lesson.place]
        growing = needed & (cells.weight < _FULL_LESSONS + 1)
        gain = growing @ (cells.presence * strength(cells.dbm, 2) + _SILENCE_WORTH) * lesson.worth / _FULL_LESSONS
        self._backlog[lesson.place] += gain
