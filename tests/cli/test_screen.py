import io

import numpy as np

from evoclust.cli import _screen as screen


def test_columns_line_up_under_wide_characters():
    assert screen.grid([["\u9577\u3055", "1"], ["mass", "22"]], "<>") == [
        "\u9577\u3055   1",
        "mass  22",
    ]


def test_a_wide_table_is_cut_into_panels_that_fit(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    cells = [f"cell{i:02}" for i in range(9)]
    lines = [line for line in screen.panels([["name", *cells]]) if line]
    assert max(map(len, lines)) < 40
    assert [cell for line in lines for cell in line.split()[1:]] == cells


def test_any_name_can_be_shown_in_ascii():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    screen.say(["gr\u00f6\u00dfe"], stream)
    assert stream.buffer.getvalue().strip() == rb"gr\xf6\xdfe"


def test_json_takes_numpy_and_has_null_for_what_is_not_finite(capsys):
    screen.say_json({"a": np.array([0.1, np.nan]), "b": (np.int64(3), -np.inf), "c": "NaN"})
    assert capsys.readouterr().out == '{"a": [0.1, null], "b": [3, null], "c": "NaN"}\n'


def test_a_message_names_options_and_leaves_quoted_names():
    error = ValueError("n_clusters=2, min_clusters=3, max_clusters, 'n_clusters'")
    assert screen.one_line(error) == "--clusters=2, --min-clusters=3, --max-clusters, 'n_clusters'"
