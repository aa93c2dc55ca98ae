"""Every registered strategy meets the same conditions of validity."""

import pickle
import random
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs

import evoclust as ec
from evoclust import _registry as registry

X, TRUTH = make_blobs(
    60, centers=[[9, 1, 1], [1, 9, 1], [1, 1, 9]], cluster_std=0.4, random_state=0
)
NAMES = ec.available()
OF_COLUMNS = [n for n in NAMES["distances"] if not registry.resolve("distances", n).is_embedded]
# Whichever of these a strategy has, so that a fit takes moments; and so that it stops unfinished.
SHORT = {"steps": 2000, "generations": 3, "population": 6, "n_init": 2}
CUT_OFF = {"steps": 250, "generations": 1, "max_iter": 1, "epochs": 1}


class Taxicab(ec.Distance):
    def pairwise(self, X, Y):
        return np.abs(X[:, None] - Y).sum(axis=2)


class Broken(ec.Distance):
    fault: str = "NaN"

    def pairwise(self, X, Y):
        return np.full((len(X), len(Y)), np.nan) if self.fault == "NaN" else np.zeros(len(X))


def configured(name, limits=SHORT):
    kind = registry.classes("strategies")[name]
    return kind(**{f.name: limits[f.name] for f in fields(kind) if f.name in limits})


@pytest.fixture(params=NAMES["strategies"])
def strategy(request):
    return configured(request.param)


each_that_takes_a_distance = pytest.mark.parametrize(
    "strategy",
    [name for name, kind in registry.classes("strategies").items() if "distance" in kind.uses],
    indirect=True,
)


def fit(strategy, data=X, k=3, weights=None, **settings):
    """A fitted model, checked for all that must always hold."""
    model = ec.EvoClust(k, strategy=strategy, **{"random_state": 0} | settings)
    model.fit(data, sample_weight=weights)
    assert (model.predict(data) == model.labels_).all()
    assert np.unique(model.labels_).tolist() == list(range(model.n_clusters_))
    assert k in (None, model.n_clusters_)
    assert np.isfinite(model.score_samples(data)).all()
    np.testing.assert_allclose(model.predict_proba(data).sum(axis=1), 1)
    return model


def test_every_built_in_strategy_is_covered():
    published = {"kmeans", "neural_gas", "growing_neural_gas", "som", "hon", "esom", "ehon"}
    assert published | {"messy_ga", "growing"} <= set(NAMES["strategies"])


@pytest.mark.parametrize("normaliser", NAMES["normalisers"])
def test_each_normaliser(strategy, normaliser):
    # Ranks close the gaps between clusters, and this network has nothing else to go by.
    if normaliser == "quantile" and type(strategy).__name__ == "GrowingNeuralGas":
        pytest.skip("no gaps are left")
    allowed = len(TRUTH) // 20 if normaliser == "quantile" else 0
    models = [
        fit(strategy, normaliser=normaliser, random_state=s) for s in range(3 if allowed else 1)
    ]
    assert min(ec.misassigned(TRUTH, model.labels_) for model in models) <= allowed


@each_that_takes_a_distance
@pytest.mark.parametrize("distance", [*OF_COLUMNS, "minkowski:p=0.3", Taxicab()], ids=str)
def test_each_distance(strategy, distance):
    model = fit(strategy, distance=distance)
    assert ec.misassigned(TRUTH, model.labels_) == 0
    if (solution := model.solution_).rule == "nearest":
        anywhere = np.random.default_rng(0).uniform(0, 10, (200, 3))
        gaps = model.distance_.pairwise(model.normalise(anywhere), solution.centres)
        assert (model.predict(anywhere) == solution.clusters[gaps.argmin(axis=1)]).all()


def test_a_distance_is_honoured_or_refused(strategy):
    message = "Broken" if "distance" in strategy.uses else "does not use distance"
    for fault in ("NaN", "shape"):
        with pytest.raises(ValueError, match=message):
            fit(strategy, distance=Broken(fault))


@each_that_takes_a_distance
@pytest.mark.parametrize("p", [0.01, 400])
def test_extreme_p_on_large_values(strategy, p):
    model = fit(strategy, X * 1e5, distance=ec.Minkowski(p), normaliser="none")
    assert ec.misassigned(TRUTH, model.labels_) <= (15 if p < 1 else 0)


@each_that_takes_a_distance
@pytest.mark.parametrize("p", [0, -1, np.nan])
def test_a_bad_p_is_refused_by_name(strategy, p):
    with pytest.raises(ValueError, match="p must be"):
        fit(strategy, distance=ec.Minkowski(p))


@pytest.mark.parametrize("name", NAMES["strategies"])
def test_labels_are_predictions_when_the_search_is_cut_off(name):
    cloud = np.random.default_rng(0).normal(size=(80, 2))
    model = fit(configured(name, SHORT | CUT_OFF), cloud)
    assert (model.predict(cloud[::-1])[::-1] == model.labels_).all()


def test_the_limits_on_k_hold(strategy):
    assert fit(strategy, k=None, max_clusters=2).n_clusters_ <= 2
    assert fit(strategy, k=None, min_clusters=4, max_clusters=5).n_clusters_ in (4, 5)


def test_whole_weights_are_repeats(strategy):
    weights = np.random.default_rng(0).integers(4, size=len(X))
    weighted = fit(strategy, weights=weights, normaliser="zscore")
    repeated = fit(strategy, X.repeat(weights, axis=0), normaliser="zscore")
    np.testing.assert_allclose(weighted.normalise(X), repeated.normalise(X), atol=1e-12)
    assert ec.misassigned(repeated.predict(X), weighted.labels_) == 0
    if weighted.solution_.rule == "nearest":  # where the seed fixes the start
        ours, theirs = (np.sort(m.solution_.centres, axis=0) for m in (weighted, repeated))
        np.testing.assert_allclose(ours, theirs, atol=1e-8)


def test_one_distinct_row_is_one_cluster(strategy):
    assert fit(strategy, np.ones((9, 2)), k=None).n_clusters_ == 1
    assert fit(strategy, X[:1], k=None).n_clusters_ == 1


def test_as_many_clusters_as_distinct_rows_and_no_more(strategy):
    data = X[:3].repeat(4, axis=0)
    assert ec.misassigned(np.arange(3).repeat(4), fit(strategy, data).labels_) == 0
    with pytest.raises(ValueError, match=r"4.*3 distinct"):
        fit(strategy, data, k=4)


@pytest.mark.parametrize(
    "data",
    [
        np.column_stack([X, np.full(len(X), 7.0)]),
        np.column_stack([X, X[:, 0]]),
        np.random.default_rng(0).normal(size=(8, 20)),
        X[:, :1],
    ],
    ids=["constant column", "duplicated column", "more columns than rows", "one column"],
)
def test_degenerate_tables_fit_without_warnings(strategy, data):
    assert np.isfinite(fit(strategy, data, k=2).solution_.centres).all()


def test_infinity_is_located(strategy):
    data = X.copy()
    data[17, 2] = np.inf
    with pytest.raises(ValueError, match=r"row 17.*column 2"):
        fit(strategy, data)


def test_missing_cells_are_clustered_on_the_rest(strategy):
    data = X.copy()
    data[::7, 1] = np.nan
    assert ec.misassigned(TRUTH, fit(strategy, data).labels_) == 0


def test_columns_are_matched_by_name(strategy):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = fit(strategy, frame)
    assert (model.predict(frame[["c", "a", "b"]]) == model.labels_).all()


def test_a_seed_fixes_the_result_and_global_states_are_untouched(strategy):
    states = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    one, two = (fit(strategy, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert np.array_equal(one.score_samples(X), two.score_samples(X))
    assert states == pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def test_a_new_process_gives_the_same_result():
    models = [fit(configured(name)) for name in NAMES["strategies"]]
    code = (
        "import pickle, sys; models, X = pickle.load(sys.stdin.buffer); "
        "pickle.dump([m.fit(X).score_samples(X) for m in models], sys.stdout.buffer)"
    )
    blank = pickle.dumps(([clone(model) for model in models], X))
    done = subprocess.run(
        [sys.executable, "-c", code], input=blank, capture_output=True, check=True
    )
    for model, scores in zip(models, pickle.loads(done.stdout), strict=True):
        assert np.array_equal(model.score_samples(X), scores), model


def test_pickling_and_cloning_with_a_users_distance(strategy):
    model = fit(strategy, distance=Taxicab() if "distance" in strategy.uses else "euclidean")
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.labels_).all()
    assert (clone(model).fit(X).labels_ == model.labels_).all()


def test_partial_fit_exists_where_the_strategy_is_online(strategy):
    model = ec.EvoClust(3, strategy=strategy, random_state=0)
    assert hasattr(model, "partial_fit") == strategy.online
    if strategy.online:
        space = model.partial_fit(X[:40]).normalise(X)
        assert np.array_equal(model.partial_fit(X[40:]).normalise(X), space)
        assert ec.misassigned(TRUTH, model.predict(X)) == 0
