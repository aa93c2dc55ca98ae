"""The example plugins conform, and work wherever a built-in does."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import evoclust as ec
from evoclust._io import archive
from evoclust.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = sorted((EXAMPLES / "plugins").glob("*.py"))
X, Y = make_blobs(120, centers=[[20, 20], [20, 40], [40, 30]], cluster_std=0.7, random_state=2)
SETUPS = [
    {"strategy": "farthest_first", "distance": "lorentzian:scale=0.5", "normaliser": "asinh"},
    {"orders": ["diagonal"], "normaliser": "asinh:cofactor=9"},
]


@pytest.fixture
def plugins(monkeypatch):
    """The examples, loaded from their files, so that no other process can import them."""
    modules = []
    for file in FILES:
        spec = importlib.util.spec_from_file_location(file.stem, file)
        modules.append(importlib.util.module_from_spec(spec))
        monkeypatch.setitem(sys.modules, file.stem, modules[-1])
        spec.loader.exec_module(modules[-1])
    return modules


@pytest.fixture
def registered(plugins):
    for plugin in plugins:
        ec.register(plugin)
    yield
    for plugin in plugins:
        ec.unregister(plugin)


def run(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_there_is_a_conforming_example_of_each_kind(plugins):
    for plugin in plugins:
        ec.testing.check_plugin(plugin)
    hooks = {name for plugin in plugins for name in vars(plugin) if name.startswith("evoclust_")}
    assert hooks == {f"evoclust_{kind}" for kind in ec.available()}
    assert len((EXAMPLES / "plugins/lorentzian_distance.py").read_text().splitlines()) <= 15


@pytest.mark.parametrize("setup", SETUPS)
def test_a_saved_model_needs_its_plugin_and_then_works(plugins, tmp_path, setup):
    for plugin in plugins:
        ec.register(plugin)
    try:
        model = ec.EvoClust(3, random_state=0, **setup).fit(X)
        ec.save(model, tmp_path / "model")
        loaded = ec.load(tmp_path / "model")
    finally:
        for plugin in plugins:
            ec.unregister(plugin)
    assert ec.misassigned(Y, loaded.predict(X)) == 0
    np.testing.assert_array_equal(loaded.score_samples(X), model.score_samples(X))
    with pytest.raises(ValueError, match=r"needs the .* install the plugin .*--plugin"):
        ec.load(tmp_path / "model")


@pytest.mark.parametrize("size", [3, 6])
def test_a_plugins_tensor_of_the_wrong_size_is_refused(registered, tmp_path, size):
    ec.save(ec.EvoClust(1, orders=["diagonal"], random_state=0).fit(X), tmp_path / "model")
    tree = archive.read_tagged(tmp_path / "model")
    solution = tree["content"]["$model"]["state"]["$state"]["solution"]["$solution"]
    solution["neurons"]["$tuple"][0]["$tuple"][1] = np.ones(size)
    archive.write_tagged(tmp_path / "model", tree)
    with pytest.raises(ValueError, match=f"damaged.*Diagonal neuron whose tensor has size {size}"):
        ec.load(tmp_path / "model")


def test_plugins_reach_the_workers_of_compare(registered):
    result = ec.compare(
        X,
        Y,
        strategies=["farthest_first"],
        distances=["lorentzian", "euclidean"],
        normalisers=["asinh"],
        n_clusters=3,
        runs=3,
        n_jobs=2,
        random_state=0,
        scores={"process": lambda model, X, y: os.getpid()},
    )
    assert result.runs["error"].isna().all()
    assert (result.runs["ari"] == 1).all()
    assert set(result.runs["process"]) - {os.getpid()}


def test_a_plugin_file_works_from_the_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X, columns=["a", "b"]).to_csv(tmp_path / "table.csv", index=False)
    plugins = [word for file in FILES for word in ("--plugin", str(file))]
    setup = [word for key, value in SETUPS[0].items() for word in (f"--{key}", value)]
    fit = ["fit", "table.csv", "--clusters", "3", "--seed", "0", "--save", "model", *setup]
    assert main([*fit, *plugins]) == 0
    assert main(["predict", "model", "table.csv"]) != 0
    assert main(["predict", "model", "table.csv", "--out", "out.csv", *plugins]) == 0
    assert ec.misassigned(Y, pd.read_csv(tmp_path / "out.csv")["cluster"]) == 0


@pytest.mark.skipif(not importlib.util.find_spec("pip"), reason="needs pip")
def test_the_example_package_installs_and_is_discovered(tmp_path):
    source = shutil.copytree(EXAMPLES / "evoclust-canberra", tmp_path / "source")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    run("-m", "pip", "install", *offline, "--target", tmp_path / "site", source)
    code = (
        "import runpy, evoclust as ec\n"
        "model = ec.EvoClust(2, 'kmeans', distance='canberra').fit([[0], [0], [8], [9]])\n"
        "print(type(model.distance_).__module__, sorted(model.summary()['size']))\n"
        "runpy.run_path('source/test_plugin.py')['test_conformance']()\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    found = run("-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
    assert found == "evoclust_canberra [2, 2]\n"
    assert "canberra" not in ec.available()["distances"]
