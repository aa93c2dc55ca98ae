"""Every route to the nearest rows agrees with sorting the whole matrix."""

import numpy as np
import pytest

import evoclust as ec


class Plain(ec.Distance):
    def pairwise(self, X, Y):
        return np.abs(X[:, None] - Y).sum(axis=2)


@ec.kernel(cache=False)
def stretched(x, columns, parameters, out):
    for j in range(len(out)):
        out[j] = parameters[0] * abs(columns[0, j] - x[0])


class Compiled(ec.Distance):
    factor: float = 3.0

    def kernel(self):
        return stretched, [self.factor]


DISTANCES = [*map(ec.Minkowski, [0.3, 1, 2, np.inf]), ec.Cosine(), Plain(), Compiled()]
each_distance = pytest.mark.parametrize("distance", DISTANCES, ids=repr)


def table(n, d, values):
    """Whole numbers, so that distances tie and rows repeat."""
    return np.random.default_rng(0).integers(values, size=(n, d)).astype(float)


@each_distance
@pytest.mark.parametrize(("d", "values"), [(2, 9), (40, 3), (5, 10**6)])
def test_nearest_and_winners(distance, d, values):
    X = table(1500, d, values)
    centres = X[:23]
    D = distance.pairwise(X, centres)
    index, distances = distance.nearest(X, centres)
    assert (index == D.argmin(axis=1)).all()
    np.testing.assert_allclose(distances, D.min(axis=1), rtol=1e-14)
    anyone = np.arange(len(X)) % len(centres)
    np.testing.assert_allclose(distance.paired(X, centres, anyone), D[range(len(X)), anyone])

    rows = np.arange(len(X))[::-2]
    index, margins = distance.winners(X, centres, rows, n_jobs=2)
    gaps = np.diff(np.sort(D[rows])[:, :2])[:, 0]
    assert (index == D[rows].argmin(axis=1)).all()
    assert (margins <= gaps).all()
    assert margins.sum() >= 0.95 * gaps.sum()


@each_distance
@pytest.mark.parametrize(("n", "d", "values"), [(1100, 2, 4), (1100, 3, 14), (7, 12, 100)])
def test_neighbours_leave_the_row_out_and_break_ties_by_index(distance, n, d, values):
    X = table(n, d, values)
    D = np.array(distance.pairwise(X, X))
    np.fill_diagonal(D, np.inf)
    expected = D.argsort(axis=1, kind="stable")[:, :6]
    index, distances = distance.neighbours(X, 6, n_jobs=2)
    assert (index == expected).all()
    np.testing.assert_allclose(distances, np.take_along_axis(D, expected, 1))


@pytest.mark.parametrize("k", [0, 5, 1.5])
def test_impossible_neighbour_counts_are_refused(k):
    with pytest.raises(ValueError, match=f"the {k} nearest of 4 rows"):
        ec.Minkowski().neighbours(np.eye(5), k)


def test_rows_outside_the_table_are_refused():
    with pytest.raises(ValueError, match="from 0 to 2"):
        ec.Minkowski().winners(np.eye(3), np.eye(3), np.array([3]))


def test_a_new_formula_is_not_bypassed_by_the_parents_kernel():
    class LastColumn(ec.Minkowski):
        def pairwise(self, X, Y):
            return np.abs(X[:, -1:] - Y[:, -1])

    assert not LastColumn().is_euclidean
    assert LastColumn().nearest([[0, 0]], [[0, 1], [9, 0]])[0] == [1]


def test_a_subclass_can_build_on_its_parents_formula():
    class Doubled(ec.Minkowski):
        def pairwise(self, X, Y):
            return 2 * super().pairwise(X, Y)

    assert Doubled(p=1).nearest([[0, 0]], [[3, 4]])[1] == [14]


def test_unusable_results_name_the_distance():
    class Flat(ec.Distance):
        def pairwise(self, X, Y):
            return np.zeros(len(X))

    class Uncompiled(ec.Distance):
        def kernel(self):
            return stretched.py_func, [1.0]

    for distance, message in [
        (Flat(), "Flat.pairwise returned shape"),
        (Compiled(np.nan), "Compiled.kernel returned NaN"),
        (Uncompiled(), "Uncompiled.kernel must return a function decorated"),
        (ec.Distance(), "must define pairwise"),
    ]:
        with pytest.raises((ValueError, NotImplementedError), match=message):
            distance.nearest(np.eye(2), np.eye(2))


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
@pytest.mark.parametrize(
    ("shift", "scale", "wild"), [(1e9, 1, 1), (0, 1e-200, 1), (0, 1e200, 1), (0, 1, 1e25)]
)
def test_matrix_products_in_single_precision_stay_exact(layout, shift, scale, wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 12))
    centres = X[:20].copy()
    X[20:400] = (centres[3] + centres[7]) / 2 + rng.normal(size=(380, 12)) * 1e-7
    X[-1] *= wild
    centres[0] *= wild**0.5
    X, centres = layout(X * scale + shift), centres * scale + shift
    D = ec.Minkowski().pairwise(X, centres)
    index, distances = ec.Minkowski().nearest(X, centres)
    assert (index == D.argmin(axis=1)).all()
    np.testing.assert_allclose(distances, D.min(axis=1), rtol=1e-14)
    assert (ec.Minkowski().winners(X, centres)[1] <= np.diff(np.sort(D)[:, :2])[:, 0]).all()
