"""A particle filter whose particles stand on surveyed places.

As in the paper, each candidate place has one particle. So the prediction spreads weight
exactly instead of drawing it, and nothing strays into a wall. Resampling thins the
particles that are carried to the next scan, which bounds the cost.
"""

import numpy as np

from kfdad.positioning.features import TINY, Array, closeness
from kfdad.positioning.model import Places

# The chance of being anywhere else: up the stairs, in another room, or carried off.
JUMP_CHANCE = 0.05


def systematic_resample(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Indexes of `count` draws; each occurs count * weight times, rounded up or down."""
    edges = np.cumsum(weights, dtype=float)
    return np.searchsorted(edges, (rng.random() + np.arange(count)) * (edges[-1] / count))


class ParticleFilter:
    def __init__(self, site: Places, count: int, memory: float) -> None:
        self._points_m, self._count, self._memory = site.laid_out_m(), count, memory
        self.reset()

    def reset(self) -> None:
        self._rng = np.random.default_rng(0)
        self._places: Array = np.empty(0, int)
        self._weights: Array = np.empty(0)

    def step(self, candidates: Array, likelihood: Array, reach_m: float) -> Array:
        """The probability of each candidate, after a random step of about `reach_m`."""
        # Consecutive scans err together, so the past counts for less than Bayes would have it.
        posterior = likelihood * self._predict(candidates, reach_m) ** self._memory
        posterior /= posterior.sum()
        self._carry(candidates, posterior)
        return posterior

    def _predict(self, candidates: Array, reach_m: float) -> Array:
        if not len(self._places):
            return np.ones(len(candidates))
        moves = closeness(self._points_m[self._places], self._points_m[candidates], reach_m)
        arrivals = (self._weights / (moves.sum(axis=1) + TINY)).astype(np.float32) @ moves
        return (1 - JUMP_CHANCE) * arrivals + JUMP_CHANCE / len(candidates)

    def _carry(self, candidates: Array, posterior: Array) -> None:
        if len(candidates) <= self._count:
            self._places, self._weights = candidates, posterior
        else:
            copies = np.bincount(systematic_resample(posterior, self._count, self._rng))
            kept = copies.nonzero()[0]
            self._places, self._weights = candidates[kept], copies[kept] / self._count
