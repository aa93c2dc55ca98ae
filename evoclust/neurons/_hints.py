"""A hint that shortens the first run's compiling."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _keep_small(_: Any) -> Any:
    """Neither unroll nor vectorise the calling kernel's own loops: they are short."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.none(), generate


keep_small: Any = intrinsic(_keep_small)
