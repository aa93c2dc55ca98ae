from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import evoclust as ec
from evoclust_plugins.higher_order import kernels
from evoclust_plugins.higher_order.ehon import mutate_tensor
from evoclust_plugins.higher_order.layer import Gene
from evoclust_plugins.higher_order.tensor import RIDGE, CovarianceTensor
from higher_order import twins

seeds, orders, widths = st.integers(0, 1000), st.integers(2, 4), st.integers(1, 3)


def rows(seed, d, n=200):  # more than the kernels take at a time
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)), rng.uniform(0.5, 2, n)


def ridged(order, Z, d):
    return Z + np.diag(RIDGE * Z[0, 0] * order.monomials(d).variances * (order.rule == "repaired"))


@given(seeds, orders, widths)
def test_moments_are_outer_products_and_add_up(seed, m, d):
    (X, w), order = rows(seed, d), CovarianceTensor(m)
    phi = twins.lift(X, m)[0]
    parts = order.gather(X[:50], w[:50], None) + order.gather(X[50:], w[50:], None)
    np.testing.assert_allclose(parts, (phi.T * w) @ phi, atol=1e-8)


@given(seeds, orders, widths)
def test_the_printed_cost_is_equation_14(seed, m, d):
    (X, w), order = rows(seed, d), CovarianceTensor(m, "printed")
    tensor, phi = order.of_rows(X, w, 0), twins.lift(X, m)[0]
    expected = np.log(twins.printed_cost(phi, (phi.T * w) @ phi))
    np.testing.assert_allclose(order.cost(X, tensor), expected, atol=1e-4)


@given(seeds, orders, widths)
def test_the_repaired_cost_is_a_scaled_mahalanobis_distance(seed, m, d):
    (X, w), order = rows(seed, d), CovarianceTensor(m)
    phi, degrees = twins.lift(X, m)
    Z = order.gather(X, w, None)
    cost = order.cost(X, order.update(Z, None, ec.Prior.plain(X)))
    expected = twins.repaired_cost(phi, ridged(order, Z, d), degrees)
    np.testing.assert_allclose(cost / cost.sum(), expected / expected.sum(), atol=1e-6)


@pytest.mark.parametrize("m", [1, 2, 3, 4])
def test_every_order_costs_a_round_gaussian_its_squared_radius(m):
    X, order = 1e6 + 5 * rows(0, 2, 20_000)[0], CovarianceTensor(m)
    tensor = order.start(X, np.ones(len(X)), ec.Prior.plain(X))
    assert order.cost(X, tensor).mean() == pytest.approx(2 * 5**2, rel=0.05)
    centre, covariance = order.moments(tensor)
    np.testing.assert_allclose(centre, X.mean(axis=0))
    np.testing.assert_allclose(covariance, np.cov(X.T), atol=0.5)


@given(seeds, st.integers(1, 4), st.sampled_from(["printed", "repaired"]))
def test_online_steps_match_inverting_afresh(seed, m, rule):
    (X, w), order = rows(seed, 2), CovarianceTensor(m, rule)
    frame, (phi, degrees) = order.frame(np.zeros(2)), twins.lift(X, max(m, 2))
    before = np.array([order.gather(X[j::3], w[j::3], frame) for j in range(3)])
    tensors = np.array([order.build(frame, Z) for Z in before])
    visits = np.random.default_rng(seed).permutation(len(X))[:30]
    kernels.compete(X, w, visits, tensors, order.monomials(2).terms, order.form)
    cost = (
        twins.printed_cost if rule == "printed" else partial(twins.repaired_cost, degrees=degrees)
    )
    if m == 1:
        start, cost = before, lambda phi, Z: np.square(phi - Z[0] / Z[0, 0]).sum()
    else:
        start = np.array([ridged(order, Z, 2) for Z in before])
    after = np.array([order.matrix(tensor) for tensor in tensors])
    expected = twins.compete(phi, w, visits, start, cost) - start
    np.testing.assert_allclose(after - before, expected, atol=1e-8)


@given(seeds, st.integers(1, 9), st.booleans())
def test_match_totals_each_rows_best_cost(seed, d, correlate):
    (X, w), vectors = rows(seed, d, 300), rows(seed + 1, d, 6)[0]
    sets = np.random.default_rng(seed).integers(6, size=(3, 4))
    found = kernels.match(X.T.copy(), w, vectors, sets, correlate)
    for centres, total, won in zip(vectors[sets], *found, strict=True):
        costs = -np.abs(X @ centres.T) if correlate else cdist(X, centres, "sqeuclidean")
        assert total == pytest.approx(w @ costs.min(axis=1))
        np.testing.assert_allclose(won, np.bincount(costs.argmin(axis=1), w, 4))


@given(seeds, st.integers(1, 3), st.sampled_from(["printed", "repaired"]), st.integers(1, 20))
def test_a_mutated_tensor_still_costs_rows(seed, m, rule, n):
    (X, w), order, rng = rows(seed, 3), CovarianceTensor(m, rule), np.random.default_rng(seed)
    parent = gene = Gene(order, order.of_rows(X[:n], w[:n], 1e-4))
    for _ in range(5):
        gene = mutate_tensor(gene, rng)
    assert np.isfinite(gene.tensor).all()
    assert not np.array_equal(order.cost(X, gene.tensor), order.cost(X, parent.tensor))


def test_a_wild_row_has_a_finite_cost_and_a_foreign_tensor_is_refused():
    (X, w), order = rows(0, 2), CovarianceTensor(3)
    tensor = order.of_rows(X, w, 0)
    assert 1e100 < order.cost(np.array([[1e200, -1e200]]), tensor)[0] < np.inf
    with pytest.raises(ValueError, match="not a tensor of order 3 on 2 columns"):
        order.cost(X, tensor[:-1])
