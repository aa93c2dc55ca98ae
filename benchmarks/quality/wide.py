"""Embeddings, images and cells: ``python -m benchmarks.quality.wide --data-dir DIR``.

"quality" scores the ten sets beside the recorded peers, "halves" predicts rows that were held out,
and "speed" and "long" race UMAP + HDBSCAN and EVoC, if umap-learn and evoc are installed.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import evoclust as ec

Sets = dict[str, tuple[np.ndarray, np.ndarray]]

#: The defaults were tuned on the other six.
HELD_OUT = ("isolet", "optdigits", "orl", "stackoverflow")


def load(data_dir: Path) -> Sets:
    sets = {}
    for path in sorted((data_dir / "wide").glob("*.npz")):
        with np.load(path) as file:
            sets[path.stem] = file["X"].astype(np.float32), file["y"]
    if not sets:
        raise SystemExit(f"no data sets under {data_dir / 'wide'}")
    return sets


def topics(n: int, d: int = 384, k: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors about `k` directions, with twice as much noise as signal."""
    rng = np.random.default_rng(0)
    truth, X = rng.integers(k, size=n), 2 * rng.standard_normal((n, d), np.float32)
    X += rng.standard_normal((k, d), np.float32)[truth]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, truth


def _quality(sets: Sets, options: argparse.Namespace) -> None:
    rows = []
    for (name, (X, y)), k_given, seed in product(sets.items(), (True, False), options.seeds):
        model = ec.EvoClust(len(set(y)) if k_given else None, random_state=seed).fit(X)
        rows.append((k_given, name, adjusted_rand_score(y, model.labels_), model.n_clusters_))
    runs = pd.DataFrame(rows, columns=["k_given", "dataset", "evoclust", "k"])
    peers = pd.read_csv(options.data_dir / "real_peers.csv").query("group == 'wide'")
    for k_given, own in runs.groupby("k_given"):
        theirs = peers[peers["k_given"] == k_given].pivot(
            index="dataset", columns="peer", values="ari"
        )
        table = own.groupby("dataset")[["k", "evoclust"]].mean()
        table = table.join(theirs.assign(best_peer=theirs.max(axis=1)))
        _show(f"ARI, k {'given' if k_given else 'unknown'}", table)


def _halves(sets: Sets, options: argparse.Namespace) -> None:
    rows = []
    for (name, (X, y)), k_given, seed in product(sets.items(), (True, False), options.seeds):
        halves = np.array_split(np.random.default_rng(seed).permutation(len(X)), 2)
        model = ec.EvoClust(len(set(y)) if k_given else None, random_state=seed).fit(X[halves[0]])
        fitted, held = (adjusted_rand_score(y[each], model.predict(X[each])) for each in halves)
        mode = "k given" if k_given else "k unknown"
        rows.append((name, mode, fitted, held, fitted - held))
    runs = pd.DataFrame(rows, columns=["dataset", "mode", "fitted", "held out", "loss"])
    _show("ARI on halves", runs.groupby(["dataset", "mode"]).mean().unstack("mode"))


def _evoclust(X: np.ndarray) -> np.ndarray:
    return ec.EvoClust(random_state=0).fit_predict(X)


def _evoc(X: np.ndarray) -> np.ndarray:
    from evoc import EVoC

    return EVoC().fit_predict(X)


def _umap_hdbscan(X: np.ndarray) -> np.ndarray:
    from sklearn.cluster import HDBSCAN
    from umap import UMAP

    points = UMAP(n_components=5, min_dist=0, metric="cosine").fit_transform(X)
    return HDBSCAN(min_cluster_size=10, copy=True).fit_predict(points)


def _race(sets: Sets, peers: dict[str, Callable]) -> pd.DataFrame:
    """Seconds, after a fit of each that is long enough to have compiled all its kernels."""
    methods = {"evoclust": _evoclust}
    for module, method in peers.items():
        if find_spec(module):
            methods[method.__name__[1:]] = method
        else:
            print(f"{module} is not installed")
    found, warm_up = {}, topics(5000)[0]
    for name, method in methods.items():
        with warnings.catch_warnings(action="ignore"):
            method(warm_up)
            for dataset, (X, y) in sets.items():
                began = np.array([time.perf_counter(), time.process_time()])
                labels = method(X)
                seconds, cpu = [time.perf_counter(), time.process_time()] - began
                ari = adjusted_rand_score(y, labels)
                found[name, dataset] = {"seconds": seconds, "CPU": cpu, "ARI": ari}
    return pd.DataFrame(found).T


def _speed(sets: Sets, options: argparse.Namespace) -> None:
    times = _race(sets, {"evoc": _evoc, "umap": _umap_hdbscan}).drop(columns="ARI")
    print("k unknown, all sets together", times.groupby(level=0).sum().round(2), sep="\n")


def _long(sets: Sets, options: argparse.Namespace) -> None:
    X, truth = topics(100_000)
    print(_race({"100,000 x 384": (X, truth)}, {"evoc": _evoc}).round(2))
    tracemalloc.start()
    _evoclust(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"evoclust's peak beside the input: {peak / X.nbytes:.2f} times the input")


def _show(title: str, table: pd.DataFrame) -> None:
    is_held = table.index.isin(HELD_OUT)
    means = {"tuning": table[~is_held], "held out": table[is_held], "all": table}
    table = pd.concat([table, pd.DataFrame({name: each.mean() for name, each in means.items()}).T])
    print(title, table.round(3).to_string(), sep="\n", end="\n\n", flush=True)


def main() -> None:
    parts = {"quality": _quality, "halves": _halves, "speed": _speed, "long": _long}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="wide/ and real_peers.csv")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    options = parser.parse_args()
    sets = load(options.data_dir)
    for part in options.parts:
        parts[part](sets, options)


if __name__ == "__main__":
    main()
