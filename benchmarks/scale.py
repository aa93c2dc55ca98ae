"""Measure how the default fit grows with the table: time, memory, rare clusters and Dask.

    python benchmarks/scale.py [PART ...] [--data-dir DIR]

Each part prints what it measured beside the target. Memory is measured on Linux only.
"""

import argparse
import logging
import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.mixture import GaussianMixture

import evoclust as ec

MB = 2**20
N_BLOBS = 10
BLOCK_ROWS = 50_000


def blocks(n: int, d: int, seed: int = 0, rare: float = 0.0) -> Iterator[tuple[Any, Any]]:
    """Rows of ten unit blobs, with a share `rare` in an eleventh, and the blob of each."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-10, 10, (N_BLOBS + 1, d))
    shares = [(1 - rare) / N_BLOBS] * N_BLOBS + [rare]
    for start in range(0, n, BLOCK_ROWS):
        y = rng.choice(len(centres), min(BLOCK_ROWS, n - start), p=shares)
        yield centres[y] + rng.standard_normal((len(y), d)), y


def blobs(n: int, d: int = 10, seed: int = 0, rare: float = 0.0) -> tuple[Any, Any]:
    X, y = np.empty((n, d)), np.empty(n, np.int8)
    for i, block in enumerate(blocks(n, d, seed, rare)):
        rows = slice(i * BLOCK_ROWS, (i + 1) * BLOCK_ROWS)
        X[rows], y[rows] = block
    return X, y


def fit(X: Any, seed: int = 0, **settings: Any) -> Any:
    return ec.EvoClust(random_state=seed, **settings).fit(X)


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - start


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_mb() -> float:
    """The most memory that this process has held, mapped files included."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def mixture(options: argparse.Namespace) -> None:
    """A million rows, k unknown, against one GaussianMixture told k (target: 2x, ARI no worse)"""
    for seed in range(options.seeds):
        X, y = blobs(1_000_000, seed=seed)
        model, ours = timed(fit, X, seed)
        peer, theirs = timed(GaussianMixture(N_BLOBS, random_state=seed).fit, X)
        print(
            f"  seed {seed}: {ours:.2f} s, ARI {ari(y, model.labels_):.4f}; "
            f"peer {theirs:.2f} s, ARI {ari(y, peer.predict(X)):.4f}; {theirs / ours:.1f}x"
        )


def growth(options: argparse.Namespace) -> None:
    """Ten times the rows (targets: at most 12x the time; memory within 3x the input + 300 MB)"""
    before = None
    for n in (100_000, 1_000_000, 10_000_000):
        seconds, libraries, peak = in_new_process(_fit_blobs, n)
        ratio = f" ({seconds / before:.1f}x)" if before else ""
        allowed = 3 * n * 80 / MB + 300
        print(
            f"  {n:>10,} x 10: {seconds:.2f} s{ratio}; peak {peak - libraries:.0f} MB with the "
            f"input, of {allowed:.0f} MB, beyond {libraries:.0f} MB of Python and libraries"
        )
        before = seconds


def _fit_blobs(n: int) -> tuple[float, float, float]:
    fit(blobs(300)[0])  # loads the libraries and the kernels
    libraries = peak_mb()
    return timed(fit, blobs(n)[0])[1], libraries, peak_mb()


def rare(options: argparse.Namespace) -> None:
    """A cluster of 0.1% of a million rows, k unknown (target: found)"""
    for d in (5, 10, 30):
        for seed in range(options.seeds):
            X, y = blobs(1_000_000, d, seed, rare=0.001)
            model = fit(X, seed)
            truth = y == N_BLOBS
            found = model.labels_ == np.bincount(model.labels_[truth]).argmax()
            overlap = (truth & found).sum() / (truth | found).sum()
            centres = np.array([X[y == blob].mean(axis=0) for blob in range(N_BLOBS + 1)])
            gap = np.linalg.norm(centres[:-1] - centres[-1], axis=1).min()
            print(
                f"  d = {d}, seed {seed}, {gap:.1f} deviations from the next: "
                f"{model.n_clusters_} clusters, overlap with the best match {overlap:.3f}"
            )


def birch(options: argparse.Namespace) -> None:
    """birch1 and birch2, k given (targets: ARI 0.9, faster than KMeans(n_init=10))"""
    if options.data_dir is None:
        print("  skipped: pass --data-dir")
        return
    for name in ("birch1", "birch2"):
        stem = options.data_dir / "suite" / "sipu" / name
        X, y = np.loadtxt(f"{stem}.data.gz"), np.loadtxt(f"{stem}.labels0.gz")
        for seed in range(options.seeds):
            model, ours = timed(fit, X, seed, n_clusters=100)
            peer, theirs = timed(KMeans(100, n_init=10, random_state=seed).fit, X)
            print(
                f"  {name}, seed {seed}: {ours:.2f} s, ARI {ari(y, model.labels_):.3f}; "
                f"peer {theirs:.2f} s, ARI {ari(y, peer.labels_):.3f}; {theirs / ours:.1f}x"
            )


def capped(options: argparse.Namespace) -> None:
    """A file four times a memory cap (target: fitted and labelled under the cap)"""
    d = 32
    n = 4 * options.cap * MB // (8 * d)
    for suffix, write in {".npy": _write_npy, ".parquet": _write_parquet}.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table").with_suffix(suffix)
            write(path, n, d)
            seconds, peak, labels = in_new_process(_fit_under_cap, path, options.cap)
            size = path.stat().st_size / MB
        y = np.concatenate([y for _, y in blocks(n, d)])
        print(
            f"  {suffix}, {n:,} x {d}, {size:.0f} MB: {seconds:.1f} s, "
            f"peak {peak:.0f} MB of {options.cap} MB, ARI {ari(y, labels):.4f}"
        )


def _write_npy(path: Path, n: int, d: int) -> None:
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (n, d)}
        np.lib.format.write_array_header_1_0(file, header)
        for X, _ in blocks(n, d):
            X.astype("<f8").tofile(file)


def _write_parquet(path: Path, n: int, d: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema((f"x{j}", pa.float64()) for j in range(d))
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for X, _ in blocks(n, d):
            writer.write_table(pa.table(list(X.T.copy()), schema=schema))


def _fit_under_cap(path: Path, cap: int) -> tuple[float, float, Any]:
    import resource

    # The kernel refuses any allocation past this. The peak also counts the pages of mapped files.
    resource.setrlimit(resource.RLIMIT_DATA, (cap * MB, cap * MB))
    model, seconds = timed(fit, path)
    return seconds, peak_mb(), model.labels_.astype(np.int16)


def dask(options: argparse.Namespace) -> None:
    """A million rows on two worker processes (target: ARI 0.99 with the fit in memory)"""
    import dask.array as da
    from distributed import Client, LocalCluster

    X, _ = blobs(1_000_000)
    expected = fit(X).labels_
    folder = tempfile.TemporaryDirectory()
    da.to_npy_stack(folder.name, da.from_array(X, (BLOCK_ROWS, -1)))
    with (
        folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        table = da.from_npy_stack(folder.name)
        fit(table)  # the workers load the kernels
        model, seconds = timed(fit, table)
        print(f"  {seconds:.2f} s, ARI {ari(expected, model.labels_.compute()):.4f}")

        workers = set(client.run(os.getpid).values())
        killer = threading.Timer(0.8 * seconds, os.kill, (min(workers), 9))
        killer.start()
        model, seconds = timed(fit, table)
        killer.join()
        print(f"  a worker killed: {seconds:.2f} s, ARI {ari(expected, model.labels_):.4f}")


PARTS = {part.__name__: part for part in (mixture, growth, rare, birch, capped, dask)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--data-dir", type=Path, default=os.environ.get("EVOCLUST_DATA"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cap", type=int, default=768, help="in MB, for the part 'capped'")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part named {', '.join(sorted(unknown))}")
    fit(blobs(30_000)[0])  # compiles
    for name in options.parts or PARTS:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name](options)


if __name__ == "__main__":
    main()
