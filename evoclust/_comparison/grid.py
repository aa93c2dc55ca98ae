"""From the lists that a user gives to one unfitted estimator for each cell of the grid."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from evoclust._comparison.external import NormalisedClusterer
from evoclust._estimator import EvoClust
from evoclust._estimator.settings import Settings, is_whole
from evoclust._registry import available, resolve
from evoclust._strategy import Strategy


class Key(NamedTuple):
    """The labels that tell a cell from the others. `k` is the number of clusters asked for."""

    strategy: str
    distance: str
    normaliser: str
    k: int | None

    def __str__(self) -> str:
        return ", ".join([*self[:3], *([] if self.k is None else [f"k={self.k}"])])


#: One combination of settings: an unfitted estimator, or as text the reason why there can be none.
type Cell = EvoClust | NormalisedClusterer | str


class Grid(NamedTuple):
    """The cells to fit, and why each of the others does not apply."""

    cells: dict[Key, Cell]
    skipped: dict[Key, str]


def expand(strategies: Any, distances: Any, normalisers: Any, n_clusters: Any, kinds: Any) -> Grid:
    """Every combination, with names resolved here, because a worker has no registry."""
    if strategies is None:
        strategies = available()["strategies"]
    counts = _counts(n_clusters)
    every_distance = None if distances is None else _levels("distances", distances)
    every_normaliser = None if normalisers is None else _levels("normalisers", normalisers)
    grid = Grid({}, {})
    for label, strategy in _levels("strategies", strategies).items():
        own = strategy if isinstance(strategy, EvoClust) else EvoClust()
        is_ours = isinstance(strategy, Strategy | EvoClust)
        for (name, distance), (scaling, normaliser), k in product(
            (every_distance or _levels("distances", own.distance)).items(),
            (every_normaliser or _levels("normalisers", own.normaliser)).items(),
            counts,
        ):
            if is_ours:
                k, cell = _evoclust(strategy, distance, normaliser, k, kinds)
            else:
                k, cell = _external(strategy, normaliser, k, kinds)
            key = Key(label, name, scaling, k)
            if distance.is_euclidean or (is_ours and _takes_distance(strategy)):
                grid.cells.setdefault(key, cell)
            else:
                hint = "" if is_ours else ": set its own metric"
                grid.skipped[key] = f"takes no distance but the Euclidean{hint}"
    return grid


def _takes_distance(strategy: Strategy | EvoClust) -> bool:
    spec = strategy.strategy if isinstance(strategy, EvoClust) else strategy
    return "distance" in (spec if isinstance(spec, Strategy) else resolve("strategies", spec)).uses


def reason(error: BaseException) -> str:
    """An exception as one line of the ``error`` column."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def _evoclust(
    strategy: Any, distance: Any, normaliser: Any, k: Any, kinds: Any
) -> tuple[int | None, Cell]:
    model = clone(strategy) if isinstance(strategy, EvoClust) else EvoClust(strategy=strategy)
    k = k or model.n_clusters
    model.set_params(
        distance=distance, normaliser=normaliser, n_clusters=k, kinds=kinds or model.kinds
    )
    try:
        settings = Settings.of(model.get_params(deep=False))
    except Exception as error:
        return k, reason(error)
    orders = settings.orders if isinstance(strategy, EvoClust) else ()
    return k, model.set_params(strategy=settings.strategy, orders=orders or model.orders)


def _external(clusterer: Any, normaliser: Any, k: Any, kinds: Any) -> tuple[int | None, Cell]:
    clusterer = clone(clusterer)
    last = clusterer[-1] if isinstance(clusterer, Pipeline) else clusterer
    # Mixtures call k n_components; spectral clustering has both, and means another thing by it.
    setting = next((s for s in ("n_clusters", "n_components") if s in last.get_params()), None)
    if setting is None:
        k = None
    elif k is not None:
        last.set_params(**{setting: k})
    elif is_whole(own := last.get_params()[setting], 1):
        k = int(own)
    return k, NormalisedClusterer(clusterer, normaliser, kinds)


def _counts(n_clusters: Any) -> list[int | None]:
    counts = _as_list(n_clusters)
    for k in counts or [counts]:
        if k is not None and not is_whole(k, 1):
            raise ValueError(
                f"n_clusters must be None, a whole number from 1 or a list of those, not {k!r}"
            )
    return [None if k is None else int(k) for k in counts]


def _levels(kind: str, specs: Any) -> dict[str, Any]:
    """The components of one axis, each under a label of its own."""
    if isinstance(specs, Mapping):
        labelled = [(str(label), spec) for label, spec in specs.items()]
    else:
        labelled = [(_label(spec), spec) for spec in _as_list(specs)]
    if not labelled:
        raise ValueError(f"{kind} is empty: give at least one, or None for the default")
    levels: dict[str, Any] = {}
    for label, spec in labelled:
        unique, copy = label, 1
        while unique in levels:
            copy += 1
            unique = f"{label} #{copy}"
        levels[unique] = spec if kind == "strategies" and _is_ready(spec) else resolve(kind, spec)
    return levels


def _is_ready(spec: Any) -> bool:
    """Whether a strategy is an object, whose settings are for its own cells to refuse."""
    is_clusterer = hasattr(spec, "fit_predict") and hasattr(spec, "get_params")
    if is_clusterer and isinstance(spec, type):
        raise ValueError(f"strategies takes an instance: write {spec.__name__}(), with brackets")
    return is_clusterer or isinstance(spec, Strategy)


def _as_list(specs: Any) -> list[Any]:
    is_one = isinstance(specs, str) or hasattr(specs, "get_params")
    if is_one or not isinstance(specs, Iterable):
        return [specs]
    return sorted(specs, key=_label) if isinstance(specs, set | frozenset) else list(specs)


def _label(spec: Any) -> str:
    if isinstance(spec, str):
        return spec
    with config_context(print_changed_only=True):
        return " ".join(repr(spec).split())
