import importlib.util
import os
import sys
import threading
from concurrent.futures import BrokenExecutor

import joblib
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_info

import evoclust as ec
from evoclust._comparison import dispatch
from evoclust_plugins import KMeans

X, y = load_iris(return_X_y=True)
PLUGIN = """
import numpy as np
import evoclust as ec

class Canberra(ec.Distance):
    def pairwise(self, X, Y):
        return (np.abs(X[:, None] - Y) / (1 + np.abs(X[:, None]) + np.abs(Y))).sum(axis=2)

@ec.hookimpl
def evoclust_distances():
    return {"loose_canberra": Canberra}
"""
PROBES = {
    "process": lambda model, X, y: os.getpid(),
    "threads": lambda model, X, y: max(
        model.n_jobs, *(p["num_threads"] for p in threadpool_info())
    ),
}


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A plugin that this process has registered and that no worker can import."""
    (tmp_path / "loose.py").write_text(PLUGIN)
    spec = importlib.util.spec_from_file_location("loose", tmp_path / "loose.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "loose", module)
    spec.loader.exec_module(module)
    ec.register(module)
    yield module
    ec.unregister(module)


def compare(**settings):
    defaults = {"strategies": "kmeans:n_init=1", "n_clusters": 3, "runs": 3, "random_state": 0}
    return ec.compare(X, y, **defaults | settings)


def check_workers_agree_with_this_process(plugin, n_jobs):
    result = compare(distances="loose_canberra", scores=PROBES, n_jobs=n_jobs)
    assert result.runs.error.isna().all(), result.runs.error.iloc[0]
    assert (result.runs.process != os.getpid()).all()
    assert (result.runs.threads == 1).all()
    assert type(result.best.distance_) is plugin.Canberra
    here = compare(distances="loose_canberra", n_jobs=1).runs.drop(columns="seconds")
    pd.testing.assert_frame_equal(result.runs[here.columns], here)


def test_worker_processes(plugin):
    check_workers_agree_with_this_process(plugin, 2)


def test_a_dask_cluster(plugin):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        check_workers_agree_with_this_process(plugin, None)


def test_what_cannot_be_pickled_is_recorded():
    lock = threading.Lock()
    runs = compare(scores={"locked": lambda model, X, y: lock.locked()}, n_jobs=2).runs
    assert runs.error.str.contains("use n_jobs=1").all()


def test_the_cell_that_breaks_the_pool_takes_the_blame(monkeypatch):
    fit_packed = dispatch.fit_packed

    def crashing(parcel, *arguments):
        if b"ZScore" in parcel:
            raise BrokenExecutor
        return fit_packed(parcel, *arguments)

    monkeypatch.setattr(dispatch, "fit_packed", crashing)
    with joblib.parallel_config(backend="threading"):
        runs = compare(normalisers=["none", "zscore", "minmax"], n_jobs=2).runs
    assert runs.error.notna().tolist() == [False] * 3 + [True] * 3 + [False] * 3
    assert "died" in runs.error[3]


def test_refused_cells_keep_their_place_among_those_of_workers():
    grid = {
        "strategies": [KMeans(n_init=0), "kmeans:n_init=1"],
        "distances": ["manhattan", "euclidean"],
    }
    here, there = (compare(**grid, n_jobs=n).runs.drop(columns="seconds") for n in (1, 2))
    assert there.error.notna().tolist() == [True] * 6 + [False] * 6
    pd.testing.assert_frame_equal(here, there)
