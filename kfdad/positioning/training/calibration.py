"""Measure, on held-out scans, what is usual in a site: its errors, its misfit, and how strange its own places sound."""

import itertools

import numpy as np

from kfdad.positioning.features import Array
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.recognition import Recogniser
from kfdad.positioning.training.holdout import Trial

# Less than the nine in ten promised, because a held-out scan faces a survey with a hole in it.
_ERROR_QUANTILE = 0.86
# At least this share of visits to surveyed rooms should be recognised.
_RECOGNISED_SHARE = 0.955
# That can be measured only in rooms with this many visits: of two spots in a room, each is unlike the other.
_MANY_VISITS = 4
# Calibration moves from the defaults as if they rested on this many held-out units.
_PRIOR_UNITS = 5
# Below that of every public survey. Scans that hardly differ do not show how later ones will.
_LEAST_NOVELTY = 0.22


def calibrated(settings: Settings, trial: Trial) -> Settings:
    if not len(trial.scan):
        return settings

    def blend(default: float, measured: float, chosen: Array) -> float:
        units = len(np.unique(trial.unit[chosen]))
        return default + units / (units + _PRIOR_UNITS) * (measured - default)

    misfit, novelty = np.exp(np.median([(fit.misfit, fit.novelty) for fit in trial.fits], axis=0)).tolist()
    settings = settings.tuned(usual_novelty=max(novelty, _LEAST_NOVELTY))
    mapped = np.isfinite(trial.error_m)
    if mapped.any():
        error_m = blend(settings.usual_error_m, float(np.quantile(trial.error_m[mapped], _ERROR_QUANTILE)), mapped)
        return settings.tuned(usual_error_m=error_m, usual_misfit=blend(settings.usual_misfit, misfit, mapped))
    if (often := trial.visits >= _MANY_VISITS).any():
        fits = itertools.compress(trial.fits, often)
        log_odds = [Recogniser().unsurveyed_log_odds(fit, settings, mapped=False) for fit in fits]
        return settings.tuned(tolerance=blend(0, max(float(np.quantile(log_odds, _RECOGNISED_SHARE)), 0), often))
    return settings
