"""The evolutionary self-organising map: a genetic algorithm on K weight vectors."""

from dataclasses import replace
from math import sqrt
from typing import ClassVar, Self

import numpy as np

import evoclust as ec
from evoclust_plugins.higher_order import kernels
from evoclust_plugins.higher_order.evolving import Evolving
from evoclust_plugins.higher_order.layer import Gene, Trainer
from evoclust_plugins.higher_order.tensor import CovarianceTensor

#: A mutation's step is from 10 to this power up to 1 times its column's range, so that one
#: operator both explores and polishes.
_FINEST_STEP = -2.5


class ESOM(Evolving):
    """The eSOM of Painho and Bacao, as Ramanathan and Guan give it. Name: "esom".

    A chromosome holds a weight vector for each cluster, inside the bounding box of the rows. It
    takes only the Euclidean distance, and searches at most 5,000 rows.

    Parameters
    ----------
    rule : {"repaired", "printed"}, default="repaired"
        "printed" maximises the sum of ``|w'x|``, the paper's equation 15, which drives every
        vector to one corner. "repaired" minimises squared distances, by its equation 2.
    population : int, default=20
        Chromosomes in each generation.
    generations : int, default=500
        The most that are run.
    patience : int, default=30
        Generations without progress after which the search stops.
    crossover : float, default=0.8
        The chance that a child takes each vector from either parent, and not all from one.
    mutations : float, default=1.5
        The mean number of a child's vectors that have one element moved.

    Examples
    --------
    >>> from evoclust_plugins import ESOM
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(random_state=42)
    >>> ec.misassigned(y, ec.EvoClust(3, ESOM(generations=30), random_state=0).fit_predict(X))
    0
    """

    max_rows: ClassVar[int | None] = 5000

    generations: int = 500
    patience: int = 30
    crossover: float = 0.8
    mutations: float = 1.5

    def check(self) -> None:
        super().check()
        self.require("crossover", 0, 1)
        self.require("mutations", 0)

    def scouting(self) -> Self:
        return replace(self, generations=min(self.generations, 100))

    def search(self, problem: ec.Problem) -> ec.Solution:
        trainer, printed = Trainer(problem, "printed"), self.rule == "printed"
        X, weights, rng, k = trainer.X, np.array(problem.weights), problem.rng, problem.n_clusters
        assert k is not None
        distinct, low, high = np.unique(X, axis=0), X.min(axis=0), X.max(axis=0)
        columns = X.T.copy()

        def create() -> np.ndarray:
            return rng.choice(distinct, k, replace=False)

        def breed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            draws = rng.random(1 + 2 * k)
            is_crossed = draws[0] < self.crossover
            child = np.where(draws[1 : k + 1, None] < 0.5, other, one) if is_crossed else one.copy()
            moved = (draws[k + 1 :] < self.mutations / k).nonzero()[0].tolist()
            # So few elements move that arrays would take longer than numbers.
            places = [(j, rng.integers(len(low))) for j in moved]
            for (j, a), step in zip(places, [rng.standard_normal() for _ in moved], strict=True):
                step *= 10 ** (_FINEST_STEP * rng.random()) * (high[a] - low[a])
                child[j, a] = min(max(child[j, a] + step, low[a]), high[a])
            return child

        def match(chromosomes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            vectors = np.concatenate(chromosomes)
            keys = vectors.view(f"V{vectors[0].nbytes}").ravel()
            _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
            return kernels.match(columns, weights, vectors[firsts], sets.reshape(-1, k), printed)

        def fitnesses(chromosomes: list[np.ndarray]) -> list[float]:
            totals, won = match(chromosomes)
            return np.where(printed | won.all(axis=1), totals, np.inf).tolist()

        centres, history = self.evolve(problem, create, breed, fitnesses)
        (total,), (won,) = match([centres])
        if printed:
            return _correlating(trainer, centres, fitness=total, history=history)
        spread = sqrt(total / won.sum())
        return ec.Solution.from_prototypes(
            centres, problem.distance, won, spread, fitness=total, history=history
        )


def _correlating(trainer: Trainer, vectors: np.ndarray, **fields: object) -> ec.Solution:
    """The solution in which a row joins the vector of greatest ``|w'x|``."""
    order, weights = CovarianceTensor(1, "correlation"), trainer.problem.weights

    def gene(vector: np.ndarray, members: np.ndarray) -> Gene:
        frame = order.frame(vector)
        return Gene(order, order.build(frame, order.gather(trainer.X, members, frame)))

    layer = trainer.compete([gene(vector, weights) for vector in vectors])
    genes = tuple(gene(vector, weights * (layer.winners == j)) for j, vector in enumerate(vectors))
    return trainer.solution(layer._replace(genes=genes), **fields)
