"""What every neuron order promises."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoclust as ec

seeds = st.integers(0, 2**32 - 1)
ORDERS = [
    ec.Ball(),
    *(ec.Ball(ec.Minkowski(p)) for p in (0.7, 1, np.inf)),
    ec.Ellipsoid(),
    *(ec.Curve(order) for order in (3, 4, 6)),
]
each_order = pytest.mark.parametrize("order", ORDERS, ids=repr)


def arc(rng, reach, n=400, noise=0.05):
    angles = rng.uniform(-reach, reach, n) + rng.uniform(0, 7)
    return np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, noise, (n, 2))


def fitted(order, X, prior=None):
    weights, prior = np.ones(len(X)), prior or ec.Prior.plain(X)
    tensor = order.start(X, weights, prior)
    for _ in range(8):
        tensor = order.update(order.gather(X, weights, tensor), tensor, prior)
    return tensor


def length(order, X, prior=None):
    tensor = fitted(order, X, prior)
    return order.cost(X, tensor).sum() + order.price(tensor, prior or ec.Prior.plain(X))


@each_order
@settings(max_examples=6)
@given(seed=seeds, reach=st.floats(0.5, np.pi))
def test_densities_integrate_to_one(order, seed, reach):
    tensor = fitted(order, arc(np.random.default_rng(seed), reach))
    axis = np.linspace(-7, 7, 421)
    grid = np.reshape(np.meshgrid(axis, axis), (2, -1)).T
    assert np.exp(-order.cost(grid, tensor)).sum() / 30**2 == pytest.approx(1, abs=0.01)


@each_order
@settings(max_examples=10)
@given(seed=seeds, cut=st.integers(1, 399))
def test_statistics_add_up_over_chunks(order, seed, cut):
    rng = np.random.default_rng(seed)
    X, weights = arc(rng, 1.5), rng.random(400)
    tensor = order.start(X, weights, ec.Prior.plain(X))
    parts = order.gather(X[:cut], weights[:cut], tensor) + order.gather(
        X[cut:], weights[cut:], tensor
    )
    assert parts == pytest.approx(order.gather(X, weights, tensor), abs=1e-8)


@pytest.mark.parametrize("order", [ec.Ball(), ec.Ellipsoid(), ec.Curve(), ec.Curve(5)], ids=repr)
def test_samples_have_the_stated_moments(order):
    rng = np.random.default_rng(0)
    tensor = fitted(order, np.c_[arc(rng, 1.5), rng.normal(0, 0.2, 400)])
    centre, covariance = order.moments(tensor)
    drawn = order.sample(tensor, 40_000, rng)
    assert drawn.mean(axis=0) == pytest.approx(centre, abs=0.02)
    assert np.cov(drawn.T) == pytest.approx(covariance, abs=0.02)


def test_each_shape_is_described_most_briefly_by_its_own_order():
    rng = np.random.default_rng(1)
    angles = rng.uniform(-np.pi, np.pi, 600)
    wavy = np.c_[np.cos(angles), np.sin(angles)] * (1 + 0.15 * np.cos(2 * angles))[:, None]
    shapes = [
        rng.normal(size=(400, 2)),
        rng.normal(size=(400, 2)) @ [[3, 2], [-0.3, 0.5]],
        arc(rng, np.pi / 2),
        wavy + rng.normal(0, 0.02, (600, 2)),
    ]
    orders = [ec.Ball(), ec.Ellipsoid(), ec.Curve(3), ec.Curve(4)]
    assert [np.argmin([length(order, X) for order in orders]) for X in shapes] == [0, 1, 2, 3]


@pytest.mark.parametrize("order", [ec.Ball(), ec.Curve()], ids=repr)
def test_a_shape_may_be_round_in_the_users_units(order):
    rng = np.random.default_rng(2)
    X, units = arc(rng, np.pi, noise=0.02), np.array([3, 1 / 3])
    squashed = length(order, X / units, replace(ec.Prior.plain(X / units), units=units))
    assert squashed == pytest.approx(length(order, X), abs=5)


def test_a_curve_gains_nothing_from_a_nearly_constant_discrete_column():
    rng = np.random.default_rng(3)
    X = np.c_[rng.normal(0, 0.1, (300, 3)), rng.random((300, 2)) < 0.01]
    prior = replace(ec.Prior.plain(X), floor=np.r_[np.full(3, 1e-8), 1 / 12, 1 / 12])
    assert length(ec.Curve(), X, prior) > length(ec.Ellipsoid(), X, prior)


@pytest.mark.parametrize("order", [0, 2, 33, 3.5])
def test_a_curve_refuses_an_order_that_it_cannot_have(order):
    with pytest.raises(ValueError, match="order must be a whole number from 3 to 32"):
        ec.Curve(order).check()
