"""What a callback is shown of a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from evoclust.evolution._chromosome import Chromosome


@dataclass(frozen=True)
class Generation:
    """What the `callback` of a `MessyGA` is shown.

    Attributes
    ----------
    number : int
        0 for the founders.
    population : tuple of Chromosome
        Fittest first.
    best_fitness : float
        That of the fittest; lower is better.
    model : EvoClust
        The fittest as a fitted estimator, made when it is first read.
    record : dict
        This generation's row of `EvoClust.history_`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> def watch(generation):
    ...     print(generation.number, generation.model.n_clusters_)
    ...     return generation.number == 1  # true stops the run
    >>> _ = ec.EvoClust(3, ec.MessyGA(callback=watch, patience=None), random_state=0).fit(X)
    0 3
    1 3
    """

    number: int
    population: tuple[Chromosome, ...]
    record: dict[str, Any]
    _solve: Callable[[], Any]

    @property
    def best_fitness(self) -> float:
        return self.population[0].fitness.values[0]

    @cached_property
    def model(self) -> Any:
        """The fittest individual as a fitted estimator."""
        return self._solve()

    def through(self, convert: Callable[[Any], Any]) -> Generation:
        """This generation with its `model` converted, if that is ever read."""
        return replace(self, _solve=lambda: convert(self._solve()))
