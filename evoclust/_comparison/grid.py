"""From the lists that a user gives to one unfitted estimator for each cell of the grid."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple, TypeAlias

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
Cell: TypeAlias = EvoClust | NormalisedClusterer | str


def expand(strategies: Any, distances: Any, normalisers: Any, n_clusters: Any) -> dict[Key, Cell]:
    """Every combination, with names resolved here, because a worker has no registry."""
    if strategies is None:
        strategies = available()["strategies"]
    counts = _counts(n_clusters)
    every_distance = None if distances is None else _levels("distances", distances)
    every_normaliser = None if normalisers is None else _levels("normalisers", normalisers)
    cells: dict[Key, Cell] = {}
    for label, strategy in _levels("strategies", strategies).items():
        own = strategy if isinstance(strategy, EvoClust) else EvoClust()
        for distance, normaliser, k in product(
            (every_distance or _levels("distances", own.distance)).items(),
            (every_normaliser or _levels("normalisers", own.normaliser)).items(),
            counts,
        ):
            build = _evoclust if isinstance(strategy, Strategy | EvoClust) else _external
            k, cell = build(strategy, distance[1], normaliser[1], k)
            cells.setdefault(Key(label, distance[0], normaliser[0], k), cell)
    return cells


def reason(error: BaseException) -> str:
    """An exception as one line of the ``error`` column."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def _evoclust(strategy: Any, distance: Any, normaliser: Any, k: Any) -> tuple[int | None, Cell]:
    model = clone(strategy) if isinstance(strategy, EvoClust) else EvoClust(strategy=strategy)
    k = k or model.n_clusters
    model.set_params(distance=distance, normaliser=normaliser, n_clusters=k)
    try:
        settings = Settings.of(model.get_params(deep=False))
    except Exception as error:
        return k, reason(error)
    orders = settings.orders if isinstance(strategy, EvoClust) else ()
    return k, model.set_params(strategy=settings.strategy, orders=orders or model.orders)


def _external(clusterer: Any, distance: Any, normaliser: Any, k: Any) -> tuple[int | None, Cell]:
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
    if not distance.is_euclidean:
        return k, "another library's clusterer takes no distance: set its own metric"
    return k, NormalisedClusterer(clusterer, normaliser)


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
