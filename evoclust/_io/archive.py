"""Nested dicts, lists and tuples of arrays and JSON values, in one file and without pickle.

The file is an uncompressed ZIP of ``tree.json`` and one ``.npy`` member for each array. What JSON
cannot say is written as an object whose only key starts with ``$``.
"""

import io
import json
import math
import os
from collections.abc import Mapping
from typing import Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from evoclust._io.atomic import replacing

_TREE = "tree.json"


def write(path: str | os.PathLike[str], tree: Any) -> None:
    """Write `tree` atomically. Equal trees give equal bytes.

    NumPy scalars become Python's. Anything that is not an array, a JSON value, or a dict, list
    or tuple of those raises `TypeError`, and leaves `path` as it was.
    """
    arrays: dict[int, tuple[str, np.ndarray]] = {}
    text = json.dumps(_encode(tree, arrays), allow_nan=False)
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(ZipInfo(_TREE), text)
        for name, array in arrays.values():
            with archive.open(ZipInfo(name), "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read(path: str | os.PathLike[str]) -> Any:
    """The tree that `write` wrote.

    Raises `OSError` if the file cannot be opened, and `ValueError` if it is damaged.
    """
    with open(path, "rb") as file:
        try:
            with ZipFile(file) as archive:
                members = archive.infolist()
                # So that reading takes no more memory than the file's own size.
                if any(member.compress_type != ZIP_STORED for member in members):
                    raise ValueError("it is compressed")
                if sum(member.compress_size for member in members) > os.path.getsize(path):
                    raise ValueError("its parts are larger than the file")
                tree = json.loads(archive.read(_TREE))
                names = set(archive.namelist()) - {_TREE}
                return _decode(tree, {name: _read_array(archive, name) for name in names})
        except Exception as error:  # zipfile, json and NumPy raise a dozen types between them
            raise ValueError(
                f"{os.fspath(path)} is damaged, or is not an evoclust file ({error})"
            ) from error


def _read_array(archive: ZipFile, name: str) -> np.ndarray:
    # The whole member is read first, since that is what verifies its checksum.
    return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)


def _encode(value: Any, arrays: dict[int, tuple[str, np.ndarray]]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"$objects": [list(value.shape), _encode(list(value.flat), arrays)]}
        # By identity, because the individuals of a population share most of their tensors.
        return {"$array": arrays.setdefault(id(value), (f"{len(arrays)}.npy", value))[0]}
    if isinstance(value, list | tuple):
        items = [_encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(item, arrays) for key, item in value.items()}
        return {"$dict": _encode([list(pair) for pair in value.items()], arrays)}
    raise TypeError(f"a {type(value).__name__} is neither an array nor a JSON value")


def _decode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"$array": name}:
            return arrays[name]
        case {"$float": text}:
            return float(text)
        case {"$tuple": items}:
            return tuple(_decode(items, arrays))
        case {"$dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"$objects": [shape, items]}:
            return np.fromiter(_decode(items, arrays), dtype=object).reshape(shape)
        case dict():
            return {key: _decode(item, arrays) for key, item in value.items()}
    return value
