import datetime
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import evoclust as ec
from estimator.toys import Means, blobs
from evoclust.scale import Stream

X, _ = blobs()
NAMES = ["east", "north", "height"]
LIBRARIES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "arrow table": pa.table,
    "arrow batch": pa.record_batch,
    "xarray dataset": lambda cells: xr.Dataset({name: ("i", cells[name]) for name in cells}),
    "dask": lambda cells: dd.from_pandas(pd.DataFrame(cells), npartitions=3),
    "stream": lambda cells: Stream(lambda: pa.table(cells).to_batches(60)),
}
libraries = pytest.mark.parametrize("frame", LIBRARIES.values(), ids=LIBRARIES)


def columns(rows=X, **more):
    return dict(zip(NAMES, rows.T, strict=True)) | more


def fit(table):
    return ec.EvoClust(3, Means(), random_state=0).fit(table)


@libraries
def test_names_are_carried_into_results(frame):
    model = fit(frame(columns()))
    assert_array_equal(model.labels_, fit(X).labels_)
    assert model.feature_names_in_.tolist() == NAMES == model.sample(2)[0].columns.tolist()
    assert {"centre_height", "spread_east"} <= set(model.summary())
    assert not hasattr(model.fit(X), "feature_names_in_")


@libraries
def test_columns_are_matched_by_name(frame):
    model = fit(frame(columns()))
    cells = columns(note=["a"] * 150)
    shuffled = frame({name: cells[name] for name in ("height", "note", "east", "north")})
    assert_array_equal(model.score_samples(shuffled), model.score_samples(X))
    with pytest.raises(ValueError, match=r"lacks columns.*'north'\. It has 'height', 'note'"):
        model.predict(frame({name: cells[name] for name in ("height", "note", "east")}))


def test_labels_that_are_not_text_are_matched_too():
    model = fit(pd.DataFrame(X))
    assert not hasattr(model, "feature_names_in_")
    assert_array_equal(model.predict(pd.DataFrame(X)[[2, 0, 1]]), model.labels_)
    lazy = dd.from_pandas(pd.DataFrame(X), npartitions=2)
    for fitted in (model, fit(lazy)):
        assert_array_equal(fitted.predict(lazy[[2, 0, 1]]), model.labels_)
    assert_array_equal(model.predict(pd.DataFrame(columns())), model.labels_)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.record_batch])
def test_each_block_of_a_stream_is_matched_by_name(frame):
    def blocks():
        for i, rows in enumerate(np.split(X, [50, 50, 100])):
            yield frame({name: columns(rows)[name] for name in np.roll(NAMES, i).tolist()})

    expected = fit(pd.DataFrame(columns())[NAMES[::-1]])
    assert_array_equal(expected.score_samples(Stream(blocks)), expected.score_samples(X[:, ::-1]))
    assert_array_equal(fit(Stream(blocks)).solution_.centres, fit(X).solution_.centres)
    with pytest.raises(ValueError, match=r"lacks columns.*'north'"):
        fit(Stream(lambda: [frame(columns()), frame({"east": X[:, 0], "height": X[:, 2]})]))


def test_the_names_given_to_a_stream_hold_for_blocks_that_have_none():
    model = fit(pd.DataFrame(columns()))
    stream = Stream(lambda: [X[:9, ::-1], pd.DataFrame(X[9:, ::-1])], columns=NAMES[::-1])
    assert_array_equal(model.score_samples(stream), model.score_samples(X))


def test_a_pandas_index_in_an_arrow_table_is_not_clustered():
    table = pa.Table.from_pandas(pd.DataFrame(columns(), index=np.arange(150) ** 2))
    assert fit(table).feature_names_in_.tolist() == NAMES


@libraries
def test_a_column_of_missing_dates_is_missing(frame):
    model, gappy = fit(pd.DataFrame(columns())), X * [1, np.nan, 1]
    table = frame(columns(north=np.full(150, np.datetime64("NaT", "ns"))))
    assert_array_equal(model.score_samples(table), model.score_samples(gappy))
    with pytest.raises(ValueError, match="column 'north' is missing"):
        fit(table)


def test_repeated_names_are_never_guessed():
    table = pd.DataFrame(X, columns=["a", "a", "b"])
    model = fit(table)
    assert_array_equal(model.predict(table), model.labels_)
    with pytest.raises(ValueError, match="share a name"):
        model.predict(table.iloc[:, ::-1])


@libraries
def test_text_is_a_category_and_dates_and_unique_text_are_left_out(frame):
    days = [datetime.datetime(2020, 1, 1)] * 150
    table = columns(site=["x", "y", "z"] * 50, day=days, id=[f"a{i}" for i in range(150)])
    with pytest.warns(UserWarning, match=r"'day' \(it holds dates.*'id' \(its text is free"):
        model = fit(frame(table))
    assert model.categories_ == {"site": ["x", "y", "z"]}
    assert list(model.feature_names_in_) == [*columns(), "site"]
    assert (np.asarray(model.predict(frame(table))) == np.asarray(model.labels_)).all()


def test_numbers_among_text_and_arrays_of_dates_are_refused():
    with pytest.raises(ValueError, match=r"'size' holds numbers, but also text such as '\?'"):
        fit(pd.DataFrame(columns(size=[*X[1:, 0], "?"])))
    with pytest.raises(ValueError, match="dates"):
        fit(np.arange(6).astype("datetime64[D]").reshape(3, 2))


@libraries
def test_infinity_is_refused_by_row_and_column(frame):
    rows = X.copy()
    rows[2, 0], rows[7, 1] = np.nan, -np.inf
    for method in (fit, lambda table: np.asarray(fit(X).predict(table)), fit(X).score):
        with pytest.raises(ValueError, match="infinity in row 7, column 'north'"):
            method(frame(columns(rows)))
        with pytest.raises(ValueError, match="infinity in row 7, column 1"):
            method(rows)


def test_normalise_refuses_infinity_too():
    with pytest.raises(ValueError, match="infinity in row 0, column 1"):
        fit(X).normalise([[0, np.inf, 0]])


def test_every_spelling_of_numbers_and_gaps():
    rows = np.column_stack([X.round(), X[:, 0] > 5])
    rows[0, 0] = rows[1, 1] = rows[2, 2] = rows[3, 3] = np.nan
    cells = {
        name: [None if np.isnan(value) else kind(value) for value in column]
        for name, kind, column in zip("abcd", (int, float, Decimal, bool), rows.T, strict=True)
    }
    expected = fit(rows).score_samples(rows)
    masked = np.ma.masked_array(np.nan_to_num(rows, nan=1e9), np.isnan(rows))
    objects = [np.where(np.isnan(rows), gap, rows.astype(object)) for gap in (pd.NA, pd.NaT, None)]
    for table in (
        pd.DataFrame(cells),
        pd.DataFrame(cells).convert_dtypes(),
        pd.DataFrame(cells).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(rows).astype(pd.SparseDtype(float)),
        pl.DataFrame(cells),
        pl.DataFrame(cells).to_arrow(),
        masked,
        masked.astype(int),
        *objects,
        *map(pd.DataFrame, objects),
        objects[0].tolist(),
        xr.DataArray(rows),
        xr.DataArray(objects[0]),
        rows.astype(np.float32),
        rows.tolist(),
        [list(row) for row in zip(*cells.values(), strict=True)],
    ):
        assert_array_equal(fit(table).score_samples(table), expected)
    model = fit(rows)
    for table in (
        da.from_array(masked, chunks=(40, 3)),
        da.from_array(objects[0], chunks=(40, 4)),
        dd.from_pandas(pd.DataFrame(rows).convert_dtypes(), npartitions=3),
        xr.DataArray(da.from_array(rows, chunks=40)),
        Stream(lambda: [masked[:2], masked[2:]]),
        Stream(lambda: [objects[0], []]),
    ):
        assert_array_equal(model.score_samples(table), expected)
        assert_array_equal(fit(table).labels_, model.labels_)
