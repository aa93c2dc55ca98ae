import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import cluster, metrics
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoclust as ec
from evoclust._comparison import grid
from evoclust_plugins import KMeans

X, y = load_wine(return_X_y=True, as_frame=True)
CLASSES = y.map({0: "barolo", 1: "grignolino", 2: "barbera"})
ROUGH = KMeans(init="random", n_init=1, max_iter=1)


class Broken(ec.Strategy):
    def search(self, problem):
        raise ZeroDivisionError("no luck\ntoday")


def compare(X=X, y=None, **settings):
    defaults = {"strategies": "kmeans", "n_clusters": 3, "runs": 2, "random_state": 0, "n_jobs": 1}
    return ec.compare(X, y, **defaults | settings)


@pytest.fixture(scope="module")
def result():
    strategies = {"rough": ROUGH, "kmeans": "kmeans", "broken": Broken()}
    return compare(X, CLASSES, strategies=strategies, normalisers=["none", "zscore"], runs=4)


def test_there_is_a_row_for_each_fit_with_paired_seeds(result):
    seeds = result.runs.groupby(["strategy", "normaliser"]).seed.agg(tuple)
    assert (len(result.runs), len(seeds), seeds.nunique(), len(set(seeds.iloc[0]))) == (24, 6, 1, 4)


def test_a_row_can_be_repeated_from_its_seed(result):
    row = result.runs.iloc[5]
    model = ec.EvoClust(3, strategy=ROUGH, normaliser=row.normaliser, random_state=row.seed).fit(X)
    assert row.ari == pytest.approx(metrics.adjusted_rand_score(y, model.labels_))
    assert row.ami == pytest.approx(metrics.adjusted_mutual_info_score(y, model.labels_))
    assert row.misassigned == ec.misassigned(y, model.labels_)
    assert row.class_recovery == ec.class_recovery(y, model.labels_)
    confusion = result.confusion(("rough", "zscore"), row.seed)
    assert np.array_equal(confusion, pd.crosstab(CLASSES, model.labels_))
    assert list(confusion.index) == ["barbera", "barolo", "grignolino"]


def test_summary_ranks_means_with_their_limits(result):
    summary = result.summary()
    assert summary.ari.dropna().is_monotonic_decreasing
    assert result.summary("misassigned").misassigned.dropna().is_monotonic_increasing
    rough = "strategy == 'rough' and normaliser == 'zscore'"
    limits = stats.ttest_1samp(result.runs.query(rough).ari, 0).confidence_interval()
    assert tuple(summary.query(rough).iloc[0][["ari_low", "ari_high"]]) == pytest.approx(limits)


def test_best_is_the_best_run_of_the_top_cell(result):
    top = result.runs.query("strategy == 'kmeans' and normaliser == 'zscore'")
    assert metrics.adjusted_rand_score(y, result.best.predict(X)) == pytest.approx(top.ari.max())
    assert list(result.best.feature_names_in_) == list(X.columns)
    assert result.best.n_jobs is None
    assert result.model("rough").strategy_.max_iter == 1


def test_a_failing_cell_is_recorded_and_ranked_last(result):
    assert result.runs.error.notna().tolist() == [False] * 16 + [True] * 8
    last = result.summary().iloc[-1]
    assert (last.runs, last.failed, last.error) == (0, 4, "ZeroDivisionError: no luck today")
    with pytest.raises(ValueError, match="no luck"):
        result.model("broken")


def test_two_cells_get_a_paired_t_test_corrected_for_all_pairs(result):
    table = result.runs.pivot(index="seed", columns=["strategy", "normaliser"], values="ari")
    a, b = ("kmeans", "zscore"), ("rough", "none")
    found = result.test(a, b)
    assert found.p_uncorrected == pytest.approx(stats.ttest_rel(table[a], table[b]).pvalue)
    assert (found.n_pairs, found.n_comparisons) == (4, 6)
    assert found.p_uncorrected < found.p_value <= 6 * found.p_uncorrected
    assert result.test({"strategy": "rough", "normaliser": "none"}, 0).high == -found.low


def test_two_strategies_are_tested_over_the_other_settings(result):
    table = result.runs.pivot_table(index="seed", columns="strategy", values="ami")
    found = result.test("kmeans", "rough", "ami")
    assert found.difference == pytest.approx((table.kmeans - table.rough).mean())
    assert found.p_value == pytest.approx(stats.ttest_rel(table.kmeans, table.rough).pvalue)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("kmeans", "zscore", "share a cell"),
        ("kmeans", "broken", "at least 2 seeds"),
        ("kmeans", "som", "the labels are"),
        (0, 6, "rows 0 to 5"),
        ({"metric": "x"}, 0, "no 'metric'"),
    ],
)
def test_a_test_that_cannot_be_made_is_refused(result, a, b, message):
    with pytest.raises(ValueError, match=message):
        result.test(a, b)


def test_a_result_prints_and_pickles(result):
    assert repr(result).startswith("6 cells x 4 runs, ranked by ari")
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).summary(), result.summary())


def test_without_classes_scaling_is_judged_in_one_space():
    result = compare(normalisers=["none", "minmax"])
    assert "ari" not in result.runs
    assert result.summary().normaliser.tolist() == ["minmax", "none"]
    with pytest.raises(ValueError, match="pass y"):
        result.confusion()


def test_what_does_not_apply_is_skipped_and_said_once_but_a_bad_setting_fails():
    strategies = {"hon": "hon", "density": cluster.DBSCAN(), "bad": KMeans(n_init=0)}
    with pytest.warns(UserWarning, match="skipped: hon takes no distance") as said:
        result = compare(strategies=strategies, distances=["manhattan", "cosine"])
    assert len(said) == str(said[0].message).count("hon") == repr(result).count("hon") == 1
    assert result.skipped.strategy.tolist() == ["hon", "hon", "density", "density"]
    assert result.runs.strategy.tolist() == ["bad"] * 4
    assert result.runs.error.str.contains("n_init").all()


def test_categories_and_kinds_reach_strategies_outside_clusterers_and_scores():
    frame = pd.DataFrame({"word": list("aabbcc") * 10, "code": [1, 1, 9, 9, 2, 2] * 10})
    strategies = {"ours": "kmeans", "theirs": cluster.KMeans()}
    result = compare(frame, frame.word, strategies=strategies, kinds={"code": "category"})
    assert result.runs.ari.tolist() == result.runs.silhouette.tolist() == [1] * 4
    assert [result.model(name).normalise(frame).shape[1] for name in strategies] == [6, 6]


def test_by_default_a_large_table_gets_fewer_runs_of_every_strategy(monkeypatch):
    monkeypatch.setattr(grid, "available", lambda: {"strategies": ["kmeans"]})
    large = np.random.default_rng(0).random((300, 200))
    assert len(compare(large, strategies=None, runs=None).runs) == 3
    assert len(compare(X[:20], strategies=None, runs=None).runs) == 10


def test_outside_clusterers_get_k_the_seed_and_the_normaliser():
    theirs = cluster.KMeans(n_init=1)
    strategies = {
        "theirs": theirs,
        "mixture": GaussianMixture(),
        "pipeline": make_pipeline(StandardScaler(), cluster.AgglomerativeClustering()),
        "density": cluster.DBSCAN(eps=0.45),
    }
    result = compare(X, y, strategies=strategies, n_clusters=[3, 4], normalisers="minmax")
    assert result.runs.error.isna().all()
    assert result.runs.n_clusters[:12].tolist() == [3, 3, 4, 4] * 3
    assert result.runs.k[12:].isna().tolist() == [True, True]
    model = result.model(("theirs", 3))
    Z = (X - X.min()) / (X.max() - X.min())
    oracle = cluster.KMeans(3, n_init=1, random_state=model.clusterer.random_state).fit(Z)
    assert np.array_equal(model.predict(X), oracle.labels_)
    assert not hasattr(result.model("density"), "predict")
    assert result.test("theirs", "density").difference > 0
    assert (theirs.n_clusters, theirs.random_state) == (8, None)


def test_an_estimator_keeps_the_settings_that_the_grid_leaves_open():
    own = ec.EvoClust(2, strategy="kmeans", distance="manhattan", normaliser="robust")
    row = compare(strategies=own, n_clusters=None, runs=1).runs.iloc[0]
    assert (row.distance, row.normaliser, row.k, row.n_clusters) == ("manhattan", "robust", 2, 2)


def test_settings_that_print_alike_stay_apart():
    assert compare(strategies=["kmeans"] * 2).runs.strategy.nunique() == 2


def test_a_users_score_ranks_and_its_failure_keeps_the_fit():
    scores = {"many": lambda model, X, y: model.n_clusters_, "faulty": lambda model, X, y: 1 / 0}
    result = compare(n_clusters=range(2, 5), scores=scores, rank_by="many", runs=1)
    assert result.summary().many.tolist() == [4, 3, 2]
    assert result.best.n_clusters_ == 4
    assert result.runs.error.str.contains("score 'faulty' failed").all()


def test_missing_cells_and_classes_are_taken():
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.03)
    assert (compare(gappy, CLASSES.mask(y.index % 5 == 0)).runs.ari > 0.7).all()


def test_the_bar_counts_fits_and_is_off_away_from_a_terminal(capsys):
    compare()
    assert capsys.readouterr().err == ""
    compare(progress=True)
    assert "/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategies": "kmaens"}, "kmeans"),
        ({"strategies": []}, "strategies is empty"),
        ({"strategies": cluster.KMeans}, "with brackets"),
        ({"n_clusters": [3, 0]}, "n_clusters"),
        ({"n_clusters": []}, "n_clusters"),
        ({"runs": 0}, "runs"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": "one"}, "random_state"),
        ({"rank_by": "ari"}, "more come with y"),
        ({"rank_by": "stability", "runs": 1}, "at least 2 runs"),
        ({"scores": {"seed": len}}, "cannot be named 'seed'"),
        ({"scores": [len]}, "must be a dict"),
        ({"y": [0, 1]}, "2 values for 178 rows"),
        ({"X": [[0.0], [np.inf]]}, "infinity in row 1"),
        ({"strategies": "hon", "distances": "cosine"}, "no combination applies: hon"),
        ({"n_clusters": "classes"}, "needs y"),
        ({"kinds": "ordinary"}, "kinds must be"),
    ],
)
def test_mistakes_are_refused_before_any_fit(settings, message):
    with pytest.raises(ValueError, match=message):
        compare(**settings)
