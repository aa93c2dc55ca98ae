"""Under "auto", columns in one unit keep it, and columns in several do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits

import evoclust as ec
from evoclust.normalisers import Auto

rng = np.random.default_rng(0)
EMBEDDINGS = rng.normal(size=(300, 200)) * np.r_[1e-30, 1e-9, rng.uniform(0.04, 0.06, 198)]
WORDS = rng.poisson(rng.uniform(0.01, 0.2, 400), (300, 400))
PIXELS = rng.integers(256, size=(300, 99)) * (rng.random((300, 99)) < np.linspace(0, 0.7, 99) ** 2)


def fitted(X, **settings):
    return ec.EvoClust(1, "kmeans:n_init=1", **settings).fit(X)


def scales(X):
    return Auto().fit(np.asarray(X, float), np.ones(len(X)))["scale"]


@pytest.mark.parametrize(
    "X",
    [
        load_digits().data,
        EMBEDDINGS,
        PIXELS,
        WORDS[:, WORDS.mean(axis=0) < 0.1],
        rng.random((99, 16)),
    ],
    ids=lambda X: str(X.shape),
)
def test_one_unit_has_one_scale_no_logarithm_and_one_kind(X):
    model = fitted(X)
    assert np.ptp(model.normaliser_state_["scale"]) == np.ptp(scales(X)) == 0
    assert "knee" not in model.normaliser_state_
    assert set(model.kinds_.values()) == {"real"}


@pytest.mark.parametrize("X", [load_breast_cancer().data, EMBEDDINGS * np.logspace(0, 4, 200)])
def test_many_units_are_scaled_one_by_one(X):
    np.testing.assert_allclose(np.ptp(fitted(X).normalise(X), axis=0), 1)


def test_a_price_and_a_flag_beside_an_embedding_keep_units_of_their_own():
    frame = pd.DataFrame(EMBEDDINGS).add_prefix("e")
    frame = frame.assign(price=np.linspace(0, 500, 300) ** 1.1, new=np.arange(300) % 2)
    model = fitted(frame)
    assert np.ptp(model.normalise(frame), axis=0)[-2:] == pytest.approx(1)
    assert np.ptp(model.normaliser_state_["scale"][:-2]) == 0
    assert model.kinds_["new"] == "binary"


def test_long_tails_in_one_unit_share_one_logarithm():
    X = np.random.default_rng(1).lognormal(size=(300, 50))
    state = fitted(X).normaliser_state_
    assert state["knee"].min() == state["knee"].max() > 0
    assert np.ptp(state["scale"]) == np.ptp(scales(X)) == 0
    assert "knee" not in fitted(X, kinds="real").normaliser_state_


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_commonest_words_do_not_drown_the_topics(form):
    rng, truth = np.random.default_rng(0), np.arange(400) % 4
    topical = 0.05 * (np.arange(1500) % 4 == truth[:, None]) * (np.arange(1500) > 300)
    counts = rng.poisson(topical + 20 / np.arange(1, 1501) ** 1.3)
    model = ec.EvoClust(4, random_state=0).fit(form(counts))
    assert ec.misassigned(truth, model.labels_) <= 4
    assert np.ptp(model.normaliser_state_["scale"][counts.mean(axis=0) < 0.02]) == 0


def test_a_survey_keeps_its_kinds():
    answers = np.random.default_rng(1).integers(1, 6, (200, 30))
    assert set(fitted(answers).kinds_.values()) == {"ordinal"}


def test_no_width_brings_a_leap():
    X = np.random.default_rng(1).random((200, 20)) * np.resize([1, 3], 20)
    ratios = np.array([np.divide(*scales(X[:, :d])[1::-1]) for d in range(2, 21)])
    assert (ratios[0], ratios[-1]) == pytest.approx((3, 1), abs=0.05)
    assert np.abs(np.diff(np.log(ratios))).max() < 0.2
