"""Average the scans of the present stay, up to m of them.

When the stay began is itself uncertain. So this is the first half of the particle filter: it has one particle for
each length of stay, from "has just moved" to "has rested for m scans or more", as in Bayesian online change-point
detection (Adams and MacKay 2007). Each explains a new scan as more of the same, as a glitch, or as a move, by how
far the levels are from its own average. `belief.py` is the second half, and says where each stay is.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import TINY, Array, freshness
from kfdad.positioning.settings import Settings
from kfdad.records import Reading, Scan

# A card's noise starts at the typical 3 dB of the public surveys, and is then measured from scan to scan.
_FIRST_NOISE_DB2 = 9.0
_MIN_NOISE_DB2 = 1.0
_NOISE_SMOOTHING = 0.1
# One reading counts as at most this far off, so that a single fade is no move.
_MAX_STRAY_DB2 = 15.0**2
# Readings err together, so that many are worth at most this many independent ones.
_MAX_WITNESSES = 12.0
# Degrees of freedom of the variance: noise varies somewhat from scan to scan, and moves come in all sizes.
_FIRMNESS = np.array([[8.0], [3.0]])
# Drift is measured over this many scans, and smoothed over about 15. Longer lags did worse on the public walks.
_LAG_SCANS = 2
_DRIFT_SMOOTHING = 0.07
_FIRST_DRIFT = 0.1
_MIN_PRESENCE = 0.01
_NO_CHANCE = 1e-200
# Channels lie 5 MHz apart, below 7,200 MHz.
_CHANNELS = 1440


def channel_index(mhz: Array) -> Array:
    return np.minimum(mhz // 5, _CHANNELS - 1)


class Average(NamedTuple):
    """What was heard during a stay, whatever the site."""

    bssids: list[str]
    dbm: Array
    presence: Array  # share of the scans that heard it, among those that listened
    mhz: Array
    listened: Array | None  # by `channel_index`, the share of the scans that listened; None if all were sweeps
    masked: tuple[str, ...]
    ssids: Mapping[str, str | None]  # by BSSID
    scans: float


def average_of_one(reading: Reading) -> Average:
    """Nothing else was listened for."""
    dbm, listened = np.array([reading.dbm], np.float32), np.zeros(_CHANNELS, np.float32)
    return Average([reading.bssid], dbm, np.ones_like(dbm), np.zeros(1, np.intp), listened, (), {}, 1)


class Stay(NamedTuple):
    average: Average
    lengths: Array  # [m] the chance that the average spans 1, 2, ... m scans, if the newest is no glitch
    glitch: float  # the chance that it is one


class Window:
    def __init__(self, settings: Settings) -> None:
        self._settings, size = settings, settings.window_scans
        self._hazard = settings.rest_chance + settings.walk_chance * settings.settling ** np.arange(size)
        self._steady = 1 - self._hazard - settings.odd_chance
        self._moves_db2 = np.array([[0], [settings.move_db**2]])
        self._noise_db2, self._drift = _FIRST_NOISE_DB2, _FIRST_DRIFT
        self.reset()

    def reset(self) -> None:
        size = self._settings.window_scans
        self._columns: dict[str, int] = {}
        self._ssids: dict[str, str | None] = {}
        self._mhz: Array = np.zeros(0, np.intp)
        # The newest scan comes first in each of these.
        self._scans: Array = np.zeros((size, 2, 0), np.float32)  # presence, and presence * dBm
        self._channels: list[tuple[int, ...] | None] = []
        self._begin_stay()

    def _begin_stay(self) -> None:
        size = self._settings.window_scans
        self._lengths: Array = np.zeros(size)
        self._trust: Array = np.zeros((size, size), np.float32)  # [length, scan] 0 for a glitch, or before the stay
        self._lengths[0] = self._trust[0, 0] = 1

    def add(self, scan: Scan, follow_walks: bool) -> Stay:
        """Where there is no point to follow, a slow walk does no harm to the average."""
        bssids, dbm, mhz, age_s, ssids = zip(*scan.readings, strict=True)
        columns = self._columns_for(bssids)
        if any(mhz):
            self._mhz[columns] = [each or 0 for each in mhz]
        if any(ssids):
            self._ssids.update(zip(bssids, ssids, strict=True))
        levels_dbm = np.array(dbm, np.float32)
        presence = (
            freshness(np.array(age_s, np.float32) - scan.took_s)
            if max(age_s) > scan.took_s
            else np.ones(len(dbm), np.float32)
        )
        earlier = self._scans.take(columns, axis=2)
        walking = self._walking(earlier, levels_dbm, presence) if follow_walks else 0.0
        if walking == 1 or not self._channels:
            self._begin_stay()
        else:
            self._branch(*self._explanations(earlier, levels_dbm, presence, self._mhz[columns]), walking)
        self._scans[1:] = self._scans[:-1]
        self._scans[0] = 0
        self._scans[0, 0][columns], self._scans[0, 1][columns] = presence, presence * levels_dbm
        self._channels = [scan.channels_mhz, *self._channels[: len(self._lengths) - 1]]
        if self._lengths[0] == 1 and not scan.channels_mhz:  # the average is this scan
            average = Average(list(bssids), levels_dbm, presence, self._mhz[columns], None, scan.masked, self._ssids, 1)
            return Stay(average, self._lengths, 0.0)
        return self._stay(scan)

    def confirm(self, scan: Scan) -> Stay:
        """The newest scan came again, which a glitch does not."""
        self._lengths = self._lengths * self._trust[:, 0]
        self._lengths /= self._lengths.sum()
        self._trust[:, 0] = 1
        return self._stay(scan)

    def _columns_for(self, bssids: tuple[str, ...]) -> Array:
        if len(self._columns) + len(bssids) > len(self._mhz):
            # Make room, and drop the networks that have left the window.
            kept, names = np.flatnonzero(self._scans[:, 0].any(axis=0)), list(self._columns)
            self._columns = {names[old]: new for new, old in enumerate(kept.tolist())}
            self._ssids = {bssid: ssid for bssid, ssid in self._ssids.items() if bssid in self._columns}
            scans, mhz, width = self._scans, self._mhz, len(kept) + 3 * len(bssids)
            self._scans, self._mhz = np.zeros((len(scans), 2, width), np.float32), np.zeros(width, np.intp)
            self._scans[:, :, : len(kept)], self._mhz[: len(kept)] = scans[:, :, kept], mhz[kept]
        columns = self._columns
        return np.array([columns.setdefault(bssid, len(columns)) for bssid in bssids])

    def _explanations(self, earlier: Array, dbm: Array, presence: Array, mhz: Array) -> tuple[Array, Array, float]:
        """The weights of more of the same [lengths], of a glitch [lengths], and of a move."""
        settings = self._settings
        if not settings.adaptive:
            return self._lengths, 0 * self._lengths, 0.0
        sums = self._trust.dot(earlier.reshape(len(self._trust), -1))
        heard, levels = sums[:, : len(dbm)], sums[:, len(dbm) :]
        strays_db2 = np.minimum((dbm - levels / (heard + TINY)) ** 2, _MAX_STRAY_DB2)
        familiar = np.minimum(heard, 1)
        shared = familiar.dot(presence) + TINY
        stray_db2 = (familiar * strays_db2).dot(presence) / shared
        readings = float(presence.sum()) + TINY
        noise_db2 = self._noise_db2
        if shared[0] >= 1:
            latest_db2 = min(max(float(stray_db2[0]) / 2, _MIN_NOISE_DB2), 2 * noise_db2)
            self._noise_db2 += _NOISE_SMOOTHING * (latest_db2 - noise_db2)
        # A few networks come and go in every scan. Most being new, on channels that were scanned before, is a move.
        comparable = presence * np.isin(mhz, self._channels[0]) if self._channels[0] else presence
        stray_db2 += _MAX_STRAY_DB2 * ((1 - familiar).dot(comparable) / (float(comparable.sum()) + TINY)) ** 4

        # An average has noise of its own.
        resting_db2 = noise_db2 + noise_db2 / np.maximum(self._trust.sum(axis=1), 1)
        same, different = (
            _likelihood(stray_db2, resting_db2 + self._moves_db2, 1 / (1 / readings + 1 / _MAX_WITNESSES))
            * self._lengths
        )
        return self._steady * same, settings.odd_chance * different, float(self._hazard.dot(different))

    def _walking(self, earlier: Array, dbm: Array, presence: Array) -> float:
        """The chance of a steady walk, whose steps are each too small to tell from noise.

        Noise makes any two scans differ alike, whereas a walker's scan differs more from older ones.
        """
        lag = min(len(self._channels) - 1, _LAG_SCANS)
        if lag < 1 or not self._settings.adaptive:
            return 0.0
        heard, levels = earlier[0 : lag + 1 : lag].transpose(1, 0, 2)
        strays_db2 = np.minimum((dbm - levels / (heard + TINY)) ** 2, _MAX_STRAY_DB2)
        near, far = (strays_db2.dot(presence * heard[0] * heard[1])).tolist()
        self._drift += _DRIFT_SMOOTHING * (2 * (far - near) / (far + near + TINY) / lag - self._drift)
        by_chance = self._settings.drift_slack / (float(presence.sum()) + 1)
        return min(max((self._drift - by_chance) / self._settings.walking_drift, 0), 1)

    def _branch(self, same: Array, glitch: Array, moved: float, walking: float) -> None:
        """Each stay grows by a scan, a new one begins, and the two longest become one."""
        size = len(same)
        weights, trust = np.empty(size + 1), np.zeros((size + 1, size), np.float32)
        weights[0], weights[1:] = moved, same + glitch + _NO_CHANCE
        trust[0, 0], trust[1:, 0], trust[1:, 1:] = 1, same / weights[1:], self._trust[:, :-1]
        weights *= (1 - walking) / float(weights.sum())
        weights[0] += walking
        weights[-2] += weights[-1]
        trust[-2] += (trust[-1] - trust[-2]) * float(weights[-1] / weights[-2])
        self._lengths, self._trust = weights[:-1], trust[:-1]

    def _stay(self, scan: Scan) -> Stay:
        trusting = self._lengths * self._trust[:, 0]
        trusted = float(trusting.sum())
        lengths = (trusting / trusted).astype(np.float32)
        weights = (lengths / (self._trust.sum(axis=1) + TINY)).dot(self._trust)
        heard, levels = (weights.dot(self._scans.reshape(len(weights), -1))).reshape(2, -1)
        kept = heard > _MIN_PRESENCE
        if any(self._channels):
            # A reading stands in full until its channel is scanned again, but only if it is likely from this stay.
            kept &= self._scans[: 1 + int(lengths.cumsum().searchsorted(0.5)), 0].any(axis=0)
        columns = kept.nonzero()[0]
        presence, mhz, names, listened = heard[columns], self._mhz[columns], list(self._columns), None
        dbm = levels[columns] / presence
        if any(self._channels):
            listened = np.zeros(_CHANNELS, np.float32)
            for weight, channels_mhz in zip(weights, self._channels, strict=False):
                listened[channel_index(np.array(channels_mhz)) if channels_mhz else slice(None)] += weight
            presence = presence / np.maximum(listened[channel_index(mhz)], presence)
        bssids = [names[column] for column in columns.tolist()]
        average = Average(
            bssids, dbm, presence, mhz, listened, scan.masked, self._ssids, 1 / float(weights.dot(weights))
        )
        return Stay(average, lengths, 1 - trusted)


def _likelihood(mean_square: Array, variance: Array, readings: float) -> Array:
    """[2, lengths] Student's t in as many dimensions as readings, at rest and after a move."""
    spread, power = _FIRMNESS * variance, (_FIRMNESS + readings) / 2
    scale = [[math.gamma((readings + firm) / 2) / math.gamma(firm / 2)] for [firm] in _FIRMNESS.tolist()]
    return scale * spread ** (-readings / 2) / (1 + readings * mean_square / spread) ** power
