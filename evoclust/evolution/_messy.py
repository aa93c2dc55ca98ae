"""The messy genetic algorithm's settings."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from evoclust._mixture.solution import Solution
from evoclust._strategy import Problem, Strategy
from evoclust.evolution._breeding import Crossover
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._directions import in_geometry
from evoclust.evolution._generation import Generation
from evoclust.evolution._graph_run import run_for
from evoclust.evolution._guided import GuidedOptimiser
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._mutation import (
    Mutation,
    dissolve,
    merge,
    mutate_order,
    mutate_tensor,
    split,
    sprout,
)
from evoclust.evolution._objectives import BUILT_IN, SILHOUETTE_ROWS, Objective
from evoclust.evolution._optimising import Optimiser
from evoclust.evolution._starting import starting_labels

_RATES: dict[str, tuple[tuple[Mutation, float], ...]] = {
    "tensor_mutation": ((mutate_tensor, 1.0),),
    "order_mutation": ((mutate_order, 1.0),),
    "split_rate": ((split, 1.0), (sprout, 3.0)),
    "merge_rate": ((merge, 1.0), (dissolve, 0.5)),
}


class MessyGA(Strategy):
    """The default strategy: evolve a mixture, and link its components into clusters.

    A chromosome is any number of neurons (mixture components) of mixed order. Its fitness is the
    length of a description of the rows, plus the evidence against its links. Name: "messy_ga".

    Parameters
    ----------
    population : int, default=4
        Individuals kept, and offspring bred, in each generation. Every one learns and is
        improved by local search, so few are needed.
    generations : int, default=30
        The most generations after the founders.
    patience : int or None, default=3
        Stop after this many generations with no clear gain; None never stops early.
    crossover_rate : float, default=0.5
        The share of offspring that have two parents.
    tensor_mutation : float, default=0.2
        The chance that a component is refitted under random weights.
    order_mutation : float, default=0.1
        The chance that a component tries another order.
    split_rate : float, default=0.3
        The chance that a component is cut in two. It also scales the sprouting of new ones.
    merge_rate : float, default=0.4
        The chance that a component joins a neighbour. At half that rate it is dissolved.
    links : bool, default=True
        If false, every component is a cluster, as in a Gaussian mixture.
    hall_of_fame : int, default=3
        How many of the fittest individuals become `EvoClust.hall_of_fame_`.
    init : array of labels or fitted EvoClust, optional
        Where every founder starts; the search is free to leave it. Rows with a negative label
        start in no component.
    max_time : float, optional
        Seconds of search, checked between steps. Refining and labelling come after.
    callback : callable, optional
        Called with each `Generation`; a true result stops the run.
    checkpoint : path, optional
        Written atomically after each generation. Fitting again resumes it, to the same result as
        an unbroken run. One from other data, another seed or other settings is refused and left
        as it is; `generations`, `max_time`, `callback` and `interruptible` may change. Your own
        operators are recognised by name only. Without a `random_state`, a fixed one is used.
        After an upgrade of NumPy or SciPy, a table of over 20,000 rows may be sampled otherwise,
        and is then recognised by whether the saved components fit it.
    interruptible : bool, default=False
        If true, Ctrl-C returns the best so far and sets ``solution_.interrupted``.
    mutations : mapping of callable to float, optional
        Mutations and their rates, in place of the built-in `rates`. See `Change`.
    crossover : callable, optional
        ``f(mother, father, habitat, rng)``, in place of `~evoclust.evolution.cut_and_splice`.
        It returns any list of `Gene`, which repair makes valid.
    fitness : callable, optional
        An objective that looks at the components: ``f(chromosome, habitat)``, lower being better.
        The default is ``chromosome.description_length + chromosome.link_price``. Under this
        or an `objective`, some individuals give each row to the nearest centre: operators see
        those as equal balls, and only the centres of the genes that they return count.
    objective : str, callable or a list of those, optional
        What to minimise, by the estimator's `distance`:

        - "description_length", the default;
        - "sse", the sum of squared distances from the clusters' centres; give `n_clusters`;
        - "silhouette", minus its mean, on a sample of at most 4,000 rows;
        - "connectivity", minus the share of neighbours that clusters keep;
        - ``f(X, labels)`` of the normalised rows, with labels from 0, largest cluster first.
          Weights reach it if it has a parameter ``sample_weight``.

        NaN and infinity count as the worst. A list is searched by NSGA-II: the answer is the knee
        of `EvoClust.pareto_front_`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> strategy = ec.MessyGA(generations=2, patience=None)
    >>> model = ec.EvoClust(strategy=strategy, random_state=0).fit(X)
    >>> model.n_clusters_, model.history_["generation"].tolist()
    (3, [0, 1, 2])
    """

    uses: ClassVar[frozenset[str]] = frozenset({"distance", "orders", "constraints"})
    max_columns: ClassVar[int | None] = 64

    population: int = 4
    generations: int = 30
    patience: int | None = 3
    crossover_rate: float = 0.5
    tensor_mutation: float = 0.2
    order_mutation: float = 0.1
    split_rate: float = 0.3
    merge_rate: float = 0.4
    links: bool = True
    hall_of_fame: int = 3
    init: Any = None
    max_time: float | None = None
    callback: Callable[[Generation], bool | None] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    interruptible: bool = False
    mutations: Mapping[Mutation, float] | None = None
    crossover: Crossover | None = None
    fitness: Callable[[Chromosome, Habitat], float] | None = None
    objective: str | Objective | Sequence[str | Objective] | None = None

    def __sklearn_clone__(self) -> Self:
        return replace(self)  # a deep clone would unfit `init` and copy a callback's state

    @property
    def must_repeat(self) -> bool:
        return self.checkpoint is not None

    @property
    def max_rows(self) -> int:  # type: ignore[override]
        return SILHOUETTE_ROWS if "silhouette" in self.objectives else 20_000

    @property
    def recruits(self) -> bool:  # type: ignore[override]
        return not self.objectives  # a recruit pays for itself only in description length

    @property
    def has_front(self) -> bool:
        return isinstance(self.objective, list | tuple)

    @property
    def objectives(self) -> list[Any]:
        """`objective` as a list, which is empty for the default."""
        if isinstance(self.objective, list | tuple):
            return list(self.objective)
        return [] if self.objective in (None, "description_length") else [self.objective]

    def check(self) -> None:
        self._check_objective()
        self.require("population", 1, 1000, whole=True)
        self.require("generations", 0, whole=True)
        self.require("hall_of_fame", 1, 1000, whole=True)
        for rate in ("crossover_rate", *_RATES):
            self.require(rate, 0, 1)
        if self.patience is not None:
            self.require("patience", 1, whole=True)
        if self.max_time is not None:
            self.require("max_time", 0)
        for name, kind, wanted in (
            ("links", bool, "True or False"),
            ("interruptible", bool, "True or False"),
            ("checkpoint", str | os.PathLike | None, "a path"),
            ("mutations", Mapping | None, "a mapping of functions to rates"),
        ):
            if not isinstance(getattr(self, name), kind):
                raise ValueError(f"MessyGA: {name} must be {wanted}, not {getattr(self, name)!r}")
        for name in ("callback", "crossover", "fitness"):
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise ValueError(f"MessyGA: {name} must be a function, not {getattr(self, name)!r}")
        if self.mutations is not None:
            if not all(callable(m) and 0 <= rate <= 1 for m, rate in self.mutations.items()):
                raise ValueError("MessyGA: mutations must map functions to rates from 0 to 1")
            if changed := [
                rate for rate in _RATES if getattr(self, rate) != getattr(MessyGA, rate)
            ]:
                raise ValueError(f"MessyGA: mutations replaces {changed[0]}; give only one of them")

    def _check_objective(self) -> None:
        names = [*BUILT_IN, "description_length"]
        for each in self.objectives or [self.objective] * self.has_front:
            if not (callable(each) or (isinstance(each, str) and each in names)):
                raise ValueError(
                    f"MessyGA: objective must be {', '.join(map(repr, names))}, a function of "
                    f"(X, labels) or a list of those, not {each!r}"
                )
        if self.objective is not None and self.fitness is not None:
            raise ValueError("MessyGA: objective and fitness both say what to minimise; give one")
        if self.has_front and self.hall_of_fame != MessyGA.hall_of_fame:
            raise ValueError("MessyGA: with a list of objectives, the hall_of_fame is their front")

    def for_founders(self) -> Self:
        """The usual search, to make the mixtures that another starts from, in half of its time."""
        return replace(
            self,
            population=min(self.population, MessyGA.population),
            max_time=self.max_time and self.max_time / 2,
            fitness=None,
            objective=None,
        )

    @property
    def rates(self) -> dict[Mutation, float]:
        """The mutations in use and their rates: a start for a `mutations` of your own."""
        if self.mutations is not None:
            return dict(self.mutations)
        return {
            mutation: min(1.0, getattr(self, setting) * factor)
            for setting, mutations in _RATES.items()
            for mutation, factor in mutations
        }

    def previewing(self, as_model: Callable[[Solution], Any]) -> Self:
        if (callback := self.callback) is None:
            return self
        return replace(self, callback=lambda generation: callback(generation.through(as_model)))

    def search(self, problem: Problem) -> Solution:
        start = None if self.init is None else starting_labels(self.init, problem)
        if problem.constraints:
            if self.objectives or self.fitness:
                raise ValueError(
                    "MessyGA: must_link, cannot_link and partial_labels work with description "
                    "length only; leave out objective and fitness, or count violations in yours"
                )
            return GuidedOptimiser(self, problem, start).solve()
        if self.objectives or self.fitness:
            return Optimiser(self, problem, start).solve()
        on_sphere, lift = in_geometry(problem)
        return lift(run_for(self.previewing(lift), on_sphere, start).solve())
