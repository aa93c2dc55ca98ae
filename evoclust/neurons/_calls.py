"""Calls out of a kernel: to another by its address, to LAPACK, and back into Python.

numba copies a kernel's code into each caller and compiles it again there. Called by its address,
a kernel is compiled once, and the caller need not know which one it will be.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.registry import CPUDispatcher
from numba.extending import get_cython_function_address, intrinsic

from evoclust._arrays import Floats
from evoclust.compiling import _Subroutine, subroutine

VECTOR, MATRIX = types.float64[::1], types.float64[:, ::1]

llvmlite.binding.add_symbol(
    "evoclust_dsyevd", get_cython_function_address("scipy.linalg.cython_lapack", "dsyevd")
)
_dsyevd: Any = types.ExternalFunction("evoclust_dsyevd", types.void(*[types.uintp] * 11))


def address_of(function: Any, *arguments: Any) -> int:
    """Where `call` finds a kernel that takes these types and returns a vector."""
    compiled = _compiled(function, arguments)
    assert compiled.signature.return_type == VECTOR
    return _address(compiled)


def _compiled(function: Any, kinds: tuple[Any, ...]) -> Any:
    function.compile(kinds)
    return function.overloads[kinds]


def _address(compiled: Any) -> int:
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def linked(function: Any) -> Any:
    """Have other kernels call this one by its address, which each finds on its first call.

    It must be named in its module as it was defined. Use as ``@linked`` above ``@kernel``.
    """
    function.__class__ = _LinkedSubroutine if isinstance(function, _Subroutine) else _Linked
    return function


class _Linked(CPUDispatcher):
    @cached_property
    def _numba_type_(self) -> Any:
        stand_in = intrinsic(
            lambda _, *arguments: self._typed(tuple(map(types.unliteral, arguments)))
        )
        self.typingctx.refresh()
        return self.typingctx.resolve_value_type(stand_in)

    def _typed(self, kinds: tuple[Any, ...]) -> Any:
        returns = _compiled(self, kinds).signature.return_type
        find = partial(_find, self.py_func.__module__, self.py_func.__name__, kinds)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            slot = cgutils.add_global_variable(builder.module, cgutils.intp_t, "address")
            slot.linkage, slot.initializer = "internal", cgutils.intp_t(0)
            is_unknown = cgutils.is_null(builder, builder.load(slot))
            with cgutils.if_unlikely(builder, is_unknown), _in_python(context, builder) as python:
                finder = python.unserialize(python.serialize_object(find))
                with builder.if_then(cgutils.is_not_null(builder, finder)):
                    found = python.call_function_objargs(finder, [])
                    with builder.if_then(cgutils.is_not_null(builder, found)):
                        builder.store(python.long_as_longlong(found), slot)
                    python.decref(found)
                python.decref(finder)
            return _jump(context, builder, builder.load(slot), returns, kinds, values[0])

        return returns(types.StarArgTuple(kinds)), generate


class _LinkedSubroutine(_Linked, _Subroutine):
    pass


def _find(module: str, name: str, kinds: tuple[Any, ...]) -> int:
    return _address(_compiled(getattr(import_module(module), name), kinds))


def _jump(context: Any, builder: Any, address: Any, returns: Any, kinds: Any, given: Any) -> Any:
    """Emit a call, in numba's convention, with the tuple `given`."""
    convention, given = context.call_conv, cgutils.unpack_tuple(builder, given)
    function = builder.inttoptr(address, convention.get_function_type(returns, kinds).as_pointer())
    status, result = convention.call_function(builder, function, returns, kinds, given)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


@contextmanager
def _in_python(context: Any, builder: Any) -> Iterator[Any]:
    """Emit code that holds the GIL, and passes on any exception that it leaves."""
    python = context.get_python_api(builder)
    gil = python.gil_ensure()
    yield python
    has_failed = cgutils.is_not_null(builder, python.err_occurred())
    python.gil_release(gil)
    with cgutils.if_unlikely(builder, has_failed):
        context.call_conv.return_exc(builder)


@intrinsic
def call(_: Any, address: Any = None, arguments: Any = None) -> Any:
    """The vector that the kernel at `address` returns for a tuple of vectors and matrices."""
    if not all(each in (VECTOR, MATRIX) for each in arguments):
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _jump(context, builder, values[0], VECTOR, tuple(arguments), values[1])

    return VECTOR(types.int64, arguments), generate


@intrinsic
def call_python(_: Any, identity: Any = None, arguments: Any = None) -> Any:
    """Call the Python function that has this `id`, holding the GIL; its exceptions pass through.

    numba's own object mode would compile anew in every process.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        with _in_python(context, builder) as python:
            context.nrt.incref(builder, arguments, values[1])  # boxing takes a reference over
            given = python.from_native_value(arguments, values[1], context.get_env_manager(builder))
            # Boxing runs Python too, where Ctrl-C may arrive.
            with builder.if_then(cgutils.is_null(builder, python.err_occurred())):
                python.decref(python.call(builder.inttoptr(values[0], python.pyobj), given))
            python.decref(given)
        return context.get_dummy_value()

    return types.none(types.int64, arguments), generate


@subroutine
def eigh(matrix: Floats) -> Floats:
    """The rising eigenvalues, from the lower triangle. The rows become the eigenvectors."""
    d = len(matrix)
    values, work = np.empty(d), np.empty(1 + 6 * d + 2 * d * d)
    # LAPACK takes every argument by address, and reads the matrix transposed.
    words = np.empty(9 + 5 * d, dtype=np.int64)
    words[0], words[1], words[2], words[3], words[4] = 86, 85, d, len(work), 3 + 5 * d  # "V", "U"
    at, cells, scratch = np.intp(words.ctypes.data), matrix.ctypes.data, work.ctypes.data
    _dsyevd(
        at, at + 8, at + 16, cells, at + 16, values.ctypes.data,
        scratch, at + 24, at + 48, at + 32, at + 40,
    )  # fmt: skip
    work[0] = words[5]  # numba frees an array at its last use, which must come after the call
    return values
