from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoclust as ec
from evoclust._links import Mixture, link, profiles

seeds = st.integers(0, 2**32 - 1)


def mixture_of(X, labels):
    order, prior = ec.Ellipsoid(), ec.Prior.plain(X)
    members = np.eye(labels.max() + 1)[labels].T.copy()
    neurons = tuple(ec.Neuron(order, order.start(X, weights, prior)) for weights in members)
    joint = np.exp([-order.cost(X, tensor) for _, tensor in neurons]) * members.sum(axis=1)[:, None]
    return Mixture(X, np.ones(len(X)), neurons, joint / joint.sum(axis=0), prior)


@given(seeds, st.floats(0.01, 0.5))
def test_profiles_are_smoothed_histograms(seed, width):
    rng = np.random.default_rng(seed)
    X, claims, origin, direction = (
        rng.normal(size=(200, 3)),
        rng.random(100),
        *rng.normal(size=(2, 3)),
    )
    rows, profile = np.arange(0, 200, 2), np.zeros(2 * profiles.BINS + 1)
    profiles.add_to_profile(X, rows, claims, origin, direction, profile)
    t = (X[rows] - origin) @ direction
    inside = np.abs(t - 0.5) <= 1
    offsets = (
        np.linspace(0, 1, profiles.BINS + 1)[:, None] - np.round(t * profiles.BINS) / profiles.BINS
    )
    expected = np.sqrt(2) * np.exp(-np.square(offsets / width) / 2) @ (claims * inside)
    assert profiles.smooth(profile, width) == pytest.approx(expected, abs=0.01)


@given(seeds, st.integers(1, 7), st.sampled_from([1, 2, 3, 8]))
def test_each_level_joins_two_clusters_of_the_one_before(seed, k, d):
    rng = np.random.default_rng(seed)
    labels = np.arange(40 * k) % k
    levels = link(
        mixture_of(rng.normal(size=(40 * k, d)) + rng.normal(0, 3, (k, d))[labels], labels)
    )
    assert [len(set(level)) for level in levels.clusters] == list(range(k, 0, -1))
    assert np.isfinite(levels.prices).all()
    for finer, coarser in pairwise(levels.clusters):
        assert len(set(zip(finer, coarser, strict=True))) == finer.max() + 1


def test_tiles_of_a_bar_are_linked_and_a_gap_is_not():
    X = np.random.default_rng(0).uniform(0, [6, 1], (1800, 2))
    tiles = X[:, 0].astype(int)
    X[tiles >= 4, 0] += 0.4
    levels = link(mixture_of(X, tiles))
    assert levels.clusters[levels.prices.argmin()].tolist() == [0, 0, 0, 0, 1, 1]
