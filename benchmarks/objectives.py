"""The figures of the manual on objectives, constraints and the time that `compare` takes.

python -m benchmarks.objectives {sse,silhouette,constraints} --data-dir DIR
python -m benchmarks.objectives compare
"""

import argparse
import os
import time

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from threadpoolctl import threadpool_limits

import evoclust as ec
from benchmarks.quality import suite

#: For each set, k and the lower sum of squares of two peers on min-max scaled columns:
#: breathing K-means (`bkmeans`), and two seconds of scikit-learn's restarts.
PEERS = {
    "sipu/a3": (50, 6.9916),
    "sipu/d31": (31, 4.8800),
    "sipu/s4": (100, 3.1345),
    "uci/yeast": (40, 31.669),
    "uci/statlog": (50, 115.28),
    "uci/ionosphere": (30, 266.12),
    "uci/glass": (20, 6.5703),
    "uci/ecoli": (25, 8.6259),
}
SECONDS = 2.0


def sum_of_squares(model, X):
    Z = pd.DataFrame(model.normalise(X))
    return float(((Z - Z.groupby(model.labels_).transform("mean")) ** 2).sum().sum())


def sse(data_set, seed):
    """Two seconds of evolution against the peers, and against restarts of our K-means."""
    if data_set.name not in PEERS:
        return None
    (k, peer), X = PEERS[data_set.name], data_set.X

    def fit(strategy):
        start = time.process_time()
        model = ec.EvoClust(k, strategy, normaliser="minmax", random_state=seed, n_jobs=1).fit(X)
        return sum_of_squares(model, X), time.process_time() - start

    fit(ec.MessyGA(objective="sse", max_time=0.1))  # loads the kernels
    ours, seconds = fit(ec.MessyGA(objective="sse", max_time=SECONDS))
    each = min(fit("kmeans:n_init=10")[1] for _ in range(2)) / 10
    restarts = fit(f"kmeans:n_init={round(SECONDS / each)}")[0]
    return {
        "sse": ours,
        "% over peers": 100 * (ours / peer - 1),
        "% over restarts": 100 * (ours / restarts - 1),
        "cpu": seconds,
    }


def silhouette(data_set, seed):
    """A silhouette as a user would write it, against the best K-means for k from 2 to 30."""
    if data_set.group != "tables":
        return None
    start = time.process_time()
    strategy = ec.MessyGA(objective=lambda X, labels: -silhouette_score(X, labels))
    model = ec.EvoClust(strategy=strategy, random_state=seed).fit(data_set.X)
    seconds, Z = time.process_time() - start, model.normalise(data_set.X)
    sweep = [KMeans(k, n_init=10, random_state=seed).fit_predict(Z) for k in range(2, 31)]
    return {
        "ours": silhouette_score(Z, model.labels_),
        "sweep": max(silhouette_score(Z, labels) for labels in sweep),
        "k": model.n_clusters_,
        "cpu": seconds,
    }


def constraints(data_set, seed):
    """With k given: no knowledge, n / 2 random pairs, and a random tenth of the rows labelled."""
    if data_set.group != "tables":
        return None
    X, y, rng = data_set.X, data_set.references[0], np.random.default_rng(seed)
    pairs = np.array([rng.choice(len(X), 2, replace=False) for _ in range(len(X) // 2)])
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    known = rng.permutation(len(X)) < round(len(X) / 10)

    def labels(**knowledge):
        return ec.EvoClust(data_set.k, random_state=seed).fit(X, **knowledge).labels_

    start = time.process_time()
    paired = labels(must_link=pairs[same], cannot_link=pairs[~same])
    partial = labels(partial_labels=np.where(known, y, -1))
    seconds = (time.process_time() - start) / 2
    return {
        "none": adjusted_rand_score(y, labels()),
        "pairs": adjusted_rand_score(y, paired),
        "labels": adjusted_rand_score(y[~known], partial[~known]),
        "cpu": seconds,
    }


def compare():
    """The default comparison of 2,000 rows of 30 columns, with five clusters and with none."""
    tables = {
        "blobs": make_blobs(2000, 30, centers=5, cluster_std=4, random_state=0)[0],
        "noise": np.random.default_rng(0).normal(size=(2000, 30)),
    }
    for name, X in tables.items():
        start = time.perf_counter()
        result = ec.compare(X, random_state=0)
        print(f"{name}: {time.perf_counter() - start:.0f} s", result, sep="\n")


def main():
    figures = {each.__name__: each for each in (sse, silhouette, constraints)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figure", choices=[*figures, "compare"])
    parser.add_argument("--data-dir", default=os.environ.get("EVOCLUST_DATA", "."))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    if options.figure == "compare":
        return compare()
    with threadpool_limits(1):
        rows = {
            (data_set.name, seed): row
            for data_set in suite.load(options.data_dir)
            for seed in options.seeds
            if (row := figures[options.figure](data_set, seed))
        }
    table = pd.DataFrame(rows).T
    print(table.round(4).to_string(), "mean", table.mean().round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main()
