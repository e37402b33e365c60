"""Learn, without labels, how this card and today's access points differ from the survey.

Evidence comes only from scans that fit a surveyed place, only about the access points
expected at that place, and counts for less each time the same place gives it. So neither
a long stay at one desk nor an absence says anything about the rest of the site.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from kfdad.positioning.features import SILENT_DBM, Array, Observation, freshness
from kfdad.positioning.matcher import Evidence
from kfdad.positioning.model import Model
from kfdad.records import Scan

# A scan is taken for a place's only if it fits this well, on this many access points.
_MAX_MISFIT = 0.25
_MIN_HEARD = 3
_DILIGENT_LESSONS = 16
# To teach it must fit better, and so must its forerunners: on an unsurveyed floor the odd scan fits by luck.
_MAX_TEACHING_MISFIT = 0.2
_RECENCY = 0.3
# Running means start as if from this much evidence for no change, and span at most this much.
_OFFSET_PRIOR = 0.5
_SHIFT_PRIOR = 3.0
_MEMORY = 30.0
# Smaller differences are as likely to come from furniture, and are left alone.
_MIN_OFFSET_DB = 2.0
_MIN_SHIFT_DB = 4.0
# Near the noise floor only the lucky readings arrive, which would pass for gain.
_CLEAR_DB = 8.0
# The log odds that an access point is gone: at first, just after hearing it, and at most.
_FIRST_ODDS = -2.5
_HEARD_ODDS = -8.0
_MAX_ODDS = 8.0
_GONE_ODDS = 3.0
_MIN_EXPECTED = 0.3
_RELIABILITY = 0.85
_MIN_STRANGERS = 0.05
_REPLACED_PER_STRANGER = 2.0
# A scan that is this much fainter throughout explains its own silences: it may be from the floor above.
_FAINT_SCAN_DB = -5.0
# Every card hears down to here. A quiet street must not pass for a deaf card.
_DEAFEST_DBM = -85.0
_DEAFNESS_MARGIN_DB = 3.0
_DEAFNESS_DRIFT_DB = 0.05
_FIRST_DEAFNESS_STEP_DB = 8.0
# A fixed access point fades with distance; a phone beside the laptop is loud or absent.
_POCKET_DBM = -58.0
_MAX_TRAVEL = 8.0
_MAX_HOME_PROBABILITY = 0.1
_HOMECOMING = 0.25


@dataclass
class Learned:
    """Totals only: nothing here says where the laptop was, or when."""

    scans: int
    offset_db: float  # this card against the survey's
    offset_weight: float
    faintest_dbm: float  # that this card reports
    shift_db: Array  # [access points] change in power
    shift_weight: Array  # [access points]
    gone_odds: Array  # [access points]
    travel: Array  # [access points] above 0 if heard loudly where it does not belong
    mhz: Array  # [access points] the channel that it was last heard on

    @classmethod
    def nothing(cls, model: Model) -> "Learned":
        shift_db, shift_weight, gone_odds, travel = np.zeros((4, len(model.bssids)), np.float32)
        gone_odds += _FIRST_ODDS
        return cls(0, 0.0, 0.0, SILENT_DBM, shift_db, shift_weight, gone_odds, travel, model.ap_mhz.copy())

    @property
    def gone(self) -> Array:
        return self.gone_odds > _GONE_ODDS

    def correction_db(self, aps: Array) -> Array:
        return _beyond(self.shift_db[aps], _MIN_SHIFT_DB) + self.applied_offset_db

    @property
    def applied_offset_db(self) -> float:
        return self.offset_db * min(max(abs(self.offset_db) / _MIN_OFFSET_DB - 1, 0), 1) or 0.0


def _beyond(values: Array, margin: float) -> Array:
    return values - np.minimum(np.maximum(values, -margin), margin)


def _probability(odds: Array) -> Array:
    return 1 / (1 + np.exp(-odds))


def as_if_changed(seen: Observation, evidence: Evidence, strangers: float) -> Observation | None:
    """A second chance for a strange scan, before anything has been learned.

    If the known networks fit a place and new ones stand beside them, the missing ones were probably replaced.
    """
    if evidence.misfit > _MAX_MISFIT or len(seen.aps) <= _MIN_HEARD or strangers < _MIN_STRANGERS:
        return None
    blind = np.maximum(seen.blind, min(_REPLACED_PER_STRANGER * strangers, 1))
    return seen._replace(dbm=seen.dbm - evidence.match.offset_db[evidence.best], blind=blind)


class Adaptation:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.index = {bssid: ap for ap, bssid in enumerate(model.bssids)}
        prints = model.fingerprints
        self._survey_faintest_dbm = float(np.percentile(prints.dbm, 1))
        rows_hearing = np.bincount(prints.ap, minlength=len(model.bssids))
        rows_hearing_faintly = np.bincount(prints.ap, prints.dbm < _POCKET_DBM, len(model.bssids))
        self._portable = (rows_hearing_faintly == 0) & (rows_hearing < 0.9 * len(prints.place))
        self.restore(Learned.nothing(model))

    def restore(self, learned: Learned) -> None:
        self.learned = learned
        self._recent_misfit = _MAX_TEACHING_MISFIT
        self._lessons: Counter[int] = Counter()
        self._gone = np.where(learned.gone_odds > _FIRST_ODDS, _probability(learned.gone_odds), 0).astype(np.float32)

    def observe(self, scan: Scan) -> Observation:
        """The scan as the survey's card would have heard it on the survey's day."""
        learned, index = self.learned, self.index
        known = [reading for reading in scan.readings if reading.bssid in index]
        bssids, dbm, mhz, age_s, _ = zip(*known, strict=True) if known else [()] * 5
        aps = np.array([index[bssid] for bssid in bssids], np.intp)
        if all(mhz):
            learned.mhz[aps] = mhz

        blind = self._gone.copy()
        if scan.channels_mhz:
            blind[~np.isin(learned.mhz, scan.channels_mhz)] = 1
        if scan.masked:
            blind[[index[bssid] for bssid in scan.masked if bssid in index]] = 1
        blind[aps] = 0
        deaf_below_dbm = learned.faintest_dbm - learned.applied_offset_db
        if deaf_below_dbm < self._survey_faintest_dbm + _DEAFNESS_MARGIN_DB:
            deaf_below_dbm = SILENT_DBM
        corrected_dbm = np.array(dbm, np.float32) - learned.correction_db(aps)
        return Observation(aps, corrected_dbm, freshness(np.array(age_s, np.float32)), blind, deaf_below_dbm)

    def suspects(self, seen: Observation) -> Array:
        """Those of the access points heard that could be a phone's hotspot."""
        return seen.aps[self._portable[seen.aps]]

    def travellers(self, suspects: Array, rest: Observation, evidence: Evidence) -> Array:
        """Those suspects that the rest of a scan places far from where the survey heard them."""
        travel = self.learned.travel
        if evidence.misfit < _MAX_MISFIT and len(rest.aps) >= _MIN_HEARD:
            projector, log_likelihood = evidence.match.projector, evidence.match.log_likelihood
            belief = np.exp(log_likelihood - log_likelihood.max())
            homes = projector.levels.presence[projector.row_of_ap[suspects]] > _MAX_HOME_PROBABILITY
            astray = homes @ belief < _MAX_HOME_PROBABILITY * belief.sum()
            travel[suspects] = np.clip(travel[suspects] + np.where(astray, 1, -_HOMECOMING), 0, _MAX_TRAVEL)
        return suspects[travel[suspects] > 0]

    def learn(self, scan: Scan, seen: Observation, evidence: Evidence) -> None:
        self._recent_misfit += _RECENCY * (evidence.misfit - self._recent_misfit)
        if max(evidence.misfit, self._recent_misfit) > _MAX_TEACHING_MISFIT or len(seen.aps) < _MIN_HEARD:
            return
        place = int(evidence.match.projector.places[evidence.best])
        self._lessons[place] += 1
        # A place that has taught much is consulted seldom, each time for the scans passed over.
        lessons = self._lessons[place]
        stride = 1 << (lessons // _DILIGENT_LESSONS).bit_length()
        self.learned.gone_odds[seen.aps], self._gone[seen.aps] = _HEARD_ODDS, 0
        if lessons % stride:
            return
        worth = stride / lessons
        self.learned.scans += 1
        self._learn_levels(seen, evidence, worth)
        if evidence.match.offset_db[evidence.best] > _FAINT_SCAN_DB:
            self._learn_silences(seen, evidence, worth)
        if not scan.channels_mhz:
            # Starts from perfect hearing, and gives that up quickly unless readings confirm it.
            raised_dbm = (
                self.learned.faintest_dbm + _DEAFNESS_DRIFT_DB + _FIRST_DEAFNESS_STEP_DB / self.learned.scans**2
            )
            self.learned.faintest_dbm = min(raised_dbm, _DEAFEST_DBM, *(reading.dbm for reading in scan.readings))

    def _learn_levels(self, seen: Observation, evidence: Evidence, worth: float) -> None:
        learned, projector, aps = self.learned, evidence.match.projector, seen.aps
        rows = projector.row_of_ap[aps]
        expected_dbm = projector.levels.dbm[rows, evidence.best]
        clear = expected_dbm > max(seen.deaf_below_dbm, self._survey_faintest_dbm) + _CLEAR_DB
        weight = projector.levels.presence[rows, evidence.best] * seen.presence * clear
        # `seen` is corrected already; undo that, so that the corrections do not feed on themselves.
        residual_db = seen.dbm + learned.correction_db(aps) - expected_dbm
        common_db = float(weight @ residual_db + learned.offset_db) / (float(weight.sum()) + 1)

        learned.offset_weight = min(learned.offset_weight + worth, _MEMORY)
        learned.offset_db += (common_db - learned.offset_db) * worth / (learned.offset_weight + _OFFSET_PRIOR)
        weight *= worth
        total = learned.shift_weight[aps] = np.minimum(learned.shift_weight[aps] + weight, _MEMORY)
        learned.shift_db[aps] += (residual_db - common_db - learned.shift_db[aps]) * weight / (total + _SHIFT_PRIOR)

    def _learn_silences(self, seen: Observation, evidence: Evidence, worth: float) -> None:
        odds, projector = self.learned.gone_odds, evidence.match.projector
        expected = projector.levels.presence[:-1, evidence.best]
        audible = projector.levels.dbm[:-1, evidence.best] > seen.deaf_below_dbm + _DEAFNESS_MARGIN_DB
        rows = ((expected > _MIN_EXPECTED) & audible & (seen.blind[projector.aps] < 1)).nonzero()[0]
        aps = projector.aps[rows]
        odds[aps] = np.minimum(odds[aps] - worth * np.log(1 - _RELIABILITY * expected[rows]), _MAX_ODDS)
        odds[seen.aps] = _HEARD_ODDS
        self._gone[aps] = _probability(odds[aps]) * (odds[aps] > _FIRST_ODDS)
