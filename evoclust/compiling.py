"""The one way in which hot loops are compiled."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import event
from numba.core.caching import NullCache

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with numba: on first call, without the GIL, cached on disk.

    Use as ``@kernel`` or ``@kernel(inline="always")``; options go to `numba.njit`. numba
    notices a change only in the kernel's own file, so keep a kernel beside what it calls.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", **options}
    njit: Any = numba.njit
    try:
        return njit(**{"cache": True} | options)(function)
    except RuntimeError:  # no directory is writable, or the function has no file
        return njit(**options)(function)


@contextmanager
def announcing(say: Callable[[str], None] | None = None) -> Iterator[None]:
    """Say once, if a kernel has to be compiled rather than loaded, why there is a wait.

    The line goes to `say`, or by default to standard error.
    """
    with event.install_listener("numba:compile", _Announcer(say or _to_stderr)):
        yield


class _Announcer(event.Listener):
    """numba reports a compilation only after it has missed its cache, and under a global lock."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.said = say, False

    def on_start(self, event: Any) -> None:
        if self.said:
            return
        self.said = True
        if isinstance(getattr(event.data["dispatcher"], "_cache", None), NullCache):
            self.say("Compiling. To keep the result, set NUMBA_CACHE_DIR to a writable directory.")
        else:
            self.say("Compiling for this machine; later runs start at once.")

    def on_end(self, event: Any) -> None:
        pass


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
