"""The estimator's settings, resolved and checked before any data is read."""

import re
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from evoclust._estimator import kinds
from evoclust._estimator.encode import Encoding
from evoclust._parallel import n_threads
from evoclust._registry import resolve
from evoclust._strategy import Strategy
from evoclust.distances import Distance
from evoclust.evolution import MessyGA
from evoclust.evolution._checkpoint import began_in_version_1
from evoclust.neurons import NeuronOrder
from evoclust.normalisers import Auto, Log, Normaliser, Quantile

DEFAULT_ORDERS = (1, 2, 3)
#: Floats in one neuron (16 MB). A search holds a hundred neurons or more at once.
MOST_FLOATS = 2**21


@dataclass(frozen=True)
class Settings:
    """What the constructor's arguments stand for."""

    strategy: Strategy
    distance: Distance
    normaliser: Normaliser
    orders: tuple[NeuronOrder, ...]
    n_clusters: int | None
    min_clusters: int
    max_clusters: int | None
    n_jobs: int
    verbose: bool
    kinds: str | dict[str, str]
    min_cluster_size: float
    max_columns: int | None

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Self:
        """Resolve the estimator's parameters, or refuse one by name."""
        # Copies, so that a later `set_params` leaves a fitted model as it is.
        strategy = copy(resolve("strategies", params["strategy"]))
        distance = copy(resolve("distances", params["distance"]))
        normaliser = copy(resolve("normalisers", params["normaliser"]))
        is_default = params["orders"] is DEFAULT_ORDERS
        orders = () if is_default and "orders" not in strategy.uses else _orders(params["orders"])
        if "distance" not in strategy.uses and not (distance.is_euclidean or distance.is_embedded):
            raise _unused(strategy, "distance", params)
        if orders and "orders" not in strategy.uses:
            if _identities(orders) != _identities(_orders(DEFAULT_ORDERS)):
                raise _unused(strategy, "orders", params)
            orders = ()
        if not isinstance(params["verbose"], Integral | np.bool_):
            raise ValueError(f"verbose must be True or False, not {params['verbose']!r}")
        settings = cls(
            strategy,
            distance,
            normaliser,
            orders,
            *_cluster_counts(params),
            n_jobs=n_threads(params["n_jobs"]),
            verbose=bool(params["verbose"]),
            kinds=_kinds(params["kinds"], normaliser),
            min_cluster_size=_size(params["min_cluster_size"]),
            max_columns=strategy.max_columns,
        )
        if isinstance(strategy, MessyGA) and began_in_version_1(strategy):
            # Its neurons describe the rows as that version encoded them.
            plain = Auto(shared_scale=False) if type(normaliser) is Auto else normaliser
            return replace(
                settings, normaliser=plain, kinds=settings.kinds or "real", max_columns=None
            )
        return settings

    @property
    def categories(self) -> list[str]:
        """The columns that the user calls categories."""
        given = {} if isinstance(self.kinds, str) else self.kinds
        return [name for name, kind in given.items() if kind == "category"]

    @property
    def has_default_orders(self) -> bool:
        return not self.orders or _identities(self.orders) == _identities(_orders(DEFAULT_ORDERS))

    def on(self, encoding: Encoding) -> Self:
        """These settings with the distance and the orders as they are on an encoded table."""
        # Neurons of any order learn their own shapes, where prototypes have only the distance.
        is_exact = "distance" in self.strategy.uses and "orders" not in self.strategy.uses
        distance = encoding.measure(self.distance, is_exact)
        orders = tuple(order.with_distance(distance) for order in self.orders)
        self._check_width(encoding.n_numbers)
        return replace(self, distance=distance, orders=orders)

    def _check_width(self, d: int) -> None:
        """Refuse an order whose neurons cannot fit in memory at `d` columns."""
        for order in self.orders:
            if (size := order.n_floats(d)) > MOST_FLOATS:
                needs = f"{size:,}" if size < 10**15 else "more than 10^15"
                raise ValueError(
                    f"a neuron of order {order.label} on {d:,} columns needs {needs} numbers, "
                    f"and the limit is {MOST_FLOATS:,} ({MOST_FLOATS * 8 // 2**20} MB of memory): "
                    "use lower orders, such as orders=(1,), or fewer columns"
                )


def seed_of(random_state: Any) -> int:
    """A seed for `random_state`. The global generators are neither read nor moved."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**63))
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    if is_whole(random_state, 0):
        return int(random_state)
    raise ValueError(
        "random_state must be None, a whole number of at least 0, or a NumPy Generator or "
        f"RandomState, not {random_state!r}"
    )


def is_whole(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _orders(spec: Any) -> tuple[NeuronOrder, ...]:
    if isinstance(spec, str):
        spec = re.split(r",(?!\s*\w+\s*=)", spec)
    specs = list(spec) if isinstance(spec, Iterable) else [spec]
    if not specs:
        raise ValueError("orders is empty: give at least one, such as orders=(1, 2)")
    return tuple(copy(resolve("neuron_orders", item)) for item in specs)


def _size(size: Any) -> float:
    """The setting as a number of rows or a share; 0 if there is none."""
    if size is None:
        return 0.0
    is_number = isinstance(size, Real) and not isinstance(size, bool) and 0 < float(size) < np.inf
    if not is_number or (size >= 1 and not is_whole(size, 1)):
        raise ValueError(
            f"min_cluster_size must be a whole number of rows, or a share below 1, not {size!r}"
        )
    return float(size)


def _kinds(given: Any, normaliser: Normaliser) -> str | dict[str, str]:
    given = kinds.checked(given)
    asked = [given] if isinstance(given, str) else given.values()
    if "amount" in asked and not isinstance(normaliser, Auto | Log | Quantile):
        raise ValueError(
            f"the kind 'amount' asks for a logarithm, which {type(normaliser).__name__} does not "
            "take: use normaliser='auto', or the kind 'real'"
        )
    return given


def _identities(orders: tuple[NeuronOrder, ...]) -> set[tuple[type, str]]:
    return {(type(order), repr(vars(order))) for order in orders}


def _unused(strategy: Strategy, setting: str, params: Mapping[str, Any]) -> ValueError:
    name = params["strategy"] if isinstance(params["strategy"], str) else type(strategy).__name__
    return ValueError(
        f"the strategy {name!r} does not use {setting}, so {setting}={params[setting]!r} "
        "would be ignored: leave it at its default or choose another strategy"
    )


def _cluster_counts(params: Mapping[str, Any]) -> tuple[int | None, int, int | None]:
    for name in ("n_clusters", "min_clusters", "max_clusters"):
        optional = name != "min_clusters"
        if not (is_whole(params[name], 1) or (optional and params[name] is None)):
            raise ValueError(
                f"{name} must be {'None or ' * optional}a whole number of at least 1, "
                f"not {params[name]!r}"
            )
    k, least, most = params["n_clusters"], int(params["min_clusters"]), params["max_clusters"]
    if most is not None and most < least:
        raise ValueError(f"min_clusters={least} is more than max_clusters={most}")
    if k is not None and k < least:
        raise ValueError(f"n_clusters={k} is less than min_clusters={least}")
    if k is not None and most is not None and k > most:
        raise ValueError(f"n_clusters={k} is more than max_clusters={most}")
    return k and int(k), least, most and int(most)
