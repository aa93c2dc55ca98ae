import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

import evoclust as ec
from estimator.toys import Means, blobs
from evoclust._estimator.selection import silhouette


def chosen(X, **settings):
    return ec.EvoClust(strategy=Means(), random_state=0, **settings).fit(X)


@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("kind", ["normal", "uniform", "tilted"])
def test_no_structure_is_one_cluster(kind, d):
    rng = np.random.default_rng(d)
    X = rng.uniform(size=(400, d)) if kind == "uniform" else rng.normal(size=(400, d))
    assert chosen(X @ rng.normal(size=(d, d)) if kind == "tilted" else X).n_clusters_ == 1


@pytest.mark.parametrize(("k", "n"), [(2, 100), (5, 100), (16, 480), (4, 5000)])
def test_distant_blobs_are_counted(k, n):
    grid = np.column_stack(np.divmod(np.arange(k), 4))
    X = grid[np.arange(n) % k] * 15 + np.random.default_rng(0).normal(size=(n, 2))
    model = chosen(X, normaliser="none")
    assert model.n_clusters_ == k
    assert_array_equal(np.bincount(model.labels_), n // k)


def test_other_counts_become_alternatives():
    X, _ = blobs()
    model = chosen(X)
    scores = [each.fitness_ for each in (model, *model.alternatives_)]
    assert scores == sorted(scores)
    assert model.fitness_ == pytest.approx(1 - silhouette_score(model.normalise(X), model.labels_))
    assert sorted(each.n_clusters_ for each in model.alternatives_) == [1, 2, *range(4, 11)]


@pytest.mark.parametrize(("least", "most"), [(1, 2), (4, 6), (5, 5), (1, 1)])
def test_bounds_are_honoured(least, most):
    model = chosen(blobs()[0], min_clusters=least, max_clusters=most)
    counts = sorted(each.n_clusters_ for each in (model, *model.alternatives_))
    assert counts == list(range(least, most + 1))


def test_a_wild_row_does_not_hide_the_clusters():
    X, _ = blobs()
    X[9, 2] *= 10_000
    assert sorted(np.bincount(chosen(X).labels_)) == [1, 49, 50, 50]


@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_a_handful_of_rows(n):
    assert 1 <= chosen(blobs(n)[0]).n_clusters_ <= n // 2


def test_weighted_silhouette_is_that_of_repeated_rows():
    X, labels = blobs(40)
    counts = np.random.default_rng(0).integers(1, 4, 40)
    expected = silhouette_score(X.repeat(counts, axis=0), labels.repeat(counts))
    assert silhouette(cdist(X, X), labels, counts * 1.0) == pytest.approx(expected)


@pytest.mark.parametrize("limits", [(4, 4), (2, 5)])
def test_only_counts_that_the_strategy_can_make_are_tried(limits):
    limited = type("Limited", (Means,), {"cluster_limits": lambda self: limits})
    model = ec.EvoClust(strategy=limited()).fit(blobs()[0])
    counts = sorted(each.n_clusters_ for each in (model, *model.alternatives_))
    assert counts == list(range(limits[0], limits[1] + 1))
