"""Profiles, rules and the summary's words, checked against pandas."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats

import evoclust as ec
from evoclust._estimator import described
from evoclust._estimator.described import beside, describe
from evoclust._estimator.profile import figures, p_value, profile
from evoclust._estimator.rules import rules
from evoclust.scale import Stream

CLUSTERED = ["contract", "tenure", "female", "paperless"]


def customers(n=600):
    rng = np.random.default_rng(0)
    group = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame(
        {
            "contract": np.array(["Month-to-month", "Month-to-month", "Two year"])[group],
            "tenure": rng.integers(np.array([1, 41, 1])[group], np.array([13, 72, 72])[group])
            * 1.0,
            "female": rng.integers(2, size=n),
            "paperless": group == 0,
            "churn": np.where(rng.random(n) < np.array([0.5, 0.2, 0.05])[group], "Yes", "No"),
            "spend": rng.lognormal(group).round(2),
            "name": [f"customer {i}" for i in range(n)],
        }
    )
    frame.loc[::17, "tenure"] = frame.loc[::13, "churn"] = None
    return frame


FRAME = customers()
FRAME["female"] = 1 * (FRAME["contract"] == "Two year") * (FRAME.index % 10 > 0)


@pytest.fixture(scope="module")
def model():
    return ec.EvoClust(3, "kmeans", random_state=0).fit(FRAME[CLUSTERED])


def meets(frame, rule):
    """A printed rule, read as a person would."""
    met = np.ones(len(frame), dtype=bool)
    for part in [] if rule == "all rows" else rule.split(" and "):
        if or_missing := part.endswith(" or missing)"):
            part = part[1:].removesuffix(" or missing)")
        if found := re.fullmatch(r"(\w+) is (not )?\(?(.+?)\)?", part):
            column = frame[found[1]]
            words = column.map(lambda cell: str(cell).removesuffix(".0"))
            own = (words.isin(found[3].split(" or ")) != bool(found[2])) & column.notna()
        else:
            column, own = frame[re.search(r"\b[a-z]\w*", part)[0]], frame.eval(part)
        met &= own | (column.isna() & or_missing)
    return met.to_numpy() if hasattr(met, "to_numpy") else met


def check(found, frame, labels):
    for cluster, rule, precision, coverage, rows in found.query("rows > 0").itertuples():
        met, own = meets(frame, rule), labels == cluster
        assert (rows, precision, coverage) == (met.sum(), own[met].mean(), met[own].mean()), rule


@pytest.mark.filterwarnings("error")
def test_the_profile_is_what_pandas_gives(model):
    found = model.profile(FRAME)
    assert dict(zip(found["column"], found["clustered"], strict=True)) == {
        name: name in CLUSTERED for name in [*CLUSTERED, "churn", "spend"]
    }
    for row in found.itertuples():
        column = FRAME[row.column]
        for cells, value in (
            (column[model.labels_ == row.cluster], row.value),
            (column, row.overall),
        ):
            if row.statistic == "share":
                expected = (cells.dropna().astype(str) == row.level).mean()
            elif row.statistic in ("missing", "mean"):
                expected = (cells.isna() if row.statistic == "missing" else cells).mean()
            else:
                expected = cells.quantile({"q1": 0.25, "median": 0.5, "q3": 0.75}[row.statistic])
            assert value == pytest.approx(expected), row
    assert set(found.query("column == 'paperless'")["level"]) == {"True", "False"}
    assert set(found.query("statistic == 'missing'")["column"]) == {"tenure", "churn"}


def test_every_kind_of_table_gives_the_same(model, tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    for X in (pl.from_pandas(FRAME), tmp_path / "t.csv", dd.from_pandas(FRAME, npartitions=3)):
        pd.testing.assert_frame_equal(model.profile(X), model.profile(FRAME))
        pd.testing.assert_frame_equal(model.rules(X), model.rules(FRAME))
    cells = FRAME[CLUSTERED].to_numpy()
    assert_allclose(model.profile(cells)["value"], model.profile(FRAME[CLUSTERED])["value"])


def test_a_long_stream_is_described_by_a_sample(model, monkeypatch):
    monkeypatch.setattr(described, "SAMPLE_ROWS", 300)
    found = model.rules(Stream(lambda: (FRAME[:250], FRAME[250:])))
    assert found["rows"].sum() == pytest.approx(300, abs=25) and (found["precision"] > 0.9).all()


def test_rules_are_short_round_and_true_as_printed(model):
    found = model.rules(FRAME)
    check(found, FRAME, model.labels_)
    assert found["rule"].tolist()[::2] == ["paperless is True", "contract is Two year"]
    assert (found[["precision", "coverage"]] > 0.95).all(axis=None)
    by_tenure = model.rules(FRAME, ["contract", "tenure"])
    check(by_tenure, FRAME, model.labels_)
    assert re.search(r"tenure <= [23]0\b", by_tenure["rule"][0])
    assert not model.rules(FRAME, max_conditions=1)["rule"].str.contains(" and ").any()


@settings(max_examples=15)
@given(
    seed=st.integers(0, 999), scale=st.sampled_from([1e-9, 1, 1e12]), gaps=st.sampled_from([0, 0.3])
)
def test_any_rule_is_true_as_printed(seed, scale, gaps):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=200) * scale, "year": rng.integers(1990, 2020, 200)})
    frame["kind"] = rng.choice(list("abcdef"), 200)
    labels = (abs(frame["x"]) < scale) * (1 + frame["kind"].isin(["a", "b"])) - (
        frame["year"] > 2017
    )
    frame = frame.mask(rng.random(frame.shape) < gaps)
    found = rules(beside(frame, labels.to_numpy(), 3), list(frame))
    check(found, frame, labels.to_numpy())
    assert gaps or found["coverage"].mean() > 0.6


def test_new_rows_may_have_new_levels_and_miss_a_cluster(model):
    new = FRAME[model.labels_ < 2].copy()
    new.loc[new.index[:9], "contract"] = "Weekly"
    labels = model.predict(new)
    check(model.rules(new), new, labels)
    assert "Weekly" in set(model.profile(new)["level"])
    alone = model.rules(FRAME[model.labels_ == 0])
    assert alone["rule"].tolist() == ["all rows", "", ""] and alone["precision"][1:].isna().all()


def test_one_cluster_of_an_array():
    X = FRAME[["spend"]].to_numpy()
    model = ec.EvoClust(1, "kmeans").fit(X)
    assert model.rules(X).iloc[0].tolist() == ["all rows", 1, 1, 600]
    assert model.profile(X).query("statistic == 'median'")["value"].item() == np.median(X)


def test_words_of_the_rule_in_a_level_are_quoted():
    frame = pd.DataFrame({"a or b": ["black and white", "red"] * 9})
    found = rules(beside(frame, np.arange(18) % 2, 2), "a or b")
    assert found["rule"].tolist() == ["'a or b' is 'black and white'", "'a or b' is red"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"columns": ["name"]}, "called 'name'"), ({"max_conditions": 0}, "at least 1")],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        model.rules(FRAME, **options)


def test_the_summary_speaks_of_levels(model):
    summary = model.summary()
    words = [set(each.split(", ")) for each in summary["set_apart_by"]]
    assert {"mostly paperless", "low tenure"} <= words[0]
    assert {"mostly Two year contract", "mostly female"} <= words[2]
    assert summary["centre_contract"].tolist() == ["Month-to-month"] * 2 + ["Two year"]
    assert_allclose(summary["spread_contract"], 0, atol=1e-9)


def test_wide_data_is_summed_up_by_top_columns_and_typical_rows(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 120)), np.repeat([0, 1, 2], [40, 30, 20])
    X[[3, 50, 88]] *= 0.01
    X += 5 * (np.arange(120) // 10 == y[:, None])
    model = ec.EvoClust(3, "kmeans", normaliser="none", random_state=0).fit(X)
    ec.save(model, tmp_path / "model")
    for summary in (model.summary(), ec.load(tmp_path / "model").summary()):
        assert not any(name.startswith("centre") for name in summary)
        for cluster, own in summary.iterrows():
            assert set(own["top_columns"]) == {f"x{10 * cluster + j}" for j in range(10)}
            assert own["typical_rows"][0] == [3, 50, 88][cluster]
            assert (y[own["typical_rows"]] == cluster).all()


def test_two_clusters_that_are_both_high_are_told_apart():
    x = np.repeat([0.0, 10, 40], [200, 30, 10]) + np.random.default_rng(0).normal(size=240)
    model = ec.EvoClust(3, "kmeans", normaliser="none", random_state=0).fit(x[:, None])
    assert model.summary()["set_apart_by"].tolist() == ["low x0", "high x0", "very high x0"]


@pytest.mark.parametrize(
    ("levels", "words"),
    [("ny", ["mostly no gill", "mostly gill"]), ("nb", ["mostly gill = n", "mostly gill = b"])],
)
def test_a_letter_is_no_only_beside_yes(levels, words):
    frame = pd.DataFrame({"gill": np.repeat(list(levels), [20, 10])})
    assert ec.EvoClust(2, "kmeans").fit(frame).summary()["set_apart_by"].tolist() == words


def test_a_sparse_matrix_is_described_by_its_top_columns(tmp_path):
    y = np.repeat([0, 1], [50, 30])
    X = np.random.default_rng(0).poisson(0.05 + 4 * (np.arange(300) // 10 == y[:, None]))
    model = ec.EvoClust(2, "kmeans", random_state=0).fit(counts := sparse.csr_array(X))
    means = model.profile(counts).query("statistic == 'mean' and cluster == 1")
    assert means["column"].tolist() == [f"x{j}" for j in range(20)]
    assert_allclose(means["value"], X[50:, :20].mean(axis=0))
    check(model.rules(counts), pd.DataFrame(X).add_prefix("x"), model.labels_)
    ec.plots.report(model, counts, tmp_path / "a.html", outcomes=pd.Series(y, name="topic"))
    assert "topic is 1 for 100% of segment 1" in (tmp_path / "a.html").read_text(encoding="utf-8")


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_a_weight_counts_as_the_row_written_so_often(model, seed):
    rng = np.random.default_rng(seed)
    frame = FRAME.drop(columns="name")
    weights = rng.integers(3, size=len(frame)) * np.where(frame["tenure"] > 8, 1, 5)
    weighted, repeated = (
        describe(model._state, X, model.predict, 1, w)
        for X, w in ((frame, weights), (frame.loc[frame.index.repeat(weights)], None))
    )
    pd.testing.assert_frame_equal(profile(weighted), profile(repeated))
    ours, theirs = (rules(each, ["tenure", "spend"]) for each in (weighted, repeated))
    pd.testing.assert_frame_equal(ours.drop(columns="rows"), theirs.drop(columns="rows"))
    for one, other in zip(*(figures(it, it.others) for it in (weighted, repeated)), strict=True):
        assert np.log(p_value(one)) == pytest.approx(np.log(p_value(other)))


def test_the_methods_take_weights(model):
    is_kept = FRAME.index % 3 > 0
    for method in (model.profile, model.rules):
        pd.testing.assert_frame_equal(method(FRAME, sample_weight=is_kept), method(FRAME[is_kept]))
        with pytest.raises(ValueError, match="sample_weight has shape"):
            method(FRAME, sample_weight=[1, 2])


def test_equal_shares_are_no_weights(model):
    shares = describe(model._state, FRAME, model.predict, 1, np.full(len(FRAME), 1 / len(FRAME)))
    pd.testing.assert_frame_equal(profile(shares), model.profile(FRAME))


def test_a_rule_is_sought_among_the_heavy_rows_of_a_long_table():
    frame = pd.DataFrame(np.random.default_rng(0).random((60_000, 2)), columns=["light", "heavy"])
    is_heavy = frame.index < 60
    labels = np.where(is_heavy, frame["heavy"] > 0.5, frame["light"] > 0.5) * 1
    found = rules(beside(frame, labels, 2, np.where(is_heavy, 1e6, 1)))
    assert found["rule"].str.startswith("heavy").all()
    assert (found[["precision", "coverage"]] > 0.99).all(axis=None)


@given(st.integers(0, 1000))
def test_p_values_are_scipys(seed):
    rng = np.random.default_rng(seed)
    labels, numbers, words = rng.integers(3, size=80), rng.poisson(4, 80), rng.choice([*"abc"], 80)
    table = beside(pd.DataFrame({"number": numbers, "word": words}), labels, 3)
    expected = (
        stats.kruskal(*(numbers[labels == cluster] for cluster in range(3))).pvalue,
        stats.chi2_contingency(pd.crosstab(labels, words)).pvalue,
    )
    assert_allclose(list(map(p_value, figures(table, table.others))), expected)
