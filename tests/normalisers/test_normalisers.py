import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, preprocessing

import evoclust as ec
from evoclust.normalisers import BUILT_IN, Auto, MinMax
from evoclust.normalisers._columns import extremes, quantiles, shifted_and_scaled, tallied
from evoclust.normalisers._tails import best_bends

each = pytest.mark.parametrize("name", BUILT_IN)
cells = st.floats(-1e6, 1e6).map(lambda value: round(value, 3))
tables = arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 4)), elements=cells)


def normalised(name, X):
    normaliser = BUILT_IN[name]()
    return normaliser.transform(X, normaliser.fit(X, np.ones(len(X))))


@each
@given(X=tables)
def test_round_trip(name, X):
    normaliser = BUILT_IN[name]()
    state = normaliser.fit(X, np.ones(len(X)))
    assert_allclose(normaliser.inverse(normaliser.transform(X, state), state), X, atol=1e-8)


@each
@given(X=tables, seed=st.integers(0, 99))
def test_whole_weights_count_as_repeats(name, X, seed):
    counts = np.random.default_rng(seed).integers(1, 5, len(X))
    weighted = BUILT_IN[name]().fit(X, counts.astype(float))
    repeated = BUILT_IN[name]().fit(X.repeat(counts, axis=0), np.ones(counts.sum()))
    for key in repeated:
        assert_allclose(weighted[key], repeated[key], atol=1e-8)


@each
def test_small_weights_count_as_ones(name):
    X = np.random.default_rng(0).lognormal(size=(200, 2))
    X[0, 0] = 1e5
    small, ones = (BUILT_IN[name]().fit(X, np.full(200, weight)) for weight in (1 / 200, 1.0))
    for key in ones:
        assert_allclose(small[key], ones[key])


@each
def test_jacobian_is_the_change_of_volume(name):
    X = np.random.default_rng(0).normal(size=(30, 3)) * [1, 20, 300]
    normaliser = BUILT_IN[name]()
    state = normaliser.fit(X, np.ones(30))
    row = (X[:1] + X[1:2]) / 2
    edges = normaliser.transform(row + 1e-6 * np.eye(3), state) - normaliser.transform(row, state)
    volume = np.log(np.linalg.det(edges / 1e-6))
    assert_allclose(normaliser.log_jacobian(row, state), volume, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("minmax", preprocessing.minmax_scale),
        ("zscore", preprocessing.scale),
        ("robust", preprocessing.robust_scale),
        ("range", lambda X: X / np.ptp(X, axis=0)),
        ("none", lambda X: X),
    ],
)
def test_formulas(name, oracle):
    X = datasets.load_wine().data
    assert_allclose(normalised(name, X), oracle(X), atol=1e-12)


@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - {"none"}))
def test_a_constant_column_becomes_zero(name):
    X = np.column_stack([np.full(7, 0.1), np.arange(7.0)])
    assert_array_equal(normalised(name, X)[:, 0], 0)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_zscore_in_extreme_units(unit):
    X = datasets.load_iris().data
    assert_allclose(normalised("zscore", X * unit), normalised("zscore", X), atol=1e-9)


def clean_tables():
    rng = np.random.default_rng(0)
    yield from (load().data for load in (datasets.load_wine, datasets.load_iris))
    yield rng.normal(size=(2000, 5)) + 20 * (rng.random((2000, 1)) < 0.1)
    yield rng.standard_t(4, size=(5000, 10))
    yield np.vstack([rng.normal(size=(995, 2)), rng.normal(500, size=(5, 2))])
    yield np.eye(50)


@pytest.mark.parametrize("X", list(clean_tables()))
def test_auto_is_minmax_on_clean_data(X):
    assert_array_equal(normalised("auto", X), normalised("minmax", X))


@pytest.mark.parametrize("n", [20, 150, 20_000])
@pytest.mark.parametrize("wild", [[1e4], [-1e4], [200, -300], [1e4, 1e12], [1e300]])
def test_auto_scales_by_the_other_rows(n, wild):
    X = np.random.default_rng(n).uniform(1, 2, size=(n, 2))
    X[: len(wild), 1] = wild
    state, expected = Auto().fit(X, np.ones(n)), MinMax().fit(X, np.ones(n))
    expected["shift"][1], expected["scale"][1] = X[len(wild) :, 1].min(), np.ptp(X[len(wild) :, 1])
    for key in expected:
        assert_array_equal(state[key], expected[key])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n", [100, 10_000])
def test_auto_lets_no_long_tail_squash_a_column(n, sign):
    rng = np.random.default_rng(0)
    X = sign * np.column_stack([rng.lognormal(3, 1.5, n), rng.pareto(1.5, n), rng.zipf(2, n)])
    lower, upper = np.quantile(normalised("auto", X), [0.1, 0.9], axis=0)
    assert (upper - lower > 0.15).all()


def test_log_and_quantile_agree_with_their_formulas():
    X = np.random.default_rng(0).lognormal(size=(1001, 2))
    assert_allclose(normalised("log", X), preprocessing.minmax_scale(np.log(X)), atol=1e-12)
    assert_allclose(normalised("log", X - X.min(0)), normalised("minmax", np.log1p(X - X.min(0))))
    oracle = preprocessing.quantile_transform(X, n_quantiles=101)
    assert_allclose(normalised("quantile", X), oracle, atol=1e-9)


def test_auto_ignores_a_sprinkling_of_absurd_codes():
    X = np.random.default_rng(0).uniform(size=(1000, 1))
    X[::100] = 999_999
    assert Auto().fit(X, np.ones(1000))["scale"] < 1


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(9001, 1), (5000, 3), (4096, 2), (9, 1500)])
def test_short_cuts_agree_with_numpy(shape, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(size=shape), order=order)
    shift, scale = rng.uniform(1, 2, (2, shape[1]))
    assert_array_equal(extremes(X), [X.min(axis=0), X.max(axis=0)])
    assert_array_equal(shifted_and_scaled(X, shift, scale), (X - shift) / scale)
    shares = (0, 0.3, 1)
    assert_allclose(quantiles(X, np.ones(len(X)), shares), np.quantile(X, shares, axis=0))


@given(tables, st.booleans())
def test_a_tally_is_numpys(X, is_weighted):
    column = X[:, 0].round(-5)
    weights = 1.0 + np.arange(len(X)) * is_weighted
    values, which = np.unique(column, return_inverse=True)
    assert_array_equal(tallied(column, weights), [values, np.bincount(which, weights)])


def test_a_columns_bend_does_not_depend_on_those_beside_it():
    rng = np.random.default_rng(0)
    X, weights = rng.lognormal(0, 1.5, (300, 19)), rng.uniform(1, 2, 300)
    X[:, 1], X[:, 2], X[:, 3] = 7, X[:, 2].round(), rng.random(300)
    X[:40, 4] = np.nan
    together = best_bends(X, weights)
    alone = [best_bends(x[x == x, None], weights[x == x])[:, 0] for x in X.T]
    assert_allclose(together, np.transpose(alone), rtol=1e-9)
    assert_array_equal(np.flatnonzero(together[2] <= 0), [1, 3])


@pytest.mark.parametrize("as_table", [np.asarray, sparse.csr_array])
def test_auto_can_give_like_columns_a_scale_each(as_table):
    rng = np.random.default_rng(0)
    X = rng.random((80, 1100)) * rng.uniform(1, 3, 1100) * (rng.random((80, 1100)) < 0.5)
    shared, own, plain = (
        ec.EvoClust(2, "kmeans", normaliser=each, kinds="real", random_state=0).fit(as_table(X))
        for each in ("auto", "auto:shared_scale=False", "minmax")
    )
    assert own.transform(X) == pytest.approx(plain.transform(X))
    assert own.transform(X) != pytest.approx(shared.transform(X))
