"""From a probability for each place to one point, with its spread, and to rooms."""

from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import Array
from kfdad.positioning.model import Model
from kfdad.positioning.settings import Settings

# In a site of both points and bare rooms, each kind is reported if it has a place with these odds against the best.
_MIN_ODDS = 0.15
_MEDIAN_STEPS = 3
_MEDIAN_SOFTENING_M = 1.0
_SURVEYED_BLURS = 1.5  # surveyed space reaches about this far beyond a place
_MIN_RADIUS_M = 1.0
_MIN_ROOM_ODDS = 1e-4
_DRIFT_POWER = 0.5


class Point(NamedTuple):
    point_m: complex
    floor: int
    spread_m: float


def _contends(kind: Array, probability: Array) -> bool:
    return bool(probability.max(where=kind, initial=0) > _MIN_ODDS * probability.max())


def best_point(model: Model, places: Array, probability: Array) -> Point | None:
    if not model.floors:
        return None
    points_m, floors = model.places.point_m[places], model.places.floor[places]
    mapped = ~np.isnan(points_m)
    if not mapped.all():
        if not _contends(mapped, probability):
            return None
        points_m, floors, probability = points_m[mapped], floors[mapped], probability[mapped]
    floor = int(np.bincount(floors, probability).argmax())
    weights = probability * (floors == floor)
    point_m = complex(weights @ points_m / weights.sum())
    if model.settings.estimate == "median":
        # Weiszfeld's iteration. Between two likely corridors the mean is in neither.
        for _ in range(_MEDIAN_STEPS):
            pull = weights / np.sqrt(np.abs(points_m - point_m) ** 2 + _MEDIAN_SOFTENING_M**2)
            point_m = complex(pull @ points_m / pull.sum())
    distances_m = np.abs(points_m - point_m)
    if distances_m[floors == floor].min() > _SURVEYED_BLURS * model.settings.blur_m + model.settings.cell_m:
        # An even split between two wings: choose one, and let the spread tell of the other.
        point_m = complex(points_m[(weights / (distances_m + _MEDIAN_SOFTENING_M)).argmax()])
        distances_m = np.abs(points_m - point_m)
    spread_m = float(probability @ distances_m / probability.sum())
    return Point(point_m, floor, spread_m)


def radius_m(settings: Settings, spread_m: float, strangeness: float) -> float:
    """Wider for a scan that is stranger than held-out ones were, as scans become with time."""
    drift = max(strangeness / settings.usual_strangeness, 1.0) ** _DRIFT_POWER
    return max(_MIN_RADIUS_M, settings.radius_scale * spread_m * drift)


def room_probabilities(model: Model, places: Array, probability: Array) -> Array | None:
    """[rooms + 1] The last is for points that lie in no room."""
    if not model.rooms:
        return None
    mass = np.bincount(model.places.room[places] % (len(model.rooms) + 1), probability, len(model.rooms) + 1)
    if mass[-1] and _contends(np.isnan(model.places.point_m[places]), probability):
        mass[-1] = 0  # those points may well lie in the learned room
    return sharpen(mass, model.settings.room_sharpness)


def sharpen(mass: Array, power: float) -> Array:
    """Probabilities along the last axis, none of them zero."""
    sharpened = (mass / mass.max(axis=-1, keepdims=True) + _MIN_ROOM_ODDS) ** power
    return sharpened / sharpened.sum(axis=-1, keepdims=True)
