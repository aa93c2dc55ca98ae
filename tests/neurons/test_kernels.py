"""Each compiled loop against a NumPy or SciPy statement of the same thing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_t

import evoclust as ec
from evoclust.neurons import _covariance as covariance
from evoclust.neurons import _elementary as elementary
from evoclust.neurons import _kernels as kernels

seeds = st.integers(0, 2**32 - 1)


def random_covariance(rng, d):
    root = rng.normal(size=(d, d + 2))
    return root @ root.T


@given(st.floats(1e-300, 1e300))
def test_log(x):
    assert elementary.log(x) == pytest.approx(np.log(x), abs=1e-11)


@given(st.floats(-199, 0))
def test_exp(x):
    assert elementary.exp(x) == pytest.approx(np.exp(x), rel=1e-10, abs=0)
    assert elementary.exp(x - 201) == 0 == elementary.exp(-np.inf)


@given(st.floats(-3.14, 3.14), st.floats(1e-9, 1e9))
def test_atan2(angle, length):
    found = elementary.atan2(length * np.sin(angle), length * np.cos(angle))
    assert found == pytest.approx(angle, abs=1e-7)


@given(seeds, st.integers(1, 9), st.integers(1, 600))
def test_an_ellipsoids_cost_is_scipys_student_t(seed, d, n):
    rng = np.random.default_rng(seed)
    X, centre, spread = rng.normal(size=(n, d)), rng.normal(size=d), random_covariance(rng, d)
    order = ec.Ellipsoid()
    oracle = multivariate_t(centre, spread * (kernels.TAIL - 2) / kernels.TAIL, df=kernels.TAIL)
    assert order.cost(X, order.about(centre, spread)) == pytest.approx(-oracle.logpdf(X), abs=1e-7)


@given(seeds, st.integers(1, 9), st.integers(1, 600))
def test_gathered_moments(seed, d, n):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(n, d)), rng.random(n) * (rng.random(n) < 0.7)
    centre, spread = rng.normal(size=d), random_covariance(rng, d)
    steps = X - centre
    q = (steps @ np.linalg.inv(spread * (kernels.TAIL - 2) / kernels.TAIL) * steps).sum(axis=1)
    damped = weights * (kernels.TAIL + d) / (kernels.TAIL + q)
    second = np.tril(steps.T * damped @ steps).ravel()
    found = ec.Ellipsoid().gather(X, weights, ec.Ellipsoid().about(centre, spread))
    assert found[:-3] == pytest.approx(np.r_[weights.sum(), damped.sum(), damped @ steps, second])
    assert found[-2] == pytest.approx((kernels.TAIL + d) / 2 * weights @ np.log1p(q / kernels.TAIL))


@given(seeds, st.integers(1, 6), st.integers(1, 600))
def test_responsibilities(seed, k, n):
    rng = np.random.default_rng(seed)
    costs, log_weights, rest = rng.normal(0, 30, (k, n)), rng.normal(size=k), rng.normal(size=n)
    joint = np.vstack([log_weights[:, None] - costs, rest])
    assert kernels.share_out(costs, log_weights, rest) == pytest.approx(
        logsumexp(joint, axis=0), abs=1e-9
    )
    assert costs == pytest.approx(softmax(joint, axis=0)[:-1], abs=1e-9)


@given(seeds, st.integers(1, 9))
def test_whitening(seed, d):
    rng = np.random.default_rng(seed)
    matrix, other, whitener = random_covariance(rng, d), random_covariance(rng, d), np.empty((d, d))
    assert covariance.whiten(matrix, whitener) == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert whitener == pytest.approx(np.linalg.inv(np.linalg.cholesky(matrix)), abs=1e-8)
    trace = np.trace(np.linalg.solve(matrix, other))
    assert ec.kernel(covariance.whitened_trace.py_func)(whitener, other) == pytest.approx(trace)


@given(seeds, st.integers(2, 6), st.integers(3, 6))
def test_a_curves_cost_in_polar_coordinates(seed, d, order):
    rng = np.random.default_rng(seed)
    angles, curve = rng.uniform(-1.5, 1.5, 300), ec.Curve(order)
    X = rng.normal(0, 0.04, (300, d))
    X[:, :2] += np.c_[np.cos(angles), np.sin(angles)]
    tensor = curve.start(X, np.ones(300), ec.Prior.plain(X))
    centre, frame, wave, whitener = curve._parts(tensor)
    local = (X - centre) @ frame.T
    angle = np.arctan2(local[:, 1], local[:, 0])
    waves = [f(h * angle) for h in range(1, order - 1) for f in (np.cos, np.sin)]
    expected = np.column_stack([np.ones(300), *waves]) @ wave.T
    offsets = np.c_[np.hypot(local[:, 0], local[:, 1]), local[:, 2:]] - expected
    q = np.square(offsets @ whitener.T).sum(axis=1)
    across = (kernels.TAIL + d - 1) / 2 * np.log1p(q / kernels.TAIL)
    cost = tensor[0] + tensor[2] * angle**6 + np.log(expected[:, 0]) + across
    assert curve.cost(X, tensor) == pytest.approx(cost, abs=1e-4)
