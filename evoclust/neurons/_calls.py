"""Calls out of a kernel: to another by its address, to LAPACK, and back into Python.

numba copies a kernel's code into each caller and compiles it again there. Called by its address,
a kernel is compiled once, and the caller need not know which one it will be.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from evoclust._arrays import Floats
from evoclust.compiling import subroutine

VECTOR, MATRIX = types.float64[::1], types.float64[:, ::1]

llvmlite.binding.add_symbol(
    "evoclust_dsyevd", get_cython_function_address("scipy.linalg.cython_lapack", "dsyevd")
)
_dsyevd: Any = types.ExternalFunction("evoclust_dsyevd", types.void(*[types.uintp] * 11))


def address_of(function: Any, *arguments: Any) -> int:
    """Where `call` finds a kernel that takes these types and returns a vector."""
    function.compile(arguments)
    compiled = function.overloads[arguments]
    assert compiled.signature.return_type == VECTOR
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def call(_: Any, address: Any = None, arguments: Any = None) -> Any:
    """The vector that the kernel at `address` returns for a tuple of vectors and matrices."""
    if not all(each in (VECTOR, MATRIX) for each in arguments):
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, list(arguments)
        kind = convention.get_function_type(VECTOR, kinds).as_pointer()
        given = cgutils.unpack_tuple(builder, values[1])
        function = builder.inttoptr(values[0], kind)
        status, result = convention.call_function(builder, function, VECTOR, kinds, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return VECTOR(types.int64, arguments), generate


@intrinsic
def call_python(_: Any, identity: Any = None, arguments: Any = None) -> Any:
    """Call the Python function that has this `id`, holding the GIL; its exceptions pass through.

    numba's own object mode would compile anew in every process.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        context.nrt.incref(builder, arguments, values[1])  # boxing takes a reference over
        given = python.from_native_value(arguments, values[1], context.get_env_manager(builder))
        # Boxing runs Python too, where Ctrl-C may arrive.
        with builder.if_then(cgutils.is_null(builder, python.err_occurred())):
            python.decref(python.call(builder.inttoptr(values[0], python.pyobj), given))
        python.decref(given)
        has_failed = cgutils.is_not_null(builder, python.err_occurred())
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, has_failed):
            context.call_conv.return_exc(builder)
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
