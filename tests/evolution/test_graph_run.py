"""In many dimensions links come from the neighbour graph, and all settings still hold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import minmax_scale

import evoclust as ec
from evoclust.evolution import split
from evoclust.evolution._graph_run import GraphRun, run_for
from evoclust.neurons import Ball

DIGITS, DIGIT = (each[:900] for each in load_digits(return_X_y=True))


def blobs(sizes, d, gap, seed=0):
    rng, truth = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    centres = rng.standard_normal((len(sizes), d)) * gap / np.sqrt(2 * d)
    return centres[truth] + rng.standard_normal((len(truth), d)), truth


def fit(X=DIGITS, k=None, weights=None, model=None, **settings):
    model = {"random_state": 0, **(model or {})}
    return ec.EvoClust(k, ec.MessyGA(**settings), **model).fit(X, sample_weight=weights)


def takes_graph(X, **settings):
    problem = ec.Problem(X, np.ones(len(X)), np.random.default_rng(0), orders=(Ball(),))
    return isinstance(run_for(ec.MessyGA(**settings), problem, None), GraphRun)


@pytest.fixture(scope="module")
def model():
    return fit()


def test_the_rows_choose_the_evidence_and_not_their_width():
    rng = np.random.default_rng(0)
    leading = (DIGITS - DIGITS.mean(axis=0)) @ np.linalg.svd(np.cov(DIGITS.T))[0][:, :16]
    plane = blobs([200] * 3, 2, 8)[0] @ rng.standard_normal((2, 64))
    assert takes_graph(DIGITS)
    assert takes_graph(leading)
    assert not takes_graph(plane)
    assert not takes_graph(blobs([200] * 4, 64, 4)[0])
    assert not takes_graph(rng.standard_normal((600, 64)))
    assert not takes_graph(minmax_scale(load_wine().data))


@pytest.mark.parametrize(
    "setting", [{"links": False}, {"mutations": {split: 0.5}}, {"order_mutation": 0.0}]
)
def test_settings_of_the_neurons_get_the_run_that_evolves_them(setting):
    assert not takes_graph(DIGITS, **setting)


def test_digits_are_found_and_new_rows_are_labelled_as_well(model):
    X, truth = load_digits(return_X_y=True)
    half = fit(X[::2])
    assert ari(DIGIT, model.labels_) > 0.75
    assert ari(truth[1::2], half.predict(X[1::2])) > ari(truth[::2], half.labels_) - 0.03 > 0.7


def test_the_result_is_an_ordinary_model(model, tmp_path):
    np.testing.assert_array_equal(model.predict(DIGITS), model.labels_)
    np.testing.assert_array_equal(model.predict_proba(DIGITS).argmax(axis=1), model.labels_)
    drawn, labels = model.sample(300)
    assert (model.predict(drawn) == labels).mean() > 0.95
    scrambled = np.random.default_rng(0).permuted(DIGITS, axis=0)
    assert np.median(model.score_samples(scrambled)) < np.quantile(
        model.score_samples(DIGITS), 0.02
    )
    assert model.outliers_.mean() < 0.03
    assert model.stability_ > 0.8
    assert {model.n_clusters_ - 1, model.n_clusters_ + 1} <= {
        other.n_clusters_ for other in model.alternatives_
    }
    assert model.fitness_ == model.history_["best_fitness"].min()
    ec.save(model, tmp_path / "model")
    np.testing.assert_array_equal(ec.load(tmp_path / "model").predict(DIGITS), model.labels_)


def test_neither_threads_nor_the_order_of_rows_change_the_result(model):
    np.testing.assert_array_equal(fit(model={"n_jobs": 3}).labels_, model.labels_)
    np.testing.assert_array_equal(fit(DIGITS[::-1]).labels_[::-1], model.labels_)


@pytest.mark.parametrize(
    ("limits", "low", "high"),
    [
        ({"n_clusters": 1}, 1, 1),
        ({"n_clusters": 3}, 3, 3),
        ({"n_clusters": 350}, 350, 350),
        ({"max_clusters": 4}, 1, 4),
        ({"min_clusters": 25}, 25, 300),
    ],
)
def test_the_number_of_clusters_is_as_asked(limits, low, high):
    labels = ec.EvoClust(random_state=0, **limits).fit_predict(DIGITS)
    assert low <= len(set(labels)) <= high


def test_population_generations_callback_and_time():
    seen = []
    model = fit(k=20, population=6, generations=2, patience=None, callback=seen.append)
    assert [each.number for each in seen] == [0, 1, 2]
    assert len(seen[0].population) == len(model.solution_.replicates) == 6
    assert seen[0].model.n_clusters_ == 20
    assert len(fit(callback=lambda generation: True).history_) == 1
    hurried = fit(max_time=0)
    assert len(hurried.history_) == 1
    assert ari(DIGIT, hurried.labels_) > 0.7
    assert ari(DIGIT, fit(population=1).labels_) > 0.7


def test_evolution_improves_the_links_at_the_rates_given():
    rates = {"k": 30, "generations": 3, "patience": None}
    evolved = fit(**rates).history_["mean_fitness"]
    still = fit(**rates, crossover_rate=0, split_rate=0, merge_rate=0).history_["mean_fitness"]
    assert evolved.iloc[-1] < still.iloc[-1] <= still.iloc[0] == evolved.iloc[0]


def test_a_checkpoint_resumes_to_the_same_result(tmp_path):
    settings = {"k": 30, "patience": None, "checkpoint": tmp_path / "run"}
    fit(generations=1, **settings)
    resumed, unbroken = fit(generations=3, **settings), fit(k=30, patience=None, generations=3)
    np.testing.assert_array_equal(resumed.labels_, unbroken.labels_)
    np.testing.assert_array_equal(
        resumed.history_["mean_fitness"], unbroken.history_["mean_fitness"]
    )


def test_founders_start_from_init():
    founders = {"k": 2, "callback": lambda generation: True}  # before any local search on links
    assert ari(fit(init=DIGIT % 2, **founders).labels_, DIGIT % 2) > 0.85
    assert ari(fit(**founders).labels_, DIGIT % 2) < 0.5
    assert ari(fit(init=0 * DIGIT).labels_, DIGIT) > 0.7


def test_an_idle_category_parts_nothing(model):
    frame = pd.DataFrame(DIGITS).assign(c=np.resize(list("abc"), len(DIGITS))).rename(columns=str)
    assert ari(fit(frame).labels_, model.labels_) > 0.9


@pytest.mark.parametrize("settings", [{"distance": "cosine"}, {"distance": "manhattan"}])
def test_other_distances(settings, model):
    other = fit(model=settings)
    assert 0.75 < ari(other.labels_, model.labels_) < 1


def test_only_the_orders_given_are_used():
    assert {order for own in fit(model={"orders": (1,)}).orders_ for order in own} == {1}


def test_a_weight_is_a_repeated_row_and_changes_the_links():
    weights = np.where(DIGIT < 2, 4, 1)
    weighted, repeated = fit(k=6, weights=weights), fit(DIGITS.repeat(weights, axis=0), 6)
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(DIGITS))
    assert ari(weighted.labels_, fit(k=6).labels_) < 0.95


def test_hundreds_of_tight_clusters_of_five_are_all_found():
    X, truth = blobs([5] * 300, 96, 80)
    assert ari(truth, fit(X).labels_) == 1


def test_repeats_piles_and_wild_rows_leave_the_clusters_as_they_are():
    (X, truth), rng = blobs([30] * 16, 40, 20), np.random.default_rng(1)
    thrice = X.repeat(3, axis=0) + 0.02 * rng.standard_normal((3 * len(X), 40))
    assert takes_graph(thrice)
    assert ari(truth.repeat(3), fit(thrice).labels_) == 1
    assert ari(np.r_[truth, [16] * 300], fit(np.r_[X, np.full((300, 40), 9.0)]).labels_) == 1
    wild = fit(np.r_[X, 1000 * rng.standard_normal((2, 40))])
    assert ari(truth, wild.labels_[:-2]) == 1
    assert wild.outliers_[-2:].all()


@pytest.mark.parametrize("shape", [(300, 30), (400, 100), (1000, 200)])
@pytest.mark.parametrize("kind", ["lognormal", "rectified"])
def test_the_arms_of_skewed_columns_are_one_cluster(kind, shape):
    X = np.random.default_rng(0).standard_normal(shape)
    assert fit(np.exp(X) if kind == "lognormal" else np.maximum(X - 1, 0)).n_clusters_ == 1


@pytest.mark.parametrize(("sizes", "d", "gap"), [([30] * 4, 1536, 30), ([20] * 5, 5000, 50)])
def test_few_rows_of_very_many_columns(sizes, d, gap):
    X, truth = blobs(sizes, d, gap)
    assert ari(truth, fit(X).labels_) == 1


@pytest.mark.parametrize("lengths", [0.0, 0.7])
def test_four_topics_as_word_counts(lengths):
    rng, truth = np.random.default_rng(0), np.arange(4).repeat(60)
    chances = (1 + 14 * np.eye(4).repeat(50, axis=1)) / 900
    X = rng.multinomial(3 + (22 * rng.lognormal(0, lengths, 240)).astype(int), chances[truth])
    assert ari(truth, fit(X / np.linalg.norm(X, axis=1, keepdims=True)).labels_) > 0.98
