"""`cut`: levels are nested with the answer and with each other, and are whole models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage, ward
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from evoclust._links.leaves import _ward
from evoclust._mixture.level import nearest_own

RNG = np.random.default_rng(0)
TRUTH = np.arange(3).repeat([160, 120, 80])
BLOBS = np.array([[0, 0], [8, 0], [30, 20]])[TRUTH] + RNG.standard_normal((360, 2))
ELSEWHERE = RNG.uniform(-10, 40, (500, 2))


def fit(X=BLOBS, k=3, strategy="kmeans", **settings):
    return ec.EvoClust(k, strategy, random_state=0, **settings).fit(X)


def is_within(finer, coarser):
    return len(set(zip(finer, coarser, strict=True))) == len(set(finer))


def require_levels(model, X, others):
    """Every level that is tried has k clusters of its own rows, within those of the one above."""
    top, own = model.finest_level_, model.n_clusters_
    above = np.zeros(len(X) + len(others))
    for k in sorted({1, 2, own, own + 1, top // 2, top}):
        level = model.cut(k)
        labels = level.predict(X)
        assert level.n_clusters_ == k == len(set(labels))
        np.testing.assert_array_equal(level.labels_, labels)
        np.testing.assert_array_equal(level.predict_proba(X).argmax(axis=1), labels)
        np.testing.assert_array_equal(level.transform(X).argmin(axis=1), labels)
        np.testing.assert_array_equal(level.outliers_, model.outliers_)
        np.testing.assert_allclose(level.score_samples(others), model.score_samples(others))
        assert (np.diff(np.bincount(labels)) <= 0).all()
        labels = np.r_[labels, level.predict(others)]
        assert is_within(labels, above)
        above = labels


@pytest.mark.parametrize("strategy", ec.available()["strategies"])
def test_levels_are_nested_for_every_strategy(strategy):
    model = fit(strategy=strategy)
    assert model.finest_level_ >= 30
    require_levels(model, BLOBS, ELSEWHERE)


@pytest.mark.parametrize("distance", ["cosine", "manhattan"])
def test_levels_follow_the_distance(distance):
    require_levels(fit(distance=distance), BLOBS, ELSEWHERE)


def test_levels_with_missing_cells_and_categories():
    frame = pd.DataFrame(BLOBS, columns=["a", "b"]).assign(c=np.array(list("xyz"))[TRUTH])
    frame.loc[::7, "a"] = np.nan
    require_levels(fit(frame), frame, frame[::3])


def test_the_nearest_clusters_merge_first_and_true_parts_come_apart_first():
    assert adjusted_rand_score(fit().cut(2).labels_, TRUTH == 2) == 1
    assert adjusted_rand_score(fit(k=1).cut(3).labels_, TRUTH) > 0.98


def test_in_many_dimensions_a_cut_follows_the_neighbour_graph():
    X, truth = load_digits(return_X_y=True)
    model = fit(X, 1)
    require_levels(model, X, X[:50] + 1)
    assert adjusted_rand_score(model.cut(10).labels_, truth) > 0.7


def test_a_level_describes_its_own_rows():
    level = fit(k=None, strategy="messy_ga").cut(7)
    rows = pd.DataFrame(BLOBS)[~level.outliers_].groupby(level.labels_[~level.outliers_])
    summary = level.summary()
    np.testing.assert_allclose(level.cluster_centers_, rows.mean())
    np.testing.assert_allclose(summary.filter(like="spread_"), rows.std(ddof=0))
    np.testing.assert_array_equal(summary["size"], np.bincount(level.labels_))
    drawn, labels = level.sample(500)
    assert (level.predict(drawn) == labels).mean() > 0.7


def test_the_linkage_is_scipys_and_gives_the_levels():
    model = fit()
    tree, leaves = model.linkage_, model.cut(model.finest_level_).labels_
    assert is_valid_linkage(tree)
    assert is_monotonic(tree)
    for k in (2, 3, 11):
        labels = fcluster(tree, k, "maxclust")[leaves]
        assert adjusted_rand_score(labels, model.cut(k).labels_) == 1


def test_leaves_of_one_cluster_and_equal_weight_join_as_in_scipy():
    centres = RNG.standard_normal((40, 3))
    ours = _ward(centres, np.full(40, 1 / 40), np.zeros(40, dtype=int), csr_array((40, 40)))
    np.testing.assert_array_equal(ours[:, [0, 1, 3]], ward(centres)[:, [0, 1, 3]])
    assert ours[-1, 2] == pytest.approx(np.sqrt(centres.var(axis=0).sum()))


@given(st.integers(0, 1000), st.sampled_from([1, 2]))
def test_a_row_takes_the_first_of_its_own_clusters_nearest_leaves(seed, p):
    rng = np.random.default_rng(seed)
    X, centres = (rng.integers(4, size=(n, 2)) * 1.0 for n in (50, 12))
    owners, labels = rng.permutation([0, 1, 2, *rng.integers(2, size=9)]), rng.integers(3, size=50)
    expected = np.where(labels[:, None] == owners, cdist(X, centres, "minkowski", p=p), np.inf)
    found = nearest_own(X, labels, centres, owners, ec.Minkowski(p))
    np.testing.assert_array_equal(found, expected.argmin(axis=1))


@pytest.mark.parametrize("k", [0, 2.5, "3", True, 10_000])
def test_a_level_that_is_not_there_is_refused(k):
    with pytest.raises(ValueError, match=r"from 1 to this model's finest_level_, \d+"):
        fit().cut(k)


@pytest.mark.parametrize("first", [3, 9])
def test_levels_survive_saving_and_pickling(first, tmp_path):
    model = fit(strategy="messy_ga").cut(first)
    ec.save(model, tmp_path / "model")
    for copy in ec.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.linkage_, model.linkage_)
        for k in 2, 3, 9, 20:
            np.testing.assert_array_equal(copy.cut(k).labels_, model.cut(k).labels_)
            np.testing.assert_array_equal(copy.cut(k).predict(BLOBS), model.cut(k).labels_)


def test_a_model_without_rows_still_has_its_coarser_levels():
    model = pickle.loads(pickle.dumps(fit(k=None))).alternatives_[-1]
    assert model.finest_level_ == model.n_clusters_ > 2
    assert is_within(model.labels_, model.cut(2).labels_)
    np.testing.assert_array_equal(model.cut(2).labels_, model.cut(2).predict(BLOBS))


def test_levels_of_a_long_table_label_every_row():
    X = BLOBS.repeat(70, axis=0) + 0.1 * RNG.standard_normal((70 * len(BLOBS), 2))
    model = fit(X)
    np.testing.assert_array_equal((labels := model.cut(8).labels_), model.cut(8).predict(X))
    assert is_within(labels, model.labels_)


def test_few_distinct_rows_make_few_levels():
    assert fit(np.eye(3).repeat(5, axis=0)).finest_level_ == 3
    assert fit(np.ones((9, 2)), k=1).cut(1).n_clusters_ == 1
