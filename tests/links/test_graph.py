"""The neighbour graph's kernels, beside NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from evoclust._links.communities import Graph
from evoclust._links.neighbours import bearings, nearest, neighbour_graph
from evoclust._links.resolutions import RESOLUTIONS, merits


@st.composite
def graphs(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(2, 24))
    matrix = rng.random((n, n)) * (rng.random((n, n)) < 0.3) + 0.01 * np.eye(n)
    matrix = (matrix + matrix.T) / (2 * matrix.sum())
    labels = np.unique(rng.integers(5, size=n), return_inverse=True)[1]
    return Graph.of(csr_array(matrix)), matrix, labels, rng


def modularity(matrix, labels, resolution):
    degrees = matrix.sum(axis=1)
    return (matrix - resolution * np.outer(degrees, degrees))[labels[:, None] == labels].sum()


@given(graphs())
def test_contraction_modularity_and_likelihood_are_as_in_dense_algebra(case):
    graph, matrix, labels, _ = case
    members = np.eye(labels.max() + 1)[labels]
    small = members.T @ matrix @ members
    np.testing.assert_allclose(graph.contracted(labels).matrix.toarray(), small, atol=1e-15)
    assert graph.modularity(labels, 0.7) == pytest.approx(modularity(matrix, labels, 0.7))
    within, chance, between = np.diag(small), small.sum(axis=1) ** 2, 1 - np.trace(small)
    expected = within @ np.log(within / chance)
    expected += between * np.log(between / (1 - chance.sum())) if between > 1e-9 else 0
    assert graph.likelihood(labels) == pytest.approx(expected, abs=1e-9)


@given(graphs(), st.sampled_from([0.3, 1.0, 4.0]), st.booleans())
def test_moves_never_lose_and_keep_the_number_if_asked(case, resolution, is_free):
    graph, matrix, labels, rng = case
    moved = graph.moved(labels, resolution, rng, is_free)
    assert modularity(matrix, moved, resolution) >= modularity(matrix, labels, resolution) - 1e-12
    assert set(moved) == set(range((moved if is_free else labels).max() + 1))


@given(graphs())
def test_each_join_is_the_best_one(case):
    graph, matrix, _, _ = case
    alone = labels = np.arange(len(matrix))
    for k in range(len(matrix) - 1, max(len(matrix) - 6, 0), -1):
        joins = [np.where(labels == a, b, labels) for a in range(k + 1) for b in range(a)]
        best = max(modularity(matrix, each, 1.0) for each in joins)
        labels = graph.joined(alone, k, 1.0)
        assert modularity(matrix, labels, 1.0) == pytest.approx(best)


def test_a_ring_of_cliques_parts_at_a_resolution_and_pairs_up_below_it():
    cliques = np.arange(40).repeat(4)
    matrix = (cliques[:, None] == cliques) - np.eye(160)
    matrix[np.arange(0, 160, 4), np.arange(0, 160, 4) - 1] = 1
    graph, rng = Graph.of(csr_array(np.maximum(matrix, matrix.T))), np.random.default_rng(0)
    assert adjusted_rand_score(graph.communities(4.0, rng), cliques) == 1
    assert graph.communities(1.0, rng).max() + 1 < 30


@pytest.mark.parametrize("gap", [0, 1e5])
def test_the_nearest_rows_are_exact_even_where_single_precision_is_not(gap):
    X = np.random.default_rng(0).standard_normal((300, 12)) + gap * (np.arange(300) % 2)[:, None]
    units, rows = bearings(X - X.mean(axis=0)), np.arange(0, 300, 2)
    index, lengths = nearest(units, rows, 7)
    distances = cdist(units[rows], units)
    np.testing.assert_array_equal(index, distances.argsort(axis=1)[:, 1:8])
    np.testing.assert_allclose(lengths, np.sort(distances, axis=1)[:, 1:8], rtol=1e-4)


def test_two_rows_are_tied_if_either_is_to_the_other():
    rng = np.random.default_rng(0)
    index, lengths = nearest(bearings(rng.standard_normal((80, 9))), np.arange(80), 7)
    gaps, weights = lengths - lengths[:, :1], rng.uniform(1, 3, 80)
    rates = [brentq(lambda rate, g=g: np.exp(-rate * g).sum() - 3, 0, 1e4) for g in gaps]
    ties = np.zeros((80, 80))
    np.put_along_axis(ties, index, np.exp(-np.c_[rates] * gaps), axis=1)
    expected = (1 - (1 - ties) * (1 - ties.T)) * np.sqrt(np.outer(weights, weights))
    graph = neighbour_graph(index, lengths, weights)
    np.testing.assert_allclose(graph.matrix.toarray() * expected.sum(), expected, atol=0.02)
    np.testing.assert_allclose(graph.degrees, graph.matrix.sum(axis=1))


def test_merit_is_agreement_times_the_root_of_modularity():
    rng = np.random.default_rng(0)
    truth = np.arange(4).repeat(30)
    units = bearings(4 * np.eye(4)[truth] + rng.standard_normal((120, 4)) - 1)
    graph = neighbour_graph(*nearest(units, np.arange(120), 8), np.ones(120))
    shape = 3, len(RESOLUTIONS), 120
    sweeps = np.where(rng.random(shape) < 0.8, truth, rng.integers(4, size=shape))
    others = [sweeps[rank, level] for rank in (0, 2) for level in range(3, 8)]
    agreement = np.mean([adjusted_rand_score(sweeps[1, 5], other) for other in others])
    expected = agreement * (graph.modularity(sweeps[1, 5], 1.0) * 16 / 15) ** 0.5
    assert merits(sweeps, graph)[1, 5] == pytest.approx(expected)
