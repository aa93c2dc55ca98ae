import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from evoclust.tables import _sheet as sheet
from evoclust.tables import _table as table

QUICK = "fit blobs.csv --ignore kind --strategy kmeans -k 3"

PLUGIN = """
import numpy as np
import evoclust as ec

class Stretched(ec.Distance):
    "Counts the first column more."

    by: float = 2.0

    def pairwise(self, X, Y):
        return np.abs(X[:, None] - Y) @ np.array([self.by, 1.0])

@ec.hookimpl
def evoclust_distances():
    return {"stretched": Stretched}
"""


def agreement(path, truth="kind"):
    labelled = pd.read_csv(path).query("cluster >= 0")
    return adjusted_rand_score(labelled[truth], labelled["cluster"])


def test_fit_tells_what_it_found_and_labels_each_row(cli):
    status, out, err = cli("fit blobs.csv --ignore kind --out out.csv")
    assert (status, err) == (0, "")
    assert out.startswith("3 clusters in 90 rows of blobs.csv\nColumns (real): x, y\n")
    assert "Left out (row number): id" in out
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines() if line}
    assert sorted(rows[cluster][0] for cluster in "012") == ["20", "30", "40"]
    assert sorted(round(float(y), -1) for y in rows["y"]) == [100, 100, 130]
    assert agreement("out.csv") == 1
    typed, copied = (Path(name).read_text().splitlines() for name in ("blobs.csv", "out.csv"))
    assert [line.rsplit(",", 3)[0] for line in copied] == typed


def test_json_is_all_that_is_printed(cli):
    with open("blobs.csv", "a") as file:
        file.write("91,,,c\n92,10.2,,c\n")
    result = json.loads(cli(QUICK, "--json").out)
    assert (result["n_rows"], result["n_clusters"], result["n_unlabelled"]) == (92, 3, 1)
    assert result["labels"][-2:] == [-1, result["labels"][89]]
    assert result["clusters"][result["labels"][0]]["centre"] == pytest.approx(
        {"x": 0, "y": 100}, abs=0.5
    )
    assert "1 row has under half of these columns" in cli(QUICK).out


def test_settings_reach_the_model(cli):
    options = "--distance minkowski:p=0.3 --normaliser zscore --orders 1,2 --seed 7 --save m"
    assert (
        cli(f"fit blobs.csv --ignore kind -k 2 --strategy messy_ga:generations=1 {options}").status
        == 0
    )
    model = ec.load("m")
    assert (model.distance_.p, model.strategy_.generations, model.n_clusters_) == (0.3, 1, 2)
    assert (model.normaliser, model.random_state) == ("zscore", 7)
    assert set(sum(model.orders_, ())) <= {1, 2}
    assert not model.strategy_.interruptible


def test_plot_and_report(cli):
    assert cli(QUICK, "--plot", "a.png", "--report", "a.html").status == 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "Left out (ignored): kind" in Path("a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out ./blobs.csv", "would overwrite the input"),
        ("--save blobs.csv", "would overwrite the input"),
        ("--out a.csv --save a.csv", "would overwrite the file of --out"),
        ("--out nowhere/a.csv", "there is no folder nowhere"),
        ("--save .", "Is a directory"),
        ("--out a.doc", "end it in .csv"),
        ("--plot a.bmp", "end its name in .png"),
        ("--report a.csv", "end a.csv in .html"),
        ("--out - --json", "needs the name of a file"),
        ("--strategy kmean", "choose from"),
        ("--distance minkowski:p=0", "p must be"),
        ("--strategy kmeans --orders 2", "does not use orders"),
        ("--min-clusters 5 --max-clusters 2", "--min-clusters"),
        ("--ignore nothing", "no column 'nothing'"),
        ("--sep ab", "--sep must be one character"),
        ("--kind kind=real", "pass --missing 'a', --skip-lines 2 or --ignore 'kind'"),
        ("--kind kind=ordinal", "give their order, as in --kind 'kind=ordinal:low"),
        ("--kind x=colour", "where KIND is one of real, amount"),
        ("--kind x=count --ignore x", "--kind names 'x', which is left out"),
        ("--kind kind=ordinal:a,b", "has 'c', which is not among its ordered levels"),
        ("--outcome x,y,kind", "no column of numbers or categories is left"),
        ("--columns x --outcome x", "left out by another option"),
        ("--min-cluster-size 150%", "not a number of rows or a share"),
        ("--array X", "--array does not apply"),
        ("--plugin absent.py", "absent.py: No such file"),
        ("--clusters none", "not a whole number"),
        ("--clusers 3", "unrecognized arguments"),
    ],
)
def test_a_mistake_is_one_line_before_any_fit(cli, monkeypatch, options, message):
    monkeypatch.setattr(ec.EvoClust, "fit", lambda *_, **__: pytest.fail("the fit was started"))
    before = Path("blobs.csv").read_bytes()
    status, out, err = cli(f"fit blobs.csv {options}")
    assert status in (1, 2)
    assert out == ""
    assert err.startswith("evoclust: error: ") and err.count("\n") == 1 and message in err
    assert os.listdir() == ["blobs.csv"] and Path("blobs.csv").read_bytes() == before


def test_one_failed_output_does_not_lose_the_others(cli, monkeypatch):
    def full_disk(model, path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(ec, "save", full_disk)
    status, out, err = cli(QUICK, "--save", "m", "--out", "out.csv")
    assert (status, err) == (1, "evoclust: error: m was not written: No space left on device\n")
    assert "Wrote out.csv" in out and agreement("out.csv") == 1


def test_ctrl_c_gives_the_best_model_so_far(cli, monkeypatch):
    def press(*_, **__):
        raise KeyboardInterrupt

    plugin = "import evoclust as ec\n"
    plugin += "def press(generation):\n    raise KeyboardInterrupt\n"
    plugin += "class Pressed(ec.MessyGA):\n    def search(self, problem):\n"
    plugin += "        settings = self.get_params() | {'callback': press}\n"
    plugin += "        return ec.MessyGA(**settings).search(problem)\n"
    plugin += "@ec.hookimpl\ndef evoclust_strategies():\n    return {'pressed': Pressed}\n"
    Path("pressed.py").write_text(plugin)
    command = "fit blobs.csv --ignore kind --plugin pressed.py --strategy pressed"
    status, out, _ = cli(command, "--out", "out.csv")
    assert status == 130 and "best model so far" in out
    assert agreement("out.csv") == 1

    monkeypatch.setattr(ec.EvoClust, "fit", press)
    assert cli(QUICK, "--out", "other.csv") == (130, "", "evoclust: interrupted\n")
    assert not Path("other.csv").exists()

    def press_in_a_kernel(*_, **__):
        raise SystemError from KeyboardInterrupt()

    monkeypatch.setattr(ec.EvoClust, "fit", press_in_a_kernel)
    assert cli(QUICK) == (130, "", "evoclust: interrupted\n")


def test_a_plugin_file_works_in_fit_plugins_and_predict(cli):
    Path("numpy.py").write_text(PLUGIN)  # its name must not hide the real module
    assert cli(QUICK, "--plugin", "numpy.py", "--distance=stretched:by=3", "--save=m").status == 0
    assert "Counts the first column more." in cli("plugins --plugin numpy.py").out
    assert "stretched" in cli("predict m blobs.csv").err
    assert cli("predict m blobs.csv --plugin numpy.py --out out.csv").status == 0
    assert agreement("out.csv") == 1


def test_a_broken_plugin_is_named_with_its_line(cli):
    Path("bad.py").write_text("x = 1\n1 / 0\n")
    assert "the plugin bad.py, line 2: ZeroDivisionError" in cli("plugins --plugin bad.py").err
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        cli("plugins --plugin bad.py --traceback")


def test_a_pipe_in_and_out(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("blobs.csv").read_bytes())))
    _, out, err = cli("fit - --ignore kind --strategy kmeans -k 3 --out -")
    assert agreement(io.StringIO(out)) == 1
    assert err.startswith("3 clusters in 90 rows of stdin")


def test_a_files_text_cannot_control_the_terminal(cli):
    text = Path("blobs.csv").read_text().replace("x,", "\x1b[2Jx,", 1)
    Path("blobs.csv").write_text(text)
    out = cli(QUICK).out
    assert "\x1b" not in out and r"\x1b[2Jx" in out


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_large_file_is_streamed(cli, monkeypatch, suffix):
    pd.read_csv("blobs.csv").to_parquet("blobs.parquet")
    monkeypatch.setattr(table, "MEMORY", 100)
    monkeypatch.setattr(sheet, "CHUNK_CELLS", 1)
    monkeypatch.setattr(table.Table, "frame", lambda _: pytest.fail("the table was loaded whole"))
    assert cli(QUICK.replace("csv", suffix), "--out", "out.csv").status == 0
    assert len(pd.read_csv("out.csv")) == 90 and agreement("out.csv") == 1


def test_a_folder_of_parts_is_read_and_never_written_into(cli):
    pd.read_csv("blobs.csv").to_parquet("parts", partition_cols=["kind"])
    command = "fit parts --ignore kind --strategy kmeans -k 3"
    assert cli(command, "--out", "out.csv").status == 0 and agreement("out.csv") == 1
    assert "would become a part of the input" in cli(command, "--save", "parts/m").err


def test_demo_needs_no_file(cli):
    status, out, _ = cli("demo")
    assert status == 0 and out.startswith("3 clusters in 900 rows")
    assert os.listdir() == ["blobs.csv"]


def test_plugins_lists_what_is_available(cli):
    listed = json.loads(cli("plugins --json").out)
    assert {kind: list(listed[kind]) for kind in ec.available()} == ec.available()
    assert listed["distances"]["minkowski"]["settings"] == {"p": "2.0"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "evoclust", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--clusters K" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "evoclust.cli" in imported
    assert imported.isdisjoint({"numpy", "pandas", "numba", "sklearn", "pluggy", "tqdm"})


def test_penguins_are_found_from_their_measurements(cli, data_dir):
    assert (
        cli(
            "fit --ignore species,island,sex --out out.csv", data_dir / "as-saved" / "penguins.csv"
        ).status
        == 0
    )
    labels = pd.read_csv("out.csv")["cluster"]
    assert (len(labels), sorted(set(labels))) == (344, [-1, 0, 1, 2])
    assert agreement("out.csv", "species") > 0.8


@pytest.mark.parametrize(
    "name", ["iris.data", "wine.data", "segmentation.data", "penguins_raw.csv"]
)
def test_published_files_cluster_as_they_are(cli, data_dir, name):
    result = json.loads(cli("fit --strategy kmeans -k 3 --json", data_dir / "as-saved" / name).out)
    assert (len(result["labels"]), max(result["labels"])) == (result["n_rows"], 2)


def test_fit_says_how_far_to_trust_the_answer(cli):
    assert "Stability 1.00 of 1: another seed should group" in cli(QUICK).out
    result = json.loads(cli(QUICK, "--json").out)
    assert result["stability"] == 1 and result["best_split"] is None
    assert [cluster["stability"] for cluster in result["clusters"]] == [1, 1, 1]

    pd.DataFrame(np.random.default_rng(0).normal(size=(300, 6))).add_prefix("x").to_csv("one.csv")
    assert "do not trust these clusters" in cli("fit one.csv --strategy kmeans:n_init=1 -k 9").out
    out = cli("fit one.csv --save one.evoclust").out
    k = ec.load("one.evoclust").alternatives_[0].n_clusters_
    assert "The answer is one cluster" in out and f"fit with --clusters {k} " in out
