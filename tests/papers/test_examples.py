"""The scripts that regenerate the papers' tables, and the figures that they must reach."""

import importlib
import sys
from pathlib import Path

import pandas as pd
import pytest

import evoclust as ec

SCRIPTS = Path(__file__).parents[2] / "examples" / "papers"

pytestmark = pytest.mark.filterwarnings("ignore:.* found rows for only")


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return importlib.import_module


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("doherty_neighbours", "361.27  441.94"),
        ("doherty_recovery", "Normalised beats raw in 16 of 16 pairs"),
        ("doherty_synthetic", "% recovered of 600 rows"),
        ("ramanathan_tables", "Table 5: iris"),
        ("ramanathan_growth", "split"),
    ],
)
def test_each_script_runs_quickly_without_data(script, name, expected, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--quick"])
    script(name).main()
    assert expected in capsys.readouterr().out


def test_every_neighbour_count_is_in_the_recomputed_range(script, data_dir):
    found = script("doherty_neighbours").counts(data_dir)
    assert found.ours.between(found.recomputed_min, found.recomputed_max).sum() == 108


def test_class_recovery_on_wine_agrees_with_the_printed_tables(script, data_dir):
    recovery = script("doherty_recovery")
    found = recovery.recoveries(data_dir, runs=3, names=["wine"], n_jobs=1)
    assert len(found) == 32
    assert recovery.agrees(found).sum() >= 24


def test_ehon_beats_som_on_iris(data_dir):
    iris = pd.read_csv(data_dir / "uci" / "iris.csv")
    classes = iris.pop("class")
    result = ec.compare(
        iris, classes, strategies=["som", "ehon"], n_clusters=3, runs=3, random_state=0, n_jobs=1
    )
    assert result.test("ehon", "som", "misassigned").difference < 0
