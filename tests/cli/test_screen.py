import io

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
