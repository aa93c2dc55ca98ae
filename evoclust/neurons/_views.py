"""A matrix within a flat array, for a fraction of the code that `reshape` compiles to."""

from typing import Any

from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


def _matrix_at(
    _: Any, flat: Any = None, start: Any = None, rows: Any = None, width: Any = None
) -> Any:
    """``flat[start : start + rows * width].reshape(rows, width)``, with bounds unchecked."""
    if flat.ndim != 1 or flat.layout != "C":
        return None
    kind = flat.copy(ndim=2)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        whole = context.make_array(flat)(context, builder, values[0])
        view, step = context.make_array(kind)(context, builder), whole.itemsize
        data, strides = builder.gep(whole.data, [values[1]]), [builder.mul(values[3], step), step]
        populate_array(view, data, values[2:], strides, step, whole.meminfo)
        context.nrt.incref(builder, kind, view._getvalue())
        return view._getvalue()

    return kind(flat, types.intp, types.intp, types.intp), generate


matrix_at: Any = intrinsic(_matrix_at)
