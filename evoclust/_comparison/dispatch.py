"""Running every fit of a grid through joblib, so that no failure loses the others."""

import pickle
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from itertools import product

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

from evoclust._comparison.fitting import Dataset, Fit, Scorer, fit_once
from evoclust._comparison.grid import Cell, reason
from evoclust._comparison.pickling import pack
from evoclust._parallel import n_threads

_CRASH = "the worker process died, through a crash or for lack of memory"
_UNPICKLABLE = "cannot pass between processes, so use n_jobs=1 ({})"


def fit_all(
    cells: Collection[Cell],
    seeds: Sequence[int],
    scorers: Mapping[str, Scorer],
    dataset: Dataset,
    n_jobs: int | None,
) -> Iterator[Fit]:
    """Yield the fit of each cell with each seed, in that order."""
    workers = _n_workers(n_jobs)
    if workers == 1 or len(seeds) * sum(not isinstance(cell, str) for cell in cells) <= 1:
        for cell, seed in product(cells, seeds):
            yield fit_once(cell, scorers, dataset, seed, n_threads(n_jobs))
        return
    tasks = deque(product([_payload(cell, scorers) for cell in cells], seeds))
    # Workers that are threads share one limit, and would race to put it back.
    with threadpool_limits(1):
        yield from _in_workers(tasks, dataset, workers)


def _n_workers(n_jobs: int | None) -> int:
    """`n_jobs` if given, else what `joblib.parallel_config` says, else all cores."""
    backend, configured = get_active_backend()
    # A cluster's backend defaults to all of it, whatever this machine's limits are.
    if n_jobs is None and (configured is not None or backend.default_n_jobs != 1):
        return int(effective_n_jobs(configured or backend.default_n_jobs))
    return int(effective_n_jobs(n_threads(n_jobs)))


def _in_workers(tasks: deque[tuple[bytes, int]], dataset: Dataset, workers: int) -> Iterator[Fit]:
    """Run the tasks on one thread each.

    A worker's death breaks the whole pool and does not say which task caused it. So the next
    task is then run alone, and if the pool breaks again, its cell takes the blame.
    """
    mode = "generator" if get_active_backend()[0].supports_return_generator else "list"
    alone = False
    while tasks:
        batch = [tasks[0]] if alone else list(tasks)
        calls = (delayed(fit_packed)(payload, dataset, seed) for payload, seed in batch)
        try:
            for packed in Parallel(workers, return_as=mode, batch_size=1)(calls):
                tasks.popleft()
                yield pickle.loads(packed)
            alone = False
        except BrokenExecutor:
            while alone and tasks and tasks[0][0] is batch[0][0]:
                tasks.popleft()
                yield Fit(error=_CRASH)
            alone = not alone


def fit_packed(payload: bytes, dataset: Dataset, seed: int) -> bytes:
    """`fit_once` in a worker. Unpacking is done here, where its failure loses only this fit."""
    try:
        cell, scorers = pickle.loads(payload)
        return pack(fit_once(cell, scorers, dataset, seed, 1))
    except Exception as error:
        return pickle.dumps(Fit(error=_UNPICKLABLE.format(reason(error))))


def _payload(cell: Cell, scorers: Mapping[str, Scorer]) -> bytes:
    try:
        return pack((cell, {} if isinstance(cell, str) else scorers))
    except Exception as error:
        return pickle.dumps((_UNPICKLABLE.format(reason(error)), {}))
