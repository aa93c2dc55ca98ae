import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError

import evoclust as ec
from estimator.toys import CENTRES, Means, Mixture, Sampled, Scripted, at, blobs

strategies = pytest.mark.parametrize("strategy", [Means(), Mixture(), Mixture(0.01)], ids=str)


@strategies
def test_scores_are_densities_in_the_users_units(strategy):
    X = blobs()[0][:, 2:]
    model = ec.EvoClust(3, strategy).fit(X)
    grid = np.linspace(-100, 400, 20_001)
    area = np.trapezoid(np.exp(model.score_samples(grid[:, None])), grid)
    assert area == pytest.approx(1, abs=1e-3)
    weights = np.arange(150.0)
    expected = np.average(model.score_samples(X), weights=weights)
    assert model.score(X, sample_weight=weights) == pytest.approx(expected)


@strategies
def test_outliers_are_marked_and_still_labelled(strategy):
    X, _ = blobs(600)
    X[30], X[31] = [-6, -6, 100], [16, -6, 160]
    model = ec.EvoClust(3, strategy).fit(X)
    assert model.outliers_[[30, 31]].all() and model.outliers_.sum() <= 4
    assert_array_equal(model.labels_[30:32], model.labels_[:2])
    assert_array_equal(model.judge(X).outliers, model.outliers_)
    assert model.summary()["outliers"].sum() == model.outliers_.sum()


@pytest.mark.parametrize("strategy", [Means(), Mixture()], ids=str)
@pytest.mark.parametrize("d", [1, 2, 30])
def test_clean_clusters_of_unequal_spread_have_next_to_no_outliers(strategy, d):
    X = np.random.default_rng(d).normal(size=(2000, d))
    X[:300] = 5 * X[:300] + 100
    assert ec.EvoClust(2, strategy).fit(X).outliers_.mean() < 0.002


def test_predict_under_another_distance():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(300, 5)) * [1, 2, 3, 4, 5]
    for model in (ec.EvoClust(4, Means(), distance="manhattan"), ec.EvoClust(4, Mixture(0.1))):
        Z, centres = model.fit(X).normalise(X), model.solution_.centres
        expected = model.solution_.clusters[cdist(Z, centres, "minkowski", p=0.3).argmin(axis=1)]
        assert_array_equal(model.predict(X, distance=ec.Minkowski(0.3)), expected)
        assert (expected != model.predict(X)).any()


def test_transform_of_prototypes_is_their_distance():
    X, _ = blobs()
    model = ec.EvoClust(3, at(CENTRES), distance="manhattan", normaliser="none").fit(X)
    assert_allclose(model.transform(X), cdist(X, CENTRES, "cityblock"))
    frame = model.set_output(transform="pandas").transform(X)
    assert frame.columns.tolist() == ["cluster_0", "cluster_1", "cluster_2"]


def test_summary_agrees_with_the_rows():
    X, _ = blobs(20_000)
    frame = pd.DataFrame(X + 1e9, columns=["east", "north", "height"]).assign(noise=X[::-1, 0] % 1)
    frame.iloc[::9, 1] = np.nan
    model = ec.EvoClust(3, Mixture(0.01)).fit(frame)
    summary, inliers = model.summary(), ~model.outliers_
    groups = frame[inliers].groupby(model.labels_[inliers])
    assert_array_equal(summary["size"], np.bincount(model.labels_))
    assert_allclose(summary.filter(like="centre_"), groups.mean(), rtol=1e-12)
    assert_allclose(summary.filter(like="spread_"), groups.std(ddof=0), rtol=1e-5)
    assert_array_equal(summary.filter(like="centre_"), model.cluster_centers_)
    assert set(summary["shape"]) == {"ellipsoid"}
    words = summary["set_apart_by"][model.labels_[:3]].tolist()
    assert "low height" in words[0] and "high north" in words[2]
    assert "high east" in words[1] and "middling height" in words[1]
    assert "noise" not in "".join(words)


def test_summary_of_prototypes():
    X, _ = blobs()
    summary = ec.EvoClust(2, at(CENTRES, clusters=np.array([0, 1, 1]))).fit(X).summary()
    assert summary["shape"].tolist() == ["linked: 2 balls", "ball"]
    assert_allclose(summary.filter(like="centre_").iloc[1], CENTRES[0], atol=1e-12)


def test_samples_look_like_the_rows():
    X, _ = blobs(900)
    model = ec.EvoClust(3, Mixture(0.01), random_state=0).fit(X)
    rows, labels = model.sample(3000)
    assert np.mean(model.predict(rows) == labels) > 0.99
    for cluster, centre in enumerate(model.cluster_centers_):
        assert_allclose(rows[labels == cluster].mean(axis=0), centre, atol=0.5)
    assert_array_equal(model.sample(3000)[0], rows)
    assert (model.sample(3000, random_state=1)[0] != rows).all()
    with pytest.raises(ValueError, match="n_samples"):
        model.sample(0)


def test_runners_up_are_fitted_models_that_outlive_the_table():
    X, _ = blobs()
    rows = X.copy()
    model = ec.EvoClust(strategy=Mixture()).fit(rows)
    rows[:] = 0
    for fitted in (model, pickle.loads(pickle.dumps(model))):
        (other,) = fitted.alternatives_
        assert (other.n_clusters_, other.fitness_, fitted.fitness_) == (2, 2.0, 1.0)
        assert_array_equal(other.labels_, other.predict(X))
        assert other.summary()["size"].sum() == 150 and other.alternatives_ == []
        assert [each.n_clusters_ for each in fitted.hall_of_fame_] == [3, 2]
    assert X[7].tobytes() not in pickle.dumps(model)


def test_runners_up_on_a_long_table_are_labelled_on_demand():
    X, _ = blobs(30_000)
    model = ec.EvoClust(strategy=Sampled(), random_state=0).fit(X)
    stored = pickle.loads(pickle.dumps(model)).alternatives_[0]
    other = model.alternatives_[0]
    assert_array_equal(other.labels_, stored.predict(X))
    assert_array_equal(other.summary()["size"], np.bincount(other.labels_))
    assert_allclose(stored.summary()["size"], other.summary()["size"], rtol=0.05)
    with pytest.raises(AttributeError, match=r"not stored.*predict"):
        _ = stored.labels_
    X *= 2
    with pytest.raises(AttributeError, match="has changed"):
        _ = model.hall_of_fame_[0].labels_


def test_a_strategy_can_show_a_solution_as_a_model():
    X, _ = blobs()
    shown = []

    class Showing(Means):
        def previewing(self, as_model):
            return Scripted(
                lambda problem: shown.append(as_model(self.search(problem))) or shown[0].solution_
            )

    model = ec.EvoClust(3, Showing()).fit(X)
    assert_array_equal(shown[0].labels_, model.labels_)


def test_progress_shows_only_when_asked(capsys):
    X, _ = blobs()
    ec.EvoClust(3, Means()).fit(X)
    assert capsys.readouterr() == ("", "")
    ec.EvoClust(3, Means(), verbose=True).fit(X)
    assert "Means: step 1" in capsys.readouterr().err


def test_an_unfitted_model_says_so():
    model = ec.EvoClust()
    assert not hasattr(model, "labels_") and not hasattr(model, "alternatives_")
    for method in (model.summary, model.sample, lambda: model.predict([[1.0]])):
        with pytest.raises(NotFittedError):
            method()


def test_a_fit_makes_one_copy_of_the_table():
    X, _ = blobs(100_000)
    X, centres = np.tile(X, 6), np.tile(CENTRES, 6)
    model = ec.EvoClust(3, at(centres), n_jobs=1).fit(X[:300])
    tracemalloc.start()
    model.fit(X)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.6 * X.nbytes and kept < 0.1 * X.nbytes
