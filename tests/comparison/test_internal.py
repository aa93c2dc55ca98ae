import tracemalloc

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_blobs, make_circles

from evoclust._comparison.internal import SAMPLE_ROWS, CommonSpace, stabilities
from evoclust.scale import as_source


def space_of(X):
    return CommonSpace.of(as_source(X), np.random.default_rng(0))


def test_indices_are_scikit_learns_in_the_unit_box_whatever_the_units():
    X, y = make_blobs(90, random_state=0)
    Z = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    scores = space_of(X * [1, 1e6]).scores(y)
    assert scores["silhouette"] == pytest.approx(metrics.silhouette_score(Z, y))
    assert scores["calinski_harabasz"] == pytest.approx(metrics.calinski_harabasz_score(Z, y))
    assert scores["davies_bouldin"] == pytest.approx(metrics.davies_bouldin_score(Z, y))


def test_connectivity_runs_from_chance_to_unbroken():
    X, y = make_circles(400, factor=0.4, noise=0.03, random_state=0)
    assert space_of(X).connectivity(y) == 1
    assert abs(space_of(X).connectivity(np.random.default_rng(0).permutation(y))) < 0.1


def test_cohesion_prefers_the_finest_partition_that_cuts_nothing():
    X, y = make_blobs(300, centers=[[0, 0], [10, 0], [0, 40]], random_state=0)
    halves = X[:, 0] > np.where(y == 1, 10, 0)
    whole, merged, split = (space_of(X).scores(k)["cohesion"] for k in (y, y // 2, 2 * y + halves))
    assert whole == pytest.approx(np.log(3))
    assert whole > merged > split


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [0]])
def test_trivial_partitions_score_as_chance(labels):
    scores = space_of(np.eye(3)[: len(labels)]).scores(np.array(labels))
    assert scores["cohesion"] == scores["silhouette"] == scores["connectivity"] == 0


def test_no_square_array_is_held_even_for_the_sample():
    X, y = make_blobs(50_000, random_state=0)
    space = space_of(X)
    tracemalloc.start()
    space.scores(y[space.rows])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(space.rows) == SAMPLE_ROWS
    assert peak < 8 * SAMPLE_ROWS**2 / 2


def test_stability_is_the_mean_agreement_with_other_runs():
    same, other = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    assert stabilities([same, 1 - same, other]) == pytest.approx([0.25, 0.25, -0.5])
    assert np.isnan(stabilities([same])).all()
