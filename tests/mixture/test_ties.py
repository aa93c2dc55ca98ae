import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from evoclust._mixture.ties import as_evidence, groups_of_repeats, repeats

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_whole_weights_and_shuffled_repeats_are_the_same_evidence(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(0, 9, (50, 2)).astype(float), rng.integers(1, 5, 50)
    repeated = rng.permutation(X.repeat(weights, axis=0))
    one, other = as_evidence(X, weights * 1.0), as_evidence(repeated, np.ones(len(repeated)))
    for field in ("X", "weights", "copies", "floor"):
        assert getattr(one, field) == pytest.approx(getattr(other, field))


@pytest.mark.parametrize("weight", [5, 1000, 1e9])
def test_a_pile_costs_the_other_rows_no_evidence(weight):
    X = np.random.default_rng(0).normal(size=(300, 2))
    evidence = as_evidence(X, np.r_[weight, np.ones(299)])
    assert evidence.source[evidence.is_pile].tolist() == [0]
    assert evidence.weights[~evidence.is_pile] == pytest.approx(1)


@pytest.mark.parametrize(("size", "d"), [(2, 2), (3, 1), (3, 8), (4, 3)])
def test_repeated_measurements_are_grouped(size, d):
    rng = np.random.default_rng(0)
    samples = np.arange(150).repeat(size)
    X = rng.normal(size=(150, d))[samples] + rng.normal(0, 1e-4, (len(samples), d))
    assert repeats(X) == size
    assert adjusted_rand_score(samples, groups_of_repeats(X)) > 0.9


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.normal(size=(500, 1)),
        lambda rng: rng.standard_cauchy((500, 3)),
        lambda rng: rng.normal(0, 4, (500, 2)).round(),
        lambda rng: np.arange(300.0)[:, None],
        lambda rng: rng.random((60, 3)).repeat(5, axis=0) + rng.normal(0, 1e-4, (300, 3)),
    ],
    ids=["line", "tails", "lattice", "ruler", "groups of five"],
)
def test_other_rows_are_not(make):
    X = make(np.random.default_rng(0))
    assert as_evidence(X, np.ones(len(X))).repeats == 1
