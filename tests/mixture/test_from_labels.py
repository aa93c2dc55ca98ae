"""Any outside algorithm as a strategy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import evoclust as ec


class Told(ec.Strategy):
    uses = frozenset({"distance"})
    labels: object = None

    def search(self, problem):
        rows = slice(None) if problem.rows is None else problem.rows
        return ec.Solution.from_labels(problem, np.asarray(self.labels)[rows])


def test_shapes_are_kept_and_new_rows_follow_them():
    (X, y), (new, new_y) = (make_moons(500, noise=0.06, random_state=seed) for seed in (0, 1))
    model = ec.EvoClust(strategy=Told(y), random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert adjusted_rand_score(new_y, model.predict(new)) > 0.99
    assert len(model.solution_.neurons) < 50


@given(st.integers(0, 2**32 - 1), st.sampled_from(["euclidean", "manhattan"]), st.booleans())
@settings(max_examples=12)
def test_any_labels_are_kept_and_predicted(seed, distance, has_gaps):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(60, 3)), 7 * rng.integers(4, size=60)
    X[::5, 0] = np.nan if has_gaps else X[::5, 0]
    model = ec.EvoClust(strategy=Told(y), distance=distance, random_state=0).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert (model.predict(X) == model.labels_).all()


def test_equal_rows_that_were_parted_stay_parted():
    X, y = np.arange(20.0).reshape(10, 2).repeat(2, axis=0), np.arange(20) // 5
    assert adjusted_rand_score(y, ec.EvoClust(strategy=Told(y)).fit(X).labels_) == 1


def test_noise_joins_the_nearest_cluster():
    X = np.array([[0.0], [0.1], [0.2], [5.0], [5.1], [4.0], [1.0]])
    labels = ec.EvoClust(strategy=Told([0, 0, 0, 1, 1, -1, -1]), normaliser="none").fit(X).labels_
    assert adjusted_rand_score(labels, [0, 0, 0, 1, 1, 1, 0]) == 1
    assert ec.EvoClust(strategy=Told([-1] * 7)).fit(X).n_clusters_ == 1


@pytest.mark.parametrize("labels", [[0, 1], [0.5, 1.0, 2.0]])
def test_labels_of_the_wrong_shape_or_type_are_refused(labels):
    with pytest.raises(ValueError, match="a whole number for each of 3 rows"):
        ec.EvoClust(strategy=Told(labels)).fit([[0.0], [1.0], [3.0]])
