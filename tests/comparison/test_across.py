"""Comparisons across data sets."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from sklearn import cluster
from sklearn.datasets import make_blobs

import evoclust as ec
from evoclust._comparison.inference import friedman
from evoclust_plugins import KMeans

SETS = {f"set_{k}": make_blobs(60, 3, centers=k, random_state=k) for k in (5, 3, 4, 6)}
GAPPY = np.where(np.arange(180).reshape(60, 3) % 31, SETS["set_3"][0], np.nan)
METHODS = {
    "rough & ready": KMeans(init="random", n_init=1, max_iter=1),
    "kmeans": "kmeans",
    "ward": cluster.AgglomerativeClustering(),
}


def compare(sets=SETS, y=None, **settings):
    usual = {"strategies": METHODS, "n_clusters": "classes", "runs": 2, "random_state": 0}
    return ec.compare(sets, y, n_jobs=1, **usual | settings)


@pytest.fixture(scope="module")
def study():
    with pytest.warns(UserWarning, match="^skipped: ward takes no missing cells$"):
        return compare(SETS | {"gappy": (GAPPY, SETS["set_3"][1])})


def test_each_set_gets_what_a_comparison_of_its_own_would(study):
    alone = compare(*SETS["set_4"], n_clusters=4).runs
    own = study.runs.query("dataset == 'set_4'").reset_index(drop=True)
    same = alone.columns.drop("seconds")
    pd.testing.assert_frame_equal(own[same], alone[same])
    assert study["set_4"].best.n_clusters_ == 4
    assert study.summary().dataset.unique().tolist() == [*SETS, "gappy"]
    assert study.skipped[["dataset", "strategy"]].to_numpy().tolist() == [["gappy", "ward"]]
    assert study.runs.error.isna().all()


def test_the_table_has_means_and_deviations_in_the_order_given(study):
    table = pickle.loads(pickle.dumps(study)).table("ami")
    for name in ("mean", "std"):
        expected = study.runs.pivot_table("ami", "dataset", "strategy", name, sort=False)
        assert np.allclose(table[name], expected[list(METHODS)], equal_nan=True)
    assert list(table.index) == [*SETS, "gappy"]


@pytest.mark.parametrize(("score", "sign"), [("ari", -1), ("misassigned", 1)])
def test_ranks_put_the_best_first_and_a_method_with_no_score_last(study, score, sign):
    costs = (sign * study.table(score)["mean"]).fillna(1e9)
    ranks = stats.rankdata(costs, axis=1).mean(axis=0)
    assert study.ranks(score)[list(METHODS)].tolist() == pytest.approx(ranks)
    assert study.ranks(score).is_monotonic_increasing
    assert study.friedman(score)[:2] == pytest.approx(stats.friedmanchisquare(*costs.T.to_numpy()))


@given(st.integers(0, 2**32 - 1), st.integers(3, 6), st.integers(4, 12))
def test_friedmans_test_is_scipys_with_ties(seed, k, n):
    scores = np.random.default_rng(seed).integers(4, size=(n, k))
    scores[0] = np.arange(k)
    found = friedman(stats.rankdata(scores, axis=1))
    assert found[:2] == pytest.approx(stats.friedmanchisquare(*scores.T), abs=1e-9)


def test_two_methods_differ_critically_as_in_a_sign_test_and_all_ties_are_no_difference():
    found = friedman(np.full((16, 2), 1.5))
    assert found.critical_difference == pytest.approx(stats.norm.isf(0.025) / 4)
    assert found.p_value == 1


def test_latex_escapes_names_and_sets_the_best_in_bold(study):
    lines = study.to_latex(digits=2, caption="Results").splitlines()
    assert r" & rough \& ready & kmeans & ward \\" in lines
    row = next(line for line in lines if line.startswith(r"set\_5")).split(" & ")[1:]
    means = study.table()["mean"].loc["set_5"]
    assert [r"\mathbf" in entry for entry in row] == (means == means.max()).tolist()
    assert all(f"{mean:.2f}" in entry for mean, entry in zip(means, row, strict=True))
    assert next(line for line in lines if line.startswith("gappy")).endswith(r"-- \\")
    assert "Friedman p = " in repr(study)


def test_methods_are_named_by_what_varies_and_sets_need_no_classes():
    sets = {name: X for name, (X, _) in list(SETS.items())[:2]}
    grid = {"strategies": "kmeans", "normalisers": ["none", "zscore"], "runs": 1}
    names = compare(sets, n_clusters=[2, 3], **grid).table()["mean"].columns
    assert list(names) == ["none, k=2", "none, k=3", "zscore, k=2", "zscore, k=3"]
    runs = compare(sets, n_clusters={"set_5": 2, "set_3": 4}, **grid).runs
    assert (runs.method.nunique(), runs.n_clusters.tolist()) == (2, [2, 2, 4, 4])


def test_the_diagram_joins_only_methods_within_the_critical_difference(study, monkeypatch):
    ranks = pd.Series({"a": 1.0, "b": 1.8, "c": 2.6, "$d_": 4.0})
    test = study.friedman()._replace(critical_difference=1.0, p_value=0.01)
    monkeypatch.setattr(study, "ranks", lambda score: ranks)
    monkeypatch.setattr(study, "friedman", lambda score: test)
    ax = ec.plots.critical_difference(study, Figure().add_subplot())
    bars = [line.get_xdata().tolist() for line in ax.lines if line.get_linewidth() > 2]
    assert bars == [[1.0, 1.8], [1.8, 2.6]]
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("sets", "settings", "message"),
    [
        ({}, {}, "at least one"),
        (SETS, {"y": [0]}, "and no y"),
        (SETS | {"bare": GAPPY}, {}, "'bare' has no y"),
        (SETS | {"short": (GAPPY, [0, 1])}, {}, "data set 'short': y has 2 values"),
        (SETS, {"n_clusters": {"set_5": 2}}, "'set_3'.*a whole number for each"),
    ],
)
def test_mistakes_are_refused_before_any_fit(sets, settings, message):
    with pytest.raises(ValueError, match=message):
        compare(sets, **settings)
