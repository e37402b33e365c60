"""From the belief to a fix: a room or none, and a point with its radius."""

import math
from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import Array
from kfdad.positioning.model import Model
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.belief import Whereabouts
from kfdad.positioning.tracking.matcher import Evidence
from kfdad.records import Fix

LISTED_ROOMS = 5
# Nothing is ever surer than this, nor worth listing below the rest.
_MAX_PROBABILITY = 0.99
_MIN_LISTED = 0.01
# In a site of both points and bare rooms, each kind is reported if it has a place with these odds against the best.
_MIN_ODDS = 0.15
# A stay's first scans are the likeliest to be unknown by mistake, so that answer stands less firmly than a place.
_LOYALTY_TO_UNKNOWN = 0.5
_MEDIAN_STEPS = 2
_SURVEYED_BLURS = 1.5  # surveyed space reaches about this far beyond a place
# The radius. Of a grid of such values, these hold the truth most often in the public set where they hold it least.
_LEAST_M = 0.6
_USUAL_POWER = 0.6
_UNLIKENESS_POWER = 0.6
_GRAFT_WIDENING = 0.2


class Point(NamedTuple):
    point_m: complex
    place: int  # the nearest that is surveyed
    spread_m: float


class Answer(NamedTuple):
    fix: Fix
    place: int  # the nearest that is surveyed
    chance: float  # of being in its room or, for a point, on surveyed ground


def _contends(kind: Array, probability: Array) -> bool:
    return bool(probability.max(where=kind, initial=0) > _MIN_ODDS * probability.max())


def best_point(model: Model, places: Array, probability: Array) -> Point | None:
    if not model.floors:
        return None
    points_m = model.places.point_m[places]
    mapped = points_m == points_m
    if not mapped.all():
        if not _contends(mapped, probability):
            return None
        places, points_m, probability = places[mapped], points_m[mapped], probability[mapped]
    # Floors lie above each other, so a doubt between two leaves x and y as they are. Two sites have no common origin.
    floors = model.places.floor[places]
    on_floor = floors == np.bincount(floors, probability).argmax()
    if len(model.sites) > 1:
        sites = model.places.site[places]
        probability = probability * (sites == sites[on_floor.argmax()])
    weights = probability / float(probability.sum())
    point_m = complex(weights.dot(points_m))
    distances_m = np.abs(points_m - point_m)
    # Weiszfeld's iteration. Between two likely corridors the mean is in neither.
    for _ in range(_MEDIAN_STEPS if model.settings.estimate == "median" else 0):
        pull = weights / np.hypot(distances_m, model.settings.blur_m)
        point_m = complex(pull.dot(points_m)) / float(pull.sum())
        distances_m = np.abs(points_m - point_m)
    nearest = np.where(on_floor, distances_m, np.inf).argmin()
    if distances_m[nearest] > _SURVEYED_BLURS * model.settings.blur_m + model.settings.cell_m:
        # An even split between two wings: choose one, and let the spread tell of the other.
        nearest = (on_floor * weights / (distances_m + model.settings.blur_m)).argmax()
        point_m = complex(points_m[nearest])
        distances_m = np.abs(points_m - point_m)
    # Roots, so that a small chance of being far away does not make a large spread.
    return Point(point_m, int(places[nearest]), float(weights.dot(np.sqrt(distances_m))) ** 2)


def radius_m(settings: Settings, spread_m: float, evidence: Evidence | None) -> float:
    """From the belief's spread and the site's usual error alike: neither alone holds from one building to the next."""
    radius = (
        settings.radius_scale * math.sqrt(spread_m + _LEAST_M) * (settings.usual_error_m + _LEAST_M) ** _USUAL_POWER
    )
    if evidence:
        # A scan that is merely unlike the survey's gets a wider radius, and so does one that rests on grafts.
        unlikeness = evidence.fit.misfit - math.log(settings.usual_misfit)
        radius *= math.exp(_UNLIKENESS_POWER * unlikeness) * (1 + _GRAFT_WIDENING * evidence.grafted)
    return radius


def room_chances(model: Model, places: Array, probability: Array) -> Array:
    """[rooms + 1] The last is for points that lie in no room."""
    chances = np.bincount(model.places.room[places] % (len(model.rooms) + 1), probability, len(model.rooms) + 1)
    if chances[-1] and model.rooms and _contends(np.isnan(model.places.point_m[places]), probability):
        # Those points may well lie in the learned room.
        chances *= chances.sum() / chances[:-1].sum()
        chances[-1] = 0
    return chances


def _rounded(probability: float) -> float:
    return round(min(probability, _MAX_PROBABILITY), 3)


def answer(time: float, model: Model, belief: Whereabouts, evidence: Evidence | None, last: Fix) -> Answer:
    _, places, probability, surveyed, unsurveyed, loyalty = belief
    if not len(places):
        return Answer(Fix(time, "unknown"), -1, 0.0)
    room, rooms, chance = -1, {}, surveyed
    if model.rooms:
        chances = room_chances(model, places, probability)
        ranked = np.argsort(-chances[:-1], kind="stable")[:LISTED_ROOMS].tolist()
        rooms = {model.rooms[each]: _rounded(float(chances[each])) for each in ranked if chances[each] >= _MIN_LISTED}
        if rooms and chances[ranked[0]] >= chances[-1]:
            room = max(
                ranked[: len(rooms)], key=lambda each: chances[each] * loyalty ** (model.rooms[each] == last.room)
            )
            chance = float(chances[room])
    if point := best_point(model, places, probability):
        place, chance = point.place, surveyed
    else:
        place = int(places[(probability * (model.places.room[places] == room)).argmax()])
    site = model.sites[model.places.site[place]]
    if chance * loyalty ** (1 if last.state == "located" else -_LOYALTY_TO_UNKNOWN) <= 1 - surveyed:
        name = site.name if surveyed + unsurveyed > 0.5 else None
        return Answer(Fix(time, "unknown", site=name, rooms=rooms or None), place, chance)

    x = y = radius = latitude = longitude = None
    if point:
        x, y = round(point.point_m.real, 2), round(point.point_m.imag, 2)
        radius = round(radius_m(model.settings, point.spread_m, evidence), 2)
        if site.geo:
            latitude, longitude = site.geo.to_degrees(x, y)
    floor = model.floors[number] if (number := model.places.floor[place]) >= 0 else None
    name, share = (model.rooms[room], rooms[model.rooms[room]]) if room >= 0 else (None, None)
    fix = Fix(time, "located", None, site.name, floor, x, y, radius, name, share, latitude, longitude, rooms or None)
    return Answer(fix, place, chance)
