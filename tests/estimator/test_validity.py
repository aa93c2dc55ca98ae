"""What holds whichever strategy runs."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from estimator.toys import CENTRES, Means, Mixture, Sampled, Scripted, at, blobs

strategies = pytest.mark.parametrize("strategy", [Means(), Mixture(0.01), "messy_ga"], ids=str)


class Taxi(ec.Distance):
    def pairwise(self, X, Y):
        return np.abs(X[:, None] - Y).sum(axis=2)


@strategies
def test_labels_are_dense_and_equal_predict(strategy):
    X, truth = blobs()
    model = ec.EvoClust(strategy=strategy, random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert np.unique(model.labels_).tolist() == [0, 1, 2] == list(range(model.n_clusters_))
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.labels_)
    assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert len(model.orders_) == 3


@pytest.mark.parametrize("rule", ["nearest", "density", "cost"])
def test_an_empty_cluster_is_closed_and_its_neuron_kept(rule):
    X, truth = blobs()
    centres = np.insert(CENTRES, 1, [0, 60, 220], axis=0)
    with pytest.warns(ConvergenceWarning, match="only 3 clusters, although n_clusters=4"):
        model = ec.EvoClust(4, at(centres, rule=rule)).fit(X)
    assert_array_equal(model.labels_, truth)
    assert_array_equal(model.predict(X), truth)
    assert model.orders_ == [(1,), (1,), (1, 1)]


@pytest.mark.parametrize("normaliser", ["auto", "zscore", "robust"])
@pytest.mark.parametrize("strategy", [Means(), Mixture()], ids=str)
def test_whole_weights_count_as_repeats(strategy, normaliser):
    X, _ = blobs()
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    X[counts.argmin()] = 30
    model = ec.EvoClust(3, strategy, normaliser=normaliser)
    weighted = clone(model).fit(X, sample_weight=counts)
    repeated = clone(model).fit(X.repeat(counts, axis=0))
    for key, value in repeated.normaliser_state_.items():
        assert_allclose(weighted.normaliser_state_[key], value)
    assert_allclose(weighted.solution_.centres, repeated.solution_.centres, atol=1e-9)
    assert_allclose(weighted.summary()["share"], repeated.summary()["share"])
    assert_array_equal(weighted.labels_, repeated.predict(X))


def test_the_strategy_sees_only_rows_that_count():
    X, _ = blobs()
    X[1, :2], X[2, 0] = np.nan, np.nan
    seen = []
    strategy = Scripted(lambda problem: seen.append(problem) or Means().search(problem))
    ec.EvoClust(3, strategy, distance="manhattan").fit(X, sample_weight=np.arange(150))
    (problem,) = seen
    assert_array_equal(problem.rows, np.arange(2, 150))
    assert_array_equal(problem.weights[1:], problem.rows[1:])
    assert 0 < problem.weights[0] < 2
    assert_allclose(problem.denormalise(problem.X)[1:], X[3:])
    assert problem.n_table_rows == 150
    assert np.isfinite(problem.X).all() and not problem.X.flags.writeable
    assert problem.orders[0].distance is problem.distance


@strategies
@pytest.mark.parametrize("n", [1, 20])
def test_identical_rows_are_one_cluster(strategy, n):
    X = np.tile([3.0, -1.0], (n, 1))
    model = ec.EvoClust(strategy=strategy).fit(X)
    assert model.labels_.tolist() == [0] * n
    assert np.isfinite(model.score(X)) and not model.outliers_.any()
    assert_allclose(model.cluster_centers_, X[:1])


@pytest.mark.parametrize("setting", ["n_clusters", "min_clusters"])
def test_too_few_distinct_rows(setting):
    X = np.tile([[0.0], [-0.0], [1.0], [2.0]], (5000, 1))
    with pytest.raises(ValueError, match=f"{setting}=4, but X has only 3 distinct rows"):
        ec.EvoClust(strategy=Means(), **{setting: 4}).fit(X)


def test_a_last_distinct_row_is_found():
    X = np.zeros((5000, 1))
    X[-1] = 1
    assert ec.EvoClust(2, Means()).fit(X).labels_.sum() == 1


@strategies
@pytest.mark.parametrize("kind", ["constant", "duplicated", "wide"])
def test_degenerate_columns(strategy, kind):
    X, _ = blobs(30)
    wide = np.random.default_rng(0).normal(size=(30, 40))
    extra = {"constant": np.full(30, 7.0), "duplicated": X[:, 0], "wide": wide}[kind]
    X = np.column_stack([X, extra])
    model = ec.EvoClust(strategy=strategy, random_state=0).fit(X)
    X[0, 0] = X[1, -1] = np.nan
    assert np.isfinite(model.score_samples(X)).all() and np.isfinite(model.predict_proba(X)).all()
    assert not model.summary().isna().any(axis=None)


@pytest.mark.parametrize("p", [0.01, 0.3, 400, np.inf])
def test_extreme_norms_on_large_values(p):
    X, truth = blobs()
    model = ec.EvoClust(3, at(CENTRES * 1e5), distance=ec.Minkowski(p), normaliser="none")
    assert_array_equal(model.fit(CENTRES[truth] * 1e5 + X / 100).labels_, truth)


@strategies
@pytest.mark.parametrize("value", [1e6, -1e300])
def test_a_wild_new_row_scores_lowest_and_is_an_outlier(strategy, value):
    X, _ = blobs()
    model = ec.EvoClust(3, strategy, random_state=0).fit(X)
    X[5, 0] = value
    verdict = model.judge(X)
    assert verdict.log_density.argmin() == 5 and verdict.outliers[5]
    assert np.isfinite(verdict.probabilities).all()


def test_a_seed_fixes_the_result_and_leaves_global_state_alone():
    X, _ = blobs(20_000)
    X[::50, 1] = np.nan
    before = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    one, two = (ec.EvoClust(3, Sampled(), random_state=1, n_jobs=n).fit(X) for n in (1, 2))
    ec.EvoClust().fit(X[:60]).sample(3)
    assert before == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002
    assert_array_equal(one.score_samples(X), two.score_samples(X))
    assert one.summary().equals(two.summary())


def test_a_new_process_gives_the_same_result():
    script = (
        "import evoclust as ec, sklearn.datasets as d; X = d.load_iris().data; "
        "result = repr(ec.EvoClust(random_state=3).fit(X).score(X))"
    )
    here = {}
    exec(script, here)
    there = subprocess.check_output([sys.executable, "-c", script + "; print(result)"], text=True)
    # The last bit can differ when one process compiled the kernels and the other loaded them.
    assert float(there) == pytest.approx(float(here["result"]), rel=1e-12)


def test_pickling_and_cloning_with_plugins():
    X, _ = blobs()
    model = ec.EvoClust(strategy=Means(), distance=Taxi()).fit(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(X), model.score_samples(X))
    assert_array_equal(clone(model).fit(X).labels_, model.labels_)


def test_a_failed_fit_keeps_the_model_and_the_table_is_never_written():
    X, _ = blobs()
    X[3, 0] = np.nan
    X.flags.writeable = False
    model = ec.EvoClust(3, Means(), normaliser="none").fit(X)
    with pytest.raises(ValueError, match="distinct"):
        model.fit(np.ones((5, 2)))
    assert_array_equal(model.predict(X), model.labels_)


def test_a_long_table_is_sampled_then_refined_on_all_rows(tmp_path):
    X, truth = blobs(30_000)
    np.save(tmp_path / "rows.npy", X)
    model = ec.EvoClust(3, Sampled(), random_state=0).fit(tmp_path / "rows.npy")
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_allclose(model.solution_.weights, 1 / 3, atol=1e-4)
    assert_array_equal(model.predict(X), model.labels_)
    assert model.summary()["size"].tolist() == [10_000] * 3
