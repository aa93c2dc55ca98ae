"""Every kind of table gives the same chunks, sums and sample."""

import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from evoclust._sampling import pool, survey
from evoclust.scale import Columns, Stream, as_source
from evoclust.scale import _local as local

N = 20_000
NAMES = ["a", "b", "c"]
KINDS = ["array", "memmap", "npy", "stream", "csv", "parquet", "dask array", "dask frame"]


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(N, 3)).round(3)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(local, "LARGEST_MAP_IN_MEMORY", 1000)
    monkeypatch.setattr(local, "_RELEASE_BYTES", 1000)
    monkeypatch.setattr(pool, "POOL_ROWS", 1000)


@pytest.fixture
def stored(tmp_path):
    def store(X, kind):
        frame, path = pd.DataFrame(X, columns=NAMES), tmp_path / f"table.{kind}"
        match kind:
            case "array":
                return X
            case "memmap":
                X.tofile(path)
                return np.memmap(path, mode="r", dtype=X.dtype, shape=X.shape)
            case "stream":
                return Stream(lambda: np.split(X, [0, 5, 9000]))
            case "dask array":
                return da.from_array(X, chunks=((9000, 0, 1, len(X) - 9001), 2))
            case "dask frame":
                return dd.from_pandas(frame, npartitions=20)
            case "npy":
                np.save(path, X)
            case "csv":
                frame.to_csv(path, index=False)
            case "parquet":
                frame.to_parquet(path)
        return path

    return store


def numbered(chunk):
    return chunk.X, chunk.weights, chunk.start + np.arange(len(chunk.X))


@pytest.mark.parametrize("kind", KINDS)
def test_rows_sums_and_sample_are_those_of_the_array(X, stored, kind):
    X[12_345, 1] = np.nan
    weights = np.arange(N) % 3
    table = stored(X, kind)
    source = as_source(table, weights)
    assert source.in_memory == (kind in ("array", "csv", "parquet"))
    assert source.shape == X.shape
    for found, expected in zip(source.apply(numbered, 2), (X, weights, range(N)), strict=True):
        np.testing.assert_array_equal(found, expected)
    (total,) = source.total(lambda chunk: (chunk.weights @ np.nan_to_num(chunk.X),), 2)
    np.testing.assert_allclose(total, weights @ np.nan_to_num(X))
    samples = [survey(s, np.random.default_rng(0), 2) for s in (source, as_source(X, weights))]
    np.testing.assert_equal(*samples)


@pytest.mark.parametrize("kind", ["array", "memmap", "stream", "dask array", "dask frame"])
def test_infinity_is_named_by_its_place_in_the_whole_table(X, stored, kind):
    X[17_001, 2] = -np.inf
    with pytest.raises(ValueError, match=r"row 17001, column (2|'c')"):
        survey(as_source(stored(X, kind)), np.random.default_rng(0))


@pytest.mark.parametrize("kind", ["array", "dask array"])
def test_sums_do_not_depend_on_the_threads(X, stored, kind):
    source = as_source(stored(X, kind))
    sums = {source.total(lambda chunk: (chunk.X.sum(),), n_jobs) for n_jobs in (1, 2, 5)}
    assert len(sums) == 1


@pytest.mark.parametrize("kind", ["parquet", "dask frame"])
def test_columns_are_selected_by_name(X, stored, kind):
    source = as_source(stored(X, kind), wanted=Columns.labelled(["c", "a"]))
    np.testing.assert_array_equal(source.apply(numbered)[0], X[:, [2, 0]])
    with pytest.raises(ValueError, match=r"needs d|lacks.*'d'"):
        as_source(stored(X, kind), wanted=Columns.labelled(["d"]))


def test_the_sample_holds_the_range_of_the_rows_that_count(X):
    weights = np.ones(N)
    X[5], X[15_000], weights[5] = 1e9, [np.nan, -1e6, 0], 0
    sample = survey(as_source(X, weights), np.random.default_rng(0))
    assert 1000 < len(sample.X) <= 1006
    np.testing.assert_array_equal(sample.X, X[sample.rows])
    for extreme in (np.nanmin, np.nanmax):
        np.testing.assert_array_equal(extreme(sample.X, 0), extreme(X[weights > 0], 0))
    assert sample.weights.sum() == pytest.approx(N - 1)
    assert sample.weights[sample.rows == 15_000] == pytest.approx([1], rel=0.01)


def test_a_long_stream_takes_little_memory():
    block = np.random.default_rng(0).random((10_000, 10))
    tracemalloc.start()
    survey(Stream(lambda: (block.copy() for _ in range(100))), np.random.default_rng(0), 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * block.nbytes


def test_edits_to_a_copy_on_write_map_are_kept(X, tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="c")
    mapped[:] = 7
    assert (as_source(mapped).apply(numbered)[0] == 7).all()


def test_dask_rows_of_unknown_number_are_counted(X):
    lazy, frame = da.from_array(X, chunks=3000), dd.from_pandas(pd.DataFrame(X), npartitions=4)
    for table in (lazy[lazy[:, 0] > 0], frame[frame[0] > 0]):
        np.testing.assert_array_equal(as_source(table).apply(numbered)[0], X[X[:, 0] > 0])


def test_a_file_says_which_columns_it_leaves_out(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("kind,x,y\ncat,1.5,2.5\ndog,0.5,7.5\n")
    with pytest.warns(UserWarning, match="'kind'"):
        assert as_source(path).columns.names == ("x", "y")
    assert as_source(path, wanted=Columns.labelled(["y"])).columns.names == ("y",)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.ones(3), "Expected 2D array"),
        (lambda: da.ones(3), "rows and columns"),
        (lambda: da.ones((0, 3)), "empty"),
        (lambda: Stream(list), "empty"),
        (lambda: da.ones((3, 2), dtype=complex), "Complex data"),
        (lambda: dd.from_pandas(pd.DataFrame({"day": ["2020-01-31"]})), "'day'"),
        (lambda: Stream(lambda: [np.ones((2, 2)), np.ones((2, 3))]), r"shape \(2, 3\)"),
        (lambda: Stream(lambda: [np.ones((2, 2))], n_rows=3), "changed"),
        (lambda: Stream(lambda: [np.ones((2, 2))], n_rows=1), "changed"),
    ],
)
def test_a_bad_table_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        survey(as_source(make()), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 1], "shape"), ([1, -1, 1], "row 1"), ([1, 1, np.nan], "row 2"), ([0, 0, 0], "zero")],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        as_source(np.ones((3, 2)), weights)
