"""K-means against scikit-learn and against Lloyd's algorithm written out."""

import numpy as np
import pytest
from sklearn import cluster
from sklearn.datasets import make_blobs

import evoclust as ec
from evoclust_plugins import KMeans


def fit(X, k, strategy, weights=None, **settings):
    settings = {"normaliser": "none", "random_state": 0} | settings
    return ec.EvoClust(k, strategy=strategy, **settings).fit(X, sample_weight=weights)


def centres(model):
    return model.denormalise(model.solution_.centres)


@pytest.mark.parametrize(("n", "d", "k"), [(200, 2, 3), (4000, 3, 30), (2000, 40, 12)])
@pytest.mark.parametrize("limits", [{"tol": 0}, {"tol": 1e-2}, {"tol": 0, "max_iter": 3}])
def test_the_same_start_gives_scikit_learns_labels(n, d, k, limits):
    X = make_blobs(n, d, centers=k, cluster_std=3.0, random_state=1)[0]
    weights = np.random.default_rng(0).uniform(0.1, 3, n) if limits == {"tol": 0} else None
    theirs = cluster.KMeans(k, init=X[:k], n_init=1, **limits).fit(X, sample_weight=weights)
    ours = fit(X, k, KMeans(init=X[:k], **limits), weights)
    assert (ours.labels_ == theirs.labels_).all()
    np.testing.assert_allclose(centres(ours), theirs.cluster_centers_, atol=1e-10)


@pytest.mark.parametrize("p", [1, 3, np.inf])
def test_skipping_rows_changes_nothing_under_other_metrics(p):
    X, distance = np.random.default_rng(0).normal(size=(600, 3)), ec.Minkowski(p)
    expected = X[:6]
    for _ in range(5):
        labels = distance.pairwise(X, expected).argmin(axis=1)
        expected = [distance.centre(X[labels == c], np.ones(sum(labels == c))) for c in range(6)]
    model = fit(X, 6, KMeans(init=X[:6], tol=0, max_iter=5), distance=distance)
    np.testing.assert_allclose(centres(model), expected, atol=1e-12)


@pytest.mark.parametrize(("rule", "expected"), [("distance", 1), ("mean", 101 / 3)])
def test_the_centre_suits_the_norm_unless_the_mean_is_asked_for(rule, expected):
    model = fit([[0], [1], [100]], 1, KMeans(centre=rule), distance="manhattan")
    assert centres(model) == pytest.approx(expected)


def test_a_cycle_is_noticed():
    X = np.random.default_rng(0).random((100, 4))
    strategy = KMeans(init="random", centre="mean", tol=0, n_init=20)
    model = fit(X, 5, strategy, distance=ec.Minkowski(0.3))
    cycles = model.history_.query("stop == 'cycle'")
    assert len(cycles)
    assert (cycles["iterations"] < strategy.max_iter).all()
    assert model.solution_.fitness == model.history_["fitness"].min()


def test_centres_that_win_nothing_are_put_to_use():
    X = np.array([[0], [1], [2], [50]]).repeat(5, axis=0)
    for max_iter in (1, 300):
        model = fit(X, 4, KMeans(init=[[0], [0], [0], [-900]], max_iter=max_iter))
        assert ec.misassigned(X[:, 0], model.labels_) == 0


def test_an_empty_cluster_is_refilled_as_in_scikit_learn():
    X = np.random.default_rng(0).normal(size=(300, 2))
    init = np.vstack([X[:3], [[50, 50], [60, 60]]])
    theirs = cluster.KMeans(5, init=init, n_init=1, tol=0).fit(X)
    assert (fit(X, 5, KMeans(init=init, tol=0)).labels_ == theirs.labels_).all()


def test_a_heavy_row_leaves_no_rounding_behind():
    X, weights = np.array([[0.1], [0.3], [4], [5], [6]]), [1, 1, 1e17, 1e17, 1e17]
    model = fit(X, 2, KMeans(init=[[0], [9]], tol=0), weights)
    labels = model.labels_
    expected = [
        np.average(X[labels == c, 0], weights=np.array(weights)[labels == c]) for c in (0, 1)
    ]
    assert centres(model)[:, 0] == pytest.approx(expected)


def test_an_init_array_is_in_the_users_units_and_fixes_k():
    X = np.array([[1000.0], [1001], [5000], [5001], [9000], [9001]])
    model = fit(X, None, KMeans(init=[[9000], [1000], [5000]]), normaliser="zscore")
    assert model.labels_.tolist() == [1, 1, 2, 2, 0, 0]


def test_threads_do_not_change_the_result():
    X = np.random.default_rng(0).normal(size=(12_000, 8))
    for strategy in (KMeans(n_init=3, max_iter=4), KMeans(init=X[:60], max_iter=4)):
        one, two = (fit(X, 60, strategy, n_jobs=n_jobs) for n_jobs in (1, 2))
        assert (centres(one) == centres(two)).all()


def test_rows_in_one_direction_are_one_cluster_to_the_cosine():
    with pytest.warns(UserWarning, match="only 2 clusters"):
        model = fit([[1], [2], [3], [-1]], 3, KMeans(), distance="cosine")
    assert ec.misassigned([0, 0, 0, 1], model.labels_) == 0


def test_a_faulty_centre_rule_is_named():
    class Lost(ec.Cosine):
        def centre(self, X, weights):
            return X[0] * np.nan

    with pytest.raises(ValueError, match=r"Lost\.centre returned NaN"):
        fit(np.eye(3), 2, KMeans(), distance=Lost())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"init": "best"}, r"init must be 'k-means\+\+' or 'random'"),
        ({"init": [[np.nan, 0], [0, 0]]}, "finite numbers"),
        ({"init": np.zeros((3, 2))}, r"shape \(3, 2\), but 2 centres of 2 columns"),
        ({"init": np.eye(2), "n_init": 4}, "one start"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"centre": "mode"}, "centre"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(np.eye(2), 2, KMeans(**settings))
