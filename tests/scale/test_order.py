"""Results belong to the rows of the table, however it is cut, computed or sent."""

import itertools
import pickle
from unittest.mock import patch

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import evoclust as ec
from estimator.toys import Means, Mixture, blobs
from evoclust._sampling import pool
from evoclust.scale import Stream, _local, as_source

X, _ = blobs(600)
FRAME = pd.DataFrame(X.round(), columns=["a", "b", "c"])


def fit(table, strategy=None):
    return ec.EvoClust(3, strategy or Means(), random_state=0).fit(table)


def unstable(steady_passes):
    """Three partitions, of which the last has two rows swapped after so many computations."""
    passes = itertools.count()

    def last():
        order = np.arange(400, 600)
        if next(passes) >= steady_passes:
            order[[10, 11]] = order[[11, 10]]
        return FRAME.iloc[order].reset_index(drop=True)

    parts = [dask.delayed(FRAME[:200]), dask.delayed(FRAME[200:400]), dask.delayed(last)()]
    return dd.from_delayed(parts, meta=FRAME[:0])


FORMS = {
    "frame": lambda frame: frame,
    "array of unknown length": lambda frame: frame.to_dask_array(),
    "array": lambda frame: frame.to_dask_array(lengths=[200] * 3),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("steady_passes", [1, 2])
def test_rows_that_change_places_between_passes_are_refused(form, steady_passes):
    with pytest.raises(ValueError, match=r"partition at row 400.*another order.*persist\(\)"):
        fit(form(unstable(steady_passes))).labels_.compute()
    table = form(unstable(steady_passes)).persist()
    assert_array_equal(fit(table).labels_, fit(FRAME).predict(table.compute()))


def test_lazy_results_check_the_order_when_they_are_computed():
    for lazy in (fit(unstable(3)).labels_, fit(FRAME).predict(unstable(1))):
        with pytest.raises(ValueError, match=r"persist\(\)"):
            lazy.compute()


def merged():
    left, right = (
        dd.from_pandas(FRAME[names].assign(key=range(600)), npartitions=3)
        for names in (["a", "b"], ["c"])
    )
    return left.merge(right, on="key", broadcast=False)


@pytest.mark.parametrize("scheduler", ["threads", "sync"])
def test_a_merge_is_refused_even_if_passes_would_agree_and_is_right_once_persisted(scheduler):
    model, table = fit(FRAME), merged()[["a", "b", "c"]]
    with dask.config.set(scheduler=scheduler):
        for method in (fit, model.predict):
            for form in (table, table.to_dask_array(lengths=True), table.shuffle("a")):
                with pytest.raises(ValueError, match=r"merge or a shuffle.*persist\(\)"):
                    method(form)
        table = table.persist()
        assert_array_equal(fit(table).labels_, model.predict(table.compute()))


def test_a_merge_that_is_sorted_afterwards_is_taken():
    for table in (merged().set_index("key"), merged().sort_values("key")):
        assert_array_equal(fit(table[["a", "b", "c"]]).labels_, fit(FRAME).labels_)


def test_a_stream_may_be_cut_anew_but_not_reordered():
    cuts, rng = itertools.count(1), np.random.default_rng(0)
    assert_array_equal(fit(Stream(lambda: np.array_split(X, next(cuts)))).labels_, fit(X).labels_)
    with pytest.raises(ValueError, match="another order"):
        fit(Stream(lambda: [rng.permutation(X)]))


def test_a_stream_may_give_new_rows_to_a_later_call():
    rows = X.copy()
    model = fit(stream := Stream(lambda: [rows]))
    rows[:] = X[::-1]
    assert_array_equal(model.predict(stream), model.labels_[::-1])


@pytest.mark.parametrize("kept", [[1, 2, 4], [0, 5], [3]])
def test_results_line_up_with_a_frame_that_has_empty_partitions(kept):
    frame = dd.from_pandas(FRAME.assign(part=np.arange(600) // 100), npartitions=6)
    frame = frame[frame["part"].isin(kept)][["a", "b", "c"]]
    model = fit(frame)
    table = frame.assign(p=model.predict(frame), l=model.labels_, o=model.outliers_).compute()
    assert_array_equal(table["p"], model.predict(table))
    assert_array_equal(table["l"], table["p"])
    probabilities = model.predict_proba(frame)
    assert probabilities.numblocks == (6, 1)
    assert_array_equal(probabilities, model.predict_proba(table))


@pytest.mark.parametrize("is_frame", [False, True], ids=["array", "frame"])
def test_a_pickled_model_holds_no_row_of_a_dask_table(is_frame):
    X, _ = blobs(1800)  # which outweigh the model's own levels
    table = dd.from_pandas(pd.DataFrame(X), npartitions=3) if is_frame else da.from_array(X, 600)
    model = fit(table, Mixture())
    labels = model.labels_.compute()
    assert_array_equal(model.alternatives_[0].labels_, model.alternatives_[0].predict(X))
    stored = pickle.dumps(model)
    assert not any(cell.tobytes() in stored for cell in X[np.abs(X[:, 0]) < 0.3, 0])
    assert len(stored) < X.nbytes
    assert_array_equal(pickle.loads(stored).predict(X), labels)
    assert_array_equal(model.labels_, labels)
    with pytest.raises(AttributeError, match=r"not stored.*predict"):
        _ = pickle.loads(stored).labels_


def test_a_large_array_is_fitted_alike_in_a_worker_that_joblib_maps_it_to(tmp_path):
    def work(rows):
        with (
            patch.object(_local, "LARGEST_MAP_IN_MEMORY", 100),
            patch.object(pool, "POOL_ROWS", 50),
        ):
            model = ec.EvoClust(3, "kmeans", random_state=0).fit(rows)
            return isinstance(rows, np.memmap), as_source(rows).in_memory, model.fitness_

    np.save(tmp_path / "X.npy", X)
    tables = X, np.load(tmp_path / "X.npy", mmap_mode="r")
    sent, own = joblib.Parallel(2, max_nbytes=100)(joblib.delayed(work)(rows) for rows in tables)
    assert sent == (True, True, work(X)[2])
    assert own == (True, False, work(tables[1])[2]) and own[2] != sent[2]
