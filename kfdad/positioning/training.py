"""The offline pipeline: from a survey to a model that has tuned and calibrated itself."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kfdad.positioning.clustering import build_model
from kfdad.positioning.estimate import radius_m, sharpen
from kfdad.positioning.features import Array
from kfdad.positioning.holdout import HoldOut, Trial
from kfdad.positioning.model import Model
from kfdad.positioning.settings import Settings
from kfdad.positioning.survey import Survey

# Tried in turn. Each changes one thing; none changes how novelty is scaled.
_CANDIDATES: tuple[dict[str, Any], ...] = ({"power": 3.0}, {"levelling": 0.0}, {"level_weight": 0.1})
ROUNDS = len(_CANDIDATES) + 2
_TUNING_CLUSTERS = 32
# The optimum is flat and held-out scans are few, so a change must win clearly.
_MIN_GAIN = 0.015
_MIN_STANDARD_ERRORS = 2.0
_BLUR_PER_ERROR = 0.6
_BLUR_RANGE_M = (0.7, 6.0)
# A room is one class however large, so its fingerprints differ more than a point's.
_ROOMS_ONLY: dict[str, Any] = {"power": 3.0, "levelling": 0.0, "sharpness": 1.0, "level_weight": 0.5}

# Less than the nine in ten promised, because a held-out scan faces a survey with a hole in it.
_COVERAGE = 0.86
# Calibration moves from the defaults as if they rested on this many held-out units.
_PRIOR_UNITS = 10
_WIDENING_RANGE = (0.5, 4.0)
_ROOM_SHARPNESSES = np.geomspace(0.3, 2.0, 21)
# Held-out scans are from the survey's own days and card, so later ones need headroom.
_LEAST_USUAL_STRANGENESS = 0.1
_STRANGENESS_QUANTILE = 0.9
_STRANGENESS_HEADROOM = 0.17
_STRANGENESS_RANGE = (0.72, 0.84)


def train(
    survey: Survey, site: str, settings: Settings, on_round: Callable[[], object] = lambda: None
) -> tuple[Model, Trial]:
    """Also tells how the model fared on held-out scans. `on_round` is called up to ROUNDS times."""
    mapped = not np.isnan(survey.point_m).all()
    if settings.adaptive and not mapped:
        settings = replace(settings, **_ROOMS_ONLY)
    model = build_model(survey, site, settings)
    held_out = HoldOut(survey, settings, len(model.fingerprints.place))

    def attempt(candidate: Settings) -> Trial:
        result = held_out.trial(candidate, _TUNING_CLUSTERS)
        on_round()
        return result

    trial = attempt(settings)
    if settings.adaptive:
        if np.isfinite(trial.error_m).any():
            blur_m = np.clip(_BLUR_PER_ERROR * np.nanmedian(trial.error_m), *_BLUR_RANGE_M)
            settings = replace(settings, blur_m=float(blur_m))
            trial = attempt(settings)
        for change in _CANDIDATES:
            candidate = replace(settings, **change)
            if candidate != settings and _wins(rival := attempt(candidate), trial):
                settings, trial = candidate, rival
    if model.clusters.centroids.shape[1] > _TUNING_CLUSTERS:
        trial = held_out.trial(settings)
    if settings.power != model.settings.power:
        model = build_model(survey, site, settings)
    return replace(model, settings=_calibrate(settings, trial)), trial


def _losses(trial: Trial) -> Array:
    """Metres where there are coordinates, and otherwise 1 for a wrong room."""
    if np.isfinite(trial.error_m).any() or not trial.room_probability.size:
        return np.nan_to_num(trial.error_m)
    return 1 - (trial.room_probability.argmax(axis=1) == trial.room)


def _wins(rival: Trial, holder: Trial) -> bool:
    losses = _losses(holder)
    gains = np.bincount(np.unique(holder.unit, return_inverse=True)[1], losses - _losses(rival))
    if len(gains) < _PRIOR_UNITS:
        return False
    standard_error = gains.std() * len(gains) ** 0.5
    return bool(gains.sum() > max(_MIN_GAIN * losses.sum(), _MIN_STANDARD_ERRORS * standard_error))


def _calibrate(settings: Settings, trial: Trial) -> Settings:
    if not len(trial.scan):
        return settings
    units = len(np.unique(trial.unit))
    trust = units / (units + _PRIOR_UNITS)

    def blend(default: float, measured: Any) -> float:
        return default + trust * (float(measured) - default)

    usual = blend(settings.usual_strangeness, np.median(trial.strangeness))
    settings = replace(settings, usual_strangeness=max(usual, _LEAST_USUAL_STRANGENESS))
    if settings.adaptive:
        limit = np.quantile(trial.strangeness, _STRANGENESS_QUANTILE) + _STRANGENESS_HEADROOM
        settings = replace(settings, max_strangeness=float(np.clip(limit, *_STRANGENESS_RANGE)))

    mapped = np.isfinite(trial.error_m)
    if mapped.any():
        pairs = zip(trial.spread_m[mapped], trial.strangeness[mapped], strict=True)
        excess = trial.error_m[mapped] / [radius_m(settings, *pair) for pair in pairs]
        widening = np.clip(np.quantile(excess, _COVERAGE), *_WIDENING_RANGE)
        settings = replace(settings, radius_scale=min(settings.radius_scale * blend(1, widening), 100.0))

    named = np.flatnonzero(trial.room >= 0)
    if len(named):
        surprises = [
            -np.log(sharpen(trial.room_probability, power)[named, trial.room[named]]).sum()
            for power in _ROOM_SHARPNESSES
        ]
        settings = replace(settings, room_sharpness=blend(1, _ROOM_SHARPNESSES[np.argmin(surprises)]))
    return settings
