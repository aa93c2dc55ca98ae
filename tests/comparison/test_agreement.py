import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.metrics.cluster import contingency_matrix

import evoclust as ec

labellings = st.lists(st.tuples(st.integers(0, 5), st.integers(-1, 5)), min_size=1, max_size=40)


@given(labellings)
def test_measures_agree_with_the_dense_table(pairs):
    y, labels = np.array(pairs).T
    table = contingency_matrix(y, labels)
    assert ec.misassigned(y, labels) == len(y) - table[linear_sum_assignment(-table)].sum()
    assert ec.class_recovery(y, labels) == table.max(axis=0).sum() / len(y)


def test_classes_may_be_text_and_missing_ones_are_left_out():
    y = ["a", "a", None, "b", "b", float("nan")]
    assert ec.misassigned(y, [1, 1, 0, 0, 1, 0]) == 1
    assert ec.class_recovery(pd.Series(y, dtype="category"), [1, 1, 0, 0, 1, 0]) == 0.75


def test_a_class_for_every_row_needs_no_square_table():
    rows = np.arange(20_000)
    tracemalloc.start()
    found = ec.misassigned(rows, rows[::-1]), ec.class_recovery(rows, rows // 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == (0, 0.5)
    assert peak < 20e6


@pytest.mark.parametrize(
    ("y", "labels", "message"),
    [
        ([0, 1], [0, 1, 1], "3 values for 2 rows"),
        ([[0, 1], [1, 0]], [0, 1], "one value for each row"),
        ([None, None], [0, 1], "no value that is not missing"),
        ([0, 1], [0, None], "missing at row 1"),
    ],
)
def test_unusable_labels_are_refused(y, labels, message):
    with pytest.raises(ValueError, match=message):
        ec.misassigned(y, labels)


@given(st.integers(0, 1000), st.integers(1, 9), st.sampled_from(["cityblock", "chebyshev"]))
def test_neighbours_leave_the_query_out_and_break_ties_by_position(seed, k, metric):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(25, 3)), rng.integers(2, size=25)
    nearest = (cdist(X, X, metric) + np.diag([np.inf] * 25)).argsort(axis=1, kind="stable")[:, :k]
    distance = metric.replace("cityblock", "manhattan")
    assert ec.neighbour_agreement(X, y, k, distance=distance) == (y[nearest] == y[:, None]).sum()


def test_neighbours_are_sought_after_normalising():
    X, y = [[0, 0], [0, 200], [1, 90], [1, 300]], [0, 0, 1, 1]
    assert ec.neighbour_agreement(X, y, 1) == 0
    assert ec.neighbour_agreement(X, y, 1, normaliser="minmax") == 4


def test_neighbours_refuse_what_they_cannot_count():
    with pytest.raises(ValueError, match="from 1 to 2 for 3 rows"):
        ec.neighbour_agreement(np.eye(3), [0, 1, 1], 3)
    with pytest.raises(ValueError, match="row 1 lacks column 0"):
        ec.neighbour_agreement([[0], [np.nan], [1]], [0, 1, 1], 1)
