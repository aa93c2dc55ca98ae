"""Time every public call and command at a usual size, and at ten times each of its dimensions.

    python -m benchmarks.calls [PATTERN ...]    # such as "plot.*" or "read.csv"

A cell is processor seconds on one thread, after compilation, and the growth over the usual size.
Each call runs in a fork of its own, so that it finds nothing worked out by another. Linux only.
"""

import argparse
import contextlib
import cProfile
import inspect
import io
import multiprocessing
import pickle
import pstats
import runpy
import signal
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import evoclust as ec
from benchmarks.scale import peak_mb
from evoclust import cli, tables

AXES = {"rows": 2000, "columns": 10, "levels": 5, "clusters": 5}
PLUGINS = Path(__file__).parents[1] / "examples" / "plugins"
#: The inputs that have categories, for which alone the levels matter.
MIXED = {"frame", "mixed", "csv", "gz", "parquet", "xlsx", "table", "saved"}


def fit(X: Any, k: int | None = None, hints: Any = None, **settings: Any) -> Any:
    return ec.EvoClust(k, random_state=0, n_jobs=1, **settings).fit(X, **hints or {})


def given(make: Callable[..., Any]) -> Any:
    """An input that is made once, from the inputs that the function's parameters name."""
    return cached_property(lambda inputs: make(*inputs.of(make)))


def written(name: str, write: Callable[[Inputs, Path], Any]) -> Any:
    return cached_property(lambda inputs: (write(inputs, path := inputs.out / name), path)[1])


@dataclass
class Inputs:
    """Blobs that barely touch, in each form that a call takes, and models of them."""

    rows: int
    columns: int
    levels: int
    clusters: int
    folder: Path

    def of(self, function: Callable[..., Any]) -> list[Any]:
        return [getattr(self, name) for name in inspect.signature(function).parameters]

    @property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @cached_property
    def X(self) -> np.ndarray:
        rng, d = np.random.default_rng(1), self.columns
        centres = rng.normal(0, 8 * self.k ** (1 / d) / d**0.5, (self.k, d))
        return centres[self.y] + rng.standard_normal((self.rows, d))

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Three columns in ten are categories, whose likeliest level goes with the blob."""
        frame, rng = pd.DataFrame(self.X.round(4)).add_prefix("x"), self.rng
        for name in frame.columns[: self.columns * 3 // 10]:
            own, other = (rng.integers(self.levels, size=n) for n in (self.k, self.rows))
            codes = np.where(rng.random(self.rows) < 0.6, own[self.y], other)
            frame[name] = [f"level{code}" for code in codes]
        return frame

    out = given(lambda folder: Path(tempfile.mkdtemp(dir=folder)))
    k = given(lambda clusters: clusters)
    y = given(lambda rng, rows, k: rng.permutation(rows) % k)
    holed = given(lambda rng, X: np.where(rng.random(X.shape) < 0.1, np.nan, X))
    counts = given(lambda rng, y, k, columns: _words(rng, y, k, 200 * columns))
    # Ten times the cells, as for the other inputs.
    distances = given(lambda X: cdist(*[X[: int((500 * len(X)) ** 0.5)]] * 2))
    places = given(lambda rng, y, k: rng.uniform(-70, 70, (k, 2))[y] + rng.normal(size=(len(y), 2)))
    model = given(lambda X: fit(X))
    mixed = given(lambda frame: fit(frame))
    kmeans = given(lambda X, k: fit(X, k, strategy="kmeans"))
    grown = given(lambda X, k: fit(X, k, strategy="growing"))
    som = given(lambda X, k: fit(X, k, strategy="som"))
    gas = given(lambda X: fit(X, strategy="growing_neural_gas"))
    front = given(lambda X: _evolved(X, objective=["description_length", "sse"], generations=1))
    result = given(lambda X, y, k: _compared(X, y, strategies=["kmeans", "som"], n_clusters=k))
    study = given(lambda X, y, k: _study(X, y, k))
    csv = written("in.csv", lambda it, path: it.frame.to_csv(path, index=False))
    gz = written("in.csv.gz", lambda it, path: it.frame.to_csv(path, index=False))
    numbers = written("numbers.csv", lambda it, path: np.savetxt(path, it.X, "%.4f", ","))
    aligned = written("aligned.txt", lambda it, path: np.savetxt(path, it.X, "%10.4f"))
    money = written("money.tsv", lambda it, path: np.savetxt(path, it.X + 99, "$%.2f", "\t"))
    parquet = written("in.parquet", lambda it, path: it.frame.to_parquet(path))
    xlsx = written("in.xlsx", lambda it, path: it.frame.to_excel(path, index=False))
    npy = written("in.npy", lambda it, path: np.save(path, it.X))
    npz = written("in.npz", lambda it, path: sparse.save_npz(path, it.counts))
    saved = written("in.evoclust", lambda it, path: ec.save(fit(it.frame), path))
    table = given(lambda csv: tables.read(csv))


def _words(rng: np.random.Generator, y: np.ndarray, k: int, d: int) -> Any:
    """Forty words to a row, half of them from its topic's own."""
    topics, noise = rng.integers(d, size=(k, 30)), rng.integers(d, size=(len(y), 20))
    words = np.hstack([topics[y[:, None], rng.integers(30, size=noise.shape)], noise]).ravel()
    return sparse.csr_array((np.ones(len(words)), (np.arange(len(words)) // 40, words)))


def _evolved(X: Any, k: int | None = None, **settings: Any) -> Any:
    return fit(X, k, strategy=ec.MessyGA(**settings))


def _compared(X: Any, y: Any = None, runs: int = 3, **settings: Any) -> Any:
    return ec.compare(X, y, runs=runs, random_state=0, n_jobs=1, **settings)


def _study(X: np.ndarray, y: np.ndarray, k: int) -> Any:
    sets = {str(i): (X[i::4], y[i::4]) for i in range(4)}
    return _compared(sets, strategies=["kmeans", "som", "neural_gas"], n_clusters=k)


def _pairs(y: np.ndarray) -> dict[str, Any]:
    pairs = np.arange(len(y) // 10 * 2).reshape(-1, 2)
    is_same = y[pairs[:, 0]] == y[pairs[:, 1]]
    return {"must_link": pairs[is_same], "cannot_link": pairs[~is_same]}


def _streamed(X: np.ndarray, k: int, strategy: str) -> None:
    model = ec.EvoClust(k, strategy, random_state=0, n_jobs=1)
    for batch in np.array_split(X, 4):
        model.partial_fit(batch)


def _write(table: tables.Table, path: Path) -> None:
    tables.Labelled(table, path).write(lambda block: (0, 0.5, False))


def _drawn(axes: Any) -> None:
    axes.figure.savefig(io.BytesIO())


def _command(*words: Any) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        cli.main([*map(str, words), "--traceback"])


def _calls() -> dict[str, Callable[..., Any]]:
    """By name, each call as a function of the inputs that its parameters name."""

    def by_strategy(name: str) -> dict[str, Any]:
        calls = {
            f"fit.{name}": lambda X: fit(X, strategy=name),
            f"fit.{name}.k": lambda X, k: fit(X, k, strategy=name),
        }
        if hasattr(ec.EvoClust(strategy=name), "partial_fit"):
            calls[f"partial_fit.{name}"] = lambda X, k: _streamed(X, k, name)
        return calls

    def by_setting(setting: str, name: str) -> dict[str, Any]:
        return {f"{setting}.{name}": lambda X: fit(X - X.min(), **{setting: name})}

    def by_method(name: str) -> dict[str, Any]:
        return {
            name: lambda model, X: getattr(model, name)(X),
            f"{name}.mixed": lambda mixed, frame: getattr(mixed, name)(frame),
        }

    def by_attribute(name: str) -> dict[str, Any]:
        return {name: lambda model: getattr(model, name)}

    def by_suffix(name: str) -> dict[str, Any]:
        return {f"write.{name}": lambda table, out: _write(table, out / f"out.{name}")}

    names, plots = ec.available(), ec.plots
    methods = ("predict", "predict_proba", "score", "judge", "transform", "normalise")
    attributes = ("cluster_centers_", "feature_importances_", "stability_", "history_")
    groups = [
        *map(by_strategy, names["strategies"]),
        *(by_setting("normaliser", name) for name in names["normalisers"]),
        *(by_setting("distance", name) for name in ("manhattan", "cosine", "gower", "lorentzian")),
        *map(by_method, (*methods, "profile", "rules")),
        *map(by_attribute, (*attributes, "alternatives_", "hall_of_fame_", "linkage_")),
        *map(by_suffix, ("csv", "csv.gz", "parquet", "xlsx")),
    ]
    return {name: call for group in groups for name, call in group.items()} | {
        "orders.diagonal": lambda X: fit(X, orders=["diagonal"]),
        "input.mixed": lambda frame: fit(frame),
        "input.missing": lambda holed: fit(holed),
        "input.weighted": lambda X, y: fit(X, hints={"sample_weight": 1 + y % 3}),
        "input.sparse": lambda counts: fit(counts),
        "input.precomputed": lambda distances: fit(distances, distance="precomputed"),
        "input.haversine": lambda places: fit(places, distance="haversine"),
        "input.npy": lambda npy: fit(npy),
        "min_cluster_size": lambda X: fit(X, min_cluster_size=0.1),
        "objective.sse": lambda X, k: _evolved(X, k, objective="sse"),
        "objective.silhouette": lambda X: _evolved(X, objective="silhouette"),
        "objective.connectivity": lambda X: _evolved(X, objective="connectivity"),
        "objective.front": lambda X: _evolved(X, objective=["description_length", "sse"]),
        "constraints.pairs": lambda X, y: fit(X, hints=_pairs(y)),
        "constraints.labels": lambda X, y, rng: fit(
            X, hints={"partial_labels": np.where(rng.random(len(y)) < 0.1, y, -1)}
        ),
        "predict.missing": lambda model, holed: model.predict(holed),
        "stability_.kmeans": lambda kmeans: kmeans.stability_,
        "summary": lambda model: model.summary(),
        "summary.mixed": lambda mixed: mixed.summary(),
        "sample": lambda model, rows: model.sample(rows),
        "sample.mixed": lambda mixed, rows: mixed.sample(rows),
        "denormalise": lambda mixed, frame: mixed.denormalise(mixed.normalise(frame)),
        "cut": lambda model, X: model.cut(model.n_clusters_ + 3).predict(X),
        "cut.kmeans": lambda kmeans, X: kmeans.cut(2).summary(),
        "save": lambda mixed, out: ec.save(mixed, out / "out.evoclust"),
        "save.kmeans": lambda kmeans, out: ec.save(kmeans, out / "out.evoclust"),
        "load": lambda saved: ec.load(saved),
        "pickle": lambda model: pickle.dumps(model),
        "compare": lambda X, y: _compared(X, y, runs=1),
        "compare.kmeans": lambda X, y, k: _compared(X, y, 10, strategies="kmeans", n_clusters=k),
        "compare.summary": lambda result: (result.summary(), result.confusion()),
        "compare.study": lambda study: (study.ranks(), study.friedman(), study.to_latex()),
        "misassigned": lambda y: (ec.misassigned(y, y[::-1]), ec.class_recovery(y, y[::-1])),
        "neighbour_agreement": lambda X, y: ec.neighbour_agreement(X, y),
        "plot.clusters": lambda model, X: _drawn(plots.clusters(model, X)),
        "plot.clusters.mixed": lambda mixed, frame: _drawn(plots.clusters(mixed, frame)),
        "plot.clusters.tsne": lambda model, X: _drawn(plots.clusters(model, X, embed=True)),
        "plot.history": lambda model: _drawn(plots.history(model)),
        "plot.alternatives": lambda model: _drawn(plots.alternatives(model)),
        "plot.tree": lambda model: _drawn(plots.tree(model)),
        "plot.growth_tree": lambda grown: _drawn(plots.growth_tree(grown)),
        "plot.u_matrix": lambda som: _drawn(plots.u_matrix(som)),
        "plot.graph": lambda gas, X: _drawn(plots.graph(gas, X)),
        "plot.comparison": lambda result: _drawn(plots.comparison(result)),
        "plot.critical_difference": lambda study: _drawn(plots.critical_difference(study)),
        "plot.pareto_front": lambda front: _drawn(plots.pareto_front(front)),
        "plot.picture": lambda model, X, out: plots.picture(model, X, out / "out.svg"),
        "plot.report": lambda mixed, frame, out: plots.report(mixed, frame, out / "out.html"),
        "read.csv": lambda csv: tables.read(csv).frame(),
        "read.csv.gz": lambda gz: tables.read(gz).frame(),
        "read.numbers": lambda numbers: tables.read(numbers).frame(),
        "read.aligned": lambda aligned: tables.read(aligned).frame(),
        "read.money": lambda money: tables.read(money).frame(),
        "read.parquet": lambda parquet: tables.read(parquet).frame(),
        "read.xlsx": lambda xlsx: tables.read(xlsx).frame(),
        "read.npy": lambda npy: tables.read(npy).frame(),
        "read.npz": lambda npz: tables.read(npz).matrix,
        "cli.fit": lambda csv, out: _command("fit", csv, "--rules", "--out", out / "out.csv"),
        "cli.fit.json": lambda npz: _command("fit", npz, "--json"),
        "cli.predict": lambda saved, csv: _command("predict", saved, csv),
        "cli.compare": lambda csv: _command(
            "compare", csv, "--strategies=kmeans", "--runs=2", "--jobs=1"
        ),
        "cli.demo": lambda: _command("demo"),
        "cli.plugins": lambda: _command("plugins"),
    }


def measure(call: Callable[..., Any], inputs: Inputs, options: argparse.Namespace) -> Any:
    """Seconds and megabytes of growth, or words for why there are none."""
    arguments, context = inputs.of(call), multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)

    def work() -> None:
        signal.setitimer(signal.ITIMER_PROF, options.limit)  # its signal ends the process
        if options.profile:  # or interrupts the call, so that its profile can be shown
            signal.signal(signal.SIGPROF, signal.default_int_handler)
        profiler, before, start = cProfile.Profile(), peak_mb(), time.process_time()
        try:
            profiler.runcall(call, *arguments) if options.profile else call(*arguments)
            theirs.send((time.process_time() - start, peak_mb() - before))
        except ValueError as error:
            theirs.send(f"refused: {error}")
        except KeyboardInterrupt:
            theirs.send(f"over {options.limit:g}")
        if options.profile:
            pstats.Stats(profiler).strip_dirs().sort_stats("cumtime").print_stats(options.profile)

    (process := context.Process(target=work)).start()
    process.join()
    if ours.poll():
        return ours.recv()
    return f"over {options.limit:g}" if process.exitcode == -signal.SIGPROF else "FAILED"


def row(call: Callable[..., Any], sizes: dict[str, Inputs], options: argparse.Namespace) -> str:
    needs = set(inspect.signature(call).parameters)
    with contextlib.suppress(ValueError):  # loads the libraries and the kernels
        call(*sizes["warm"].of(call))
    cells, notes, usual, most = [], set(), None, 0.0
    for axis in options.axes:
        if (axis == "levels" and not needs & MIXED) or (axis != "usual" and not needs):
            cells.append("")
        elif isinstance(found := measure(call, sizes[axis], options), str):
            cells.append(found.partition(":")[0])
            notes.add(found.partition(":")[2][:80])
        else:
            cells.append(f"{found[0]:.3f}" + (f" {found[0] / usual:4.1f}x" if usual else ""))
            usual, most = found[0] if axis == "usual" else usual, max(most, found[1])
    return "".join(f"{cell:>15}" for cell in cells) + f"{most:>7.0f}" + "".join(notes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calls", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    for axis, size in AXES.items():
        parser.add_argument(f"--{axis}", type=int, default=size, help=f"usually {size}")
    parser.add_argument("--axes", nargs="+", choices=["usual", *AXES], default=["usual", *AXES])
    parser.add_argument("--limit", type=float, default=30, help="seconds for one call")
    parser.add_argument("--profile", type=int, metavar="N", help="show the N costliest functions")
    options = parser.parse_args()
    matplotlib.use("agg")
    warnings.simplefilter("ignore")
    for path in sorted(PLUGINS.glob("*.py")):  # a user's own, in plain NumPy
        ec.register(type(path.stem, (), runpy.run_path(str(path))))
    calls = {n: c for n, c in _calls().items() if any(fnmatch(n, p) for p in options.patterns)}
    if not calls:
        parser.error(f"no call matches; they are {' '.join(_calls())}")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        usual = Inputs(**{axis: getattr(options, axis) for axis in AXES}, folder=Path(folder))
        sizes = {axis: replace(usual, **{axis: 10 * getattr(usual, axis)}) for axis in AXES}
        sizes |= {"usual": usual, "warm": Inputs(300, 12, 3, 3, usual.folder)}
        print(*(f"{getattr(usual, axis):,} {axis}" for axis in AXES), sep=", ")
        heads = (axis if axis == "usual" else f"10x {axis}" for axis in options.axes)
        print(" " * 32 + "".join(f"{head:>15}" for head in heads) + "     MB", flush=True)
        for name, call in calls.items():
            print(f"{name:<32}{row(call, sizes, options)}", flush=True)


if __name__ == "__main__":
    main()
