"""Threads: how many to use, and an ordered map over them.

Kernels release the GIL, so plain threads use every core. Each call starts and ends its own
threads, which leaves nothing behind for a fork or a concurrent caller to trip over.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from numbers import Integral
from typing import TypeVar

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


def n_threads(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` stands for.

    A positive number is taken as it is. None and -1 mean every core that the process may use,
    -2 all but one, and so on. What it may use is the least of its CPU quota and affinity,
    ``OMP_NUM_THREADS``, ``NUMBA_NUM_THREADS``, `threadpoolctl.threadpool_limits` and
    `joblib.parallel_config`; in a worker of joblib it is that worker's share.
    """
    if n_jobs is None:
        return _allowed_threads()
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    return int(n_jobs) if n_jobs > 0 else max(1, _allowed_threads() + 1 + int(n_jobs))


def thread_map(
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None = None
) -> list[R]:
    """``[function(item) for item in items]``, on `n_jobs` threads.

    BLAS runs on one thread meanwhile, whatever `n_jobs` is, so results do not depend on it.
    A map within a threaded map runs in the thread that calls it.
    """
    items = list(items)
    threads = min(n_threads(n_jobs), len(items))
    with single_threaded_blas():
        return list(_ordered(function, items, threads, ahead=len(items)))


def thread_stream(
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None = None
) -> Iterator[R]:
    """`thread_map` for more items than fit in memory: it reads only a few ahead."""
    threads = n_threads(n_jobs)
    with single_threaded_blas():
        yield from _ordered(function, items, threads, ahead=2 * threads)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. May be nested, and entered by several threads at once."""
    hold = _hold
    with hold.lock:
        if not hold.holders:
            hold.limit.enter_context(_libraries("blas").limit(limits=1))
        hold.holders += 1
    try:
        yield
    finally:
        with hold.lock:
            hold.holders -= 1
            if not hold.holders:
                hold.limit.close()


class _Hold:
    """The limit on BLAS is the whole process's, so the last thread to leave lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limit = ExitStack()


def _forget_holders() -> None:
    """Start afresh in a forked child, where the threads that held the lock do not exist."""
    global _hold
    inherited, _hold = _hold, _Hold()
    inherited.lock = threading.Lock()
    inherited.limit.close()


_hold = _Hold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_holders)


def _ordered(
    function: Callable[[T], R], items: Iterable[T], threads: int, ahead: int
) -> Iterator[R]:
    if threads <= 1 or _in_worker.get():
        yield from map(function, items)
        return

    def work(item: T) -> R:
        _in_worker.set(True)
        return function(item)

    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="evoclust")
    try:
        for item in items:
            # The caller's context carries `numpy.errstate`, which a new thread would lose.
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _allowed_threads() -> int:
    if _in_worker.get():
        return 1
    limits = [joblib.cpu_count()]
    limits += [library.num_threads for library in _libraries("openmp").lib_controllers]
    for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        value = os.environ.get(variable, "").partition(",")[0].strip()
        if value.isdecimal() and int(value):
            limits.append(int(value))
    backend, configured = get_active_backend()
    if configured is not None:
        limits.append(configured if configured > 0 else limits[0] + 1 + configured)
    # joblib gives a worker process its share through OMP_NUM_THREADS; a thread gets none.
    if backend.nesting_level and "OMP_NUM_THREADS" not in os.environ:
        return 1
    if backend.nesting_level and threading.current_thread() is not threading.main_thread():
        return 1
    return max(1, min(limits))


@cache
def _libraries(user_api: str) -> ThreadpoolController:
    # The search sees only what is loaded, and takes too long to repeat.
    import scipy.linalg  # noqa: F401
    import sklearn  # noqa: F401

    return ThreadpoolController().select(user_api=user_api)
