"""Which clusters the default estimator finds in generated data."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import evoclust as ec


def fit(X, seed=0, **settings):
    return ec.EvoClust(random_state=seed, **settings).fit(X)


def joined(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def arc(rng, n, radius, noise, centre=(0, 0), reach=2 * np.pi):
    angles = rng.uniform(0, reach, n)
    return radius * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(centre, noise, (n, 2))


def spirals(rng):
    t = np.sqrt(rng.uniform(1, 80, (2, 700)))
    arms = [np.c_[a * np.cos(a), a * np.sin(a)] * sign for a, sign in zip(t, (1, -1), strict=True)]
    return joined(*(arm + rng.normal(0, 0.15, (700, 2)) for arm in arms))


def frame(rng):
    X = rng.uniform(-3, 3, (3000, 2))
    reach = np.abs(X).max(axis=1)
    return joined(X[reach > 2.3], X[reach < 1.2])


def blobs(seed=0, n=450):
    return make_blobs(n, centers=[[2, 2], [11, 2], [6, 10]], random_state=seed)


SHAPES = {
    "moons": lambda rng: make_moons(500, noise=0.07, random_state=0),
    "circles": lambda rng: make_circles(600, noise=0.05, factor=0.5, random_state=0),
    "spirals": spirals,
    "frame": frame,
    "crossing rings": lambda rng: joined(*(arc(rng, 400, 1, 0.015, (x, 0)) for x in (0, 1.2))),
    "crossing lines": lambda rng: joined(
        *(rng.normal(size=(400, 2)) @ [[3, 3 * s], [0.03, -0.03 * s]] for s in (1, -1))
    ),
    "unequal sizes": lambda rng: joined(rng.normal(size=(2000, 2)), rng.normal(7, 0.4, (20, 2))),
    "skewed": lambda rng: joined(*(rng.gamma(2, size=(300, 6)) + 9 * e for e in np.eye(3, 6) * 2)),
    "idle columns": lambda rng: (np.c_[blobs()[0], rng.normal(size=(450, 12))], blobs()[1]),
    "derived columns": lambda rng: (blobs()[0] @ rng.normal(size=(2, 7)), blobs()[1]),
    "sixty columns": lambda rng: make_blobs(300, 60, centers=3, cluster_std=6, random_state=0),
    "more columns than rows": lambda rng: make_blobs(
        120, 150, centers=3, cluster_std=8, random_state=0
    ),
    "fifty clusters": lambda rng: make_blobs(1500, 6, centers=50, cluster_std=0.5, random_state=0),
}


@pytest.mark.parametrize("name", SHAPES)
def test_clusters_are_found_with_k_unknown(name):
    X, truth = SHAPES[name](np.random.default_rng(0))
    # About one seed in six breaks a spiral at a chance gap.
    models = [ec.EvoClust(random_state=seed).fit(X) for seed in range(3)]
    assert np.median([model.n_clusters_ for model in models]) == truth.max() + 1
    assert np.median([adjusted_rand_score(truth, model.predict(X)) for model in models]) > 0.9


def test_a_cluster_too_rare_for_the_evolving_sample_is_still_found():
    rng = np.random.default_rng(0)
    X, truth = joined(rng.normal(size=(19_980, 5)), rng.normal([8, 0, 0, 0, 0], 1, (20, 5)))
    assert adjusted_rand_score(truth, fit(X).labels_) > 0.9


def test_a_ball_an_ellipse_and_a_banana_get_orders_1_2_and_3():
    right = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        ellipse = rng.normal(size=(300, 2)) * (3, 0.5) @ [[0.8, 0.6], [-0.6, 0.8]] + (16, 0)
        X = np.vstack([rng.normal(size=(300, 2)), ellipse, arc(rng, 300, 5, 0.25, (3, 8), np.pi)])
        right += sorted(fit(X, seed).orders_) == [(1,), (2,), (3,)]
    assert right >= 9


@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("d", [2, 10, 50])
def test_structureless_rows_are_one_cluster(kind, d):
    assert fit(getattr(np.random.default_rng(d), kind)(size=(300, d))).n_clusters_ == 1


def test_one_heavy_tailed_cloud_is_one_cluster():
    rng = np.random.default_rng(0)
    assert fit(rng.normal(size=(800, 6)) / np.sqrt(rng.chisquare(3, (800, 1)))).n_clusters_ == 1


@pytest.mark.parametrize("unit", [1, 1e-5, 1e8])
def test_two_exact_parallel_lines_in_any_unit(unit):
    t, (cos, sin) = np.linspace(0, 10, 100), (np.cos(np.pi / 6), np.sin(np.pi / 6))
    X, truth = joined(np.c_[t, 0 * t], np.c_[t, 0 * t + 1])
    assert adjusted_rand_score(truth, fit(X @ [[cos, sin], [-sin, cos]] * unit).labels_) == 1


def test_one_wild_cell_changes_no_other_row_and_scores_lowest():
    X, truth = blobs()
    X[5, 0] *= 1e4
    model = fit(X)
    assert adjusted_rand_score(np.delete(truth, 5), np.delete(model.labels_, 5)) == 1
    assert model.score_samples(X).argmin() == 5
    assert np.flatnonzero(model.outliers_).tolist() == [5]


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.85, 0.15), (0.3, 0.3, 0.4)])
def test_an_unrelated_discrete_column_makes_no_clusters(shares):
    X, truth = blobs()
    column = np.random.default_rng(0).choice(len(shares), len(X), p=shares)
    assert adjusted_rand_score(truth, fit(np.c_[X, column]).labels_) == 1


def test_repeats_and_uneven_weights_make_no_clusters():
    X, truth = blobs(n=240)
    weights = np.random.default_rng(0).lognormal(0, 1, 240)
    assert fit(X.repeat(12, axis=0)).n_clusters_ == 3
    for scaled in (weights * 1e6, weights / weights.sum()):
        model = ec.EvoClust(random_state=0).fit(X, sample_weight=scaled)
        assert adjusted_rand_score(truth, model.labels_) == 1


def test_noise_is_marked_and_is_neither_a_cluster_nor_a_bridge():
    X, truth = blobs(n=900)
    model = fit(np.vstack([X, np.random.default_rng(0).uniform(-6, 19, (150, 2))]))
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(truth, model.labels_[:900]) == 1
    assert model.outliers_[:900].mean() < 0.01
    assert model.outliers_[900:].mean() > 0.7


def test_probabilities_of_overlapping_clusters_are_calibrated():
    rng = np.random.default_rng(0)
    X, truth = joined(rng.normal(size=(1500, 2)), rng.normal((3, 0), 1, (1500, 2)))
    model = fit(X, n_clusters=2)
    second = model.predict_proba(X)[:, np.bincount(model.labels_[truth == 1]).argmax()]
    exact = 1 / (1 + np.exp(4.5 - 3 * X[:, 0]))
    assert np.abs(second - exact).mean() < 0.03


def test_a_long_chain_of_blobs_is_not_left_to_curves():
    rng, truth = np.random.default_rng(0), np.arange(4000) % 80
    X = np.c_[7.0 * truth, 60 * np.sin(truth / 6)] + rng.normal(size=(4000, 2))
    assert adjusted_rand_score(truth, fit(X).labels_) > 0.9
