"""Excel and Parquet in, and labelled copies out."""

import csv
import datetime
import re
import subprocess
import sys
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evoclust.tables import Labelled, Options, read
from evoclust.tables import _writing as writing

DAY = datetime.datetime(2024, 1, 31)
ROWS = [["name", "day", "x", "ok"], ["a", DAY, 1.5, True], ["b", DAY, "2.5", False]]
ROWS += [["c", DAY, None, True], ["d", DAY, 9, True]]


def label(block):
    """Cluster 1 above 2, and none where the first column is missing."""
    x = pd.DataFrame(block).iloc[:, 0].to_numpy()
    return np.where(np.isnan(x), -1, x > 2), np.full(len(x), 0.987654), x > 8


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def written(table, path):
    Labelled(table, path).write(label)
    return path


def test_excel_with_a_title_a_margin_and_a_cover_sheet(tmp_path):
    data = [["Survey"], [], *([None, *row] for row in ROWS)]
    table = read(workbook(tmp_path / "a.XLSX", cover=[["Made in", 2024]], data=data))
    assert_array_equal(table.frame()["x"], [1.5, 2.5, np.nan, 9])
    assert table.left_out == {"name": "free or unique text", "day": "date"}
    assert table.frame()["ok"].tolist() == [True, False, True, True]
    assert "Read the sheet 'data'" in table.notes[0]


def test_excel_asks_which_of_two_tables(tmp_path):
    path = workbook(tmp_path / "a.xlsx", one=ROWS, two=ROWS + ROWS[1:2])
    with pytest.raises(ValueError, match=r"\(one, two\): choose one with Options\(sheet="):
        read(path)
    assert [read(path, Options(sheet=sheet)).n_rows for sheet in ("two", "1")] == [5, 4]
    with pytest.raises(ValueError, match="no sheet 'three'"):
        read(path, Options(sheet="three"))


@pytest.mark.parametrize(
    ("cell", "message"),
    [("=C2*2", "formula with no stored result"), ("#REF!", "not a number"), (DAY, "not a number")],
)
def test_excel_names_a_bad_cell(tmp_path, cell, message):
    with pytest.raises(ValueError, match=f"cell C6, column 'x': .*{message}"):
        read(workbook(tmp_path / "a.xlsx", data=[*ROWS, ["e", DAY, cell]]))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", "not a readable .xlsx"),
        ("a.parquet", "not a readable Parquet"),
        ("a.xls", "save"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(load, name, message):
    with pytest.raises(ValueError, match=message):
        load("x,y\n1,2\n", name)


def test_a_missing_reader_names_its_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ValueError, match=r"need openpyxl.*\[excel\]"):
        load("", "a.xlsx")


def test_parquet_passes_through_with_its_types(tmp_path, small_chunks):
    columns = {
        "x": pa.array([1, None, 9] * 20, pa.int32()),
        "price": [Decimal("1.25")] * 60,
        "day": [DAY] * 60,
        "tags": [["a"], [], None] * 20,
        "kind": pa.array(["a", "b"] * 30).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    table = read(tmp_path / "a.parquet")
    assert_array_equal(table.frame().iloc[:, :2], [[1, 1.25], [np.nan, 1.25], [9, 1.25]] * 20)
    assert table.frame()["kind"].tolist() == ["a", "b"] * 30
    copy, original = (
        pq.read_table(p) for p in (written(table, tmp_path / "b.parquet"), table.sheet.path)
    )
    assert copy.select(list(columns)).to_pylist() == original.to_pylist()
    assert copy.schema.types[:5] == original.schema.types
    assert copy["cluster"].to_pylist() == [0, -1, 1] * 20
    with pytest.raises(ValueError, match=r"header=False\) does not apply to a Parquet file"):
        read(tmp_path / "a.parquet", Options(header=False))


def test_text_keeps_every_row_and_cell_as_typed(load, tmp_path):
    table = load(
        '\ufeffA title\nzip;x;note\n;(mm);\n00123; 1,50;"a;b"\n\n00456;NA;=1+1\n;;\n'
        "00789;9,0e0;\nTotal;10,5;\n;;\n"
    )
    assert written(table, tmp_path / "out.csv").read_bytes().decode() == (
        "\ufeffzip;x;note;cluster;cluster_probability;outlier\n"
        ";(mm);;;;\n"
        '00123; 1,50;"a;b";0;0,9877;False\n'
        "\n"
        "00456;NA;=1+1;-1;;\n"
        ";;;-1;;\n"
        "00789;9,0e0;;1;0,9877;True\n"
        "Total;10,5;;;;\n"
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(notes=st.lists(st.text(',;"\r\n\t a\u00e9', max_size=6), min_size=3, max_size=3))
def test_any_text_survives_a_round_trip(load, tmp_path, notes):
    frame = pd.DataFrame({"x": [1.5, 2.5, 9.5], "note": notes})
    table = load(frame.to_csv(index=False, quoting=csv.QUOTE_ALL))
    with written(table, tmp_path / "out.tsv").open(newline="", encoding="utf-8") as file:
        assert [row["note"] for row in csv.DictReader(file, delimiter="\t")] == notes


def test_existing_columns_are_kept(load, tmp_path):
    table = load("x,Cluster,outlier_2\n1.5,a,b\n")
    header = written(table, tmp_path / "out.csv").read_text().splitlines()[0]
    assert header == "x,Cluster,outlier_2,cluster_3,cluster_probability_3,outlier_3"


def test_excel_output_stores_text_as_text(load, tmp_path):
    table = load("x,=note,zip\n1.5,=1+1,00123\n2.5,#N/A,00456\n9,a\x1bb,00789\n3,007,00001\n")
    cells = list(openpyxl.load_workbook(written(table, tmp_path / "out.xlsx")).active.rows)
    assert [cell.value for cell in cells[1]] == [1.5, "=1+1", "00123", 0, 0.9877, False]
    assert [row[1].value for row in cells] == ["=note", "=1+1", "#N/A", "a_x001B_b", "007"]
    assert {row[1].data_type for row in cells} == {"s"}


def test_excel_to_excel_keeps_types(tmp_path):
    path = written(read(workbook(tmp_path / "a.xlsx", data=ROWS)), tmp_path / "b.xlsx")
    assert [list(row[:4]) for row in openpyxl.load_workbook(path)["data"].values] == ROWS


def test_an_excel_day_is_written_without_a_time(tmp_path):
    path = written(read(workbook(tmp_path / "a.xlsx", data=ROWS)), tmp_path / "b.csv")
    assert path.read_text().splitlines()[1] == "a,2024-01-31,1.5,True,0,0.9877,False"


def test_text_to_parquet(load, tmp_path):
    path = written(load("x,zip\n1.5,00123\nNA,00456\n"), tmp_path / "out.parquet")
    assert [list(row.values()) for row in pq.read_table(path).to_pylist()] == [
        [1.5, "00123", 0, 0.9877, False],
        [None, "00456", -1, None, None],
    ]


def test_excels_limits_are_checked_beforehand(load, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="line 2 has more than Excel's 32,767 characters"):
        Labelled(load(f"x,note\n1.5,{'a' * 40000}\n"), tmp_path / "out.xlsx")
    monkeypatch.setattr(writing, "_EXCEL_ROWS", 2)
    with pytest.raises(ValueError, match="an Excel sheet holds"):
        Labelled(load("x\n1.5\n2.5\n"), tmp_path / "out.xlsx")


def test_the_input_is_never_the_output(load, tmp_path):
    table = load("x\n1.5\n")
    (tmp_path / "link.csv").symlink_to(table.sheet.path)
    with pytest.raises(ValueError, match="is the input"):
        Labelled(table, tmp_path / "link.csv")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_an_input_that_changed_leaves_the_old_output(load, tmp_path, name):
    table = load("x\n1.5\n2.5\n")
    copy = Labelled(table, tmp_path / name)
    copy.path.write_text("old")
    table.sheet.path.write_text("x\n2.50\n1.5\n")
    with pytest.raises(ValueError, match="changed after it was read"):
        copy.write(label)
    assert copy.path.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", name}


X = [1.5, 2.5, 9.5]


def parquet(path, table, **settings):
    pq.write_table(pa.table(table), path / "a.parquet", **settings)
    return read(path / "a.parquet")


def cells_of(path):
    if path.suffix == ".xlsx":
        return [row[1] for row in openpyxl.load_workbook(path).active.values]
    with path.open(newline="", encoding="utf-8") as file:
        return [row[1] for row in csv.reader(file)]


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_a_placeholder_for_a_formulas_result_is_not_a_zero(tmp_path, mode):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.set_calc_mode(mode)
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "given", "unset"])
        for i, x in enumerate([0, 2.5, 9.5], 1):
            sheet.write_row(i, 0, [x, None, f"=A{i + 1}*2"])
            sheet.write_formula(i, 1, f"=A{i + 1}+1", value=x + 1)
    with pytest.raises(ValueError, match=r"cell C2, column 'unset': '=A2\*2' is a formula with no"):
        read(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="has no stored result"):
        read(tmp_path / "a.xlsx", truth="unset")
    table = read(tmp_path / "a.xlsx", ignore=["unset"])
    assert_array_equal(table.frame(), [[0, 1], [2.5, 3.5], [9.5, 10.5]])


def test_a_calculated_zero_is_a_zero(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.calc_on_load = False  # as Excel saves it
        book.add_worksheet().write_column(0, 0, ["x", 1.5, "=A2-A2", 2.5])
    assert_array_equal(read(tmp_path / "a.xlsx").frame()["x"], [1.5, 0, 2.5])


def test_merged_cells_share_their_value_but_captions_stay_captions(tmp_path):
    rows = [["Survey"], ["site", "size"], [None, "x", "y"], ["a", 1.5, 7.5], [None, None, 8.5]]
    rows += [["b", 2.5], ["c", 9.5, 3.5], ["Source: the survey"]]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", data=rows))
    for span in "A1:E1", "A2:A3", "B2:C2", "A4:A5", "B4:B5", "B6:C6", "A8:C9", "G20:H21":
        book.active.merge_cells(span)
    book.save(path)
    table = read(path, truth="site")
    assert (table.names, table.truth) == (["x", "y"], ["a", "a", "b", "c"])
    assert_array_equal(table.frame(), [[1.5, 7.5], [1.5, 8.5], [2.5, 2.5], [9.5, 3.5]])


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([0.5, 7.5, 3.5], name="t"),
        pd.Index([70, 3, 70]),
        pd.RangeIndex(5, 8),
        pd.MultiIndex.from_arrays([[0.5, 7.5, 3.5], list("abc")], names=["t", None]),
    ],
)
def test_a_pandas_index_is_not_clustered_and_is_kept(tmp_path, index):
    table = parquet(tmp_path, pd.DataFrame({"x": X}, index))
    assert table.names == ["x"]
    copy = pd.read_parquet(written(table, tmp_path / "b.parquet"))
    pd.testing.assert_index_equal(copy.index, index)


@pytest.mark.parametrize("names", [[0, 1], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])])
def test_pandas_reads_the_copy_whatever_its_columns_were_called(tmp_path, names):
    table = parquet(tmp_path, pd.DataFrame(np.c_[X, X], columns=names))
    copy = pd.read_parquet(written(table, tmp_path / "b.parquet"))
    assert_array_equal(copy[[*table.names, "cluster"]], np.c_[X, X, [0, 1, 1]])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_string_views(tmp_path, suffix):
    try:
        table = parquet(tmp_path, {"x": X, "s": pa.array(["a", None, "c"], pa.string_view())})
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write string views")
    table = read(table.sheet.path, Options(skip_lines=[range(2, 3)]))
    copy = getattr(pd, f"read_{suffix}".replace("xlsx", "excel"))
    assert copy(written(table, tmp_path / f"b.{suffix}"))["s"].dropna().tolist() == ["a", "c"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(("zone", "as_spark"), [(None, False), ("+05:00", False), (None, True)])
def test_the_last_day_of_the_calendar(tmp_path, suffix, zone, as_spark):
    ends = pa.array([datetime.datetime(9999, 12, 31, 23)] * 3, pa.timestamp("us", zone))
    table = parquet(tmp_path, {"x": X, "end": ends}, use_deprecated_int96_timestamps=as_spark)
    assert table.left_out == {"end": "date"}
    end = str(cells_of(written(table, tmp_path / f"b.{suffix}"))[1])
    assert re.fullmatch(r"9999-12-31 23:00:00(\.0+)?" + r"\+00:00" * bool(zone), end)


def test_pandas_periods_are_dates_in_a_process_that_has_not_met_one(tmp_path):
    months = pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M")
    pd.DataFrame({"x": X, "month": months}).to_parquet(tmp_path / "a.parquet")
    script = "import sys, evoclust.tables as t; print(t.read(sys.argv[1]).left_out)"
    shown = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.parquet"])
    assert shown.strip() == b"{'month': 'date'}"
    copy = written(read(tmp_path / "a.parquet"), tmp_path / "b.csv")
    assert cells_of(copy) == ["month", "2024-01", "", "2024-03"]


def test_a_folder_of_parts_is_read_in_the_order_of_writing(tmp_path):
    frame = pd.DataFrame({"x": np.arange(24) + 0.5}, index=np.arange(24) ** 2)
    dd.from_pandas(frame, 12).to_parquet(tmp_path / "parts", write_metadata_file=True)
    table = read(tmp_path / "parts")
    assert_array_equal(table.frame(), frame)
    assert pd.read_parquet(written(table, tmp_path / "b.parquet")).index.equals(frame.index)


def test_parts_may_differ_in_order_and_type_but_not_in_columns(tmp_path):
    for year, part in ("2023", {"x": [1], "y": [None]}), ("2024", {"y": [3.5], "x": [2.5]}):
        (tmp_path / f"year={year}").mkdir()
        pq.write_table(pa.table(part), tmp_path / f"year={year}" / "0.parquet")
    assert_array_equal(read(tmp_path).frame(), [[1, np.nan, 2023], [2.5, 3.5, 2024]])
    pl.DataFrame({"x": X}).write_parquet(tmp_path / "z.parquet")
    with pytest.raises(ValueError, match=r"z\.parquet has other columns"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (Decimal("12345678901234567890"), "12345678901234567890"),
        (Decimal("0.12345678901234567890"), "0.12345678901234567890"),
        (Decimal("1.2500000000000000000"), 1.25),
        (2**62, str(2**62)),
        (0.1 + 0.2, 0.1 + 0.2),
        (datetime.date(1850, 6, 1), "1850-06-01"),
        (datetime.datetime(1899, 12, 31, 6), "1899-12-31 06:00:00"),
        (DAY.replace(microsecond=7), "2024-01-31 00:00:00.000007"),
        (DAY, DAY),
    ],
)
def test_what_excel_cannot_hold_is_written_as_text(tmp_path, value, stored):
    table = parquet(tmp_path, {"x": X, "v": [value] * 3})
    assert cells_of(written(table, tmp_path / "b.xlsx"))[1] == stored


def test_typed_digits_reach_excel(load, tmp_path):
    cells = ["0.12345678901234567890", "12345678901234567", "5.099999999999999645e+00"]
    table = load("x,v\n" + "".join(f"1.5,{cell}\n" for cell in cells))
    assert cells_of(written(table, tmp_path / "b.xlsx"))[1:] == [*cells[:2], 5.1]


@pytest.mark.parametrize("source", ["xlsx", "parquet", "categories"])
def test_text_does_not_become_a_formula_in_csv(tmp_path, source):
    live, harmless = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1"], ["-3.5", "-", "a=b"]
    frame = pd.DataFrame({"x": np.arange(8) - 0.5, "=name": live + harmless})
    if source == "xlsx":
        settings = {"options": {"strings_to_formulas": False}}
        frame.to_excel(
            tmp_path / "a.xlsx", index=False, engine="xlsxwriter", engine_kwargs=settings
        )
        table = read(tmp_path / "a.xlsx")
    else:
        table = parquet(
            tmp_path, frame.astype({"=name": "category"} if source != "parquet" else {})
        )
    path = written(table, tmp_path / "b.csv")
    assert cells_of(path) == ["'=name", *("'" + cell for cell in live), *harmless]
    assert pd.read_csv(path)["x"].equals(frame["x"])


@pytest.mark.parametrize("categories", [[7, 3, 7], [0.5, 1.5, 0.5], ["7", "3", "7"], list("aba")])
def test_a_categorical_is_a_category_whatever_it_holds(tmp_path, categories):
    table = parquet(tmp_path, pd.DataFrame({"x": X, "group": pd.Categorical(categories)}))
    assert (table.names, table.left_out) == (["x", "group"], {})
    assert table.frame()["group"].dtype == "category"
    assert table.frame()["group"].cat.codes.tolist() == pd.Categorical(categories).codes.tolist()


def test_a_categorical_of_numbers_can_be_read_as_numbers(tmp_path):
    table = parquet(tmp_path, pd.DataFrame({"x": X, "group": pd.Categorical([7, 3, 7])}))
    assert_array_equal(read(table.sheet.path, kinds={"group": "real"}).frame()["group"], [7, 3, 7])


def test_excels_own_numbers_have_no_say_on_the_decimal_mark(tmp_path):
    rows = [["x", "y"], [1.125, 0.1 + 0.7], ["2,5", -1e-300], ["1.250", 3.375]]
    table = read(workbook(tmp_path / "a.xlsx", data=rows))
    assert_array_equal(table.frame(), [[1.125, 0.1 + 0.7], [2.5, -1e-300], [1250, 3.375]])


def test_a_formula_without_a_result_matters_only_in_a_column_that_is_read(tmp_path):
    rows = [*ROWS, ["=A2", DAY, 3.5], ["Total", None, "=SUM(C2:C6)"]]
    assert read(workbook(tmp_path / "a.xlsx", data=rows)).n_rows == 5
    with pytest.raises(ValueError, match=r"cell C7.*no stored result"):
        read(tmp_path / "a.xlsx", Options(keep_lines=[range(7, 8)], missing=["inf"]))
