"""The regularised kernel Fisher discriminant (Mika et al. 1999).

With the centred kernel matrix K and between- and within-class scatters B and W of its
columns, the discriminant solves B a = lambda (W + ridge K) a. Its solutions span the same
space as kernel ridge regression on the class indicators (optimal scoring: Hastie, Buja and
Tibshirani 1995), which is one matrix inverse and also accepts classes that overlap.
"""

from typing import NamedTuple

import numpy as np

from kfdad.positioning.features import Array

_RANK_TOLERANCE = 1e-8
# Below this, halving was measured to save no time.
_SMALL_ROWS = 64


class Projection(NamedTuple):
    """An affine map from a scan's kernel values [samples] to [outputs]."""

    weights: Array  # [samples, outputs]
    bias: Array  # [outputs]

    def __call__(self, kernel_values: Array) -> Array:
        return kernel_values.dot(self.weights) + self.bias


def regularised_inverse(kernel: Array, ridge: float) -> Array:
    """Formed outright, because it also tells how novel each later scan is."""
    ridged = kernel.astype(np.float64)
    ridged[np.diag_indices_from(ridged)] += ridge
    _invert_in_place(ridged)
    return ridged


def _invert_in_place(symmetric: Array) -> None:
    """By halves. numpy's general inverse is half as fast and makes three copies, and the daemon loads no scipy."""
    if len(symmetric) <= _SMALL_ROWS:
        inverse = np.linalg.inv(symmetric)
        symmetric[:] = (inverse + inverse.T) / 2  # any asymmetry from rounding would grow with each halving
        return
    half = len(symmetric) // 2
    first, between, second = symmetric[:half, :half], symmetric[:half, half:], symmetric[half:, half:]
    _invert_in_place(first)
    explained = first @ between
    second -= between.T @ explained  # the Schur complement
    _invert_in_place(second)
    between[:] = -(explained @ second)
    first -= between @ explained.T
    symmetric[half:, :half] = between.T


def optimal_scoring(inverse: Array, membership: Array) -> Projection:
    """Project to one score for each class, from `membership` [samples, classes]."""
    # A bias that the ridge does not penalise is the same as centring the kernel, for new scans as well.
    balance = inverse.sum(axis=1)
    bias = balance @ membership / balance.sum()
    return Projection(inverse @ (membership - bias), bias)


def discriminant_axes(kernel: Array, membership: Array, ridge: float) -> Projection:
    """Project to Fisher's axes, best first, with unit regularised scatter within classes."""
    indicators = membership / np.sqrt(membership.sum(axis=0))
    indicators = indicators - indicators.mean(axis=0)
    scoring = optimal_scoring(regularised_inverse(kernel, ridge), indicators)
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
