"""Kinds of column, and tables with categories through every method."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from evoclust.scale import Stream


def customers(n=400, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n)

    def mostly(levels):
        return np.array(levels)[
            np.where(rng.random(n) < 0.85, truth, rng.integers(len(levels), size=n))
        ]

    return truth, pd.DataFrame(
        {
            "height": rng.normal(165 + 25 * truth, 6),
            "spend": rng.lognormal(3, 1.2, n),
            "visits": rng.poisson(1 + 5 * truth),
            "debt": rng.gamma(9, 100, n) * (rng.random(n) < 0.4),
            "stars": rng.integers(1, 6, n),
            "member": rng.random(n) < 0.2 + 0.6 * truth,
            "plan": mostly(["basic", "plus", "pro"]),
            "zip": mostly([10115, 80331, 50667]),
        }
    )


TRUTH, TABLE = customers()


def fit(table=TABLE, k=None, weights=None, **settings):
    settings.setdefault("kinds", {"zip": "category"})
    return ec.EvoClust(k, random_state=0, **settings).fit(table, sample_weight=weights)


@pytest.fixture(scope="module")
def model():
    return fit()


def test_kinds_are_told_from_the_values(model):
    told = ["real", "amount", "count", "inflated", "ordinal", "binary", "category", "category"]
    assert model.kinds_ == dict(zip(TABLE, told, strict=True))
    assert model.categories_ == {"plan": ["basic", "plus", "pro"], "zip": [10115, 50667, 80331]}
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.97


def test_few_values_make_no_category_but_a_full_set_of_dummies_is_one():
    table = pd.get_dummies(TABLE[["height", "zip", "plan", "member"]], dtype=int)
    kinds = fit(table[table.columns[[3, 0, 5, 1, 2, 4]]], 2, strategy="kmeans", kinds=None).kinds_
    assert kinds["zip"] != "category"
    assert [kinds[name] for name in table.columns[2:]] == ["binary", *["category"] * 3]


def test_the_columns_that_matter_are_said(model):
    importances = pd.Series(model.feature_importances_, TABLE.columns)
    assert importances.sum() == pytest.approx(1)
    assert importances[["spend", "debt", "stars"]].max() < 0.02
    assert importances[["height", "visits", "member", "plan", "zip"]].min() > 0.05


def test_real_and_minmax_treat_every_number_alike():
    numbers = TABLE.drop(columns="plan").astype(float)
    model = fit(numbers, 2, strategy="kmeans", kinds="real", normaliser="minmax")
    assert set(model.kinds_.values()) == {"real"}
    assert_allclose(model.normalise(numbers), (numbers - numbers.min()) / np.ptp(numbers, axis=0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kinds": {"zip": "nominal"}}, "not 'nominal'"),
        ({"kinds": {"post": "category"}}, "'post'"),
        ({"kinds": {"plan": "real"}}, "holds levels"),
        ({"kinds": {"stars": "binary"}}, "5 different values"),
        ({"kinds": {"height": "count"}}, "no count"),
        ({"kinds": {"spend": "amount"}, "normaliser": "zscore"}, "logarithm"),
    ],
)
def test_a_kind_that_cannot_be_honoured_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(**settings)


def test_too_many_levels_are_refused():
    with pytest.raises(ValueError, match="10,001 different values"):
        fit(np.arange(10_001.0)[:, None], kinds={0: "category"})


def test_rare_levels_are_pooled():
    table = TABLE.assign(plan=["gold", "iron", "tin", *TABLE["plan"][3:]])
    model = fit(table, 2, strategy="kmeans")
    first = model.normalise(table[:3])[:, 6:10]
    assert_array_equal(first, [[0, 0, 0, 1]] * 3)


def test_an_unseen_level_is_a_missing_cell(model):
    unseen, missing = TABLE.assign(plan="gold", zip=1), TABLE.assign(plan=None, zip=np.nan)
    assert_array_equal(model.predict_proba(unseen), model.predict_proba(missing))


def test_a_missing_level_is_summed_out(model):
    rows = TABLE[:20]
    each = [np.exp(model.score_samples(rows.assign(plan=p))) for p in ("basic", "plus", "pro")]
    assert_allclose(np.exp(model.score_samples(rows.assign(plan=None))), sum(each), rtol=1e-2)


def test_the_chances_of_all_rows_of_levels_sum_to_one():
    table = TABLE[["plan", "zip", "member"]]
    every = pd.MultiIndex.from_product(
        [table[name].unique() for name in table], names=table.columns
    )
    for normaliser in ("auto", "zscore"):
        model = fit(table, normaliser=normaliser)
        assert np.exp(model.score_samples(every.to_frame())).sum() == pytest.approx(1)


def test_missing_cells_of_every_kind():
    holes = np.random.default_rng(0).random(TABLE.shape) < 0.15
    holes[0] = [True] * 5 + [False] * 3
    table = TABLE.astype({"member": float}).mask(holes)
    model = fit(table)
    assert model.labels_[0] == -1
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.9
    assert_array_equal(model.predict(table), model.labels_)


def test_a_weight_is_a_row_written_again():
    table = TABLE[["plan", "zip", "member"]]
    counted = table.value_counts().reset_index()
    weighted = fit(counted[table.columns], weights=counted["count"])
    assert_allclose(weighted.score_samples(table), fit(table).score_samples(table), atol=0.02)


def test_samples_hold_what_the_columns_can(model):
    rows, labels = model.sample(2000)
    assert model.kinds_ == fit(rows, 2, strategy="kmeans").kinds_
    for name in ("plan", "zip", "member", "stars"):
        assert set(rows[name]) == set(TABLE[name])
    assert (rows["debt"] == 0).mean() == pytest.approx((TABLE["debt"] == 0).mean(), abs=0.04)
    assert rows["visits"].mean() == pytest.approx(TABLE["visits"].mean(), rel=0.1)
    assert (model.predict(rows) == labels).mean() > 0.97


def test_a_saved_model_is_the_same(model, tmp_path):
    ec.save(model, tmp_path / "model")
    loaded = ec.load(tmp_path / "model")
    assert_array_equal(loaded.score_samples(TABLE), model.score_samples(TABLE))
    assert (loaded.kinds_, loaded.categories_) == (model.kinds_, model.categories_)
    assert loaded.summary().equals(model.summary())


@pytest.mark.parametrize(
    "form",
    [
        pl.from_pandas,
        lambda table: table.astype({"plan": "category"}),
        lambda table: dd.from_pandas(table.sort_values("plan"), 3, sort=False),
        lambda table: Stream(lambda: (part for _, part in table.groupby("plan"))),
    ],
    ids=["polars", "categorical", "dask", "stream"],
)
def test_every_source_gives_the_same_clusters(model, form):
    assert adjusted_rand_score(fit(form(TABLE)).predict(TABLE), model.labels_) > 0.98


def test_an_array_may_hold_text(model):
    rows = TABLE.to_numpy()
    assert_array_equal(model.predict(rows), model.labels_)
    assert_array_equal(fit(rows, kinds={7: "category"}).labels_, model.labels_)


def test_an_ordered_categorical_is_a_scale():
    steps = ["never", "seldom", "often", "always"]
    table = TABLE.assign(stars=pd.Categorical.from_codes(TABLE["stars"] % 4, steps, ordered=True))
    model = fit(table, 2, strategy="kmeans")
    assert (model.kinds_["stars"], model.categories_["stars"]) == ("ordinal", steps)
    assert_allclose(model.normalise(table)[:, 4], table["stars"].cat.codes / 3)


def test_gower_is_the_mean_of_range_scaled_gaps_and_mismatches():
    table = TABLE[["height", "stars", "member", "plan"]]
    model = fit(table, 2, strategy="kmeans", distance="gower", kinds=None)
    Z, numbers = model.normalise(table), table.drop(columns="plan").to_numpy(float)
    gaps = cdist(*[numbers / np.ptp(numbers, axis=0)] * 2, "cityblock")
    mismatches = table["plan"].to_numpy()[:, None] != table["plan"].to_numpy()
    assert_allclose(model.distance_.pairwise(Z, Z), (gaps + mismatches) / 4, atol=1e-12)
    assert set(model.solution_.centres[:, 3:].flat) == {0, 1}
