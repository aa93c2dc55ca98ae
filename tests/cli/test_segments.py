"""Categories, outcomes, rules, known classes and matrices on the command line."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import evoclust as ec
from evoclust._estimator.kinds import KINDS
from evoclust.cli import _arguments as arguments
from evoclust.tables import _sheet as sheet
from evoclust.tables import _table as table

QUICK = "fit shop.csv --strategy kmeans -k 2"


@pytest.fixture
def shop(cli):
    rng = np.random.default_rng(0)
    is_new = np.arange(100) < 60
    frame = pd.DataFrame(
        {
            "customer id": range(100),
            "plan": np.where(is_new, "Monthly", "Two year"),
            "tenure": (rng.random(100) * 9 + 30 * ~is_new).round(1),
            "zip": np.where(is_new, 10115, 80331),
            "churn": np.where(is_new & (np.arange(100) % 2 == 0), "Yes", "No"),
        }
    )
    frame.to_csv("shop.csv", index=False)
    return frame


def test_the_options_are_the_estimators_kinds():
    assert arguments.KINDS == KINDS


@pytest.mark.parametrize("memory", [100, 2**20])
def test_categories_are_clustered_and_outcomes_told(cli, shop, monkeypatch, memory):
    monkeypatch.setattr(table, "MEMORY", memory)
    monkeypatch.setattr(sheet, "CHUNK_CELLS", 1)
    status, out, err = cli(QUICK, "--outcome=churn", "--rules", "--out=a.csv", "--save=m")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert (status, err) == (0, "")
    assert {"Columns (binary): plan", "Left out (an outcome): churn"} <= set(lines)
    assert {"churn = Yes 50% 0% 30%", "plan Monthly (100%) Two year (100%)"} <= set(lines)
    assert "0 100% 100% tenure <= 20" in lines and "mostly Two year plan" in out
    assert pd.read_csv("a.csv")["cluster"].tolist() == [0] * 60 + [1] * 40
    assert list(ec.load("m").feature_names_in_) == ["plan", "tenure"]


def test_json_has_kinds_outcomes_and_rules(cli, shop):
    result = json.loads(
        cli(QUICK, "--outcome=churn", "--kind=zip=category", "--rules", "--json").out
    )
    assert result["kinds"] == {"plan": "binary", "tenure": "real", "zip": "category"}
    assert result["outcomes"] == {"churn": {"No": 0.7, "Yes": 0.3}}
    first = result["clusters"][0]
    assert (first["outcomes"]["churn"]["Yes"], first["precision"]) == (0.5, 1)
    assert (first["centre"]["plan"], first["centre"]["zip"]) == ("Monthly", "10115")


def test_an_outcome_is_told_by_its_median_or_its_commonest_level(cli, shop):
    shop["label"] = np.where(np.arange(100) < 60, np.arange(100) % 10 * (np.arange(100) < 15), 12)
    shop.to_csv("shop.csv", index=False)
    out = " ".join(cli(QUICK, "--columns=plan", "--outcome=label,tenure").out.split())
    medians = [*shop.groupby("plan")["tenure"].median(), shop["tenure"].median()]
    assert "commonest label 0 (78%) 12 (100%) 0 (47%)" in out
    assert "median tenure " + " ".join(f"{median:.0f}" for median in medians) in out


def test_one_kind_is_for_all_numbers_but_those_named(cli, shop):
    shop.assign(flag=np.arange(100) % 2, other=np.arange(100) // 50).to_csv("shop.csv", index=False)
    kinds = json.loads(cli(QUICK, "--kind=real", "--kind=other=binary", "--json").out)["kinds"]
    assert (kinds["flag"], kinds["other"], kinds["plan"]) == ("real", "binary", "binary")


def test_a_column_that_may_be_the_answer_is_pointed_out(cli, shop):
    assert "churn is clustered. If it holds the answer, pass --outcome churn." in cli(QUICK).out


def test_columns_may_name_text_however_it_looks(cli, shop):
    assert json.loads(cli(QUICK, "--columns=plan", "--json").out)["labels"] == [0] * 60 + [1] * 40
    shop.assign(note=[f"n{i}" for i in range(100)]).to_csv("shop.csv", index=False)
    result = json.loads(cli(QUICK, "--columns=tenure,note", "--json").out)
    assert result["kinds"] == {"tenure": "real", "note": "category"}


def test_predict_reads_levels_as_the_model_has_them(cli, shop):
    cli(QUICK, "--columns=plan,tenure", "--save=m")
    Path("new.csv").write_text("Tenure,Plan\n,TWO  YEAR\n, monthly\n35,Weekly\n")
    result = json.loads(cli("predict m new.csv --json").out)
    assert result["labels"] == [1, 0, 1]
    assert "In Plan, the model never saw 'Weekly': read as missing." in result["notes"]


def test_compare_never_clusters_the_known_classes(cli, shop):
    command = "compare shop.csv --truth plan --strategies kmeans -k 2 --runs 1 --jobs 1 --json"
    result = json.loads(cli(command).out)
    assert result["columns"] == ["tenure", "churn"]


def test_a_wide_matrix_is_told_by_its_typical_rows(cli):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [40, 20])
    X = (rng.normal(size=(60, 110)) + 3 * y[:, None]).astype(np.float16)
    np.savez("a.npz", X=X, y=y, texts=[f"<b>text {i}" for i in range(60)])
    command = "fit a.npz --strategy kmeans -k 2 --outcome y --out a.csv --save m --report a.html"
    status, out, err = cli(command)
    assert (status, err) == (0, "") and "top columns" in out and "centre" not in out
    assert "y = 1 0% 100% 33%" in " ".join(out.split())
    typical = ec.load("m").summary()["typical_rows"][1][0]
    assert f"\n1        <b>text {typical}\n" in out
    assert f"&lt;b&gt;text {typical} " in Path("a.html").read_text(encoding="utf-8")
    assert pd.read_csv("a.csv")["cluster"].tolist() == y.tolist()
    np.save("new.npy", X[::-1])
    assert json.loads(cli("predict m new.npy --json").out)["labels"] == y[::-1].tolist()


def test_known_classes_are_honoured_in_every_output(cli):
    frame = pd.read_csv("blobs.csv")
    frame["kind"] = frame["kind"].where(frame.index % 10 == 0)
    frame.loc[5, "kind"] = " B"  # against its neighbours
    frame.to_csv("blobs.csv", index=False)
    status, out, _ = cli("fit blobs.csv -k 3 --known kind --out a.csv")
    assert status == 0 and "Known classes, of 10 rows: a is cluster 0, b is cluster 1" in out
    labels = pd.read_csv("a.csv")["cluster"]
    assert labels[[0, 5, 40, 70]].tolist() == [0, 1, 1, 2]
    assert "cannot use --known" in cli("fit blobs.csv --known kind --strategy kmeans").err


@pytest.mark.parametrize("name", ["d.npy", "named.csv", "bare.csv"])
def test_a_matrix_of_distances(cli, name):
    x = np.r_[0:20, 100:110][:, None]
    names, D = [f"town {chr(97 + i // 9)}{i % 9}" for i in range(30)], cdist(x, x).astype(int)
    np.save("d.npy", D)
    pd.DataFrame(D, names, names).to_csv("named.csv")
    pd.DataFrame(D).to_csv("bare.csv", header=False, index=False)
    more = ["--no-header"] * (name == "bare.csv")
    command = f"fit {name} --distance precomputed -k 2 --out a.csv --save m --report a.html"
    status, out, err = cli(command, *more)
    assert (status, err) == (0, "") and "Columns: the distances to 30 rows" in out
    assert pd.read_csv("a.csv")["cluster"].tolist() == [0] * 20 + [1] * 10
    model = ec.load("m")
    assert [own[0] for own in model.summary()["typical_rows"]] == model.medoid_indices_.tolist()
    assert ("  town " in out) == (name == "named.csv")
    assert json.loads(cli(f"predict m {name} --json", *more).out)["labels"] == [0] * 20 + [1] * 10
    assert model.rules(pd.DataFrame({"x": x[:, 0]}))["rule"].tolist() == ["x <= 60", "x > 60"]
    with pytest.raises(ValueError, match="distances do not describe clusters"):
        model.profile(D)


def test_latitude_and_longitude_are_found_by_name(cli):
    rng = np.random.default_rng(0)
    east, north = (rng.normal(size=(60, 2)) + np.repeat([[180, -17], [150, -34]], [40, 20], 0)).T
    places = pd.DataFrame({"shopLon": (east + 180) % 360 - 180, "Lat (deg)": north, "sales": east})
    places.to_csv("places.csv", index=False)
    result = json.loads(cli("fit places.csv --distance haversine -k 2 --json").out)
    assert result["columns"] == ["Lat (deg)", "shopLon"]
    assert result["labels"] == [0] * 40 + [1] * 20
    assert re.fullmatch(
        r"around 3[34]\.\d\d.S 1(49|50)\.\d\d.E", result["clusters"][1]["set_apart_by"]
    )
    assert (
        json.loads(cli("fit places.csv --distance haversine -k 2 --json --columns 1,2").out)
        == result
    )
    places.set_axis(list("abc"), axis=1).to_csv("places.csv", index=False)
    assert "in that order, with --columns" in cli("fit places.csv --distance haversine").err
