"""The regularised kernel Fisher discriminant (Mika et al. 1999).

With the centred kernel matrix K and between- and within-class scatters B and W of its
columns, the discriminant solves B a = lambda (W + ridge K) a. Its solutions span the same
space as kernel ridge regression on the class indicators (optimal scoring: Hastie, Buja and
Tibshirani 1995), which is one linear solve and also accepts classes that overlap.
"""

from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import Array

_RANK_TOLERANCE = 1e-8


class Projection(NamedTuple):
    """An affine map from a scan's kernel values [samples] to [outputs]."""

    weights: Array  # [samples, outputs]
    bias: Array  # [outputs]

    def __call__(self, kernel_values: Array) -> Array:
        return kernel_values @ self.weights + self.bias


def optimal_scoring(kernel: Array, membership: Array, ridge: float) -> Projection:
    """Project to one score for each class, from `membership` [samples, classes]."""
    # Bordering the system with ones does the centring, for new scans as well.
    samples = len(kernel)
    system = np.ones((samples + 1, samples + 1))
    system[:samples, :samples] = kernel + ridge * np.eye(samples)
    system[samples, samples] = 0
    solution = np.linalg.solve(system, np.vstack([membership, np.zeros(membership.shape[1])]))
    return Projection(solution[:-1], solution[-1])


def discriminant_axes(kernel: Array, membership: Array, ridge: float) -> Projection:
    """Project to Fisher's axes, best first, with unit regularised scatter within classes."""
    indicators = membership / np.sqrt(membership.sum(axis=0))
    indicators = indicators - indicators.mean(axis=0)
    scoring = optimal_scoring(kernel, indicators, ridge)
    explained, turn = np.linalg.eigh(indicators.T @ scoring(kernel))
    kept = np.flatnonzero(explained > _RANK_TOLERANCE)[::-1]
    scatter = explained[kept] * np.maximum(1 - explained[kept], _RANK_TOLERANCE)
    axes = turn[:, kept] * np.sqrt(len(kernel) / scatter)
    return Projection(scoring.weights @ axes, scoring.bias @ axes)


def nearest_mean(kernel: Array, membership: Array, ridge: float) -> Projection:
    """Project to minus half the squared distance to each class mean along Fisher's axes.

    The scan's own squared length is left out: it is the same for every class.
    """
    axes = discriminant_axes(kernel, membership, ridge)
    means = (membership / membership.sum(axis=0)).T @ axes(kernel)
    return Projection(axes.weights @ means.T, axes.bias @ means.T - (means**2).sum(axis=1) / 2)
