import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import mahalanobis
from scipy.stats import kurtosis

import evoclust as ec
from evoclust._links import Borders, profiles, weigh_borders
from evoclust._mixture.learning import learn
from evoclust.evolution import Habitat
from evoclust.evolution._seeding import genes_of
from evoclust.neurons._covariance import square_gaps

seeds = st.integers(0, 2**32 - 1)


def borders_of(X, labels, order=2):
    orders = (ec.Ellipsoid() if order == 2 else ec.Curve(),)
    habitat = Habitat.of(ec.Problem(X, np.ones(len(X)), None, orders=orders), 1, 99)
    genes = genes_of(habitat, labels[habitat.source])
    mixture = learn(habitat, genes, 3, least=len(genes))
    return weigh_borders(habitat, mixture, habitat.mutual_neighbours)


def clusters_of(X, labels, order=2):
    borders = borders_of(X, labels, order)
    return borders.clusters(borders.odds < 0).tolist()


@given(seeds, st.floats(0.01, 0.5))
def test_profiles_are_smoothed_histograms(seed, width):
    rng, bins = np.random.default_rng(seed), profiles._BINS
    X, weights = rng.normal(size=(200, 3)), rng.integers(1, 4, 100)
    (origin, line), rows, histogram = rng.normal(size=(2, 3)), np.arange(0, 200, 2), np.zeros(161)
    found = profiles.project(X, rows, weights * 1.0, origin, line, histogram)
    t = (X[rows] - origin) @ line
    assert found == pytest.approx(kurtosis(t.repeat(weights)) + 6 / (weights.sum() + 1))
    offsets = np.linspace(0, 1, bins + 1)[:, None] - np.round(t * bins) / bins
    window = np.sqrt(2) * np.exp(-np.square(offsets / width) / 2)
    expected = window @ (weights * (np.abs(t - 0.5) <= 1))
    assert ec.kernel(profiles.smooth.py_func)(histogram, width) == pytest.approx(expected, abs=0.03)


@given(seeds, st.integers(1, 5))
def test_gaps_are_mahalanobis_distances(seed, d):
    rng = np.random.default_rng(seed)
    centres, roots = rng.normal(size=(2, d)), rng.normal(size=(2, d, d + 2))
    covariances = roots @ roots.mT
    expected = mahalanobis(*centres, np.linalg.inv(covariances.sum(axis=0))) ** 2
    assert square_gaps(centres, covariances)[0][1, 0] == pytest.approx(expected)


@given(seeds, st.integers(2, 9))
def test_trees_and_clusters_agree_with_scipy(seed, k):
    matrix = np.tril(np.random.default_rng(seed).uniform(1, 2, (k, k)), -1)
    ends = np.argwhere(matrix)
    borders = Borders(k, ends, 10 * (matrix[tuple(ends.T)] - 1.2))
    tree = borders.tree(borders.odds)
    assert matrix[tuple(ends[tree].T)].sum() == pytest.approx(minimum_spanning_tree(matrix).sum())
    likeliest = borders.clusters(borders.odds < 0)
    expected = connected_components(matrix * (matrix < 1.2), directed=False)[1]
    assert likeliest.tolist() == expected.tolist()
    prices = [borders.price(borders.clusters(tree[:n])) for n in range(k)]
    assert borders.price(likeliest) == min(prices)


@given(seeds, st.integers(1, 7), st.sampled_from([1, 2, 3, 8]))
def test_borders_connect_all_neurons(seed, k, d):
    rng = np.random.default_rng(seed)
    labels = np.arange(40 * k) % k
    borders = borders_of(rng.normal(size=(40 * k, d)) + rng.normal(0, 3, (k, d))[labels], labels)
    assert len(borders.tree(borders.odds)) == k - 1
    assert np.isfinite(borders.odds).all()


def test_tiles_of_a_bar_are_linked_and_a_gap_is_not():
    X = np.random.default_rng(0).uniform(0, [6, 1], (1800, 2))
    tiles = X[:, 0].astype(int)
    X[tiles >= 4, 0] += 0.4
    assert clusters_of(X, tiles) == [0, 0, 0, 0, 1, 1]


def test_bells_as_close_as_those_tiles_are_components():
    labels = np.arange(1800) % 6
    X = np.random.default_rng(0).normal(size=(1800, 2)) + np.outer(labels, [3, 0])
    assert clusters_of(X, labels) == [0, 1, 2, 3, 4, 5]


def test_the_slices_of_a_skewed_cloud_are_one_lump():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 2000)
    assert clusters_of(np.exp(X), np.digitize(X.sum(axis=1), [-1, 1])) == [0, 0, 0]


def test_rings_that_pass_through_each_other_are_not_linked():
    rng, labels = np.random.default_rng(0), np.arange(1200) % 2
    angles = rng.uniform(0, 2 * np.pi, 1200)
    X = np.c_[np.cos(angles) + 1.2 * labels, np.sin(angles)] + rng.normal(0, 0.05, (1200, 2))
    assert clusters_of(X, labels, order=3) == [0, 1]
