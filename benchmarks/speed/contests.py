"""The work that is timed. Each contest lists its cases, ours beside the peer's."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import minmax_scale

import evoclust as ec
from benchmarks import scale
from benchmarks.quality import peers, suite
from evoclust_plugins import HON, SOM, GrowingNeuralGas, KMeans, NeuralGas
from tests.higher_order import twins as hon_twins
from tests.networks import twins


class Case(NamedTuple):
    """`check` takes both results and says in a few words how they compare."""

    label: str
    ours: Callable[[], Any]
    peer: Callable[[], Any] | None = None
    check: Callable[[Any, Any], str] | None = None


class Targets(NamedTuple):
    """The least ratios to the peer: of summed times, their geometric mean, and that of any case."""

    total: float | None = None
    mean: float | None = None
    least: float | None = None


class Contest(NamedTuple):
    """With no peer, the `target` is the most seconds.

    The best of `repeats` timings counts, after a run that warms up; 0 is one cold timing.
    A peer's `package` is no dependency of ours, and without it the contest is skipped.
    """

    work: str
    peer: str | None
    target: Targets | float
    cases: Callable[[Namespace], list[Case]]
    repeats: int = 3
    needs_data: bool = False
    in_process: bool = True
    package: str | None = None


def _fit(X, k=None, **settings):
    return ec.EvoClust(k, random_state=0, **settings).fit(X)


def _unscaled(X, k, strategy):
    return partial(_fit, X, k, strategy=strategy, normaliser="none")


def _labels(X, k=None):
    return _fit(X, k).labels_


def _suite(peer, k_given, options):
    def case(data_set):
        def check(*labels):
            return "ARI {:.2f} and {:.2f}".format(*(data_set.score(y, k_given) for y in labels))

        ours = partial(_labels, data_set.X, data_set.k if k_given else None)
        return Case(data_set.name, ours, partial(peer, data_set), check)

    return list(map(case, suite.load(options.data_dir)))


def _on_suite(peer, name, target, k_given=False, package=None):
    work = f"default fit, k {'given' if k_given else 'unknown'}, the scored sets"
    return Contest(work, name, target, partial(_suite, peer, k_given), 1, True, package=package)


def _scaled(data_set):
    return minmax_scale(data_set.X) if data_set.group == "tables" else data_set.X


def _hdbscan(data_set):
    return cluster.HDBSCAN(min_cluster_size=15, copy=True).fit_predict(_scaled(data_set))


def _genie(data_set):
    from genieclust import Genie

    return Genie(n_clusters=data_set.k).fit_predict(_scaled(data_set))


def _lumbermark(data_set):
    from lumbermark import Lumbermark

    return Lumbermark(n_clusters=data_set.k).fit_predict(_scaled(data_set))


def _with_restarts(label, X, y, k):
    def check(ours, theirs):
        return f"ARI {ari(y, ours):.3f} and {ari(y, theirs):.3f}"

    peer = partial(cluster.KMeans(k, n_init=10, random_state=0).fit_predict, X)
    return Case(label, partial(_labels, X, k), peer, check)


def _birch(options):
    stems = [Path(options.data_dir, "suite/sipu", name) for name in ("birch1", "birch2")]
    return [
        _with_restarts(at.name, np.loadtxt(f"{at}.data.gz"), np.loadtxt(f"{at}.labels0.gz"), 100)
        for at in stems
    ]


def _hundreds(options):
    return [_with_restarts("", *make_blobs(20_000, 10, centers=500, random_state=0), 500)]


def _predict(n, options):
    cases = []
    for d, k in ((2, 3), (10, 10), (50, 5), (2, 30), (10, 100)):
        X = make_blobs(5000 + n, d, centers=k, center_box=(-50, 50), random_state=0)[0]
        frame = pd.DataFrame(X).add_prefix("x")
        for kind, table in {"array": X, "frame": frame}.items():
            old, new = table[:-n], table[-n:]
            models = _fit(old, k), GaussianMixture(k, random_state=0).fit(old)
            calls = (partial(model.predict, new) for model in models)
            cases.append(Case(f"{kind}, d = {d}, k = {k}", *calls))
    return cases


def _million(options):
    X, y = scale.blobs(1_000_000)
    peer = partial(GaussianMixture(scale.N_BLOBS, random_state=0).fit, X)

    def check(ours, theirs):
        return f"ARI {ari(y, ours):.4f} and {ari(y, theirs.predict(X)):.4f}"

    return [Case("", partial(_labels, X), peer, check)]


def _kmeans(n, options):
    def check(ours, theirs):
        same = (ours.labels_ == theirs.labels_).mean()
        return f"{theirs.n_iter_} iterations, {same:.2%} same labels"

    cases = []
    for d in (2, 16, 64):
        uniform = np.random.default_rng(0).random((n, d))
        for kind, k in product(("blobs", "uniform"), (6, 20, 100)):
            X = uniform if kind == "uniform" else make_blobs(n, d, centers=k, random_state=0)[0]
            settings = {"init": X[:k], "n_init": 1, "tol": 0}
            peer = partial(cluster.KMeans(k, **settings).fit, X)
            ours = _unscaled(X, k, KMeans(**settings))
            cases.append(Case(f"{kind}, d = {d}, k = {k}", ours, peer, check))
    return cases


def _som(options):
    from minisom import MiniSom

    X, steps = make_blobs(10_000, 20, centers=10, random_state=0)[0], 100_000
    new_peer = partial(MiniSom, 10, 10, 20, sigma=3, learning_rate=0.6, random_seed=0)
    decay = {"rate": 0.6, "final_rate": 0.2, "radius": 3, "final_radius": 1, "decay": "inverse"}
    strategy = SOM((10, 10), steps, init=new_peer().get_weights(), shuffle=False, **decay)

    def peer():
        som = new_peer()
        som.train(X, steps)
        return som.get_weights().reshape(100, 20)

    return [Case("", _unscaled(X, 10, strategy), peer, _same_nodes)]


def _same_nodes(model, nodes):
    return f"nodes differ by {np.abs(model.solution_.centres - nodes).max():.0e}"


def _minkowski(options):
    X = np.random.default_rng(0).random((60_000, 20))
    Y = np.random.default_rng(1).random((6, 20))

    def check(ours, theirs):
        return f"values differ by {np.abs(ours / theirs - 1).max():.0e}"

    ours = partial(ec.Minkowski(0.3).pairwise, X, Y)
    return [Case("", ours, partial(cdist, X, Y, "minkowski", p=0.3), check)]


def _stream(steps):
    X = make_blobs(5000, 10, centers=10, random_state=0)[0]
    return X, X[np.random.default_rng(0).integers(len(X), size=steps)]


def _neural_gas(options):
    X, rows = _stream(100_000)
    ours = _unscaled(X, 10, NeuralGas(len(rows), init=X[:10]))
    return [Case("", ours, partial(twins.neural_gas, rows, X[:10]))]


def _growing_neural_gas(options):
    X, rows = _stream(100_000)
    ours = _unscaled(X, None, GrowingNeuralGas(50, len(rows), init=X[:2]))
    return [Case("", ours, partial(twins.growing_neural_gas, rows, X[:2], 50))]


def _hon(options):
    X, k, epochs = make_blobs(1000, 4, centers=3, random_state=0)[0], 3, 30

    def peer():
        phi, degrees = hon_twins.lift(X, 2)
        start = np.array([phi[first::k].T @ phi[first::k] for first in range(k)])
        cost = partial(hon_twins.repaired_cost, degrees=degrees)
        visits = np.tile(np.arange(len(X)), epochs)
        return hon_twins.compete(phi, np.ones(len(X)), visits, start, cost)

    return [Case("", _unscaled(X, k, HON(order=2, epochs=epochs, init="random")), peer)]


def _iris(options):
    return [Case("", partial(_fit, load_iris().data))]


def _s1(options):
    return [Case("", partial(_fit, np.loadtxt(Path(options.data_dir, "suite/sipu/s1.data.gz"))))]


def _python(folder, *arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")


_SCRIPT = """
import pandas as pd
from sklearn.cluster import KMeans

table = pd.read_csv("big.csv")
table["cluster"] = KMeans(10, random_state=0).fit_predict(table)
table.to_csv("peer.csv", index=False)
"""


def _csv(options):
    scratch = tempfile.TemporaryDirectory()  # lasts as long as `check`, which refers to it
    X, y = scale.blobs(1_000_000)
    np.savetxt(
        Path(scratch.name, "big.csv"), X, "%.6f", ",", header=",".join("abcdefghij"), comments=""
    )

    def check(*_):
        copies = (pd.read_csv(Path(scratch.name, name)) for name in ("out.csv", "peer.csv"))
        return "ARI {:.4f} and {:.4f}".format(*(ari(y, copy["cluster"]) for copy in copies))

    ours = partial(_python, scratch.name, "-m", "evoclust", "fit", "big.csv", "--out", "out.csv")
    return [Case("", ours, partial(_python, scratch.name, "-c", _SCRIPT), check)]


def _command(work, most_seconds, arguments, cold=False):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "iris.csv")
            np.savetxt(table, load_iris().data, "%.1f", ",", header="a,b,c,d", comments="")
            variables = {"NUMBA_CACHE_DIR": folder} if cold else {}
            _python(folder, "-m", "evoclust", *arguments, **variables)

    repeats = 0 if cold else 2
    return Contest(work, None, most_seconds, lambda _: [Case("", run)], repeats, in_process=False)


_PLAIN = "a NumPy loop"
_FIT_IRIS = ["fit", "iris.csv", "--seed", "0"]
_RESTARTS, _MIXTURE = "KMeans, 10 starts", "GaussianMixture"
CONTESTS = {
    "suite": _on_suite(peers.gmm_bic, "gmm_bic", Targets(total=4, mean=2)),
    "hdbscan": _on_suite(_hdbscan, "HDBSCAN", Targets()),
    "genie": _on_suite(_genie, "Genie", Targets(), True, "genieclust"),
    "lumbermark": _on_suite(_lumbermark, "Lumbermark", Targets(), True, "lumbermark"),
    "million": Contest("default fit, k unknown, 1,000,000 x 10", _MIXTURE, Targets(8), _million, 2),
    "birch": Contest("birch1 and birch2, k given", _RESTARTS, Targets(least=2), _birch, 1, True),
    "hundreds": Contest("20,000 x 10, k = 500 given", _RESTARTS, Targets(1), _hundreds, 1),
    "predict-one": Contest("predict, 1 row", _MIXTURE, Targets(least=1), partial(_predict, 1), 200),
    "predict": Contest(
        "predict, 1,000 rows", _MIXTURE, Targets(least=1), partial(_predict, 1000), 50
    ),
    "csv": Contest(
        "evoclust fit big.csv --out, 1,000,000 x 10",
        "pandas, KMeans",
        Targets(1),
        _csv,
        2,
        in_process=False,
    ),
    "kmeans": Contest(
        "K-means, 100,000 rows",
        "scikit-learn",
        Targets(mean=3, least=1.5),
        partial(_kmeans, 100_000),
        1,
    ),
    "kmeans-small": Contest(
        "K-means, 2,000 rows", "scikit-learn", Targets(mean=1), partial(_kmeans, 2000), 10
    ),
    "som": Contest("10 x 10 SOM, d = 20, 100,000 steps", "MiniSom", Targets(15), _som, 2),
    "minkowski": Contest("Minkowski p = 0.3, 60,000 x 6 x 20", "cdist", Targets(4), _minkowski, 5),
    "ng": Contest(
        "neural gas, 10 nodes, d = 10, 100,000 steps", _PLAIN, Targets(20), _neural_gas, 2
    ),
    "gng": Contest(
        "GNG, 50 nodes, d = 10, 100,000 steps", _PLAIN, Targets(20), _growing_neural_gas, 2
    ),
    "hon": Contest("HON, 3 of order 2, d = 4, 30,000 steps", _PLAIN, Targets(20), _hon, 2),
    "iris": Contest("default fit, Iris", None, 1, _iris),
    "s1": Contest("default fit, sipu/s1", None, 5, _s1, 2, True),
    "help": _command("evoclust --help", 0.3, ["--help"]),
    "start": _command("evoclust fit iris.csv", 2, _FIT_IRIS),
    "first-run": _command("the same, with nothing compiled", 30, _FIT_IRIS, cold=True),
}
