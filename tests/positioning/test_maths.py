"""The projector, the filter and the resampler, each against an independent solution."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fakes.building import Laptop
from fakes.surveyed import FLAT
from kfdad.geo import Anchor, GeoReference
from kfdad.positioning import kfda
from kfdad.positioning.amendments import Amendments
from kfdad.positioning.features import strength
from kfdad.positioning.model import Places
from kfdad.positioning.settings import DEFAULT
from kfdad.positioning.tracking.belief import JUMP_CHANCE, Belief, Claim, systematic_resample
from kfdad.positioning.tracking.discriminant import Discriminant
from kfdad.positioning.tracking.tables import tabulate_cluster
from kfdad.positioning.tracking.window import Stay, Window
from kfdad.positioning.training.clustering import build_model
from kfdad.positioning.training.survey import tabulate
from kfdad.records import Reading, Scan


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


def test_with_no_blur_the_discriminant_spans_fishers_subspace():
    model = build_model(
        tabulate(Laptop(FLAT).learn_rooms(FLAT.rooms, 5), 1.0), replace(DEFAULT, levelling=0, power=2, gamma=2)
    )
    tables = tabulate_cluster(model, 0, Amendments.as_surveyed(model))
    discriminant, features = (
        Discriminant(tables, model.settings),
        tables.fingerprints.presence * strength(tables.fingerprints.dbm, 2),
    )
    kernel = np.exp(-2 * cdist(features.T, features.T, "braycurtis"))
    assert discriminant.kernel_matrix() == pytest.approx(kernel, abs=1e-4)
    scores = discriminant.project(kernel)
    ours = scipy.linalg.orth(scores - scores.mean(axis=0), rcond=1e-4)
    theirs = dense_fisher(kernel, model.fingerprints.place, DEFAULT.ridge)
    assert ours.shape == theirs.shape
    assert scipy.linalg.subspace_angles(ours, theirs).max() < 1e-4


@pytest.mark.parametrize(("particles", "tolerance"), [(200, 2e-3), (64, 0.08)])
def test_the_filter_follows_an_exact_grid_filter(particles, tolerance):
    rng, cells = np.random.default_rng(0), np.arange(200)
    x_m, floor = (cells % 100).astype(float), cells // 100
    moves = np.exp(-0.5 * ((x_m[:, None] - x_m) / 2.0) ** 2) * (floor[:, None] == floor)
    transition = (1 - JUMP_CHANCE) * moves / moves.sum(axis=1, keepdims=True) + JUMP_CHANCE / len(cells)
    settings = replace(DEFAULT, particles=particles, memory=1.0, reach_m=2.0, window_scans=1)
    ours = Belief(
        [SimpleNamespace(places=Places(x_m + 0j, floor, floor * 0 - 1, floor * 0), settings=settings)], settings
    )
    exact = None
    for true_m in range(10, 70, 2):
        likelihood = np.exp(-0.5 * ((x_m - true_m - rng.normal(0, 2)) / 4) ** 2) * np.where(floor, 0.3, 1) + 1e-4
        exact = likelihood * (1 if exact is None else exact @ transition)
        exact /= exact.sum()
        ours.step(Stay(None, np.ones(1), 0.0), [Claim(0, cells, likelihood, 1e9, 0.0)], 0.0)
        found = ours.likeliest()
        assert np.abs(np.bincount(found.places, found.probability, len(cells)) - exact).sum() / 2 < tolerance


def test_each_scan_is_counted_once_either_in_the_average_or_in_the_prediction():
    """With stays of exactly two scans, the belief is the product of the evidence of every second step."""
    settings = replace(DEFAULT, memory=1.0, inertia=0.0, window_scans=2)
    rooms = Places(np.full(3, np.nan + 0j), np.full(3, -1), np.arange(3), np.zeros(3, int))
    belief = Belief([SimpleNamespace(places=rooms, settings=settings)], settings)
    evidence = np.random.default_rng(0).uniform(0.2, 1, (4, 3))
    for likelihood in evidence:
        belief.step(Stay(None, np.array([0.0, 1.0]), 0.0), [Claim(0, np.arange(3), likelihood, 1e9, 0.0)], 2.0)
    expected = evidence[3] * ((1 - JUMP_CHANCE) * evidence[1] / evidence[1].sum() + JUMP_CHANCE / 3)
    assert belief.likeliest().probability == pytest.approx(expected / expected.sum(), abs=1e-4)


def test_at_rest_the_average_is_the_mean_of_the_last_m_scans_and_after_a_move_of_the_new_ones():
    rng, window = np.random.default_rng(0), Window(DEFAULT)
    levels = np.concatenate([rng.normal(-60, 2, (40, 10)), rng.normal(-75, 2, (3, 10))])
    scans = [Scan(n, tuple(Reading(str(ap), dbm) for ap, dbm in enumerate(row))) for n, row in enumerate(levels)]
    stays = [window.add(scan, follow_walks=False) for scan in scans]
    assert stays[39].average.dbm == pytest.approx(levels[40 - DEFAULT.window_scans : 40].mean(axis=0), abs=0.3)
    assert stays[40].glitch > 0.5 > stays[41].glitch
    assert stays[42].average.dbm == pytest.approx(levels[40:].mean(axis=0), abs=2)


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


@given(st.integers(1, 300), st.floats(0.01, 10), st.integers(0, 1000))
@example(1000, 0.01, 0)
def test_the_inverse_by_halves_is_the_inverse(rows, ridge, seed):
    points = np.random.default_rng(seed).integers(0, 4, (rows, 3))  # many are the same, so the kernel is singular
    kernel = np.exp(-cdist(points, points, "cityblock") / 4).astype(np.float32)
    wanted = scipy.linalg.inv(kernel + ridge * np.eye(rows))
    assert np.allclose(kfda.regularised_inverse(kernel, ridge), wanted, rtol=0, atol=1e-6)
