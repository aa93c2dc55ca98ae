"""Find plugins, and ask them for their components."""

import re
import warnings
from collections.abc import Mapping
from importlib.metadata import entry_points
from inspect import ismodule
from threading import RLock

import pluggy

from evoclust import _hooks as hooks
from evoclust._registry.kinds import KINDS, BuiltIn

# A colon, a comma or an equals sign could not be told from the settings that follow a name.
_NAME = re.compile(r"(?!\d+$)[^\s:,=]+")
_BUILT_IN = "evoclust (built in)"


class Registry:
    """The built-in components, those of installed packages, and those registered by hand."""

    def __init__(self) -> None:
        self.manager = pluggy.PluginManager(hooks.PROJECT)
        self.manager.add_hookspecs(hooks)
        self.manager.register(BuiltIn(), _BUILT_IN)
        self.broken: dict[str, str] = {}
        self._has_looked = False
        # Re-entrant, because a plugin may use the registry while it is being imported.
        self.lock = RLock()

    def discover(self) -> None:
        """Load the installed plugins one by one: pluggy's loader stops at a broken one."""
        with self.lock:
            if self._has_looked:
                return
            self._has_looked = True
            for entry in entry_points(group=hooks.PROJECT):
                try:
                    self.add(entry.load(), entry.name)
                except Exception as error:
                    self.broken[entry.name] = f"{type(error).__name__}: {error}"
        for name, reason in self.broken.items():
            warnings.warn(f"the evoclust plugin {name!r} was skipped: {reason}", stacklevel=2)

    def add(self, plugin: object, name: str, *, strict: bool = False) -> None:
        """Register a plugin if all its hooks answer properly, and otherwise leave no trace.

        If `strict`, it must also have a hook, and use no name that is taken.
        """
        if self.manager.is_registered(plugin):
            return
        title, count = name, 1
        while self.manager.has_plugin(title):
            count += 1
            title = f"{name} ({count})"
        try:
            self.manager.register(plugin, title)
            self.manager.check_pending()
            for clash, plugins in self.clashes().items():  # which asks every hook
                if strict and title in plugins:
                    raise ValueError(f"{clash}; rename or unregister one")
            if strict and not self.manager.get_hookcallers(plugin):
                raise ValueError(f"plugin {title!r} has no hook: mark each with @evoclust.hookimpl")
        except Exception as error:
            self.manager.unregister(name=title)
            if isinstance(error, pluggy.PluginValidationError):
                known = ", ".join(f"evoclust_{kind}" for kind in KINDS)
                raise ValueError(
                    f"plugin {title!r}: {' '.join(str(error).split())}. "
                    f"The hooks take no arguments and are {known}"
                ) from error
            raise

    def providers(self, kind: str) -> dict[str, dict[type, str]]:
        """For each name, every class that bears it and the plugin that supplies the class."""
        self.discover()
        found: dict[str, dict[type, str]] = {}
        with self.lock:
            for hook in getattr(self.manager.hook, f"evoclust_{kind}").get_hookimpls():
                for name, cls in _call_hook(kind, hook).items():
                    found.setdefault(name, {}).setdefault(cls, hook.plugin_name)
        return found

    def clashes(self) -> dict[str, list[str]]:
        """A message for each name that several classes bear, and the plugins that supply them."""
        return {
            _clash(kind, name, providers): list(providers.values())
            for kind in KINDS
            for name, providers in self.providers(kind).items()
            if len(providers) > 1
        }


def _call_hook(kind: str, hook: pluggy.HookImpl) -> Mapping[str, type]:
    """What one plugin answers to one hook. Asked singly, so that a fault has a culprit."""
    who = f"plugin {hook.plugin_name!r}: evoclust_{kind}"
    try:
        offer = hook.function()
    except Exception as error:
        raise ValueError(f"{who} raised {type(error).__name__}: {error}") from error
    if not isinstance(offer, Mapping):
        raise ValueError(f"{who} must return {{name: class}}, not {type(offer).__name__}")
    for name, cls in offer.items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise ValueError(f"{who} gave the name {name!r}; use a word without ':', ',' or '='")
        if not (isinstance(cls, type) and KINDS[kind].admits(cls)):
            raise ValueError(
                f"{who} gave {cls!r} for {name!r}, "
                f"which is not a subclass of evoclust.{KINDS[kind].base.__name__}"
            )
    return offer


def _clash(kind: str, name: str, providers: dict[type, str]) -> str:
    plugins = " and ".join(repr(plugin) for plugin in providers.values())
    return f"the plugins {plugins} each define a {KINDS[kind].noun} named {name!r}"


_registry = Registry()


def register(plugin: object) -> None:
    """Name the classes of a plugin, so that settings, the shell and saved models find them.

    An installed package needs no call: an entry point in the group ``evoclust`` names its module.

    Parameters
    ----------
    plugin : module or object
        With hooks that are marked ``@ec.hookimpl`` and return ``{name: class}``: any of
        ``evoclust_distances``, ``evoclust_normalisers``, ``evoclust_neuron_orders`` and
        ``evoclust_strategies``.

    Raises
    ------
    ValueError
        If it has no hook, a hook is misspelt or answers wrongly, or a name is already taken.
        Nothing is then registered.

    Examples
    --------
    >>> class Mine(ec.Minkowski):
    ...     p: float = 3.0
    >>> class Plugin:
    ...     @ec.hookimpl
    ...     def evoclust_distances(self):
    ...         return {"mine": Mine}
    >>> ec.register(plugin := Plugin())
    >>> "mine" in ec.available()["distances"]
    True
    >>> ec.unregister(plugin)
    """
    named = plugin if ismodule(plugin) or isinstance(plugin, type) else type(plugin)
    _registry.discover()
    with _registry.lock:
        _registry.add(plugin, named.__name__, strict=True)


def unregister(plugin: object) -> None:
    """Remove a plugin's names. Fitted models keep what they use.

    Parameters
    ----------
    plugin : module or object
        One that was given to `register`.

    Examples
    --------
    >>> class Mine(ec.Minkowski):
    ...     p: float = 3.0
    >>> class Plugin:
    ...     @ec.hookimpl
    ...     def evoclust_distances(self):
    ...         return {"mine": Mine}
    >>> ec.register(plugin := Plugin())
    >>> ec.unregister(plugin)
    >>> "mine" in ec.available()["distances"]
    False
    """
    with _registry.lock:
        if not _registry.manager.is_registered(plugin):
            raise ValueError(f"{plugin!r} is not a registered plugin")
        _registry.manager.unregister(plugin)


def available() -> dict[str, list[str]]:
    """List the registered names, those of plugins included.

    Returns
    -------
    dict of list of str
        Sorted, under "distances", "normalisers", "neuron_orders" and "strategies".

    Examples
    --------
    >>> "kmeans" in ec.available()["strategies"]
    True
    """
    return {kind: sorted(_registry.providers(kind)) for kind in KINDS}


def classes(kind: str) -> dict[str, type]:
    """The class behind each name of one kind, without names that two plugins claim."""
    found = _registry.providers(kind).items()
    return {name: next(iter(providers)) for name, providers in found if len(providers) == 1}


def failures() -> dict[str, str]:
    """Why each installed plugin that is wholly or partly unusable is so, by its name."""
    clashes = {plugins[-1]: clash for clash, plugins in _registry.clashes().items()}
    return _registry.broken | clashes


def look_up(kind: str, name: str) -> type:
    """The class of that name, or an error that lists the known names."""
    found = _registry.providers(kind)
    if name not in found:
        skipped = "".join(
            f". The plugin {plugin!r} failed to load ({reason})"
            for plugin, reason in _registry.broken.items()
        )
        known = ", ".join(sorted(found))
        raise ValueError(f"unknown {KINDS[kind].noun} {name!r}; choose from {known}{skipped}")
    if len(found[name]) > 1:
        raise ValueError(
            f"{_clash(kind, name, found[name])}; uninstall one, or pass an object for the name"
        )
    return next(iter(found[name]))
