"""How many threads are used, and that a map over them is ordered, bounded and safe."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from evoclust._parallel import n_threads, single_threaded_blas, thread_map, thread_stream


def blas_threads():
    return {
        library["num_threads"] for library in ThreadpoolController().select(user_api="blas").info()
    }


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr("evoclust._parallel._cores", lambda *_: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    n_threads(None)
    with threadpool_limits(8, "openmp"):
        yield


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 8), (-1, 8), (-2, 7), (-99, 1), (3, 3)])
def test_n_jobs_counts_as_in_scikit_learn(eight_cores, n_jobs, expected):
    assert n_threads(n_jobs) == expected


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2", True])
def test_other_n_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        n_threads(n_jobs)


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("3,1", 3), ("64", 8), ("", 8)])
def test_the_environment_limits_the_default(eight_cores, monkeypatch, variable, value, expected):
    monkeypatch.setenv(variable, value)
    assert (n_threads(None), n_threads(5)) == (expected, 5)


def test_threadpoolctl_and_joblib_limit_the_default(eight_cores):
    with threadpool_limits(3):
        assert n_threads(None) == 3
    with joblib.parallel_config(n_jobs=2):
        assert n_threads(None) == 2
    with single_threaded_blas():
        assert n_threads(None) == 8


@pytest.mark.parametrize(("workers", "expected"), [(1, 8), (2, 1)])
def test_a_joblib_thread_starts_no_more(eight_cores, workers, expected):
    run = joblib.Parallel(workers, backend="threading")
    assert run(joblib.delayed(n_threads)(None) for _ in range(2)) == [expected] * 2


def test_threads_run_at_once_and_results_keep_their_order():
    meeting = threading.Barrier(3, timeout=60)
    assert thread_map(lambda i: (meeting.wait(), i)[1], range(9), 3) == list(range(9))
    assert thread_map(abs, [], 3) == []


def test_a_map_within_a_map_stays_on_its_thread():
    def stays(_):
        return set(thread_map(lambda _: threading.get_ident(), range(4), 4)) == {
            threading.get_ident()
        }

    assert all(thread_map(stays, range(4), 2))


def test_the_first_error_is_raised_and_no_thread_is_left():
    def fail(i):
        if i >= 3:
            raise KeyError(i)

    with pytest.raises(KeyError, match="3"):
        thread_map(fail, range(50), 2)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("evoclust")]


def test_threads_inherit_the_numpy_error_state():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        thread_map(np.log, np.zeros((2, 1)), 2)


def test_a_stream_reads_only_a_few_items_ahead():
    items = iter(range(1000))
    stream = thread_stream(abs, items, 2)
    assert next(stream) == 0
    stream.close()
    assert next(items) < 10


@pytest.fixture
def two_blas_threads():
    n_threads(None)
    before = max(blas_threads())
    # Set from a thread that has ended, so that no living thread has a claim on the limit.
    with ThreadPoolExecutor(1) as setter:
        setter.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as setter:
        setter.submit(threadpool_limits, before, "blas").result()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_blas_has_one_thread_within_a_map(two_blas_threads, n_jobs):
    assert thread_map(lambda _: blas_threads(), range(2), n_jobs) == [{1}, {1}]
    assert blas_threads() == {2}


def test_blas_gets_its_threads_back_when_the_last_caller_leaves(two_blas_threads):
    first, second = single_threaded_blas(), single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert blas_threads() == {1}
        assert blas_threads() == {2}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_forked_during_a_map_can_map():
    script = """
import os, signal, threading
from evoclust import _parallel as parallel

started, finish = threading.Barrier(3), threading.Event()
def wait(_):
    started.wait()
    finish.wait()
caller = threading.Thread(target=parallel.thread_map, args=(wait, range(2), 2))
caller.start()
started.wait()
with parallel._hold.lock:
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(sum(parallel.thread_map(abs, [-3, -4], 2)))
finish.set()
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert result.stdout.split() == [b"7"]
