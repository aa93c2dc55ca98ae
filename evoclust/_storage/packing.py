"""From a model to a tagged tree that an archive can hold, and back.

Components are listed once, each after those that it holds, and referred to by their place.
"""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from evoclust import _registry as registry
from evoclust._component import Component
from evoclust._estimator import EvoClust, embedding
from evoclust._estimator.encode import Encoding
from evoclust._estimator.kinds import Kinds
from evoclust._estimator.runners_up import without_rows
from evoclust._estimator.state import ClusterStatistics, FittedState, Stability
from evoclust._estimator.typical import TYPICAL_ROWS
from evoclust._io import tags
from evoclust._mixture.level import Level
from evoclust._mixture.solution import Solution
from evoclust._mixture.validation import validated
from evoclust._registry.kinds import KINDS
from evoclust._storage.unsaved import Unsaved
from evoclust._strategy import Strategy
from evoclust.neurons import Neuron, Prior
from evoclust.neurons._levels import Levels
from evoclust.neurons._mixed import Mixed
from evoclust.scale import Columns

#: Dataclasses that are saved field by field. A new field needs a default for older files.
_RECORDS: dict[str, type] = {
    "$state": FittedState,
    "$encoding": Encoding,
    "$kinds": Kinds,
    "$columns": Columns,
    "$statistics": ClusterStatistics,
    "$stability": Stability,
    "$level": Level,  # before its base class
    "$solution": Solution,
    "$levels": Levels,
    "$prior": Prior,
    "$unsaved": Unsaved,
    **embedding.RECORDS,
}
# Evolution wraps the orders in this one, which nobody can ask for, and so is not registered.
_MIXED = "neuron_orders", "$mixed"


class PluginError(ValueError):
    """The file may be whole, but the plugins that are installed cannot make its components."""


class Packer:
    """Turns one model into a tree, and gathers its `components` on the way."""

    def __init__(self) -> None:
        self.components: list[dict[str, Any]] = []
        # Each component is kept beside its place, so that its id is not reused.
        self._places: dict[int, tuple[int, Component]] = {}
        self._open_models: list[EvoClust] = []

    def pack(self, value: Any, setting: str = "", optional: bool = False) -> Any:
        """The tree of `value`. If it is `optional`, a part that has no tree becomes `Unsaved`."""
        try:
            return self._object(value, setting, optional)
        except ValueError:
            if not optional:
                raise
        name = getattr(value, "__name__", None)
        description = f"the function {name}" if name else f"an object of {type(value).__name__}"
        return self.pack(Unsaved(setting, description))

    def _object(self, value: Any, setting: str, optional: bool) -> Any:
        if isinstance(value, Component):
            return {"$component": self._place(value)}
        if isinstance(value, EvoClust):
            return {"$model": self._model(value)}
        if isinstance(value, FittedState) and value.labels is not None:
            compact = np.min_scalar_type(-value.solution.n_clusters)
            value = replace(value, labels=value.labels.astype(compact))
        for tag, record in _RECORDS.items():
            if isinstance(value, record):
                parts = {field.name: getattr(value, field.name) for field in fields(record)}
                return {tag: self._each(parts, f"the {tag[1:]}")}
        if hasattr(value, "__array__") and not isinstance(value, np.generic | type):
            return self._each({setting: np.asarray(value)}, "an array", optional)[setting]
        raise ValueError(
            f"{setting} is a {type(value).__name__}, and a saved model holds no code or live "
            "objects: use numbers, text, arrays or registered components"
        )

    def _each(self, parts: dict[str, Any], owner: str, optional: bool = False) -> dict[str, Any]:
        return {
            name: tags.encode(
                part, partial(self.pack, setting=f"{owner}'s {name}", optional=optional)
            )
            for name, part in parts.items()
        }

    def _model(self, model: EvoClust) -> dict[str, Any]:
        if type(model) is not EvoClust:
            raise ValueError(f"a {type(model).__name__} would come back as a plain EvoClust")
        if any(model is other for other in self._open_models):
            raise ValueError("the model holds itself")
        self._open_models.append(model)
        try:
            is_fitted = model.__sklearn_is_fitted__()
            return {
                "parameters": self._each(model.get_params(deep=False), "the model"),
                "state": self.pack(without_rows(model._state, model.n_jobs)) if is_fitted else None,
            }
        finally:
            self._open_models.pop()

    def _place(self, component: Component) -> int:
        if id(component) not in self._places:
            kind, name = _MIXED if type(component) is Mixed else registry.name_of(component)
            # Predictions never consult the strategy, so only its settings can be done without.
            optional = isinstance(component, Strategy)
            settings = component.get_params(deep=False)
            settings = self._each(settings, type(component).__name__, optional)
            self._places[id(component)] = len(self.components), component
            self.components.append({"kind": kind, "name": name, "settings": settings})
        return self._places[id(component)][0]


class Unpacker:
    """Makes the listed components, through the registry alone, and then what refers to them."""

    def __init__(self, components: list[dict[str, Any]]) -> None:
        self._components: list[Component] = []
        for entry in components:
            settings = self.settings(entry["settings"])
            self._components.append(_component(entry["kind"], entry["name"], settings))

    def settings(self, parts: dict[str, Any]) -> dict[str, Any]:
        return tags.decode(parts, self.make)

    def content(self, tree: Any) -> Any:
        return tags.decode(tree, self.make)

    def make(self, tag: str, body: Any) -> Any:
        """The object that a tag and its decoded body stand for."""
        if tag == "$component" and body >= 0:
            return self._components[body]
        if tag == "$model":
            model = EvoClust(**body["parameters"])
            return model if body["state"] is None else model._adopt(_checked(body["state"]))
        if tag not in _RECORDS:
            raise ValueError(f"it has a part of an unknown kind, {tag}")
        if tag in ("$solution", "$level"):
            body["neurons"] = tuple(Neuron(*neuron) for neuron in body["neurons"])
        return _RECORDS[tag](**body)


def _checked(state: FittedState) -> FittedState:
    """The state with labels of the usual type, if its parts fit together."""
    columns, labels, outliers = state.encoding.columns, state.labels, state.outliers
    d, names = columns.width, columns.labels
    solution = validated(state.solution, state.encoding.width, "it holds")
    if isinstance(solution, Level):
        solution.check(state.encoding.width)
    k = solution.n_clusters
    if (names or columns.are_names) and [type(name) for name in names or ()] != [str] * d:
        raise ValueError(f"the model has {d} columns, but not a name for each")
    shapes, D = (
        [array.shape for array in vars(state.statistics).values()],
        state.encoding.expanded.width,
    )
    has_fences = solution.fences is None or solution.fences.shape == (k,)
    if shapes != [(k,), (k,), (k,), (k, D), (k, D)] or not has_fences:
        raise ValueError(f"the figures of the clusters do not suit {k} clusters in {d} columns")
    if (sure := state.stability) is not None:
        figures = np.append(sure.clusters, sure.overall)
        is_shaped = isinstance(sure.overall, float) and sure.clusters.shape == (k,)
        if not is_shaped or figures.dtype.kind != "f" or ((figures < 0) | (figures > 1)).any():
            raise ValueError(f"the stability is not a number from 0 to 1 for each of {k} clusters")
    if (rows := state.typical_rows) is not None and (
        rows.shape != (k, TYPICAL_ROWS) or rows.dtype.kind != "i"
    ):
        raise ValueError(f"the typical rows are not those of {k} clusters")
    if state.medoids is not None and not (
        state.medoids.shape == (k,) and np.isin(state.medoids, np.arange(d)).all()
    ):
        raise ValueError(f"the medoids are not a training row for each of {k} clusters")
    if state.witnesses is not None:
        raise ValueError("it holds other searches, which are never saved")
    if labels is not None:
        if labels.ndim != 1 or labels.dtype.kind != "i" or labels.min() < -1 or labels.max() >= k:
            raise ValueError(f"the labels are not those of {k} clusters")
        if outliers.shape != labels.shape or outliers.dtype != bool:
            raise ValueError("the outliers are not one truth value for each label")
        labels = labels.astype(np.int64)
    others = {kind: list(map(_checked, states)) for kind, states in state.runners_up.items()}
    return replace(state, solution=solution, labels=labels, runners_up=others)


def _component(kind: str, name: str, settings: dict[str, Any]) -> Component:
    what = f"the {KINDS[kind].noun} {name!r}"
    if (cls := Mixed if (kind, name) == _MIXED else registry.classes(kind).get(name)) is None:
        faults = "".join(
            f"; {plugin!r} failed: {why}" for plugin, why in registry.failures().items()
        )
        raise PluginError(
            f"needs {what}: install the plugin that supplies it, or pass that to "
            f"evoclust.register (--plugin in the shell){faults}"
        )
    try:
        component = cls(**settings)
        if kind != "strategies":  # which may hold an Unsaved, and is checked by each fit
            component.check()
    except (TypeError, ValueError) as error:
        raise PluginError(
            f"has settings that {what} refuses ({error}): the file is damaged, or was written "
            "with another version of that component"
        ) from error
    return component
