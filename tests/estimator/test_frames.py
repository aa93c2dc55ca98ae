import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import evoclust as ec
from estimator.toys import Means, blobs

X, _ = blobs()
NAMES = ["east", "north", "height"]
libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])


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
    shuffled = frame(columns(note=["a"] * 150))[["height", "note", "east", "north"]]
    assert_array_equal(model.score_samples(shuffled), model.score_samples(X))
    with pytest.raises(ValueError, match=r"lacks columns.*'north'\. It has 'height', 'note'"):
        model.predict(shuffled[["height", "note", "east"]])


def test_labels_that_are_not_text_are_matched_too():
    model = fit(pd.DataFrame(X))
    assert not hasattr(model, "feature_names_in_")
    assert_array_equal(model.predict(pd.DataFrame(X)[[2, 0, 1]]), model.labels_)
    assert_array_equal(model.predict(pd.DataFrame(columns())), model.labels_)


def test_repeated_names_are_never_guessed():
    table = pd.DataFrame(X, columns=["a", "a", "b"])
    model = fit(table)
    assert_array_equal(model.predict(table), model.labels_)
    with pytest.raises(ValueError, match="share a name"):
        model.predict(table.iloc[:, ::-1])


@libraries
def test_text_and_dates_are_refused_by_name(frame):
    days = [datetime.datetime(2020, 1, 1)] * 150
    with pytest.raises(ValueError, match=r"'site' \(.*'day' \("):
        fit(frame(columns(site=["1"] * 150, day=days)))


def test_categories_and_arrays_of_dates_are_refused():
    with pytest.raises(ValueError, match=r"'code' \(category\)"):
        fit(pd.DataFrame(columns(code=pd.Categorical([1, 2, 3] * 50))))
    with pytest.raises(ValueError, match="dates"):
        fit(np.arange(6).astype("datetime64[D]").reshape(3, 2))


@libraries
def test_infinity_is_refused_by_row_and_column(frame):
    rows = X.copy()
    rows[2, 0], rows[7, 1] = np.nan, -np.inf
    for method in (fit, fit(X).predict, fit(X).normalise):
        with pytest.raises(ValueError, match="infinity in row 7, column 'north'"):
            method(frame(columns(rows)))
        with pytest.raises(ValueError, match="infinity in row 7, column 1"):
            method(rows)


def test_every_spelling_of_numbers_and_gaps():
    rows = np.column_stack([X.round(), X[:, 0] > 5])
    rows[0, 0] = rows[1, 1] = rows[2, 2] = rows[3, 3] = np.nan
    cells = {
        name: [None if np.isnan(value) else kind(value) for value in column]
        for name, kind, column in zip("abcd", (int, float, Decimal, bool), rows.T, strict=True)
    }
    expected = fit(rows).score_samples(rows)
    for table in (
        pd.DataFrame(cells),
        pd.DataFrame(cells).convert_dtypes(),
        pl.DataFrame(cells),
        pl.DataFrame(cells).to_arrow(),
        np.ma.masked_array(np.nan_to_num(rows), np.isnan(rows)),
        rows.astype(np.float32),
        rows.tolist(),
        [list(row) for row in zip(*cells.values(), strict=True)],
    ):
        assert_array_equal(fit(table).score_samples(table), expected)
