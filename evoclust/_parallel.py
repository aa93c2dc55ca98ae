"""Threads: how many to use, and an ordered map over them.

Kernels release the GIL, so plain threads use every core. Each call starts and ends its own
threads, which leaves nothing behind for a fork or a concurrent caller to trip over.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, lru_cache
from itertools import repeat
from numbers import Integral
from typing import Any

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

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


def thread_map[T, R](
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None = None
) -> list[R]:
    """``[function(item) for item in items]``, on threads.

    BLAS runs on one thread meanwhile, whatever `n_jobs` is, so results do not depend on it.
    A map within a threaded map runs in the thread that calls it.

    Parameters
    ----------
    function : callable
        It gains only if it releases the GIL, as NumPy and an `evoclust.kernel` do.
    items : iterable
        Its arguments.
    n_jobs : int, optional
        Threads, as for `EvoClust`.

    Returns
    -------
    list
        The results, in the order of the items.

    Examples
    --------
    >>> ec.thread_map(abs, [-1, 2, -3], n_jobs=2)
    [1, 2, 3]
    """
    items = list(items)
    threads = min(n_threads(n_jobs), len(items))
    with single_threaded_blas():
        return list(_ordered(function, items, threads, ahead=len(items)))


def thread_stream[T, R](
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
            hold.before = _set_threads(_blas(per_thread=False), repeat(1))
        hold.holders += 1
    own = _blas(per_thread=True)
    before = own and _set_threads(own, repeat(1))
    try:
        yield
    finally:
        if own:
            _set_threads(own, before)
        with hold.lock:
            hold.holders -= 1
            if not hold.holders:
                hold.lift()


class _Hold:
    """A limit on the whole process, which the last thread to leave lifts."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.before: list[int] = []

    def lift(self) -> None:
        before, self.before = self.before, []
        if before:
            _set_threads(_blas(per_thread=False), before)


def _set_threads(libraries: list[Any], counts: Iterable[int]) -> list[int]:
    """Give each library its count of threads, and return those that they had."""
    before = [library.num_threads for library in libraries]
    for library, old, new in zip(libraries, before, counts, strict=False):
        if new != old:
            library.set_num_threads(new)
            # threadpoolctl 3.8 would now heed this thread alone, but another may leave last.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()
    return before


def _forget_holders() -> None:
    """Start afresh in a forked child, where the threads that held the lock do not exist."""
    global _hold
    inherited, _hold = _hold, _Hold()
    inherited.lock = threading.Lock()
    inherited.lift()


_hold = _Hold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_holders)


def _ordered[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int, ahead: int
) -> Iterator[R]:
    if threads <= 1 or _in_worker.get():
        yield from map(function, items)
        return

    def work(item: T) -> R:
        _in_worker.set(True)
        _set_threads(_blas(per_thread=True), repeat(1))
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
    limits = [_cores(os.process_cpu_count(), int(time.monotonic()))]
    limits += [library.num_threads for library in _libraries("openmp")]
    for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        value = os.environ.get(variable, "").partition(",")[0].strip()
        if value.isdecimal() and int(value):
            limits.append(int(value))
    backend, configured = get_active_backend()
    if configured is not None:
        limits.append(configured if configured > 0 else limits[0] + 1 + configured)
    # loky gives each worker process its share through OMP_NUM_THREADS; other workers get none.
    in_main_thread = threading.current_thread() is threading.main_thread()
    if backend.nesting_level and not (in_main_thread and "OMP_NUM_THREADS" in os.environ):
        return 1
    return max(1, min(limits))


@lru_cache(1)
def _cores(affinity: int | None, second: int) -> int:
    """The CPU quota is read from files, which is too slow to do more than once a `second`."""
    return joblib.cpu_count()


@cache
def _blas(per_thread: bool) -> list[Any]:
    """The libraries whose limit binds only the thread that sets it, or the others."""
    return [
        library
        for library in _libraries("blas")
        if per_thread
        == (library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp")
    ]


@cache
def _libraries(user_api: str) -> list[Any]:
    # The search sees only what is loaded, and takes too long to repeat.
    import scipy.linalg  # noqa: F401
    import sklearn  # noqa: F401

    return ThreadpoolController().select(user_api=user_api).lib_controllers
