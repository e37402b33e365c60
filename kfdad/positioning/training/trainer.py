"""The offline pipeline: from a survey to a model that has tuned and calibrated itself."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kfdad.positioning.model import Model
from kfdad.positioning.settings import FOR_ROOMS, Settings
from kfdad.positioning.tracking.matcher import Matching
from kfdad.positioning.training.calibration import calibrated
from kfdad.positioning.training.cards import on_one_card
from kfdad.positioning.training.clustering import build_model
from kfdad.positioning.training.holdout import HoldOut, Trial
from kfdad.positioning.training.lifetimes import with_lifetimes
from kfdad.positioning.training.outages import without_outages
from kfdad.positioning.training.routers import with_distinct_routers
from kfdad.positioning.training.strays import without_strays
from kfdad.positioning.training.survey import Survey
from kfdad.positioning.training.travellers import without_travellers
from kfdad.positioning.training.tuning import with_blur, with_weights

CLEANING: Sequence[Callable[[Survey], Survey]] = (
    without_strays,
    with_distinct_routers,
    on_one_card,
    without_travellers,
    with_lifetimes,
    without_outages,
)
ROUNDS = 4
# A first trial only has to give the scale of the errors.
_FIRST_CLUSTERS = 12


class Trained(NamedTuple):
    model: Model
    survey: Survey  # as cleaned
    trial: Trial


def train(
    survey: Survey,
    settings: Settings,
    on_round: Callable[[], object] = lambda: None,
    cleaning: Sequence[Callable[[Survey], Survey]] = CLEANING,
    stages: Matching | None = None,
) -> Trained:
    """`on_round` is called ROUNDS times."""
    for clean in cleaning if settings.adaptive else ():
        survey = clean(survey)
    mapped = not np.isnan(survey.point_m).all()
    if settings.adaptive and not mapped:
        settings = settings.tuned(**FOR_ROOMS)
    model = build_model(survey, settings)
    held_out = HoldOut(survey, settings, len(model.fingerprints.place), stages)
    on_round()
    if settings.adaptive and mapped:
        held_out.weigh(settings, _FIRST_CLUSTERS)
        settings = with_blur(settings, held_out.trial(settings))
    on_round()
    held_out.weigh(settings)
    on_round()
    if settings.adaptive and mapped:
        settings = with_weights(settings, held_out.trial)
    trial = held_out.trial(settings)
    on_round()
    return Trained(replace(model, settings=calibrated(settings, trial)), survey, trial)
