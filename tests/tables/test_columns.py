"""Numbers as people write them, and the columns that are not measurements."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

import evoclust as ec
from evoclust.tables import _table as reading
from evoclust.tables import read
from evoclust.tables._cells import parse

MEASURED = [round(3.1 + i * 7 % 11 / 4, 2) for i in range(12)]


def beside(name, cells, sep=";"):
    """A table of this column and one of measurements."""
    return f"{name}{sep}size\n" + "".join(
        f"{cell}{sep}{size}\n" for cell, size in zip(cells, MEASURED, strict=False)
    )


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        (".28", ".", 0.28),
        ("1,234,567.5", ".", 1234567.5),
        ("12,34,567", ".", 1234567),
        ("1.234,5", ",", 1234.5),
        ("1\u202f234,5", ",", 1234.5),
        ("1\u2019234.5", ".", 1234.5),
        ("\u22123.5", ".", -3.5),
        ("(3.5)", ".", -3.5),
        ("3.5-", ".", -3.5),
        ("\uff11\uff12.\uff15", ".", 12.5),
        ("1,5E-3", ",", 0.0015),
        ("-$1,200", ".", -1200),
        ("12,5 \u20ac", ",", 12.5),
        ("50%", ".", 0.5),
        ("39.1 mm", ".", 39.1),
    ],
)
def test_spellings_of_a_number(cell, decimal, value):
    assert parse(cell, decimal)[0] == value


@pytest.mark.parametrize(
    "cell", ["1_000", "10\u00b2", "1\u00bd", "1,23", "0,123", "1-2", "<5", "12 Main", "(-3)", "e5"]
)
def test_what_is_not_a_number(cell):
    assert parse(cell, ".") is None


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    X=arrays(float, (6, 2), elements=st.floats(allow_infinity=False)),
    form=st.sampled_from([(",", "."), (";", ","), ("\t", "."), (",", ",")]),
)
def test_every_float_comes_back_exactly(load, X, form):
    frame = pd.DataFrame(X, columns=["x", "y"]).assign(name="a b", z=0.5)
    text = frame.to_csv(sep=form[0], decimal=form[1], index=False)
    assert_array_equal(load(text, columns=["x,y"], keep_lines=[range(7, 8)]).frame(), X)


@pytest.mark.parametrize("word", ["", "NA", "n/a", "NaN", "NULL", "?", "-", "#N/A", " "])
def test_missing_values(load, word):
    assert_array_equal(load(beside("x", [1.5, word, 2.5])).frame()["x"], [1.5, np.nan, 2.5])


def test_further_missing_values_match_by_word_or_by_value(load):
    table = load(beside("x", [1.5, "Lost", "-999.0", "inf", 2]), missing=["lost", "-999", "inf"])
    assert_array_equal(table.frame()["x"], [1.5, np.nan, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("about 5", "'about 5' is not a number.*--missing 'about 5'"),
        ("#DIV/0!", "'#DIV/0!' is not a number"),
        ("1_0", "'1_0' is not a number"),
        ("1e999", "'1e999' is infinite"),
        ("2,5", "'2,5' is not a number if the decimal mark is '.'"),
        ("5%", "'5%' is not in the same unit as '1.5'"),
    ],
)
def test_a_stray_cell_is_an_error_that_names_it(load, cell, message):
    with pytest.raises(ValueError, match=f"line 4, column 'x': {message}"):
        load(beside("x", [1.5, 2.5, cell, 3.5]))


def test_a_stray_word_in_the_first_row_is_not_taken_for_units(load):
    with pytest.raises(ValueError, match="line 2, column 'x': 'oops'"):
        load("x\noops\n1.5\n2.5\n")


def test_one_word_in_most_rows_does_not_make_a_column_text(load):
    with pytest.raises(ValueError, match="'unknown' is not a number"):
        load(beside("x", [1.5, 2.5, 4.5] + ["unknown"] * 9))


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.250", 1.25, 1250), ("1,250", 1250, 1.25)])
def test_an_ambiguous_mark_is_asked_about(load, cell, point, comma):
    text = f"x;y\n7;3\n{cell};8\n"
    with pytest.raises(ValueError, match=r"line 3, column 'x'.*could be.*--decimal"):
        load(text)
    assert load(text, decimal=".").frame()["x"][1] == point
    assert load(text, decimal=",").frame()["x"][1] == comma


def test_other_cells_settle_an_ambiguous_mark(load):
    assert load("x;y\n1.250;0,5\n7;2\n").frame()["x"][0] == 1250
    assert load("x,y\n1.250,5\n7,2\n").frame()["x"][0] == 1.25


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(1, 13), "row number"),
        ("", range(12), "row number"),
        ("Sample Number", [*range(1, 12), 1], "row number"),
        ("n", [1, 2, 5, 6, 9, 11, 14, 15, 19, 22, 24, 30], "identifier"),
        ("n", [i * 5 % 12 for i in range(12)], "identifier"),
        ("Patient", [101, 102, 105, 106, 109, 111, 114, 115, 119, 122, 124, 130], "identifier"),
        ("Nummer", [*range(1, 7), *range(8, 14)], "row number"),
        ("customerID", [7, 7, 31, 902] * 3, "identifier"),
        ("area", ["01234", "90210", "02139"] * 4, "identifier"),
        ("contact", [5550000000 + i**7 for i in range(12)], "identifier"),
        ("when", ["2024-01-31", "31/01/2024", "31 Jan 2024"] * 4, "date"),
        ("when", [20240131, 20231105] * 6, "date"),
        ("Date laid", [39397, 39402] * 6, "date"),
        ("name", [*"abcdefghij", "a", "b"], "free or unique text"),
        ("Comments", ["late", "lost"] * 6, "free or unique text"),
        ("shop id", ["a1", "b2"] * 6, "identifier"),
        ("country", ["France", " france"] * 6, "one value"),
        ("blank", [""] * 12, "empty"),
    ],
)
def test_columns_that_are_left_out(load, name, cells, reason):
    table = load(beside(name, cells))
    assert (table.names, table.left_out) == (["size"], {name or "column_1": reason})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", [2007, 2008, 2009] * 4),
        ("number of rooms", [3, 1, 4, 2] * 3),
        ("refractive index", MEASURED),
        ("salary", [30000 + i * 7919 % 50000 for i in range(12)]),
        ("height", [150, 151, 152]),
    ],
)
def test_whole_numbers_that_are_measurements(load, name, cells):
    assert load(beside(name, cells)).names == [name, "size"]


@pytest.mark.parametrize(
    "scores", [[3, 5, 6, 9, 11, 14, 15, 70, 72, 73, 77, 80], [*range(6), *range(50, 56)]]
)
def test_sorting_does_not_make_a_measurement_an_identifier(load, scores):
    for order in (scores, scores[::-1], scores[::2] + scores[1::2]):
        assert load(beside("score", order)).names == ["score", "size"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            beside("x", [1.5, 2.5, "--sep", 3.5]),
            "'--sep' is not a number. Correct it, or pass Options(missing=['--sep']), "
            "Options(skip_lines=[range(4, 5)]) or ignore=['x']",
        ),
        ("x;y\n7;3\n1,250;8\n", "1250 (Options(decimal='.')) or 1.25 (Options(decimal=','))"),
        (beside("x", [1, 2, "3+", 1]), "if these are levels, kinds={'x': 'category'}"),
        ("x,y\n1.5,2\n2.5\n3.5,1\n", "pass Options(ragged=True) if"),
        ("a,b\nc,d\n", "with columns=..., or check Options(sep=...), Options(skip_rows=...)"),
    ],
)
def test_a_python_caller_is_told_what_python_takes(tmp_path, text, advice):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ValueError, match=re.escape(advice)):
        read(tmp_path / "t.csv")
    with pytest.raises(ValueError, match=rf"{re.escape(advice)}.*evoclust\.tables\.read\("):
        ec.EvoClust().fit(str(tmp_path / "t.csv"))


def test_an_earlier_result_is_not_clustered_again(load):
    assert load("x,cluster,cluster_probability,outlier\n1.5,0,0.9,False\n").names == ["x"]


def test_columns_and_ignore_override(load):
    text = 'id,Body Mass,"a,b",x\n1,3.5,2,7\n2,4.5,9,1\n'
    assert load(text, columns=["id", "body_mass"]).names == ["id", "Body Mass"]
    assert load(text, columns=["4,2-3"], ignore=["a,b"]).names == ["x", "Body Mass"]
    assert load(text, ignore=["x"]).left_out == {"id": "identifier", "x": "ignored"}
    with pytest.raises(ValueError, match="no column 'Body Mas'; did you mean 'Body Mass'"):
        load(text, ignore=["Body Mas"])


def test_a_models_columns_are_found_by_name(load):
    table = load("Y,note,x\n1,a,2.5\n", expect=["x", "y"])
    assert_array_equal(table.frame(), [[2.5, 1]])
    with pytest.raises(ValueError, match="the model needs z"):
        load("y,x\n1,2.5\n", expect=["x", "z"])


def test_truth_is_set_apart(load):
    table = load("x,class\n1.5,1\n2.5,1.0\n3.5,NA\n4.5, b\n", truth="class")
    assert (table.names, table.truth) == (["x"], ["1", "1", None, "b"])


def test_later_chunks_are_checked_like_the_first(load, small_chunks):
    rows = [f"{i % 7};" for i in range(150)]
    table = load("\n".join(["x;late", *rows, "2,5;7,5"]))
    assert table.frame().tail(2).fillna(-1).to_numpy().tolist() == [[2, -1], [2.5, 7.5]]
    with pytest.raises(ValueError, match="line 152, column 'x': 'oops'"):
        load("\n".join(["x;late", *rows, "oops;1"]))


def test_a_large_table_goes_to_disk_and_reads_the_same(load, small_chunks, monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 2))
    monkeypatch.setattr(reading, "MEMORY", 1000)
    table = load(pd.DataFrame(X, columns=["x", "y"]).to_csv())
    assert not table.in_memory
    assert max(map(len, table.blocks())) <= 80
    assert_array_equal(np.vstack(list(table.blocks())), X)
