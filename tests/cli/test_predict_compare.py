import io
import json
from pathlib import Path

import pandas as pd
import pytest

import evoclust as ec
from evoclust.cli._arguments import parser


@pytest.fixture
def labels(cli):
    """The labels of blobs.csv under the model that is saved as m."""
    command = "fit blobs.csv --ignore kind --strategy kmeans -k 3 --save m --json"
    return json.loads(cli(command).out)["labels"]


def test_predict_matches_columns_by_name(cli, labels):
    pd.read_csv("blobs.csv").iloc[:, ::-1].rename(columns=str.upper).to_excel("new.xlsx")
    assert pd.read_csv(io.StringIO(cli("predict m new.xlsx").out))["cluster"].tolist() == labels
    result = json.loads(cli("predict m new.xlsx --json").out)
    assert result["labels"] == labels
    assert sorted(cluster["size"] for cluster in result["clusters"]) == [20, 30, 40]


def test_predict_takes_one_row_with_a_column_empty(cli, labels):
    Path("new.csv").write_text("x,y\n20,\n")
    assert json.loads(cli("predict m new.csv --json").out)["labels"] == [labels[40]]


def test_predict_never_guesses_columns(cli, labels):
    Path("new.csv").write_text("b,a\n100,20\n")
    assert "the model needs x, y, but the columns are b, a" in cli("predict m new.csv").err
    assert "needs 2 columns (x, y), not 1" in cli("predict m new.csv --columns a").err
    assert "not in the model's order" in cli("predict m blobs.csv --columns y,x").err
    assert json.loads(cli("predict m new.csv --columns a,b --json").out)["labels"] == [labels[40]]


def test_predict_with_a_model_of_arrays(cli):
    X = pd.read_csv("blobs.csv")[["x", "y"]].to_numpy()
    ec.save(model := ec.EvoClust(3, "kmeans", random_state=0).fit(X), "m")
    assert json.loads(cli("predict m blobs.csv --json").out)["labels"] == model.labels_.tolist()


def test_predict_keeps_an_earlier_result(cli, labels):
    cli("predict m blobs.csv --out a.csv")
    assert "the new columns are cluster_2" in cli("predict m a.csv --out b.csv").out
    assert pd.read_csv("b.csv")["cluster_2"].tolist() == labels


def test_predict_refuses_what_is_no_model(cli):
    status, _, err = cli("predict blobs.csv blobs.csv")
    assert status == 1 and "blobs.csv" in err and err.count("\n") == 1


def test_compare_ranks_and_writes(cli):
    grid = "--truth kind --strategies kmeans -k 2-3 --runs 2 --jobs 1"
    status, out, _ = cli(f"compare blobs.csv {grid} --out runs.csv --save m --plot a.svg")
    assert status == 0
    first = next(line.split() for line in out.splitlines() if line.startswith("1 "))
    assert first[:5] == ["1", "kmeans", "3", "3.0", "1.000"]
    assert "--strategy kmeans --distance euclidean --normaliser auto --clusters 3" in out
    assert pd.read_csv("runs.csv")["k"].tolist() == [2, 2, 3, 3]
    assert ec.load("m").n_clusters_ == 3
    assert "<svg" in Path("a.svg").read_text(encoding="utf-8")


def test_compare_reports_a_failed_cell_and_keeps_the_rest(cli):
    command = "compare blobs.csv --strategies kmeans -k 3,500 --runs 1 --jobs 1"
    result = json.loads(cli(command, "--json").out)
    assert [(cell["k"], cell["failed"]) for cell in result["summary"]] == [(3, 0), (500, 1)]
    assert "1 run of kmeans, euclidean, auto, k=500 failed" in cli(command).out
    assert "every fit failed" in cli(command.replace("3,500", "500")).err


def test_a_list_of_components_is_split_between_names_only():
    listed = "kmeans,som:shape=3,4,steps=10,neural_gas:steps=5,hon"
    args = parser().parse_args(["compare", "a.csv", "--strategies", listed, "--strategy", "esom"])
    expected = ["kmeans", "som:shape=3,4,steps=10", "neural_gas:steps=5", "hon", "esom"]
    assert args.strategies == expected


def test_a_components_name_does_not_become_a_formula(cli):
    plugin = "import evoclust as ec\nfrom evoclust_plugins import KMeans\n"
    plugin += "class Mine(KMeans):\n    pass\n"
    plugin += "@ec.hookimpl\ndef evoclust_strategies():\n    return {'-A1': Mine}\n"
    Path("mine.py").write_text(plugin)
    assert (
        cli("compare blobs.csv --plugin mine.py --strategies=-A1 --runs 1 -k 3 --out r.csv").status
        == 0
    )
    assert pd.read_csv("r.csv")["strategy"].tolist() == ["'-A1"]
