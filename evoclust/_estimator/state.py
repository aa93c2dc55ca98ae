"""A fitted model as plain data, for storing it, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evoclust._estimator.census import Census, Portrait
from evoclust._estimator.intake import Columns
from evoclust._estimator.labeller import Labeller
from evoclust._estimator.model import EvoClust
from evoclust._estimator.outcome import Origin, Outcome
from evoclust._estimator.space import Space

_RUNNERS_UP = ("alternatives", "hall_of_fame")


def learned(model: EvoClust) -> dict[str, Any]:
    """All that the model learned: arrays, JSON values, components and solutions. No row of X."""
    outcome = model._fit
    width, labels, are_names = outcome.origin.columns
    return {
        "strategy": outcome.origin.strategy,
        "distance": outcome.origin.distance,
        "normaliser": outcome.labeller.space.normaliser,
        "normaliser_state": outcome.labeller.space.state,
        "n_clusters_asked": outcome.origin.n_clusters,
        "n_features": width,
        "columns": None if labels is None else list(labels),
        "columns_are_names": are_names,
        "seed": outcome.origin.seed,
        "n_batches": outcome.origin.n_batches,
        **_own(outcome),
        **{kind: [_own(other) for other in outcome.others(kind)] for kind in _RUNNERS_UP},
    }


def restore(params: Mapping[str, Any], learned: Mapping[str, Any]) -> EvoClust:
    """The fitted model with these constructor arguments and this result of `learned`.

    Raises
    ------
    ValueError
        If the parts do not fit together.
    """
    try:
        labels, width = learned["columns"], learned["n_features"]
        if labels is not None and (len(labels) != width or {type(x) for x in labels} != {str}):
            raise ValueError(f"the model has {width} columns, but not a name for each")
        columns = Columns(
            width, labels and tuple(labels), bool(labels and learned["columns_are_names"])
        )
        space = Space.checked(learned["normaliser"], learned["normaliser_state"], width)
        origin = Origin(
            learned["strategy"],
            learned["distance"],
            learned["n_clusters_asked"],
            columns,
            int(learned["seed"]),
            int(learned["n_batches"]),
        )

        def outcome(own: Mapping[str, Any]) -> Outcome:
            labeller = Labeller(space, own["solution"], own["fences"])
            return Outcome(origin, labeller, _census(own, labeller, width))

        main = outcome(learned)
        main.runners_up = {kind: [outcome(own) for own in learned[kind]] for kind in _RUNNERS_UP}
        return EvoClust(**params)._adopt(main)
    except (KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"part of the model is missing or of the wrong type: {error}") from error


def _own(outcome: Outcome) -> dict[str, Any]:
    """What differs between a model and its runners-up."""
    labels, outliers, portrait = outcome.census
    # Lazy labels would have to be computed, and may not fit in memory.
    has_labels = isinstance(labels, np.ndarray)
    compact = np.min_scalar_type(-outcome.labeller.solution.n_clusters)
    return {
        "solution": outcome.labeller.solution,
        "fences": outcome.labeller.fences,
        "labels": labels.astype(compact) if has_labels else None,
        "outliers": outliers if has_labels else None,
        "portrait": portrait._asdict(),
    }


def _census(own: Mapping[str, Any], labeller: Labeller, d: int) -> Census:
    k, portrait = labeller.solution.n_clusters, Portrait(**own["portrait"])
    shapes = [array.shape for array in (*portrait, labeller.fences) if array is not None]
    if shapes[:5] != [(k,)] * 3 + [(k, d)] * 2 or shapes[5:] not in ([], [(k,)]):
        raise ValueError(f"the figures of the clusters do not suit {k} clusters in {d} columns")
    labels, outliers = own["labels"], own["outliers"]
    if labels is None:
        return Census(None, None, portrait)
    if labels.ndim != 1 or labels.dtype.kind != "i" or not -1 <= labels.min() <= labels.max() < k:
        raise ValueError(f"the labels are not those of {k} clusters")
    if outliers.shape != labels.shape or outliers.dtype != bool:
        raise ValueError("the outliers are not one truth value for each label")
    return Census(labels.astype(np.int64), outliers, portrait)
