"""Ordinary tables with one right answer, however awkward."""

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import evoclust as ec


def fit(X, weights=None, **settings):
    return ec.EvoClust(**{"random_state": 0} | settings).fit(X, sample_weight=weights)


def blobs(centres, rows, spread=1.0, seed=0):
    truth = np.repeat(range(len(centres)), rows)
    X = np.asarray(centres, float)[truth]
    return X + spread * np.random.default_rng(seed).normal(size=X.shape), truth


def three(rows=200, seed=0):
    return blobs([(30, 30), (40, 30), (35, 39)], rows, seed=seed)


def assert_found(model, truth, least=0.99):
    assert model.n_clusters_ == len(set(truth))
    assert adjusted_rand_score(truth, model.labels_) >= least


def counts_offered(model):
    return {other.n_clusters_ for other in model.alternatives_}


@pytest.mark.parametrize(("side", "rows", "d"), [(3, 1000, 2), (2, 200, 2), (2, 500, 6)])
def test_blobs_three_deviations_apart_are_told_apart_as_by_their_true_centres(side, rows, d):
    centres = 3 * np.array([(i, j, *[0] * (d - 2)) for i in range(side) for j in range(side)])
    X, truth = blobs(centres, rows)
    nearest = np.linalg.norm(X[:, None] - centres, axis=2).argmin(axis=1)
    assert_found(fit(X), truth, adjusted_rand_score(truth, nearest) - 0.05)


@pytest.mark.parametrize("decimals", [9, 1])
@pytest.mark.parametrize(("place", "cluster"), [((0, 0), 3), ((35, 30), 3), ((31.5, 30), 0)])
def test_a_pile_is_a_cluster_or_part_of_one_and_leaves_the_blobs_alone(place, cluster, decimals):
    X, truth = three()
    model = fit(np.vstack([X, [place] * 900]).round(decimals))
    assert_found(model, np.r_[truth, [cluster] * 900])
    assert not model.outliers_[-1]


def test_one_heavy_row_leaves_the_blobs_alone():
    X, truth = three()
    assert_found(fit(X, np.r_[1000, np.ones(len(X) - 1)]), truth)


@pytest.mark.parametrize(("times", "noise"), [(2, 0.01), (3, 0.01), (3, 0.05), (4, 0.01)])
def test_repeated_measurements_make_no_clusters_but_are_offered(times, noise):
    X, truth = three(50)
    X = X.repeat(times, axis=0) + np.random.default_rng(1).normal(0, noise, (150 * times, 2))
    model = fit(X)
    assert_found(model, truth.repeat(times))
    assert max(counts_offered(model)) == pytest.approx(150, rel=0.25)


def test_tight_groups_of_five_are_clusters_and_the_coarser_level_is_offered():
    X, groups = blobs(three(10)[0], 5, spread=0.003)
    model = fit(X)
    assert_found(model, groups)
    assert 3 in counts_offered(model)


def test_towns_are_found_however_far_apart_the_continents():
    places = [(48.8, 2.3), (48.98, 2.3), (40.7, -74), (40.7, -73.75), (-33.9, 151.2), (35.7, 139.7)]
    X, truth = blobs(places, 60, spread=0.01)
    model = fit(X)
    assert_found(model, truth)
    assert 4 in counts_offered(model)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.random((30_000, 4)),
        lambda rng: rng.random((3000, 3)) @ np.linalg.qr(rng.normal(size=(3, 3)))[0],
        lambda rng: rng.dirichlet(np.ones(5), 100_000)[:, :4],
        lambda rng: np.exp(rng.multivariate_normal(np.zeros(3), 0.3 + 0.3 * np.eye(3), 3000)),
    ],
    ids=["box", "rotated box", "simplex", "correlated log-normals"],
)
def test_one_body_is_one_cluster(make):
    assert fit(make(np.random.default_rng(0))).n_clusters_ == 1


@pytest.mark.parametrize(("rows", "k"), [(100_000, None), (100_000, 2), (600_000, None)])
def test_fifty_far_rows_are_a_cluster_among_any_number(rows, k):
    X, truth = blobs([(0, 0), (20, 0)], [rows, 50])
    assert_found(fit(X, n_clusters=k), truth)


def test_moons_are_found_beside_idle_columns():
    X, truth = make_moons(600, noise=0.06, random_state=0)
    assert_found(fit(np.c_[X, np.random.default_rng(0).normal(size=(600, 5))]), truth, 0.95)


def test_hundreds_of_clusters_are_found():
    X, truth = blobs(np.random.default_rng(1).normal(0, 150, (320, 4)), 12)  # none overlap
    assert_found(fit(X, strategy=ec.MessyGA(population=1, generations=1), orders=(1,)), truth)


def test_a_limit_that_binds_is_said(monkeypatch):
    for module in ("_limits", "_run"):
        monkeypatch.setattr(f"evoclust.evolution.{module}.MOST_CLUSTERS", 2)
    with pytest.warns(ConvergenceWarning, match="limit of 2 neurons"):
        fit(three()[0])


@pytest.mark.parametrize(
    "X",
    [load_wine().data, np.random.default_rng(0).gamma(3, size=(5000, 3)) % 6],
    ids=["wine", "long"],
)
def test_the_order_of_the_columns_changes_nothing(X):
    one, other = fit(X), fit(np.roll(X, 1, axis=1))
    assert (one.labels_ == other.labels_).all()
    assert one.fitness_ == pytest.approx(other.fitness_, abs=0.01)


@pytest.mark.parametrize("seed", range(8, 11))
def test_growing_adds_no_cluster_of_a_few_rows(seed):
    X, truth = three(300, seed)
    assert_found(fit(X, strategy="growing", random_state=seed), truth)
