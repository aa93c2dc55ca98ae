"""Kernels are cached where that is possible, work where it is not, and say when they compile."""

import os
import signal
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

import evoclust
from evoclust.compiling import interruptions, kernel

SCRIPT = """
from evoclust.compiling import announcing, kernel

@kernel
def double(x):
    return 2 * x

@kernel
def quadruple(x):
    return double(double(x))

with announcing():
    print(quadruple(2))
"""


def run(folder, **variables):
    script = folder / "script.py"
    if not script.exists():
        script.write_text(SCRIPT)
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | variables
    result = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, env=environment
    )
    assert result.stdout == "8\n", result.stderr
    return result.stderr.splitlines()


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    (line,) = run(tmp_path)
    assert line.startswith("Compiling for this machine")
    assert run(tmp_path) == []


def test_with_nowhere_to_cache_kernels_still_run_and_the_remedy_is_named(tmp_path):
    # A file where a directory should be stops even an administrator, as permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(blocked))
    (line,) = run(tmp_path, **homes)
    assert "NUMBA_CACHE_DIR" in line


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Import, as a new process would, a kernel that inlines another file's, and call it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    start = "from evoclust.compiling import kernel\n"

    def fresh(factor=2, call="scale"):
        inner = f"@kernel(inline='always')\ndef scale(x):\n    return {factor} * x\n"
        outer = f"import inner\nfrom inner import scale\n@kernel\ndef f(x):\n    return {call}(x)\n"
        (tmp_path / "inner.py").write_text(start + inner)
        if not (tmp_path / "outer.py").exists():
            (tmp_path / "outer.py").write_text(start + outer)
        f = import_module("outer").f
        result = f(1)
        del sys.modules["outer"], sys.modules["inner"]
        return result, "loaded" if f.stats.cache_hits else "compiled"

    return fresh


@pytest.mark.parametrize("call", ["scale", "inner.scale"])
def test_a_change_to_an_inlined_kernel_is_compiled(fresh, call):
    results = [fresh(factor, call) for factor in (2, 2, 3)]
    assert results == [(2, "compiled"), (2, "loaded"), (3, "compiled")]


def test_a_new_version_is_compiled(fresh, monkeypatch):
    fresh()
    monkeypatch.setattr(evoclust, "__version__", "99")
    assert [fresh(), fresh()] == [(2, "compiled"), (2, "loaded")]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_file_is_replaced(fresh, tmp_path, suffix, kept):
    fresh()
    (file,) = tmp_path.rglob(f"outer*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [fresh(), fresh()] == [(2, "compiled"), (2, "loaded")]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_unwritable_cache_file_is_done_without(fresh, tmp_path, suffix):
    fresh()
    (file,) = tmp_path.rglob(f"outer*.{suffix}")
    file.unlink()
    file.mkdir()
    assert [fresh(), fresh()] == [(2, "compiled")] * 2


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_in_a_kernel_that_returns_arrays_is_a_keyboard_interrupt():
    @kernel(cache=False)
    def busy(n):
        x = 0.0
        for i in range(n):
            x = np.sin(x + i)
        return np.full(2, x), np.full(2, x)

    busy(1)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), interruptions():
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            while True:
                busy(1_000_000)
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_any_other_system_error_is_left_alone():
    with pytest.raises(SystemError), interruptions():
        raise SystemError from ValueError()
