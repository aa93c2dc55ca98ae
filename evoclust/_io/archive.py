"""Nested dicts, lists and tuples of arrays and JSON values, in one file and without pickle.

The file is an uncompressed ZIP of ``tree.json`` and one ``.npy`` member for each array.
"""

import io
import json
import os
from collections.abc import Callable
from typing import Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from evoclust._io import tags
from evoclust._io.atomic import replacing

_TREE = "tree.json"


def write(path: str | os.PathLike[str], tree: Any) -> None:
    """Write `tree` atomically. Equal trees give equal bytes.

    NumPy scalars become Python's. A value that `tags.encode` does not know raises `TypeError`,
    and leaves `path` as it was.
    """
    write_tagged(path, tags.encode(tree))


def read(path: str | os.PathLike[str]) -> Any:
    """The tree that `write` wrote.

    Raises `OSError` if the file cannot be opened, and `ValueError` if it is damaged.
    """
    return read_tagged(path, tags.decode)


def write_tagged(path: str | os.PathLike[str], tree: Any) -> None:
    """`write` for a tree that `tags.encode` made."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}

    def refer(array: np.ndarray) -> dict[str, str]:
        # By identity, because the individuals of a population share most of their tensors.
        return {"$array": arrays.setdefault(id(array), (f"{len(arrays)}.npy", array))[0]}

    text = json.dumps(tree, allow_nan=False, default=refer)
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(ZipInfo(_TREE), text)
        for name, array in arrays.values():
            with archive.open(ZipInfo(name), "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_tagged(path: str | os.PathLike[str], decode: Callable[[Any], Any] = dict) -> Any:
    """What `decode` makes of the file's tree, in which the arrays are already in place."""
    with open(path, "rb") as file:
        try:
            with ZipFile(file) as archive:
                members = archive.infolist()
                # So that reading takes no more memory than the file's own size.
                if any(member.compress_type != ZIP_STORED for member in members):
                    raise ValueError("it is compressed")
                if sum(member.compress_size for member in members) > os.path.getsize(path):
                    raise ValueError("its parts are larger than the file")
                # A whole member is read first, since that is what verifies its checksum.
                arrays = {
                    name: np.lib.format.read_array(
                        io.BytesIO(archive.read(name)), allow_pickle=False
                    )
                    for name in set(archive.namelist()) - {_TREE}
                }
                text = archive.read(_TREE)
            return decode(
                json.loads(text, object_hook=lambda o: arrays[o["$array"]] if "$array" in o else o)
            )
        except Exception as error:  # zipfile, json and NumPy raise a dozen types between them
            raise ValueError(
                f"{os.fspath(path)} is damaged, or is not an evoclust file ({error})"
            ) from error
