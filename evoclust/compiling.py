"""The one way in which hot loops are compiled."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache, NullCache
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted

import evoclust

__all__ = ["announcing", "interruptions", "kernel"]

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with numba: on first call, without the GIL, cached on disk.

    It is compiled again when evoclust's version changes, or its own file, or that of a kernel
    which it calls.

    Parameters
    ----------
    function : callable, optional
        Left out in the form ``@kernel(inline="always")``.
    **options
        For ``numba.njit``.

    Returns
    -------
    callable
        The compiled function, or without `function` a decorator.

    Examples
    --------
    >>> @ec.kernel
    ... def squared(x):
    ...     return x * x
    >>> squared(3.0)
    9.0
    """
    if function is None:
        return lambda function: kernel(function, **options)
    cached = options.pop("cache", True)
    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", **options}
    # A distance's kernel may be called as a C function. No other of our own is.
    if function.__module__.startswith("evoclust.") and ".distances." not in function.__module__:
        options["no_cfunc_wrapper"] = True
    compiled: Any = numba.njit(**options)(function)
    if cached and compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        with suppress(RuntimeError):  # no directory is writable, or the function has no file
            compiled._cache = _Cache(function)
    return compiled


def subroutine(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A `kernel` that only other kernels call, which spares compiling a way in from Python."""
    if function is None:
        return lambda function: subroutine(function, **options)
    options = {"no_cpython_wrapper": True, "cache": False, **options}
    compiled = kernel(function, **options)
    if is_jitted(compiled):
        compiled.__class__ = _Subroutine
    return compiled


class _Subroutine(CPUDispatcher):
    def __call__(self, *arguments: Any) -> None:  # numba's own would crash the interpreter
        raise TypeError(f"only a kernel can call {self!r}")


class _Cache(FunctionCache):
    """numba's own watches only the kernel's file, and lets a damaged entry stop every run."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        digest = hashlib.sha256(evoclust.__version__.encode())
        for file in sorted({inspect.getfile(each) for each in _reached(self._py_func, set())}):
            with suppress(OSError):  # typed at a prompt, or in a zip file
                digest.update(Path(file).read_bytes())
        return super()._index_key(sig, codegen), digest.hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            self.flush()  # the index is written first, and may now point to older code

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


def _reached(function: Any, found: set[Any]) -> set[Any]:
    """The function and every kernel whose machine code becomes part of its own."""
    found.add(function)
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in values if isinstance(value, ModuleType)]
    values += [module.get(name) for module in modules for name in names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in values:
        if is_jitted(value) and value.py_func not in found:
            _reached(value.py_func, found)
    return found


@contextmanager
def interruptions() -> Iterator[None]:
    """Let Ctrl-C during a kernel arrive as KeyboardInterrupt. Also works as a decorator.

    A signal waits for the next line of Python, which numba itself runs to wrap each array that
    a kernel returns. For a tuple of arrays it carries on past the exception, and the interpreter
    then reports a SystemError, with the interrupt at the end of its chain of causes.

    Yields
    ------
    None
        Nothing.

    Examples
    --------
    >>> from evoclust.compiling import interruptions
    >>> with interruptions():
    ...     ec.Minkowski().nearest(np.zeros((1, 2)), np.eye(2))
    (array([0]), array([1.]))
    """
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


@contextmanager
def announcing(say: Callable[[str], None] | None = None) -> Iterator[None]:
    """Say once, if a kernel has to be compiled rather than loaded, why there is a wait.

    Parameters
    ----------
    say : callable, optional
        Takes the line; by default it goes to standard error.

    Yields
    ------
    None
        Nothing.

    Examples
    --------
    >>> from evoclust.compiling import announcing
    >>> with announcing(print):
    ...     _ = ec.kernel(lambda x: x + 1)(1)
    Compiling...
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
