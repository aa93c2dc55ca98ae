"""Hints that shorten the first run's compiling. Each is called at the top of a kernel."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _hint(attribute: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.function.attributes.add(attribute)
        return context.get_dummy_value()

    return intrinsic(lambda _: (types.none(), generate))


#: Have one copy of this kernel in a caller, however often it is called there.
never_inline = _hint("noinline")

#: Neither unroll nor vectorise this kernel's own loops, which are short or bound by memory.
keep_small = _hint("optsize")
