"""A partition against measuring every row afresh."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import evoclust as ec

SHAPES = st.tuples(st.integers(0, 99), st.integers(1, 12), st.integers(1, 9))


def table(seed, d, n=300):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)), rng.uniform(0.1, 3, n), rng


def means(X, weights, labels, k):
    return np.array([np.average(X[labels == c], 0, weights[labels == c]) for c in range(k)])


@given(SHAPES, st.sampled_from([0.5, 1, 2]))
def test_rows_follow_the_centres_wherever_they_move(shape, p):
    seed, d, k = shape
    X, weights, rng = table(seed, d)
    partition = ec.Partition(X, weights, X[:k], ec.Minkowski(p))
    for step in (0.01, 0.3, 0.001, 0.05):
        before, centres = partition.labels.copy(), partition.centres + rng.normal(0, step, (k, d))
        expected = cdist(X, centres, "minkowski", p=p).argmin(axis=1)
        assert partition.move(centres) == (expected != before).sum()
        assert (partition.labels == expected).all()
        assert (partition.sizes == np.bincount(expected, minlength=k)).all()


@given(SHAPES, st.integers(1, 30), st.sampled_from([0, 0.05]))
def test_a_descent_is_lloyds_algorithm(shape, max_iter, least_shift):
    seed, d, k = shape
    X, weights, _ = table(seed, d)
    centres, moves, stop = X[:k], 0, "max_iter"
    labels = cdist(X, centres).argmin(axis=1)
    while moves < max_iter and stop == "max_iter":
        if len(set(labels)) < k:
            stop = "empty"
            break
        moves, old, centres = moves + 1, centres, means(X, weights, labels, k)
        before, labels = labels, cdist(X, centres).argmin(axis=1)
        if (before == labels).all():
            stop = "converged"
        elif np.linalg.norm(centres - old) <= least_shift:
            stop = "tol"
    partition = ec.Partition(X, weights, X[:k], ec.Minkowski())
    assert partition.descend(max_iter, least_shift) == (moves, stop)
    assert (partition.labels == labels).all()
    np.testing.assert_allclose(partition.centres, centres, atol=1e-12)


def test_threads_change_no_bit():
    X, weights, _ = table(0, 16, 20_000)
    one, three = (ec.Partition(X, weights, X[:80], ec.Minkowski(), n_jobs) for n_jobs in (1, 3))
    assert one.descend(6) == three.descend(6)
    assert (one.centres == three.centres).all()


def test_an_empty_cluster_stops_a_descent_until_it_is_given_a_row():
    X = np.array([[0.0], [1], [10]])
    partition = ec.Partition(X, np.ones(3), [[0], [99]], ec.Minkowski())
    assert partition.descend(9) == (0, "empty")
    assert np.isnan(partition.means()[1, 0])
    partition.give([2], [1])
    assert partition.descend(9) == (1, "converged")
    assert partition.distances().tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda _: ec.Partition(np.eye(3), [1, 1], np.eye(3), ec.Minkowski()), "as many weights"),
        (lambda _: ec.Partition(np.eye(3), [1] * 3, np.eye(2), ec.Minkowski()), "same columns"),
        (lambda partition: partition.move(np.eye(3)[:2]), "had shape"),
        (lambda partition: partition.move(np.eye(3) * np.nan), "NaN"),
        (lambda partition: partition.give([3], [0]), "from 0 to 2"),
        (lambda partition: partition.give([0], [-1]), "from 0 to 2"),
    ],
)
def test_what_a_kernel_could_not_take_is_refused(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse(ec.Partition(np.eye(3), np.ones(3), np.eye(3), ec.Minkowski()))
