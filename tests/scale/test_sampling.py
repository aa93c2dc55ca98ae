"""The sample keeps the density's shape, the user's weights and small clusters."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoclust._sampling import thin
from evoclust._sampling.draws import draw
from evoclust._sampling.islands import _distances, find_islands
from evoclust._sampling.strata import stratify

seeds = st.integers(0, 2**32)


def with_a_rare_cluster(n, d, rng):
    """Five blobs, with 0.1% of the rows in a sixth (first) and 1% scattered (last)."""
    centres = np.outer(np.arange(5), np.eye(d)[0]) * 12
    X = centres[rng.integers(5, size=n)] + rng.standard_normal((n, d))
    X[: n // 1000] = 20 * np.eye(d)[1] + rng.standard_normal((n // 1000, d))
    X[-n // 100 :] = rng.uniform(-100, 100, (n // 100, d))
    return X


@given(seeds, st.integers(1, 400), st.integers(1, 300), st.sampled_from([0, 1, 30]), st.booleans())
def test_distinct_rows_whose_weights_keep_the_total(seed, n, size, unevenness, tied):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(n, 2)).astype(float) if tied else rng.standard_cauchy((n, 2))
    weights = np.exp(unevenness * rng.standard_normal(n))
    index, kept = thin(X, weights, size, rng)
    assert len(index) == len(kept) == min(n, size)
    assert (np.diff(index) > 0).all()
    assert (kept > 0).all()
    assert kept.sum() == pytest.approx(weights.sum())


def test_a_draw_is_unbiased_and_skips_rows_of_no_weight():
    rng = np.random.default_rng(0)
    weights = np.array([0, 1, 1, 2, 3, 0, 50, 0.5, 4.0])
    mean = sum(np.bincount(*draw(weights, 4, rng), len(weights)) for _ in range(3000)) / 3000
    assert mean == pytest.approx(weights, rel=0.12)


def test_a_heavy_row_is_kept_with_its_own_weight():
    rng = np.random.default_rng(0)
    weights = np.ones(5000)
    weights[77] = 3000
    index, kept = thin(rng.standard_normal((5000, 2)), weights, 200, rng)
    assert kept[index == 77] == pytest.approx([3000])


@pytest.mark.parametrize("weighted", [False, True])
def test_regions_get_their_share_with_less_noise_than_at_random(weighted):
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 2))
    weights = 0.2 + X[:, 0] if weighted else np.ones(len(X))
    cells = (X * 5).astype(int) @ [1, 5]
    index, kept = thin(X, weights, 4000, rng)
    expected = np.bincount(cells, weights) / kept.mean()
    found = np.bincount(cells[index], kept) / kept.mean()
    # A random draw of a fifth of the rows gives 0.8.
    assert np.mean((found - expected) ** 2 / expected) < 0.25


@pytest.mark.parametrize("d", [2, 10, 30])
def test_a_rare_cluster_survives_two_thinnings_and_outliers_gain_nothing(d):
    rng = np.random.default_rng(d)
    n = 150_000
    X = with_a_rare_cluster(n, d, rng)
    rows, weights = np.arange(n), np.ones(n)
    for size in (20_000, 4000):
        index, weights = thin(X[rows], weights, size, rng)
        rows = rows[index]
        evidence = weights / weights.mean()
        assert 30 + 1.5 * d < evidence[rows < n // 1000].sum() < 60 + 2 * d
        assert evidence[rows >= n - n // 100].sum() == pytest.approx(size / 100, rel=0.25)


def test_a_cluster_of_next_to_no_weight_is_not_made_to_count():
    rng = np.random.default_rng(0)
    weights = np.ones(40_000)
    weights[:40] = 1e-6
    index, kept = thin(with_a_rare_cluster(40_000, 2, rng), weights, 4000, rng)
    assert kept[index < 40].sum() < 1


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.standard_normal((20_000, 1)),
        lambda rng: rng.standard_normal((20_000, 10)),
        lambda rng: rng.random((20_000, 2)),
        lambda rng: rng.lognormal(size=(20_000, 3)),
        lambda rng: rng.standard_cauchy((20_000, 2)),
        lambda rng: np.outer(rng.random(20_000), [1, 2, 3]),
        lambda rng: rng.normal(0, 3, (20_000, 2)).round(),
        lambda rng: np.ones((20_000, 2)),
        lambda rng: np.vstack([rng.random((20_000, 2)), [[1e300, -1e300]]]),
    ],
    ids=["1-d", "10-d", "square", "skewed", "tails", "line", "lattice", "one point", "wild"],
)
def test_structureless_rows_have_no_islands(make):
    rows, _, nodes = stratify(make(np.random.default_rng(0)), 12)
    assert find_islands(rows, nodes, 0.015) == []


@given(seeds, st.integers(1, 200), st.integers(1, 4))
def test_the_tree_divides_the_rows_into_small_leaves(seed, n, d):
    X = np.random.default_rng(seed).normal(0, 2, (n, d)).round()
    rows, order, nodes = stratify(X, 5)
    assert sorted(order) == list(range(n))
    np.testing.assert_array_equal(rows, X[order])
    leaves = sorted(node for node in nodes.tolist() if node[1] - node[0] <= 5)
    assert [row for start, stop in leaves for row in range(start, stop)] == list(range(n))


@given(seeds, st.integers(0, 29), st.integers(1, 10), st.integers(1, 40))
def test_distances_around_a_node_agree_with_numpy(seed, start, size, width):
    rows = np.random.default_rng(seed).standard_normal((40, 3))
    first = np.clip((2 * start + size - width) // 2, 0, 40 - width)
    offsets = rows[first : first + width] - rows[start : start + size].mean(axis=0)
    found = _distances(rows, np.array([[start, start + size]]), width)
    np.testing.assert_allclose(found[0], (offsets**2).sum(axis=1), atol=1e-12)
