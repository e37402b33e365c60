"""Choose a site's own settings by how its held-out scans fare."""

from collections.abc import Callable

import numpy as np

from kfdad.positioning.settings import Settings
from kfdad.positioning.training.holdout import Trial

_BLUR_PER_ERROR = 0.6
_BLUR_RANGE_M = (0.7, 6.0)
# Factors on the weights of the discriminant and of the level map.
_CANDIDATES = ((1.5, 1.5), (1.0, 2.5), (1.5, 3.5), (2.0, 1.0))
# The optimum is flat and held-out scans are few, so a change must win clearly.
_MIN_GAIN = 0.01
_MIN_STANDARD_ERRORS = 2.5
_MIN_UNITS = 10


def with_blur(settings: Settings, trial: Trial) -> Settings:
    if not np.isfinite(trial.error_m).any():
        return settings
    return settings.tuned(blur_m=float(np.clip(_BLUR_PER_ERROR * np.nanmedian(trial.error_m), *_BLUR_RANGE_M)))


def with_weights(settings: Settings, attempt: Callable[[Settings], Trial]) -> Settings:
    holder = attempt(settings)
    units, unit = np.unique(holder.unit, return_inverse=True)
    best, best_gain_m = settings, _MIN_GAIN * np.nansum(holder.error_m)
    for sharper, more_levels in _CANDIDATES if len(units) >= _MIN_UNITS else ():
        rival = settings.tuned(sharpness=sharper * settings.sharpness, level_weight=more_levels * settings.level_weight)
        gains_m = np.bincount(unit, np.nan_to_num(holder.error_m - attempt(rival).error_m))
        if gains_m.sum() > max(best_gain_m, _MIN_STANDARD_ERRORS * gains_m.std() * len(units) ** 0.5):
            best, best_gain_m = rival, gains_m.sum()
    return best
