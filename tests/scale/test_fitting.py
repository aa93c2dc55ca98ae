"""The estimator on tables that are sampled, streamed or spread over worker processes."""

import os
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from evoclust.scale import Stream, as_source

N = 45_000
NAMES = ["a", "b", "c"]


def fit(X, **settings):
    quick = ec.MessyGA(population=4, generations=2)
    return ec.EvoClust(strategy=quick, orders=(1, 2), random_state=0, **settings).fit(X)


@pytest.fixture(scope="module")
def y():
    return np.repeat(np.arange(4), [N // 3 - 45, N // 3, N // 3, 45])


@pytest.fixture(scope="module")
def X(y):
    centres = np.array([[0, 0, 0], [12, 0, 0], [0, 12, 0], [0, 0, 25]])
    return centres[y] + np.random.default_rng(0).standard_normal((N, 3))


@pytest.fixture(scope="module")
def model(X):
    return fit(X, n_jobs=1)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_rare_cluster_is_found_and_has_its_true_share(model, y):
    assert model.n_clusters_ == 4
    assert adjusted_rand_score(y, model.labels_) > 0.999
    assert model.solution_.weights.min() == pytest.approx(0.001, rel=0.15)


def test_concurrent_fits_on_more_threads_give_the_same_model(model, X):
    with ThreadPoolExecutor(2) as callers:
        for other in callers.map(lambda n_jobs: fit(X, n_jobs=n_jobs), [2, 3]):
            np.testing.assert_array_equal(other.solution_.centres, model.solution_.centres)


def test_a_file_is_fitted_and_matched_by_name(model, X, tmp_path):
    frame = pd.DataFrame(X, columns=NAMES)
    frame.to_parquet(tmp_path / "fit.parquet")
    frame[["c", "a", "b"]][::50].to_csv(tmp_path / "new.csv", index=False)
    from_file = fit(tmp_path / "fit.parquet")
    np.testing.assert_array_equal(from_file.labels_, model.labels_)
    np.testing.assert_array_equal(from_file.predict(tmp_path / "new.csv"), model.labels_[::50])


def test_a_stream_with_missing_cells(X, y):
    X = X.copy()
    X[::100, 2], X[7] = np.nan, np.nan
    labels = fit(Stream(lambda: np.array_split(X, 7))).labels_
    assert labels[7] == -1
    assert adjusted_rand_score(y, labels) > 0.99


def test_dask_work_is_done_in_the_worker_processes(client, X):
    with client.as_current():
        source = as_source(da.from_array(X, chunks=(3000, -1)))
        (processes,) = source.total(lambda chunk: ([os.getpid()],))
    assert processes
    assert set(processes) <= set(client.run(os.getpid).values()) - {os.getpid()}


def test_a_dask_frame_gives_the_model_of_the_array(client, model, X):
    frame = dd.from_pandas(pd.DataFrame(X, columns=NAMES), npartitions=5)
    with client.as_current():
        spread = fit(frame)
        probabilities = spread.predict_proba(frame[["b", "c", "a"]])
        assert isinstance(probabilities, da.Array)
        np.testing.assert_allclose(probabilities.compute(), model.predict_proba(X), atol=1e-8)
        np.testing.assert_array_equal(spread.labels_.compute(), model.labels_)


def test_compare_runs_in_the_worker_processes(client, X):
    with client.as_current(), joblib.parallel_config(backend="dask", client=client):
        result = ec.compare(
            X[::200],
            strategies=["kmeans"],
            distances=["euclidean"],
            normalisers=["minmax"],
            n_clusters=3,
            runs=3,
            scores={"process": lambda model, X, y: os.getpid()},
        )
    assert set(result.runs["process"]) <= set(client.run(os.getpid).values())


def test_a_worker_killed_while_refining_changes_nothing(client, model, X, tmp_path):
    parent = os.getpid()

    def read(block, block_id=None):
        """The worker that reads the middle block for the second time dies."""
        if block_id == (2, 0) and os.getpid() != parent:
            with (tmp_path / "readers").open("a") as readers:
                print(os.getpid(), file=readers)
            if len((tmp_path / "readers").read_text().split()) == 2:
                os._exit(1)
        return block

    with client.as_current():
        labels = fit(da.from_array(X, chunks=(9000, -1)).map_blocks(read, meta=X[:0])).labels_
        np.testing.assert_array_equal(labels.compute(), model.labels_)
    _, killed, successor, *_ = map(int, (tmp_path / "readers").read_text().split())
    assert killed != successor
    assert killed not in client.run(os.getpid).values()
