"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with numba: on first call, without the GIL, cached on disk.

    Use as ``@kernel`` or ``@kernel(inline="always")``; options go to `numba.njit`. numba
    notices a change only in the kernel's own file, so keep a kernel beside what it calls.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"} | options
    try:
        return numba.njit(**{"cache": True} | options)(function)
    except RuntimeError:  # no directory is writable, or the function has no file
        return numba.njit(**options)(function)
