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
    """Write a fitted model to one file of arrays and JSON, with no pickle.

    The loaded model predicts the same to the bit, and has every attribute, `EvoClust.summary`,
    `EvoClust.cut` and `EvoClust.partial_fit`. So `EvoClust.stability_` and the levels are worked
    out first, if need be.

    Parameters
    ----------
    model : EvoClust
        Fitted, and not a subclass. Use ``pickle`` for that, or for a ``Pipeline``.
    path : str or path
        Any name. A failed or killed write leaves the old file whole.

    Raises
    ------
    ValueError
        If the model is not fitted, uses a class that is not registered, or has a function among
        the settings of its distance, normaliser or orders.

    Notes
    -----
    These are not in the file:

    - The training table, though a centre or a column's range may equal some of its values. Every
      level of each category is there; precomputed distances keep each row's coordinates, and
      `Solution.from_labels` some rows.
    - Lazy Dask labels, and the unread labels of a runner-up on over 20,000 rows: use ``predict``.
    - A plugin's code: only its registered name and its settings.
    - A strategy's callback, operator or other live object: only its name. The loaded model asks for
      that setting if it is fitted again.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> model = ec.EvoClust(random_state=0).fit(X)
    >>> ec.save(model, "blobs.evoclust")
    >>> ec.load("blobs.evoclust").n_clusters_
    3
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

    Parameters
    ----------
    path : str or path
        The file, from this release or an earlier one.

    Returns
    -------
    EvoClust
        Fitted.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is damaged, is no saved model, or is of a newer version; or if it needs a plugin that
        is not registered, or whose settings have changed. The message says which.

    Examples
    --------
    >>> ec.save(ec.EvoClust(2, "kmeans").fit([[0.0], [1.0], [9.0]]), "line.evoclust")
    >>> ec.load("line.evoclust").predict([[8.0]])
    array([1])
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
