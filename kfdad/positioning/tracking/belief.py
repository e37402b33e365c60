"""Where the laptop is: the second half of the particle filter that `window.py` begins.

The states are the places of every model, an unsurveyed part of each, and elsewhere. For a stay of n scans, the
evidence is the average of those n, and the prediction comes from the belief of n scans ago. So no scan counts twice.

As in the paper, particles stand on surveyed places. The prediction spreads their weight exactly instead of drawing
it, so nothing strays into a wall, and resampling bounds the cost.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import TINY, Array, closeness
from kfdad.positioning.model import Model
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.window import Stay

# The chance of being anywhere else after a move: up the stairs, in another room, or carried off.
JUMP_CHANCE = 0.05
_WALKING_M_S = 1.5
# A stay has no inertia for its first scans, and far more once it has outlasted the window: 0.8 becomes 0.97.
_FRESH_SCANS = 2
_LONG_REST = 0.14
# The weight of each stay in the habit, and the habit before any.
_RECENCY = 0.4
_FIRST_HABIT = 0.1
# A stay that ends with no gap is mostly one step of a walk. At 0.5 of a stay each, a public mall lost 3% of its fixes.
_UNBROKEN = 0.1
_NEGLIGIBLE = 2e-5
_UNDERFLOW = 1e-30


class Claim(NamedTuple):
    """One model's evidence about a stay."""

    model: int
    places: Array
    likelihood: Array
    surveyed: float  # the odds on one of these places, against elsewhere
    unsurveyed: float  # the odds on another part of the same building


class Whereabouts(NamedTuple):
    """One model's share of the belief. What it leaves is the chance of being elsewhere."""

    model: int
    places: Array
    probability: Array
    surveyed: float  # their sum
    unsurveyed: float
    loyalty: float  # at rest, an answer stands until another is this many times as likely


def systematic_resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indexes of `count` draws; each occurs count * weight times, rounded up or down."""
    edges = weights.cumsum(dtype=float)
    step = float(edges[-1]) / count
    return edges.searchsorted(np.arange(count) * step + rng.random() * step)


class Belief:
    def __init__(self, models: Sequence[Model], settings: Settings) -> None:
        self._settings, self._tuned = settings, [model.settings for model in models]
        self._points_m = [model.places.laid_out_m() for model in models]
        # Each model's places are followed by its unsurveyed part. The last state is elsewhere.
        self._start = np.cumsum([0, *(len(points) + 1 for points in self._points_m)]).tolist()
        self._history = np.zeros((settings.window_scans + 1, self._start[-1] + 1), np.float32)
        # For each model, by length of stay.
        grown = np.maximum(1 - _FRESH_SCANS / np.arange(1, settings.window_scans + 1), 0)
        self._inertia = [
            np.append(each.inertia * grown[:-1], each.inertia**_LONG_REST * (grown[-1] > 0)) for each in self._tuned
        ]
        self._habits = np.full(len(models), _FIRST_HABIT)  # the share of recent stays in an unsurveyed part
        self._steps, self._loyalty = 0, 1.0
        self._rng = np.random.default_rng(0)
        self._seed = self._rng.bit_generator.state
        self.reset()

    def reset(self, keep_habits: bool = True) -> None:
        """Forget the place. Only a habit stays: a laptop that has lately been in an unsurveyed part tends to return."""
        self._end_stay(1.0)
        if not keep_habits:
            self._habits[:] = _FIRST_HABIT
        self._rng.bit_generator.state = self._seed
        self._steps = 0

    def _end_stay(self, weight: float) -> None:
        if not self._steps:
            return
        for model, (first, end) in enumerate(itertools.pairwise(self._start)):
            here, unsurveyed = float(self._latest[first:end].sum()), float(self._latest[end - 1])
            self._habits[model] += weight * _RECENCY * (unsurveyed - here * self._habits[model])

    def retract(self) -> None:
        """Take back the last step, to judge its scan anew."""
        self._steps -= 1

    def step(self, stay: Stay, claims: Sequence[Claim], elapsed_s: float) -> None:
        self._end_stay(_UNBROKEN * float(stay.lengths[0]))
        before = self._before(stay.lengths)
        reach_m = self._settings.reach_m + _WALKING_M_S * elapsed_s * float(stay.lengths[0])
        # The chance that the past says nothing: the stay began before the first scan, or with a jump.
        anew = 1 if before is None else JUMP_CHANCE + max(1 - float(before.sum()), 0)
        now = np.zeros(self._history.shape[1], np.float32)
        claims = [self._by_habit(claim) for claim in claims]
        # To each model, another's places are elsewhere or unsurveyed. So those two together are the common measure.
        nowhere = 1 + sum(claim.unsurveyed for claim in claims)
        now[-1] = (1 if before is None else (float(before[-1]) + anew) ** self._settings.memory) / nowhere
        for claim in claims:
            first, last = self._start[claim.model], self._start[claim.model + 1] - 1
            weights, surveyed, unsurveyed = (
                claim.likelihood,
                claim.surveyed / (1 + claim.unsurveyed),
                claim.unsurveyed / nowhere,
            )
            if before is not None:
                # Consecutive stays err together, so the past counts for less than Bayes would have it.
                memory, mass = self._tuned[claim.model].memory, float(before[first:last].sum())
                weights = weights * self._predict(claim, before[first:last], mass, reach_m) ** memory
                surveyed *= (mass + anew) ** memory
                unsurveyed *= (float(before[last]) + anew) ** memory
            now[first + claim.places], now[last] = weights * (surveyed / float(weights.sum())), unsurveyed
        now /= float(now.sum())
        self._loyalty = 1.0
        if self._steps:
            # The last belief stands if this scan was a glitch. At rest it is also a second opinion on the same stay:
            # the mean of the two is no surer than either, and wavers less.
            inertia = max((float(stay.lengths.dot(self._inertia[claim.model])) for claim in claims), default=0)
            kept = stay.glitch + (1 - stay.glitch) * inertia
            if kept:
                now += kept * (self._latest - now)
            self._loyalty = self._settings.loyalty**kept
        self._history[self._steps % len(self._history)] = now
        self._steps += 1

    def _by_habit(self, claim: Claim) -> Claim:
        """It moves weight within a site, and leaves the odds against elsewhere alone."""
        unsurveyed = claim.unsurveyed * math.exp(self._tuned[claim.model].habit * self._habits[claim.model])
        scale = (claim.surveyed + claim.unsurveyed) / (claim.surveyed + unsurveyed)
        return Claim(claim.model, claim.places, claim.likelihood, scale * claim.surveyed, scale * unsurveyed)

    def likeliest(self) -> Whereabouts | None:
        masses = np.add.reduceat(self._latest, self._start).tolist()[:-1]
        if not any(masses):
            return None
        model = masses.index(max(masses))
        own = self._latest[self._start[model] : self._start[model + 1]]
        unsurveyed, surveyed = float(own[-1]), float(own[:-1].sum())
        places = (own[:-1] > _NEGLIGIBLE * surveyed + _UNDERFLOW).nonzero()[0]
        return Whereabouts(model, places, own[places], surveyed, unsurveyed, self._loyalty)

    @property
    def _latest(self) -> Array:
        return self._history[(self._steps - 1) % len(self._history)]

    def _before(self, lengths: Array) -> Array | None:
        """The belief when the stay began. It lacks the chance that this was before the first scan."""
        if not self._steps:
            return None
        if lengths[0] == 1:
            return self._latest
        known, weights = min(self._steps, len(lengths)), np.zeros(len(self._history), np.float32)
        weights[self._steps % len(weights) - 1 - np.arange(known)] = lengths[:known]
        return weights.dot(self._history)

    def _predict(self, claim: Claim, before: Array, mass: float, reach_m: float) -> Array:
        count, points_m = self._settings.particles, self._points_m[claim.model]
        if len(before) > count and mass > _UNDERFLOW:
            particles, weights = systematic_resample(before, count, self._rng), np.ones(count, np.float32)
        else:
            particles, weights = np.arange(len(before))[:count], before[:count]
        moves = closeness(points_m[particles], points_m[claim.places], reach_m)
        arrivals = (weights / (moves.sum(axis=1) + TINY)).dot(moves)
        carried = min(mass, 1) * (1 - JUMP_CHANCE)
        return carried / (float(weights.sum()) + TINY) * arrivals + (1 - carried) / len(claim.places)
