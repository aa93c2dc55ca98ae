"""Saved models."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from evoclust import __version__
from evoclust._estimator import EvoClust
from evoclust._io import archive
from evoclust._storage.migrations import Version1
from evoclust._storage.packing import Packer, PluginError, Unpacker

FORMAT = "evoclust model"
#: Raise this when a file's meaning changes, a tensor's layout included, and keep reading the old.
VERSION = 2
_READERS = {1: Version1, VERSION: Unpacker}


def save(model: EvoClust, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file of arrays and JSON, atomically.

    A strategy's setting that is code, such as a callback, is recorded only by its name. The
    loaded model predicts all the same, and asks for that setting if it is fitted again.

    Raises
    ------
    ValueError
        If the model is not fitted, or uses a component that is not registered.
    """
    if not isinstance(model, EvoClust):
        raise TypeError(f"save takes a fitted EvoClust and a path, not a {type(model).__name__}")
    check_is_fitted(model)
    packer = Packer()
    tree: dict[str, Any] = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    try:
        tree |= {"content": packer.pack(model), "components": packer.components}
        _unpack(tree)  # a file that will not load is better refused while the model is at hand
    except ValueError as error:
        raise ValueError(f"cannot save this model: {error}") from error
    archive.write_tagged(path, tree)


def load(path: str | os.PathLike[str]) -> EvoClust:
    """Read a model that `save` wrote. Nothing in the file is run, and nothing is imported by it.

    Raises
    ------
    ValueError
        If the file is damaged, is of a newer version, or needs a plugin that is not registered.
    """
    name = os.fspath(path)
    match tree := archive.read_tagged(path):
        case {"format": str(kind), "version": int(version)} if kind == FORMAT and version >= 1:
            if version > VERSION:
                raise ValueError(
                    f"{name} is a model file of version {version}, and evoclust {__version__} "
                    f"reads up to version {VERSION}: install a newer evoclust"
                )
        case _:
            raise ValueError(f"{name} is not a saved evoclust model")
    try:
        return _unpack(tree)
    except PluginError as error:
        raise ValueError(f"{name} {error}") from error
    except Exception as error:  # any part of the tree may be of any type
        raise ValueError(f"{name} is damaged: {error}") from error


def _unpack(tree: dict[str, Any]) -> EvoClust:
    model = _READERS[tree["version"]](tree["components"]).content(tree["content"])
    if not (isinstance(model, EvoClust) and model.__sklearn_is_fitted__()):
        raise ValueError("it holds no fitted model")
    return model
