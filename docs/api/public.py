"""What is public: the reference shows it, and the tests check its docstrings."""

import inspect
from fnmatch import fnmatchcase
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

#: A name that several of these export is shown under the first.
MODULES = (
    "evoclust",
    "evoclust.compiling",
    "evoclust.distances",
    "evoclust.evolution",
    "evoclust.neurons",
    "evoclust.normalisers",
    "evoclust.plots",
    "evoclust.scale",
    "evoclust.tables",
    "evoclust.testing",
    "evoclust_plugins",
)

#: Members that only other parts of evoclust call. With a star, what users may read is under
#: Attributes in the docstring of the class.
INTERNAL = """
    Auto.fit_bending Ball.* Chromosome.* Columns.* CovarianceTensor.* EHON.evolve Ellipsoid.*
    ESOM.evolve Evolution.admit Generation.* Habitat.* Labelled.format_of MessyGA.for_founders
    MessyGA.has_front MessyGA.objectives Options.* Solution.background_cost
    Solution.densities Solution.genes Solution.pinned Solution.pinning Source.shape Stream.select
    Table.chunks Table.decimal Table.truth
""".split()  # noqa: SIM905


def exported() -> dict[str, Any]:
    """Everything that the modules export, by its dotted name."""
    return {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in map(import_module, MODULES)
        for name in getattr(module, "__all__", None) or _defined_in(module)
    }


@cache
def names() -> dict[str, Any]:
    """The classes and functions among those, each under its first name."""
    found: dict[str, Any] = {}
    for name, value in exported().items():
        if (inspect.isclass(value) or inspect.isroutine(value)) and value not in found.values():
            found[name] = value
    return found


def classes() -> dict[str, type]:
    return {name: value for name, value in names().items() if inspect.isclass(value)}


def bases(cls: type) -> list[str]:
    """The names of a class's public bases, the nearest first."""
    return [name for base in cls.__mro__[1:] for name in classes() if classes()[name] is base]


def _defined_in(module: ModuleType) -> list[str]:
    own = inspect.getmembers(module, lambda value: inspect.getmodule(value) is module)
    return [name for name, _ in own if not name.startswith("_")]


def members(cls: type) -> dict[str, Any]:
    """The methods and properties that a class adds to those of its public and foreign bases."""
    shown = [classes()[name] for name in bases(cls)]
    own = [
        base
        for base in cls.__mro__
        if base.__module__.startswith("evoclust") and not any(issubclass(s, base) for s in shown)
    ]
    return {
        name: getattr(cls, name)
        for base in own
        for name in vars(base)
        if not name.startswith("_")
        and not fnmatchcase(name, "set_*_request")  # scikit-learn's metadata routing
        and not any(fnmatchcase(f"{cls.__name__}.{name}", each) for each in INTERNAL)
        and not any(hasattr(contract, name) for contract in shown)
        and (is_property(getattr(cls, name)) or _is_method(cls, name))
    }


def is_property(member: Any) -> bool:
    return isinstance(member, property | cached_property)


def _is_method(cls: type, name: str) -> bool:
    is_default = name in getattr(cls, "__dataclass_fields__", ())
    member = getattr(cls, name)
    return (inspect.isfunction(member) or inspect.ismethod(member)) and not is_default


def is_made_by_evoclust(cls: type) -> bool:
    """Whether users only read its objects, so that the arguments that make one do not matter."""
    lines = (inspect.getdoc(cls) or "").splitlines()
    return "Attributes" in lines and "Parameters" not in lines
