"""log, exp and atan2 as straight-line code, so that loops over them vectorise.

numba calls the C library for these, one value at a time. Kernels in this folder inline the
functions here: after editing this file, delete the folder's ``__pycache__``.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from evoclust.compiling import kernel

_LN2 = float(np.log(2.0))
_SQRT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_TWO_TO_52 = 2.0**52
_TWO_TO_52_BITS = int(np.float64(_TWO_TO_52).view(np.int64))


def _bitcast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def bits(_: Any, value: Any = None) -> Any:
    return types.int64(types.float64), _bitcast


@intrinsic
def _from_bits(_: Any, value: Any = None) -> Any:
    return types.float64(types.int64), _bitcast


# Reordering sums would undo the exact steps of range reduction.
@kernel(fastmath={"contract"}, forceinline=True)
def log(x: float) -> float:
    """The logarithm of a normal positive float, to 1e-12; infinity gives 709.8."""
    exponent = (bits(x) - _SQRT_HALF_BITS) >> 52
    mantissa = _from_bits(bits(x) - (exponent << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    t = s * s
    series = 2 + t * (2 / 3 + t * (2 / 5 + t * (2 / 7 + t * (2 / 9 + t * (2 / 11 + t * 2 / 13)))))
    return s * series + _LN2 * (_from_bits(_TWO_TO_52_BITS + exponent + 1024) - (_TWO_TO_52 + 1024))


@kernel(fastmath={"contract"}, forceinline=True)
def exp(x: float) -> float:
    """The exponential of x <= 0, to a relative 1e-11; zero below -200."""
    clipped = x if x > -200.0 else -200.0
    shifted = clipped * (1 / _LN2) + (_TWO_TO_52 + 1023)
    r = clipped - (shifted - (_TWO_TO_52 + 1023)) * _LN2
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))))
    return series * _from_bits(bits(shifted) << 52) if x > -200.0 else 0.0


@kernel(forceinline=True)
def atan2(y: float, x: float) -> float:
    """The angle of (x, y), to 1e-7."""
    low, high = min(abs(x), abs(y)), max(abs(x), abs(y))
    folded = low > 0.4142135623730951 * high  # tan(pi / 8)
    s = (low - high if folded else low) / ((low + high if folded else high) + 1e-300)
    t = s * s
    tail = 1 / 9 - t * (1 / 11 - t * (1 / 13 - t * (1 / 15)))
    angle = s * (1 - t * (1 / 3 - t * (1 / 5 - t * (1 / 7 - t * tail))))
    angle = angle + np.pi / 4 if folded else angle
    angle = np.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = np.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle
