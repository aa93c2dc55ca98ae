"""From what a user writes to a checked component, and back to its name."""

import ast
import re
from functools import cache
from inspect import signature
from numbers import Integral
from typing import Any

from evoclust._registry.adapter import Adapted
from evoclust._registry.kinds import KINDS
from evoclust._registry.plugins import classes, look_up
from evoclust.neurons import of_order

# A comma starts a new setting only before "word=", so that shape=3,4 is one value.
_NEXT_SETTING = re.compile(r",(?=\s*\w+\s*=)")
_WORDS = {"true": True, "false": False, "none": None}
_signature = cache(signature)  # slow enough to show in a small fit


def resolve(kind: str, spec: Any) -> Any:
    """The checked component that `spec` stands for.

    Parameters
    ----------
    kind : str
        A key of `available`.
    spec : str, int or Component
        A name, ``"name:setting=value,..."``, the number of a neuron order, or an object.
    """
    if kind == "neuron_orders" and isinstance(spec, str) and spec.strip().isdecimal():
        spec = int(spec)
    if isinstance(spec, str):
        spec = _from_text(kind, spec)
    elif kind == "neuron_orders" and isinstance(spec, Integral) and not isinstance(spec, bool):
        if int(spec) < 1:
            raise ValueError(f"a neuron order must be at least 1, not {spec}")
        spec = of_order(int(spec))
    noun, base = KINDS[kind]
    if isinstance(spec, type) and KINDS[kind].admits(spec):
        raise ValueError(f"the {noun} must be an object, not a class: write {spec.__name__}()")
    if not KINDS[kind].admits(type(spec)):
        raise ValueError(
            f"a {noun} is given by its name or as an evoclust.{base.__name__}, not as {spec!r}; "
            f"the names are {', '.join(sorted(classes(kind)))}"
        )
    if not isinstance(spec, base):
        spec = Adapted(spec)
    spec.check()
    return spec


def name_of(component: object) -> tuple[str, str]:
    """The kind of a component, and the name under which its very class is registered."""
    for kind in KINDS:
        for name, cls in classes(kind).items():
            if cls is type(component):
                return kind, name
    if isinstance(component, Adapted):
        raise ValueError(
            f"{type(component.adapted).__name__} has no settings that can be stored: "
            "make it a subclass of evoclust.Distance and register it"
        )
    raise ValueError(
        f"{type(component).__name__} has no registered name: return it from a plugin's hook "
        "and pass the plugin to evoclust.register"
    )


def _from_text(kind: str, text: str) -> Any:
    name, _, rest = (part.strip() for part in text.partition(":"))
    cls = look_up(kind, name)
    who = f"the {KINDS[kind].noun} {name!r}"
    known = _signature(cls).parameters
    settings: dict[str, Any] = {}
    for item in _NEXT_SETTING.split(rest) if rest else ():
        setting, _, value = (part.strip() for part in item.partition("="))
        if not value:
            raise ValueError(f"cannot read {item!r} for {who}: write {name}:setting=value")
        if setting not in known:
            raise ValueError(
                f"{who} has no setting {setting!r}; it has {', '.join(known) or 'none'}"
            )
        if setting in settings:
            raise ValueError(f"{who} is given {setting!r} twice")
        settings[setting] = _value(value)
    for setting, parameter in known.items():
        is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_named and parameter.default is parameter.empty and setting not in settings:
            raise ValueError(f"{who} needs a setting: write {name}:{setting}=value")
    return cls(**settings)


def _value(text: str) -> Any:
    """A number, truth value, None or tuple where the text spells one, and else the text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for read in (int, float, ast.literal_eval):
        try:
            return read(text)
        except ValueError, SyntaxError, TypeError:
            continue
    return text
