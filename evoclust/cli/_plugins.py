"""``evoclust plugins``: the components that are installed, with their settings."""

import inspect
import warnings
from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from evoclust import _registry as registry
from evoclust.cli import _inputs as inputs
from evoclust.cli._screen import grid, paragraphs, say, say_json

_OPTIONS = {
    "strategies": "--strategy",
    "distances": "--distance",
    "normalisers": "--normaliser",
    "neuron_orders": "--orders",
}


def run(args: Namespace, cleanup: ExitStack) -> int:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the evoclust plugin")  # the list below names them
        inputs.start(args, cleanup)
        kinds = {
            kind: {name: _describe(cls) for name, cls in sorted(registry.classes(kind).items())}
            for kind in _OPTIONS
        }
    failures = registry.failures()
    if args.json:
        say_json({**kinds, "failures": failures})
        return 0
    for kind, components in kinds.items():
        rows = []
        for name, about in components.items():
            source = "" if about["package"] == "evoclust" else f" [{about['package']}]"
            rows.append([f"  {name}", about["about"] + source])
            settings = (f"{setting}={value}" for setting, value in about["settings"].items())
            rows += [["", f"settings: {', '.join(settings)}"]] * bool(about["settings"])
        title = f"{kind.replace('_', ' ').capitalize()} ({_OPTIONS[kind]})"
        say([title, *grid(rows, "<<", wrap=True), ""])
    say(paragraphs(f"Not usable: {name}: {reason}" for name, reason in failures.items()))
    say(["Give settings after a colon, as in --distance minkowski:p=0.3"])
    return 0


def _describe(cls: type) -> dict[str, Any]:
    """The first sentence of a class's own docstring, and its settings with their defaults."""
    doc = inspect.cleandoc(cls.__doc__ or "")
    if doc.startswith(f"{cls.__name__}("):  # a dataclass that has none makes one up
        doc = ""
    return {
        "about": " ".join(doc.partition("\n\n")[0].replace("`", "").split()),
        "package": cls.__module__.partition(".")[0],
        "settings": {
            name: "(required)" if setting.default is setting.empty else str(setting.default)
            for name, setting in inspect.signature(cls).parameters.items()
        },
    }
