"""Values, axioms and extremes of the built-in distances."""

from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import evoclust as ec
from evoclust.distances import BUILT_IN
from evoclust.distances import _kernels as kernels

POWERS = [0.01, 0.3, 1, 1.5, 2, 3, inf]
cells = st.floats(-1e3, 1e3).map(lambda value: round(value, 6))
tables = st.integers(1, 9).flatmap(lambda d: arrays(float, (6, d), elements=cells))


@pytest.mark.parametrize(("p", "expected"), [(1, 7), (3, 4.4979), (0.5, 13.9282), (inf, 4)])
def test_differences_are_absolute(p, expected):
    assert ec.Minkowski(p).pairwise([[0, 0]], [[-3, 4]]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("p", [0, -1, nan, -inf, "two", None, True])
def test_a_bad_p_is_refused_by_name(p):
    with pytest.raises(ValueError, match="p must be a positive number"):
        ec.Minkowski(p).pairwise([[0.0]], [[1.0]])


@pytest.mark.parametrize("p", POWERS)
@given(X=tables)
def test_minkowski_matches_scipy(p, X):
    expected = cdist(X[:2], X, "minkowski", p=p)
    np.testing.assert_allclose(ec.Minkowski(p).pairwise(X[:2], X), expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [("euclidean",) * 2, ("manhattan", "cityblock"), ("chebyshev",) * 2, ("cosine",) * 2],
)
@pytest.mark.parametrize(
    "layout", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::2, ::-1]]
)
def test_named_distances_match_scipy_in_any_layout(name, theirs, layout):
    X = layout(np.random.default_rng(0).normal(size=(700, 7)))
    X.flags.writeable = False
    found = BUILT_IN[name]().pairwise(X, X[:5])
    np.testing.assert_allclose(found, cdist(X, X[:5], theirs), atol=1e-13)


@given(X=tables, p=st.one_of(st.floats(1, 500), st.sampled_from([1, 2, inf])))
def test_metric_axioms(X, p):
    D = ec.Minkowski(p).pairwise(X, X)
    assert (D == D.T).all()
    assert ((D == 0) == (X[:, None] == X).all(axis=2)).all()
    assert (D[:, None, :] <= (D[:, :, None] + D[None]) * (1 + 1e-12)).all()


@given(x=st.floats(1e-300, 1e300), p=st.floats(0.001, 1))
def test_the_vector_power_matches_the_library(x, p):
    values = np.full(19, x)
    kernels.raise_to(values, p)
    np.testing.assert_allclose(values, x**p, rtol=1e-12)


@pytest.mark.parametrize(("p", "d"), [(0.01, 3), (400, 3), (0.01, 2000), (0.001, 5)])
def test_extreme_p_finds_the_nearest_centre(p, d):
    rng = np.random.default_rng(0)
    X, centres = rng.uniform(-1e6, 1e6, (40, d)), rng.uniform(-1e6, 1e6, (5, d))
    log_sums = logsumexp(p * np.log(np.abs(X[:, None] - centres)), axis=2)
    index, distances = ec.Minkowski(p).nearest(X, centres)
    assert (index == log_sums.argmin(axis=1)).all()
    expected = np.minimum(log_sums.min(axis=1) / p, np.log(kernels.LARGEST))
    np.testing.assert_allclose(np.log(distances), expected, rtol=1e-10)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units_scale_the_distance(scale):
    X = np.random.default_rng(0).normal(size=(9, 5))
    for distance in map(ec.Minkowski, POWERS[1:]):
        found = distance.pairwise(X * scale, X * scale) / scale
        np.testing.assert_allclose(found, distance.pairwise(X, X), rtol=1e-11)
    found = ec.Cosine().pairwise(X * scale, X)
    np.testing.assert_allclose(found, ec.Cosine().pairwise(X, X), atol=1e-14)


@pytest.mark.parametrize("distance", [*map(ec.Minkowski, POWERS), ec.Cosine()], ids=repr)
def test_nan_in_gives_nan_out(distance):
    assert np.isnan(distance.pairwise([[nan, 1.0], [1.0, nan]], [[0.5, 0.0]])).all()


def test_a_row_of_zeros_has_no_direction():
    found = ec.Cosine().pairwise([[0, 0], [2, 0]], [[0, 0], [-1, 0], [5, 0]])
    assert found.tolist() == [[0, 1, 1], [1, 2, 0]]


def test_tables_must_share_their_columns():
    with pytest.raises(ValueError, match=r"\(1, 2\) and \(1, 3\)"):
        ec.Minkowski().pairwise([[0, 0]], [[0, 0, 0]])


@pytest.mark.parametrize(
    ("p", "d", "volume"), [(2, 2, np.pi), (2, 3, 4 * np.pi / 3), (1, 3, 4 / 3), (inf, 5, 32)]
)
def test_unit_volumes(p, d, volume):
    assert np.exp(ec.Minkowski(p).log_unit_volume(d)) == pytest.approx(volume)


@pytest.mark.parametrize(("p", "expected"), [(0.3, 1), (1, 1), (2, 101 / 3), (inf, 50), (400, 50)])
def test_known_centres(p, expected):
    centre = ec.Minkowski(p).centre(np.array([[0.0], [1], [100]]), np.ones(3))
    assert centre == pytest.approx([expected], abs=0.01)


@pytest.mark.parametrize("p", [0.3, 1, 1.5, 2, 7])
@given(X=tables, weights=arrays(int, 6, elements=st.integers(1, 4)))
def test_a_centre_beats_every_row_and_counts_weights_as_repeats(p, X, weights):
    distance = ec.Minkowski(p)
    centre = distance.centre(X, weights)
    rivals = np.vstack([centre, X, centre + 0.01, centre - 0.01])
    losses = weights @ cdist(X, rivals, "minkowski", p=p) ** p
    assert losses[0] <= losses.min() * (1 + 1e-9) + 1e-9
    repeated = distance.centre(X.repeat(weights, axis=0), np.ones(weights.sum()))
    np.testing.assert_allclose(repeated, centre, atol=1e-8)


def test_the_fractional_centre_of_many_values_is_nearly_the_best():
    X = np.random.default_rng(0).lognormal(size=(1000, 2))
    X[:100, 1] = 2.0
    centre = ec.Minkowski(0.3).centre(X, np.ones(len(X)))
    for column, found in zip(X.T, centre, strict=True):
        best = (np.abs(column[:, None] - column) ** 0.3).sum(axis=0).min()
        assert (np.abs(column - found) ** 0.3).sum() <= 1.005 * best


def test_the_cosine_centre_ignores_length():
    centre = ec.Cosine().centre(np.array([[9.0, 0], [0, 1]]), np.ones(2))
    assert centre == pytest.approx([5 / 2**0.5] * 2)
