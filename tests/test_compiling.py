"""Kernels are cached where that is possible, work where it is not, and say when they compile."""

import os
import subprocess
import sys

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
