"""Python values as a tree of JSON values and numeric arrays, and back.

What JSON cannot say is an object whose only key, its tag, starts with ``$``.
"""

import math
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np


def _refuse(value: Any) -> Any:
    raise TypeError(f"a {type(value).__name__} is neither an array nor a JSON value")


def encode(value: Any, other: Callable[[Any], Any] = _refuse) -> Any:
    """The tree of `value`. `other` gives that of any part whose type has no tag here."""
    match value:
        case np.generic():
            return encode(value.item(), other) if value.dtype.kind in "biufU" else other(value)
        case float() if not math.isfinite(value):
            return {"$float": repr(value)}
        case None | str() | int() | float():
            return value
        case np.ndarray() if value.dtype == object:
            return {"$objects": [list(value.shape), encode(list(value.flat), other)]}
        case np.ndarray():
            return value
        case list():
            return [encode(item, other) for item in value]
        case tuple() | range():
            return {"$tuple": encode(list(value), other)}
        case set() | frozenset():
            return {"$set": encode(sorted(value, key=repr), other)}
        case Mapping() if all(isinstance(key, str) and key[:1] != "$" for key in value):
            return {key: encode(item, other) for key, item in value.items()}
        case Mapping():
            return {"$dict": encode([list(pair) for pair in value.items()], other)}
        case PurePath():
            return {"$path": str(value)}
        case np.random.Generator():
            return {"$generator": encode(value.bit_generator.state)}
        case np.random.RandomState():
            return {"$random_state": encode(value.get_state(legacy=False))}
    return other(value)


def decode(tree: Any, other: Callable[[str, Any], Any] = lambda tag, body: {tag: body}) -> Any:
    """The value of `tree`. `other` makes it from any other tag and its decoded body."""
    if isinstance(tree, list):
        return [decode(item, other) for item in tree]
    if not isinstance(tree, dict):
        return tree
    parts = {key: decode(item, other) for key, item in tree.items()}
    match list(parts.items()):
        case [(tag, body)] if tag.startswith("$"):
            return _DECODERS[tag](body) if tag in _DECODERS else other(tag, body)
    return parts


def _bit_generator(state: Any) -> np.random.BitGenerator:
    kinds: Any = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    generator = kinds[state["bit_generator"]](0)
    generator.state = state
    return generator


def _random_state(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState(_bit_generator(state))
    generator.set_state(state)
    return generator


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "$float": float,
    "$tuple": tuple,
    "$set": frozenset,
    "$dict": dict,
    "$path": Path,
    "$objects": lambda body: np.fromiter(body[1], dtype=object).reshape(body[0]),
    "$generator": lambda state: np.random.Generator(_bit_generator(state)),
    "$random_state": _random_state,
}
