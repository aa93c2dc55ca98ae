"""The default estimator on categories, counts and money."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import evoclust as ec


def fit(table, k=None, seed=0, **settings):
    return ec.EvoClust(k, random_state=seed, **settings).fit(table)


def blobs(rng, rows=200):
    truth = np.repeat(range(3), rows)
    centres = np.array([(30, 30), (40, 30), (35, 39)])
    return pd.DataFrame(centres[truth] + rng.normal(size=(3 * rows, 2)), columns=["x", "y"]), truth


def column(kind, height, rng):
    """Values of one kind, which rise with `height`, from 0 to 2."""
    n = len(height)
    match kind:
        case "binary":
            return rng.random(n) < 0.1 + 0.8 * (height > 0.5)
        case "category":
            levels = np.where(rng.random(n) < 0.8, height, rng.integers(4, size=n))
            return np.array(list("abcd"))[levels]
        case "count":
            return rng.poisson(np.array([0.4, 3, 10])[height])
        case "amount":
            return rng.lognormal(height, 0.7).round(2)
        case "inflated":
            return rng.lognormal(3 + height, 0.5) * (rng.random(n) < 0.2 + 0.3 * height)


KINDS = ["binary", "category", "count", "amount", "inflated"]


@pytest.mark.parametrize("kinds", [["binary"] * 18, ["category"] * 6, ["count"] * 6, KINDS * 2])
def test_latent_classes_are_found(kinds):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    table = pd.DataFrame({f"c{j}": column(k, (truth + j) % 3, rng) for j, k in enumerate(kinds)})
    model = fit(table)
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(truth, model.labels_) > 0.9


@pytest.mark.parametrize("kinds", [*([kind] * 4 for kind in KINDS), KINDS, ["category"]], ids=str)
def test_independent_columns_are_one_cluster(kinds):
    rng = np.random.default_rng(0)
    height = np.ones(1000, dtype=int)
    table = pd.DataFrame({f"c{j}": column(kind, height, rng) for j, kind in enumerate(kinds)})
    assert fit(table).n_clusters_ == 1


@pytest.mark.parametrize(
    "form", ["text", "dummies", "flag and complement", "text and code", "all but one dummy"]
)
def test_an_unrelated_category_makes_no_clusters(form):
    rng = np.random.default_rng(0)
    table, truth = blobs(rng)
    codes = rng.integers(2 if "flag" in form else 4, size=len(truth))
    text = pd.Series(np.array(["north", "south", "east", "west"])[codes])
    extra = {
        "all but one dummy": pd.get_dummies(text, drop_first=True),
        "text": text.to_frame("area"),
        "text and code": pd.DataFrame({"a": text, "b": text + "!"}),
    }
    model = fit(table.join(extra.get(form, pd.get_dummies(text, dtype=int))))
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert model.feature_importances_[:2].sum() > 0.98


def test_a_shape_is_found_beside_categories():
    X, truth = make_moons(600, noise=0.05, random_state=0)
    table = pd.DataFrame(X).assign(area=np.random.default_rng(0).choice(list("abc"), 600))
    assert adjusted_rand_score(truth, fit(table.rename(columns=str)).labels_) == 1


def test_categories_part_blobs_that_overlap():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    table = pd.DataFrame({f"c{j}": column("category", truth, rng) for j in range(2)})
    table["x"], table["y"] = rng.normal(1.5 * truth), rng.normal(2.0 * (truth == 1))
    assert adjusted_rand_score(truth, fit(table).labels_) > 0.75


def test_two_peaks_in_one_count_are_two_clusters():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=800)
    table = pd.DataFrame({"visits": rng.poisson(1 + 24 * truth), "age": rng.normal(40, 9, 800)})
    model = fit(table)
    assert model.kinds_["visits"] == "count"
    assert adjusted_rand_score(truth, model.labels_) > 0.98


def test_classes_are_whole_though_their_columns_depend_on_each_other():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1500)
    values = rng.normal(0, 1.5, (3, 18))[truth] + rng.normal(size=(1500, 18))
    values[:, :6] += 2 * rng.normal(size=(1500, 3)).repeat(2, axis=1)
    model = fit(pd.DataFrame(np.array(list("abcd"))[np.digitize(values, [-1.3, 0, 1.3])]))
    assert len(model.solution_.neurons) > model.n_clusters_ == 3
    assert adjusted_rand_score(truth, model.labels_) > 0.95


def agreement(models):
    pairs = itertools.combinations([model.labels_ for model in models], 2)
    return np.mean([adjusted_rand_score(*pair) for pair in pairs])


def test_one_skewed_body_is_cut_into_stable_segments_of_useful_size():
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(1500, 1)) + 0.5 * rng.normal(size=(1500, 3)))
    models = [fit(X, 4, seed) for seed in range(3)]
    assert agreement(models) > 0.9
    assert min(model.summary()["share"].min() for model in models) > 0.1
    assert models[0].solution_.segments


@pytest.mark.parametrize(("name", "k"), [("rfm", None), ("rfm", 4), ("bfi", 4)])
def test_customers_get_one_answer_of_useful_segments(data_dir, name, k):
    table = pd.read_csv(data_dir / "customers" / f"{name}.csv")
    models = [fit(table.drop(columns="customer_id", errors="ignore"), k, seed) for seed in (0, 1)]
    assert agreement(models) > 0.85
    assert min(model.summary()["share"].min() for model in models) > 0.1


def test_a_rare_far_cluster_is_found_beside_a_category():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60_000, 2)), columns=["x", "y"])
    table.loc[:29, "x"] += 20
    model = fit(table.assign(area=rng.choice(list("abc"), len(table))))
    assert np.array_equal(np.flatnonzero(model.labels_), np.arange(30))


@pytest.mark.parametrize("k", [1, 3])
def test_a_strategy_that_needs_k_gets_it_from_categories(k):
    rng = np.random.default_rng(0)
    truth = rng.integers(k, size=400)
    table = pd.DataFrame({f"c{j}": column("category", (truth + j) % 3, rng) for j in range(7)})
    assert fit(table, strategy="kmeans").n_clusters_ == k


def test_a_constant_column_changes_nothing():
    X = make_blobs(200, 3, centers=3, cluster_std=2.5, random_state=1)[0]
    model = fit(np.c_[X, np.ones(200)])
    assert adjusted_rand_score(fit(X).labels_, model.labels_) > 0.95
    assert model.judge([[*X[0], 1], [*X[0], 2]]).outliers.tolist() == [False, True]


@pytest.mark.parametrize("distance", ["gower", "manhattan"])
def test_tied_values_make_no_clusters_under_another_distance(distance):
    rng = np.random.default_rng(0)
    table, truth = blobs(rng)
    table["stars"], table["area"] = rng.integers(5, size=600), rng.choice(list("abc"), 600)
    assert adjusted_rand_score(truth, fit(table, distance=distance).labels_) == 1


@pytest.mark.parametrize("share", [0.1, 0.4])
def test_unrelated_zeros_in_amounts_and_counts_make_no_clusters(share):
    rng = np.random.default_rng(0)
    table, truth = blobs(rng)
    table["spend"] = rng.lognormal(3, 1, 600) * (rng.random(600) > share)
    table["visits"] = rng.poisson(5, 600) * (rng.random(600) > share)
    model = fit(table)
    assert (model.kinds_["spend"], model.kinds_["visits"]) == ("inflated", "count")
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_wide_rows_of_any_length_go_by_their_direction():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=800)
    X = (rng.normal(size=(4, 100))[truth] + rng.normal(size=(800, 100))) * rng.lognormal(
        0, 0.7, (800, 1)
    )
    assert adjusted_rand_score(truth, fit(X).labels_) > 0.9


@pytest.mark.parametrize("body", ["exponential", "simplex"])
def test_a_body_is_one_cluster_after_its_logarithm(body):
    rng = np.random.default_rng(0)
    X = (
        rng.dirichlet(np.ones(11), 3000)[:, 1:]
        if body == "simplex"
        else rng.exponential(size=(30_000, 2))
    )
    model = fit(X)
    assert "amount" in model.kinds_.values()
    assert model.n_clusters_ == 1
