"""Categories and yes/no columns, as people type them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import evoclust as ec
from evoclust.scale import _levels as frames
from evoclust.tables import Labelled, read
from evoclust.tables import _columnar as columnar
from evoclust.tables import _levels as levels
from evoclust.tables import _table as reading

PLANS = ["Month-to-month", "One year", "Two year"]


def beside(cells, name="plan"):
    return f"{name},x\n" + "".join(f"{cell},{i % 7}.5\n" for i, cell in enumerate(cells))


def cells_of(table, name="plan"):
    column = table.frame()[name]
    return column.astype(object).where(column.notna(), None).tolist()


SLIPS = [str.lower, str.upper, " {} ".format, lambda word: word.replace(" ", "\u00a0 ")]
SLIPS += ["{}\u200b".format, "{}\0".format, lambda word: word.replace("-", " ")]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(slips=st.dictionaries(st.integers(0, 89), st.sampled_from(SLIPS), max_size=12))
def test_case_and_stray_spaces_give_the_clean_table(load, small_chunks, slips):
    typed = [slips.get(i, str)(word) for i, word in enumerate(PLANS * 30)]
    pd.testing.assert_frame_equal(load(beside(typed)).frame(), load(beside(PLANS * 30)).frame())


def test_what_was_read_as_one_level_is_told_and_can_be_kept_apart(load):
    text = beside(["AA", "AA", "Aa", "NA", "bb", "bb"] * 3)
    assert load(text).notes == ["In plan, read 'Aa' as 'AA', 'NA' as missing."]
    assert cells_of(load(text))[:5] == ["AA", "AA", "AA", None, "bb"]
    assert cells_of(load(text, verbatim=["plan"]))[:5] == ["AA", "AA", "Aa", "NA", "bb"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["Yes", "Yes", "y", "TRUE", "1", "No", "No", "n", "0"], ["Yes"] * 5 + ["No"] * 4),
        (["1", "1", "0", "0", "yes"], ["1", "1", "0", "0", "1"]),
        (["TRUE", "false", "", "True"], [True, False, None, True]),
        (["t", "f", "n"], ["t", "f", "n"]),
        (["None", "Paved", "n/a", "-", "?"], ["None", "Paved", None, None, None]),
        (["+", "-"], ["+", "-"]),
    ],
)
def test_words_for_yes_no_and_nothing(load, typed, meant):
    assert cells_of(load(beside(typed * 3))) == meant * 3


def test_a_column_is_judged_by_all_its_chunks(load, small_chunks, monkeypatch):
    assert load(beside(["a", "b"] * 40 + [f"w{i}" for i in range(100)])).names == ["x"]
    mixed = beside(["lost"] * 90 + [i % 30 for i in range(200)])
    assert load(mixed).left_out == {"plan": "numbers among words"}
    with pytest.raises(ValueError, match="pass --missing 'lost' if it is numbers"):
        load(mixed, columns=["plan"])
    assert cells_of(load(beside([""] * 90 + PLANS * 3))) == [None] * 90 + PLANS * 3
    monkeypatch.setattr(columnar, "MOST_LEVELS", 5)
    many = beside(sorted("abcdef" * 20))
    assert load(many).left_out == {"plan": "free or unique text"}
    with pytest.raises(ValueError, match="'plan' has more than 5 different values"):
        load(many, columns=["plan"])


def test_a_file_and_a_frame_allow_as_many_levels():
    assert levels.MOST_LEVELS == frames.MOST_LEVELS


def test_a_kind_brings_in_an_identifier_with_its_digits(load):
    text = beside(["02139", "2139", "02139", "90210", "90210.0"] * 3, "zip")
    assert load(text).left_out == {"zip": "identifier"}
    table = load(text, kinds={"ZIP": "category"})
    assert table.kinds == {"zip": "category"}
    assert cells_of(table, "zip")[:5] == ["02139"] * 3 + ["90210"] * 2


def test_an_order_is_kept_from_the_user_or_from_parquet(load, tmp_path):
    frame = load(beside(["s", "L", "M"] * 3), kinds={"plan": "ordinal:S, M, L"}).frame()
    assert frame["plan"].cat.codes.tolist()[:3] == [0, 2, 1] and frame["plan"].cat.ordered
    frame.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read(tmp_path / "a.parquet").frame(), frame)


def test_outcomes_are_read_but_not_clustered(load):
    table = load(beside(PLANS * 3), outcomes=["plan"])
    assert (table.names, table.left_out) == (["x"], {"plan": "an outcome"})
    assert table.outcome_frame()["plan"].tolist() == PLANS * 3


@pytest.mark.parametrize("above", ["", "Survey of 2024\n", "Survey of 2024,,\n"])
@pytest.mark.parametrize("header", ["", "colour,size,shape\n"])
def test_a_table_of_words_alone(load, above, header):
    table = load(above + header + "red,big,round\nblue,small,flat\n" * 4)
    assert table.names == (
        header.split()[0].split(",") if header else [f"column_{j}" for j in "123"]
    )
    assert (
        table.frame().to_numpy().tolist()
        == [["red", "big", "round"], ["blue", "small", "flat"]] * 4
    )


def test_levels_stay_as_typed_in_a_copy(load, tmp_path):
    table = load(beside(["007", "7", "b", "B"] * 3), kinds={"plan": "category"})
    for name, reader in [("a.parquet", pd.read_parquet), ("a.xlsx", pd.read_excel)]:
        Labelled(table, tmp_path / name).write(lambda b: ([0] * len(b), 1.0, False))
        copy = reader(tmp_path / name)
        assert copy["plan"].tolist() == ["007", "7", "b", "B"] * 3
        assert_array_equal(copy["x"], table.frame()["x"])


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    group = np.arange(150) % 3
    frame = pd.DataFrame({"plan": np.array(PLANS)[group], "member": group > 0})
    return frame.assign(paper=np.where(group == 1, "Yes", "No"), x=rng.normal(size=150).round(2))


@pytest.mark.parametrize("memory", [100, 2**20])
def test_a_path_is_fitted_as_its_frame_is(customers, tmp_path, small_chunks, monkeypatch, memory):
    monkeypatch.setattr(reading, "MEMORY", memory)
    customers.assign(name=[f"n{i}" for i in range(150)]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(UserWarning, match=r"left out: 'name' \(free or unique text\)"):
        model = ec.EvoClust(3, "kmeans", random_state=0).fit(tmp_path / "t.csv")
    other = ec.EvoClust(3, "kmeans", random_state=0).fit(customers)
    assert (model.kinds_, model.categories_) == (other.kinds_, other.categories_)
    assert_array_equal(model.labels_, other.labels_)


def test_a_new_file_is_read_in_the_models_levels(customers, tmp_path):
    model = ec.EvoClust(3, "kmeans", random_state=0).fit(customers)
    typed = customers.assign(
        plan=customers["plan"].str.upper(),
        member=customers["member"].map({True: "y", False: "no"}),
        paper=customers["paper"].map({"Yes": 1, "No": 0}),
    )
    typed.rename(columns=str.title).to_csv(tmp_path / "new.csv", index=False)
    assert_array_equal(model.normalise(tmp_path / "new.csv"), model.normalise(customers))
