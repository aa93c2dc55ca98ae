"""From a model to a tree that an archive can hold, and back.

Every dict in the tree has one key, which says what its value stands for. Components are listed
once, each after those that it holds, and are referred to by their place in the list.
"""

from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from evoclust import _registry as registry
from evoclust._component import Component
from evoclust._estimator import EvoClust
from evoclust._estimator.state import learned, restore
from evoclust._mixture.solution import Solution
from evoclust._registry.kinds import KINDS
from evoclust._storage.soundness import check_solution
from evoclust._storage.unsaved import Unsaved
from evoclust._strategy import Strategy
from evoclust.neurons import Neuron, Prior

_BIT_GENERATORS = {
    cls.__name__: cls
    for cls in (
        np.random.MT19937,
        np.random.PCG64,
        np.random.PCG64DXSM,
        np.random.Philox,
        np.random.SFC64,
    )
}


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
        """The tree of `value`. If it is `optional`, what has no tree becomes an `Unsaved`."""
        try:
            return self._pack(value, setting, optional)
        except ValueError:
            if not optional:
                raise
        name = getattr(value, "__name__", None)
        description = f"the function {name}" if name else f"an object of {type(value).__name__}"
        return {"unsaved": [setting, description]}

    def _pack(self, value: Any, setting: str, optional: bool) -> Any:
        pack = partial(self.pack, setting=setting, optional=optional)
        match value:
            case None | str() | int() | float() | np.number() | np.bool_():
                return value
            case np.ndarray() if value.dtype != object:
                return value
            case np.ndarray() if all(isinstance(item, str | int | float) for item in value.flat):
                return value
            case list():
                return [pack(item) for item in value]
            case tuple() | range():
                return tuple(pack(item) for item in value)
            case set() | frozenset():
                return {"set": [pack(item) for item in sorted(value, key=repr)]}
            case Mapping():
                return {"dict": [[pack(key), pack(item)] for key, item in value.items()]}
            case PurePath():
                return {"path": str(value)}
            case Unsaved():
                return {"unsaved": [value.setting, value.description]}
            case np.random.Generator():
                return {"generator": value.bit_generator.state}
            case np.random.RandomState():
                return {"random_state": value.get_state(legacy=False)}
            case Component():
                return {"component": self._place(value)}
            case Solution() | Prior():
                kind = "solution" if isinstance(value, Solution) else "prior"
                parts = {field.name: getattr(value, field.name) for field in fields(value)}
                return {kind: self._pack_each(parts, f"the {kind}")}
            case EvoClust():
                return {"model": self._pack_model(value)}
        if hasattr(value, "__array__") and not isinstance(value, np.ndarray | type):
            return pack(np.asarray(value))
        raise ValueError(
            f"{setting} is a {type(value).__name__}, and a saved model holds no code or live "
            "objects: use numbers, text, arrays or registered components"
        )

    def _pack_each(self, parts: Mapping[str, Any], owner: str, optional: bool = False) -> Any:
        return {
            name: self.pack(part, f"{owner}'s {name}", optional) for name, part in parts.items()
        }

    def _pack_model(self, model: EvoClust) -> dict[str, Any]:
        if type(model) is not EvoClust:
            raise ValueError(f"a {type(model).__name__} would come back as a plain EvoClust")
        if any(model is other for other in self._open_models):
            raise ValueError("the model holds itself")
        self._open_models.append(model)
        try:
            is_fitted = model.__sklearn_is_fitted__()
            return {
                "parameters": self._pack_each(model.get_params(deep=False), "the model"),
                "learned": self._pack_each(learned(model), "the model") if is_fitted else None,
            }
        finally:
            self._open_models.pop()

    def _place(self, component: Component) -> int:
        if id(component) not in self._places:
            kind, name = registry.name_of(component)
            # Predictions never consult the strategy, so only its settings can be done without.
            optional = isinstance(component, Strategy)
            settings = component.get_params(deep=False)
            settings = self._pack_each(settings, type(component).__name__, optional)
            self._places[id(component)] = len(self.components), component
            self.components.append({"kind": kind, "name": name, "settings": settings})
        return self._places[id(component)][0]


class Unpacker:
    """Makes the listed components, through the registry alone, and then what refers to them."""

    def __init__(self, components: list[dict[str, Any]]) -> None:
        self._components: list[Component] = []
        for entry in components:
            settings = self._unpack_each(entry["settings"])
            self._components.append(_make(entry["kind"], entry["name"], settings))

    def unpack(self, tree: Any) -> Any:
        match tree:
            case list() | tuple():
                return type(tree)(self.unpack(item) for item in tree)
            case {"set": items}:
                return frozenset(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"path": text}:
                return Path(text)
            case {"unsaved": [setting, description]}:
                return Unsaved(setting, description)
            case {"generator": state}:
                return np.random.Generator(_bit_generator(state))
            case {"random_state": state}:
                generator = np.random.RandomState(_bit_generator(state))
                generator.set_state(state)
                return generator
            case {"component": int(place)} if place >= 0:
                return self._components[place]
            case {"solution": parts}:
                parts = self._unpack_each(parts)
                neurons = tuple(Neuron(*neuron) for neuron in parts.pop("neurons"))
                return Solution(neurons, **parts)
            case {"prior": parts}:
                return Prior(**self._unpack_each(parts))
            case {"model": {"parameters": parameters, "learned": state}}:
                return self._unpack_model(self._unpack_each(parameters), state)
            case dict():
                raise ValueError(f"it has a part of an unknown kind, {list(tree)[:3]}")
        return tree

    def _unpack_each(self, parts: dict[str, Any]) -> dict[str, Any]:
        return {name: self.unpack(part) for name, part in parts.items()}

    def _unpack_model(self, parameters: dict[str, Any], state: Any) -> EvoClust:
        if state is None:
            return EvoClust(**parameters)
        state = self._unpack_each(state)
        for own in (state, *state["alternatives"], *state["hall_of_fame"]):
            check_solution(own["solution"], state["n_features"], "it holds")
        return restore(parameters, state)


def _make(kind: str, name: str, settings: dict[str, Any]) -> Component:
    what = f"the {KINDS[kind].noun} {name!r}"
    if (cls := registry.classes(kind).get(name)) is None:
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


def _bit_generator(state: Any) -> np.random.BitGenerator:
    generator = _BIT_GENERATORS[state["bit_generator"]](0)
    generator.state = state
    return generator
