import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs

import evoclust as ec
from evoclust_plugins import EHON, ESOM, HON

pytestmark = pytest.mark.filterwarnings("ignore:.* found rows for only")

IRIS, SPECIES = load_iris(return_X_y=True)
SMALL = {"population": 4, "generations": 3}
EVERY_KIND = [
    HON(),
    HON(order=1),
    HON(order=3, mode="batch"),
    HON(rule="printed", init="random"),
    ESOM(**SMALL),
    ESOM(rule="printed", **SMALL),
    EHON(**SMALL),
    EHON(rule="printed", init="random", passes=0, **SMALL),
]


def fit(strategy, X=IRIS, k=3, **settings):
    return ec.EvoClust(k, strategy=strategy, random_state=0, **settings).fit(X)


@pytest.mark.parametrize(
    ("strategy", "most"), [(HON(), 10), (HON(mode="batch"), 10), (ESOM(), 19), (EHON(), 10)]
)
def test_the_repaired_rules_find_the_irises(strategy, most):
    assert ec.misassigned(SPECIES, fit(strategy).labels_) <= most


@pytest.mark.parametrize("strategy", [s for s in EVERY_KIND if s.rule == "printed"], ids=repr)
def test_the_printed_rules_do_not(strategy):
    assert ec.misassigned(SPECIES, fit(strategy).labels_) >= 45


@pytest.mark.parametrize("strategy", EVERY_KIND, ids=repr)
def test_a_model_predicts_its_labels_after_saving(strategy, tmp_path):
    model = fit(strategy)
    ec.save(model, tmp_path / "model.evoclust")
    loaded = ec.load(tmp_path / "model.evoclust")
    assert np.array_equal(loaded.predict(IRIS), model.labels_)
    assert np.array_equal(loaded.predict_proba(IRIS).argmax(axis=1), model.labels_)
    assert np.isfinite(loaded.score_samples(IRIS)).all()
    assert model.n_clusters_ == len(set(model.labels_))


@pytest.mark.parametrize("strategy", [s for s in EVERY_KIND if s.rule == "repaired"], ids=repr)
def test_every_cluster_is_used_even_on_tied_rows(strategy):
    X = np.repeat(np.random.default_rng(0).integers(9, size=(6, 3)), [20, 1, 1, 5, 2, 1], axis=0)
    assert fit(strategy, X, 6).n_clusters_ == 6


def test_probabilities_are_sure_only_away_from_the_border():
    sureness = fit(HON()).predict_proba(IRIS).max(axis=1)
    assert sureness[SPECIES == 0].min() > 0.99
    assert sureness.min() < 0.7


def test_ehon_gives_each_shape_its_order():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, np.pi, 200)
    ball, ellipse = rng.normal(0, 0.3, (200, 2)), rng.normal(0, [0.6, 0.1], (200, 2))
    arc = np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.03, (200, 2))
    X = np.vstack([ball, np.add(ellipse, [6, 0]), np.add(arc, [3, 5])])
    model = fit(EHON(), X, normaliser="none")
    assert [model.orders_[label] for label in model.labels_[::200]] == [(1,), (2,), (3,)]
    assert model.history_.best_fitness.is_monotonic_decreasing
    assert set(fit(EHON(**SMALL), X, orders=(2,)).orders_) == {(2,)}


def test_batch_training_takes_a_weight_as_repeated_rows():
    X, repeats = make_blobs(60, random_state=1)[0], np.arange(60) % 3
    model = ec.EvoClust(3, strategy=HON(mode="batch"), random_state=0)
    weighted = model.fit(X, sample_weight=repeats).score_samples(X)
    np.testing.assert_allclose(model.fit(X.repeat(repeats, axis=0)).score_samples(X), weighted)


def test_partial_fit_adds_each_batch_to_the_same_neurons():
    first, second = np.split(np.random.default_rng(0).permutation(IRIS), [90])
    model = ec.EvoClust(3, strategy=HON(epochs=1), random_state=0).partial_fit(first)

    def rows_seen():
        return sum(order.matrix(tensor)[0, 0] for order, tensor in model.solution_.neurons)

    before = rows_seen()
    model.partial_fit(second).partial_fit(second[:1])
    assert rows_seen() == pytest.approx(before + 61)
    assert ec.misassigned(SPECIES, model.predict(IRIS)) < 20
    with pytest.raises(ValueError, match="cannot change"):
        model.set_params(strategy__order=3).partial_fit(second)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (HON(order=0), "order"),
        (HON(mode="offline"), "'online' or 'batch'"),
        (HON(mode="batch", rate=0.5), "no rate"),
        (HON(order=4), "1,771 terms, and the limit is 1,000"),
        (EHON(rule="paper"), "'repaired' or 'printed'"),
        (EHON(passes=-1), "passes"),
        (ESOM(population=1), "population"),
        (ESOM(mutations=-1), "mutations"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(strategy, message):
    with pytest.raises(ValueError, match=message):
        fit(strategy, np.eye(20))


def test_ehon_refuses_an_order_that_is_no_number():
    with pytest.raises(ValueError, match="takes numbers"):
        fit(EHON(), orders=[ec.Ball(ec.Minkowski(1))])
