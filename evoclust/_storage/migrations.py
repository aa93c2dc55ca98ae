"""Reading the model files of earlier versions."""

from dataclasses import replace
from typing import Any

from evoclust._estimator.encode import Encoding
from evoclust._estimator.state import ClusterStatistics, FittedState
from evoclust._mixture.solution import Solution
from evoclust._storage.packing import Unpacker
from evoclust.neurons import Directional, NeuronOrder, Prior
from evoclust.neurons._migrations import from_version_1
from evoclust.scale import Columns


class Version1(Unpacker):
    """Its tags had no ``$``, and what a model learned was one flat dict."""

    def settings(self, parts: dict[str, Any]) -> dict[str, Any]:
        return super().settings(_each(parts))

    def content(self, tree: Any) -> Any:
        return super().content(_retagged(tree))

    def make(self, tag: str, body: Any) -> Any:
        if tag == "$solution":
            body["neurons"] = [_neuron(*neuron) for neuron in body["neurons"]]
        return _state(body) if tag == "$learned" else super().make(tag, body)


def _neuron(order: NeuronOrder, tensor: Any) -> tuple[NeuronOrder, Any]:
    new = from_version_1(order, tensor)
    if isinstance(order, Directional) and len(new) > len(tensor):
        order = replace(order, layout=(-1,))
    return order, new


def _each(parts: dict[str, Any]) -> dict[str, Any]:
    return {name: _retagged(part) for name, part in parts.items()}


def _retagged(tree: Any) -> Any:
    match tree:
        case list():
            return [_retagged(item) for item in tree]
        case {"model": {"parameters": parameters, "learned": learned}}:
            state = learned and {"$learned": _each(learned)}
            return {"$model": {"parameters": _each(parameters), "state": state}}
        case {"solution": parts}:
            return {"$solution": _each(parts)}
        case {"unsaved": [setting, description]}:
            return {"$unsaved": {"setting": setting, "description": description}}
        case {"generator": _} | {"random_state": _}:
            return {f"${tag}": state for tag, state in tree.items()}
        case dict():
            return {f"${tag.removeprefix('$')}": _retagged(body) for tag, body in tree.items()}
    return tree


def _state(learned: dict[str, Any]) -> FittedState:
    labels, solution = learned["columns"] and tuple(learned["columns"]), learned["solution"]
    columns = Columns(learned["n_features"], labels, learned["columns_are_names"])
    normaliser, state = learned["normaliser"], learned["normaliser_state"]
    typical = normaliser.inverse(solution.centres[[solution.weights.argmax()]], state)[0]
    encoding = Encoding(columns, normaliser, state, typical)
    shared = {key: learned[key] for key in ("strategy", "distance", "seed", "n_batches")}

    def one(own: dict[str, Any]) -> FittedState:
        statistics = ClusterStatistics(**own["portrait"])
        solution = _with_prior(own["solution"], float(statistics.weights.sum()))
        return FittedState(
            **shared,
            n_clusters=learned["n_clusters_asked"],
            encoding=encoding,
            solution=replace(solution, fences=own["fences"]),
            statistics=statistics,
            labels=own["labels"],
            outliers=own["outliers"],
            runners_up={
                k: list(map(one, own.get(k, ()))) for k in ("alternatives", "hall_of_fame")
            },
        )

    return one(learned)


def _with_prior(solution: Solution, n_rows: float) -> Solution:
    """The prior was kept among the extras, and without its number of rows."""
    extras, prior = dict(solution.extras), None
    if "prior_floor" in extras:
        floor, shape, units = (extras.pop(f"prior_{part}") for part in ("floor", "shape", "units"))
        prior = Prior(floor, shape, units, n_rows)
    return replace(
        solution,
        extras=extras,
        prior=prior,
        alternatives=tuple(_with_prior(other, n_rows) for other in solution.alternatives),
        hall_of_fame=tuple(_with_prior(other, n_rows) for other in solution.hall_of_fame),
    )
