"""The projector, the filter and the resampler, each against an independent solution."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fakes.building import Laptop
from kfdad.positioning import kfda
from kfdad.positioning.clustering import build_model
from kfdad.positioning.geo import Anchor, GeoReference
from kfdad.positioning.model import Places
from kfdad.positioning.particles import JUMP_CHANCE, ParticleFilter, systematic_resample
from kfdad.positioning.projector import Projector
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.survey import tabulate
from tests.support import FLAT


def dense_fisher(kernel, labels, ridge):
    """The samples on Fisher's axes, straight from B a = lambda (W + ridge K) a."""
    centring = np.eye(len(kernel)) - 1 / len(kernel)
    centred = centring @ kernel @ centring
    between, within = np.zeros((2, *kernel.shape))
    for label in set(labels):
        columns = centred[:, labels == label]
        offset, scatter = columns.mean(axis=1) - centred.mean(axis=1), columns - columns.mean(axis=1, keepdims=True)
        between += columns.shape[1] * np.outer(offset, offset)
        within += scatter @ scatter.T
    basis = scipy.linalg.null_space(np.ones((1, len(kernel))))  # centring makes K singular along the ones
    _, vectors = scipy.linalg.eigh(basis.T @ between @ basis, basis.T @ (within + ridge * centred) @ basis)
    return centred @ basis @ vectors[:, : -len(set(labels)) : -1]


@pytest.mark.parametrize("seed", range(5))
def test_the_axes_solve_fishers_eigenproblem(seed):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(5), rng.integers(3, 12, 5))
    points = rng.normal(size=(5, 4))[labels] + rng.normal(size=(len(labels), 4))
    kernel = np.exp(-0.2 * cdist(points, points, "sqeuclidean"))
    ours = kfda.discriminant_axes(kernel, np.eye(5)[labels], 0.3)(kernel)
    theirs = dense_fisher(kernel, labels, 0.3)
    assert np.abs(ours) == pytest.approx(np.abs(theirs) * len(labels) ** 0.5, abs=1e-6)

    means = np.array([ours[labels == label].mean(axis=0) for label in range(5)])
    scores = kfda.nearest_mean(kernel, np.eye(5)[labels], 0.3)(kernel)
    assert (scores.argmax(axis=1) == cdist(ours, means).argmin(axis=1)).all()


def test_with_no_blur_the_cached_projector_spans_fishers_subspace():
    model = build_model(tabulate(Laptop(FLAT).learn_rooms(FLAT.rooms, 5), 1.0), "home", replace(DEFAULT, levelling=0))
    projector = Projector(model, 0)
    kernel = np.exp(-DEFAULT.gamma * cdist(projector.features.T, projector.features.T, "braycurtis"))
    assert projector.kernel_matrix() == pytest.approx(kernel, abs=1e-5)
    scores = projector.project(kernel)
    ours = scipy.linalg.orth(scores - scores.mean(axis=0), rcond=1e-4)
    theirs = dense_fisher(kernel, model.fingerprints.place, DEFAULT.ridge)
    assert ours.shape == theirs.shape
    assert scipy.linalg.subspace_angles(ours, theirs).max() < 1e-4


@pytest.mark.parametrize(("particles", "tolerance"), [(200, 1e-5), (64, 0.08)])
def test_the_filter_follows_an_exact_grid_filter(particles, tolerance):
    rng, cells = np.random.default_rng(0), np.arange(200)
    x_m, floor = (cells % 100).astype(float), cells // 100
    moves = np.exp(-0.5 * ((x_m[:, None] - x_m) / 2.0) ** 2) * (floor[:, None] == floor)
    transition = (1 - JUMP_CHANCE) * moves / moves.sum(axis=1, keepdims=True) + JUMP_CHANCE / len(cells)
    ours = ParticleFilter(Places(x_m + 0j, floor, floor * 0 - 1), particles, memory=1.0)
    exact = None
    for true_m in range(10, 70, 2):
        likelihood = np.exp(-0.5 * ((x_m - true_m - rng.normal(0, 2)) / 4) ** 2) * np.where(floor, 0.3, 1) + 1e-4
        exact = likelihood * (1 if exact is None else exact @ transition)
        exact /= exact.sum()
        assert np.abs(ours.step(cells, likelihood, 2.0) - exact).sum() / 2 < tolerance


def test_the_resampler_has_the_right_frequencies():
    rng, weights = np.random.default_rng(0), np.array([0.1, 0.2, 0.3, 0.4, 0.0])
    draws = np.concatenate([systematic_resample(weights, 3, rng) for _ in range(5000)])
    assert np.bincount(draws, minlength=5) / len(draws) == pytest.approx(weights, abs=0.01)


@given(st.lists(st.floats(1e-6, 1), min_size=1, max_size=50), st.integers(1, 200), st.integers(0, 1000))
def test_the_resampler_rounds_each_share_up_or_down(weights, count, seed):
    shares = np.array(weights) / sum(weights)
    copies = np.bincount(systematic_resample(shares, count, np.random.default_rng(seed)), minlength=len(shares))
    assert (np.abs(copies - count * shares) < 1 + 1e-9).all()


def test_a_geo_reference_gives_known_lengths_of_a_degree():
    # At 52 degrees, one degree is 111,267 m of latitude and 68,678 m of longitude. Here x points north.
    geo = GeoReference(Anchor(0, 0, 52, 13), Anchor(100, 0, 52 + 100 / 111_267, 13))
    assert geo.to_degrees(0, -100) == pytest.approx((52, 13 + 100 / 68_678), abs=2e-7)


@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(-500, 500), st.floats(-500, 500))
def test_metres_and_degrees_go_both_ways(latitude, longitude, x, y):
    geo = GeoReference.around(latitude, longitude)
    assert geo.to_metres(*geo.to_degrees(x, y)) == pytest.approx((x, y), abs=0.02)
