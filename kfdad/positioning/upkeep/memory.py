"""What a site has learned, in a form that outlasts its model.

Access points go by their BSSIDs, and places by a scan that was taken there. So it holds through retraining, renaming
and export. It is sorted, and has no times: nothing in it tells in which order places were visited.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kfdad.positioning.amendments import Cells
from kfdad.positioning.features import Array
from kfdad.positioning.model import Model
from kfdad.positioning.upkeep.absences import SURE_SILENCE
from kfdad.positioning.upkeep.learner import Learner

# Less than this would be forgotten by the next scan that hears the network, and changes nothing until then.
_LEAST_SILENCE = 0.5


class Graft(NamedTuple):
    anchor: int
    bssid: str
    lessons: float
    presence: float
    dbm: float


class Vote(NamedTuple):
    anchor: int
    bssid: str
    weight: float
    residual_db: float


class Learned(NamedTuple):
    grafts: Sequence[Graft] = ()
    silences: Sequence[tuple[str, float]] = ()  # the evidence that each is gone; 0 for one that has come back
    names: Sequence[tuple[str, str]] = ()  # of new networks
    # These are of this laptop's card, and are not exported.
    votes: Sequence[Vote] = ()
    faintest_dbm: float | None = None

    def new_networks(self) -> set[str]:
        """Those heard steadily at a place whose survey lacks them."""
        return {each.bssid for each in self.grafts if each.lessons > 1 and each.presence > 0.5}

    def gone_networks(self) -> set[str]:
        return {bssid for bssid, silence in self.silences if silence >= SURE_SILENCE}

    def portable(self) -> "Learned":
        return self._replace(votes=(), faintest_dbm=None)

    def merged(self, other: "Learned") -> "Learned":
        """With whatever the other has and this lacks."""
        grafts = {each[:2]: each for each in (*other.grafts, *self.grafts)}
        silences, names = dict([*other.silences, *self.silences]), dict([*other.names, *self.names])
        return self._replace(
            grafts=sorted(grafts.values()), silences=sorted(silences.items()), names=sorted(names.items())
        )


def _rounded(*columns: Array) -> Iterable[list[float]]:
    return (np.round(column.astype(float), 2).tolist() for column in columns)


def recall(learner: Learner, model: Model, site: int, earlier: Learned) -> Learned:
    """One site's part. Of `earlier`, it keeps the grafts at places that are removed, which an undo may bring back."""
    anchor = np.full(len(model.places.site), np.iinfo(np.int64).max)
    np.minimum.at(anchor, model.anchors.place, model.anchors.key)
    own, bssids, card = model.places.site == site, learner.grafts.bssids, learner.card

    cells = learner.grafts.cells.take(own[learner.grafts.cells.place])
    keys = anchor[cells.place].tolist(), [bssids[ap] for ap in cells.ap.tolist()]
    present = set(model.anchors.key.tolist())
    grafts = [
        *map(Graft, *keys, *_rounded(*cells[2:])),
        *(each for each in earlier.grafts if each.anchor not in present),
    ]

    heard = np.zeros(len(bssids), bool)
    heard[cells.ap] = heard[model.fingerprints.take(np.flatnonzero(own[model.fingerprints.place])).ap] = True
    telling = learner.absences.silence > _LEAST_SILENCE
    telling[: len(model.bssids)] |= model.networks.gone_chance > 0
    aps = np.flatnonzero(heard & telling)
    silences = zip([bssids[ap] for ap in aps.tolist()], *_rounded(learner.absences.silence[aps]), strict=True)
    names = [(bssid, learner.grafts.names[bssid]) for bssid in set(keys[1]) & learner.grafts.names.keys()]

    places = np.array(card.places, np.intp)
    area, aps = (card.weight[: len(places)] * own[places, None]).nonzero()
    voted = _rounded(card.weight[area, aps], card.residual_db[area, aps])
    votes = map(Vote, anchor[places[area]].tolist(), [bssids[ap] for ap in aps.tolist()], *voted)
    return Learned(sorted(grafts), sorted(silences), sorted(names), sorted(votes), round(card.faintest_dbm, 2))


def restored(model: Model, sites: Sequence[Learned]) -> Learner:
    learner = Learner(model)
    place_of = dict(zip(model.anchors.key.tolist(), model.anchors.place.tolist(), strict=True))
    grafts, card, ignored = learner.grafts, learner.card, set(model.travellers)
    found = [each for site in sites for each in site.grafts if each.anchor in place_of and each.bssid not in ignored]
    new = list(dict.fromkeys(each.bssid for each in sorted(found, key=lambda each: -each.lessons * each.presence)))
    grafts.enrol([bssid for bssid in new if bssid not in grafts.index], grafts.heard)
    # Places that have since become one keep the graft with more lessons.
    cells = {
        (place_of[each.anchor], grafts.index[each.bssid]): each[2:]
        for each in sorted(found, key=lambda each: each.lessons)
        if each.bssid in grafts.index
    }
    if cells:
        keys = sorted(cells)
        grafts.add(Cells(*np.array(keys, np.intp).T, *np.array([cells[key] for key in keys], np.float32).T))
    for site in sites:
        grafts.names.update(pair for pair in site.names if pair[0] in grafts.index)
        for bssid, silence in site.silences:
            if bssid in grafts.index:
                learner.absences.silence[grafts.index[bssid]] = silence
        for anchor, bssid, weight, residual_db in site.votes:
            if anchor in place_of and (ap := grafts.index.get(bssid, len(model.bssids))) < len(model.bssids):
                area = card.area_of(place_of[anchor])
                card.weight[area, ap], card.residual_db[area, ap] = weight, residual_db
        card.faintest_dbm = min(card.faintest_dbm, site.faintest_dbm or 0)
    card.count_votes()
    learner.review()
    return learner
