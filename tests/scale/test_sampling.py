"""The sample keeps the density's shape and the user's weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import minmax_scale

import evoclust as ec
from evoclust._sampling import draw, thin

seeds = st.integers(0, 2**32)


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


@given(seeds)
def test_the_sample_does_not_depend_on_where_columns_stand(seed):
    rng = np.random.default_rng(seed)
    X, weights, columns = minmax_scale(rng.random((500, 3))), np.ones(500), rng.permutation(3)
    one, other = (
        thin(rows, weights, 40, np.random.default_rng(1))[0] for rows in (X, X[:, columns])
    )
    assert one.tolist() == other.tolist()


@pytest.mark.parametrize("trials", [1, 4])
def test_kmeans_plusplus_seeds_each_far_group_once(trials):
    rng = np.random.default_rng(0)
    groups = np.arange(300) % 6
    X = 1000 * np.eye(6)[groups] + rng.normal(size=(300, 6))
    rows = ec.kmeans_plusplus(X, np.ones(300), 6, ec.Minkowski(), rng, trials)
    assert sorted(groups[rows]) == list(range(6))
