"""Separators, titles, headers and rows that are not data."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evoclust.tables import _delimited as delimited
from evoclust.tables import _sheet as sheet

HEADER = "kind,length,mass"
VALUES = [[5.1, 375], [4.9, 380], [6.3, 325], [5.8, 345], [7.1, 365], [6.5, 362]] * 2
ROWS = [f"{'ab'[i % 2]},{length},{mass}" for i, (length, mass) in enumerate(VALUES)]
BODY = "\n".join(ROWS) + "\n"
CLEAN = f"{HEADER}\n{BODY}"


def numbers(table):
    return table.frame().select_dtypes("number")


def within(line):
    return "\n".join([HEADER, *ROWS[:3], line, *ROWS[3:]])


SAME = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "space after separator": CLEAN.replace(",", ", "),
    "space before quotes": CLEAN.replace("\na,", '\n"a, b",').replace(",375", ', "375"'),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "all quoted, with spaces": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header only": f"{HEADER},\n{BODY}",
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title with a comma": "Survey, spring\n" + CLEAN,
    "export details": "Exported,2024-01-05,\nRows,12,\n\n" + CLEAN,
    "comments above": "# made by: a, b, c, d\n# rows: 12\n" + CLEAN,
    "group names": ",size,size\n" + CLEAN,
    "units": f"{HEADER}\n,mm,g\n{BODY}",
    "dash for a unit": f"{HEADER}\n,-,\n{BODY}",
    "empty line": within(""),
    "line of spaces": within("   "),
    "row of separators": within(",,"),
    "comment within": within("# second day, morning"),
    "header again": within(HEADER),
    "subtotal": within("Subtotal,16.3,1080"),
    "empty rows below": CLEAN + ",,\n\n,,\n",
    "total": CLEAN + "Total,71.4,4304\n",
    "mean and footnote": CLEAN + "Mean,5.95,358.7\n\nSource: the survey,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "line break and commas in a cell": CLEAN.replace("\na,", '\n"Flat 3\n12, 14, High St",'),
    "line break in a cell": CLEAN.replace("\na,", '\n"a\nb",', 1),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_everyday_forms_give_the_clean_numbers(load, text):
    table = load(text)
    assert table.names == ["kind", "length", "mass"]
    assert_array_equal(numbers(table), VALUES)


@pytest.mark.parametrize("note", ["Oak Road\nLeeds, 12, UK", "sizes\n1,2,3", "a,\r\n\n,b", "\n"])
def test_a_quoted_cell_may_hold_line_breaks_and_separators(load, note):
    table = load(f'x,y,note\n1.5,2,a\n2.5,3,"{note}"\n3.5,1,b\n', truth="note")
    assert_array_equal(table.frame(), [[1.5, 2], [2.5, 3], [3.5, 1]])
    assert table.truth == ["a", note.strip() or None, "b"]


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "Skipped 1 line above the table, starting 'Survey of 2024'."),
        ("total", "Not clustered (a summary of the other rows): line 14."),
        ("units", "Not clustered (units or a second header): line 2."),
        ("row of separators", "Not clustered: 1 empty row."),
        ("decimal commas", "Numbers are read with a decimal comma."),
    ],
)
def test_each_decision_is_told(load, form, note):
    assert load(SAME[form]).notes == [note]


@pytest.mark.parametrize("above", ["", "A title\n", "# a, comment\n"])
def test_no_header_keeps_the_first_row(load, above):
    table = load(above + BODY)
    assert table.names == ["column_1", "column_2", "column_3"]
    assert_array_equal(numbers(table), VALUES)


@pytest.mark.parametrize("header", ["", HEADER + "\n"])
@pytest.mark.parametrize("row", ["a,NA,NA", "a,,"])
def test_a_row_of_missing_values_is_data_at_either_end(load, header, row):
    table = load(f"{header}{row}\n{BODY}{row}\n")
    assert_array_equal(numbers(table), [[np.nan] * 2, *VALUES, [np.nan] * 2])


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("kind,2019,2020", ["2019", "2020"]),
        ("Source,the survey\n\nkind,2019,2020", ["2019", "2020"]),
        ("kind,0,1", ["0", "1"]),
        (",0,1", ["0", "1"]),
        ("kind,length,2020", ["length", "2020"]),
        ("kind,x,x", ["x", "x_2"]),
        ("length,mass", ["length", "mass"]),
    ],
)
def test_unusual_headers(load, header, names):
    table = load(f"{header}\n{BODY}")
    assert table.names[1:] == names
    assert_array_equal(numbers(table), VALUES)


def test_years_under_a_padded_caption_are_the_header(load):
    rows = "".join(f"c{i},{i}.5,{i % 3}.25,{i % 4}.5\n" for i in range(9))
    table = load(f"Source,the bank,,\ncountry,2019,2020,2021\n{rows}")
    assert (table.names, table.n_rows) == (["2019", "2020", "2021"], 9)


def test_header_of_savetxt(load):
    assert load("# x y\n1.5 2\n3.5 1\n").names == ["x", "y"]


@pytest.mark.parametrize("first", ["a,oops,375", "kind,5.5,350", "a,901,17"])
def test_a_doubtful_first_row_is_asked_about(load, first):
    with pytest.raises(ValueError, match=r"line 1 .* --header or --no-header"):
        load(f"{first}\n{BODY}")
    assert load(f"{first}\n{BODY}", header=True).n_rows == 12
    assert load(f"{first}\n{BODY}", header=False, missing=["oops"]).n_rows == 13


FAULTS = {
    "short row": (within("a,5.1"), "line 5 has 2 cells where the table has 3.*--ragged"),
    "long row": (within("a,5,1,375"), "line 5 has 4 cells.*--skip-lines 5"),
    "cut off": (CLEAN + "a,5.", "line 14 has 2 cells"),
    "bare decimal commas": (CLEAN.replace(".", ","), "header on line 1 has 3 names.*4 cells"),
    "one column or two": ("length\n5,1\n4,9\n6,3\n", "one number or two.*--sep"),
    "open quote": (within('"a,5.1,375'), "line 5 has a double quote.*--no-quotes"),
    "ditto marks": ('x,y,note\n1.5,2,a\n2.5,3,"\n3.5,1,"\n', "line 3 .*encloses further rows"),
    "two stray quotes": ('x,note\n1.5,"a\n2.5,b\n3.5,5"\n', "line 2 .*encloses further rows"),
    "total in any language": (CLEAN + "Summe,71.4,4304\n", "line 14 is the sum.*--skip-lines 14"),
    "empty": ("", "is empty"),
    "header only": ("Sample Number,Delta 15 N\n", "no rows of data"),
    "only text": ("a,b\nc,d\n", "no column of numbers"),
    "not UTF-8": (CLEAN.replace("a,", "\u00e9,").encode("cp1252"), "not UTF-8.*--encoding"),
    "UTF-16": (CLEAN.encode("utf-16"), "--encoding"),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le"), "--encoding"),
}


@pytest.mark.parametrize(("text", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(ValueError, match=f"^data.csv: .*{message}"):
        load(text)


@pytest.mark.parametrize(
    ("fault", "options", "n_rows"),
    [
        ("short row", {"ragged": True}, 13),
        ("long row", {"skip_lines": [range(5, 6)]}, 12),
        ("one column or two", {"sep": ";"}, 3),
        ("one column or two", {"sep": ","}, 3),
        ("open quote", {"quotes": False}, 13),
        ("ditto marks", {"quotes": False}, 3),
        ("total in any language", {"skip_lines": [range(14, 15)]}, 12),
        ("total in any language", {"keep_lines": [range(14, 15)]}, 13),
        ("not UTF-8", {"encoding": "cp1252"}, 12),
        ("UTF-16", {"encoding": "utf-16"}, 12),
    ],
)
def test_the_option_in_the_message_settles_it(load, fault, options, n_rows):
    assert load(FAULTS[fault][0], **options).n_rows == n_rows


def test_skip_rows_counts_empty_lines_and_ignores_their_quotes(load):
    assert_array_equal(numbers(load('"a title\n\n1,2,3\n' + CLEAN, skip_rows=3)), VALUES)


@pytest.mark.parametrize("above", [HEADER, 'Title\n"the\nkind",length,mass', HEADER + "\n,mm,g"])
def test_a_long_table_starts_under_its_header(load, small_chunks, above):
    assert_array_equal(numbers(load(f"{above}\n{BODY * 20}")), VALUES * 20)


def test_a_category_called_average_is_data(load):
    assert load(CLEAN.replace("\nb,", "\nAverage,")).n_rows == 12


def test_compressed_text(load):
    packed = gzip.compress(CLEAN.encode())
    assert_array_equal(numbers(load(packed, "data.csv.GZ")), VALUES)
    with pytest.raises(ValueError, match="damaged"):
        load(packed[:-12], "data.csv.gz")


@pytest.mark.parametrize("n", [39, 40, 41, 79, 80, 81, 101, 200])
def test_the_foot_is_found_wherever_chunks_end(load, small_chunks, n):
    rows = "".join(f"a,{i}.5,{i % 7}\n" for i in range(n))
    table = load(f"{HEADER}\n{rows}Total,1,2\n" + ",,\n" * 90)
    assert_array_equal(table.frame()["length"], np.arange(n) + 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "1"}, "--sheet does not apply to a text file"),
        ({"sep": "ab"}, "--sep must be one character"),
        ({"encoding": "klingon"}, "not a text encoding"),
        ({"skip_rows": 99}, "empty below the skipped lines"),
    ],
)
def test_an_option_is_honoured_or_refused(load, options, message):
    with pytest.raises(ValueError, match=message):
        load(CLEAN, **options)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("iris.data", (150, 5)),
        ("wine.data", (178, 14)),
        ("segmentation.data", (210, 20)),
        ("penguins.csv", (344, 8)),
        ("penguins_raw.csv", (344, 11)),
    ],
)
def test_files_as_their_authors_publish_them(load, data_dir, name, shape):
    assert load((data_dir / "as-saved" / name).read_bytes()).frame().shape == shape


ODD_LINES = ["", ",,", "# a,,", HEADER, '"a,b",1,2', '"a\nb",1,2', "a,1", "a,1,2,3", "Total,1,2"]
ODD_LINES += ['5" a,1,2', '"",\u00a0, ', ",1,2", "Sub-total,1,2"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    odd=st.dictionaries(st.integers(20, 299), st.sampled_from(ODD_LINES), max_size=3),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_long_plain_stretches_are_read_as_single_rows_are(load, monkeypatch, odd, end):
    text = end.join([HEADER, *(odd.get(i, f"a,{i}.5,{i % 7}") for i in range(300))])

    def outcome(chunk_cells):
        monkeypatch.setattr(sheet, "CHUNK_CELLS", chunk_cells)
        try:
            table = load(text)
        except ValueError as error:
            return str(error)
        rows = [zip(c.lines, c.roles, *c.columns, strict=True) for c, _ in table.chunks()]
        return [row for chunk in rows for row in chunk], table.notes

    assert outcome(1) == outcome(10**6)


@pytest.mark.parametrize("row", ['"a"b,1,2', 'a,"1"2,3', 'a,1,"2'])
def test_a_stray_quote_is_found_in_a_long_plain_stretch(load, small_chunks, row):
    with pytest.raises(ValueError, match="line 302 has a double quote"):
        load(f"{HEADER}\n{BODY * 25}{row}\n{BODY * 25}")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    notes=st.lists(st.lists(st.text(',"\r\n a', max_size=4), max_size=2), min_size=1, max_size=9),
    sep=st.sampled_from(",\t\u00a7"),
)
def test_cells_and_lines_are_those_of_the_csv_module(load, small_chunks, notes, sep):
    file = io.StringIO(newline="")
    rows = [["x", "y", "a", "b"], *(["1.5", "2", *cells] for cells in notes * 20)]
    csv.writer(file, delimiter=sep).writerows(rows)
    reader = csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=sep)
    ends = [reader.line_num for _ in reader]
    chunks = [chunk for chunk, _ in load(file.getvalue(), sep=sep, ragged=True).chunks()]
    assert [line for chunk in chunks for line in chunk.lines] == [end + 1 for end in ends[:-1]]
    cells = [list(map(str, row)) for chunk in chunks for row in zip(*chunk.columns, strict=True)]
    assert cells == [[*row, "", ""][:4] for row in rows[1:]]


def test_an_unclosed_quote_does_not_swallow_a_large_file(load, small_chunks, monkeypatch):
    monkeypatch.setattr(delimited, "LONGEST_CELL", 1000)
    with pytest.raises(ValueError, match="line 2 has a double quote that does not enclose"):
        load(f'{HEADER}\n"a\n{BODY * 25}",1,2\n')


def test_the_foot_is_found_under_rows_of_many_lines(load, small_chunks):
    rows = "".join(f'"a{chr(10) * 7}b",{i}.5,{i % 7}\n' for i in range(100))
    table = load(f"{HEADER}\n{rows}Total,1,2\n" + "Source: the survey\n" * 15)
    assert_array_equal(table.frame()["length"], np.arange(100) + 0.5)


@given(
    st.lists(st.text(" a\u00e9\u00a0\x0b", max_size=9), min_size=1), st.sampled_from(["\n", "\r\n"])
)
def test_only_the_spaces_that_align_are_dropped(lines, end):
    expected = (" ".join(filter(None, line.split(" "))) + end for line in lines)
    assert delimited._squeezed(end.join([*lines, ""])) == "".join(expected)


@pytest.mark.parametrize("n_empty", [0, 19, 30, 5000])
def test_the_foot_is_found_above_any_number_of_empty_rows(load, monkeypatch, n_empty):
    monkeypatch.setattr(sheet, "CHUNK_CELLS", 3000)
    rows = "".join(f"a,{i}.5,{i % 7}\n" for i in range(1500))
    table = load(f"{HEADER}\n{rows}Total,1,2\nSource: the survey\n" + ",,\n" * n_empty)
    assert_array_equal(table.frame()["length"], np.arange(1500) + 0.5)
