"""Several objectives at once: the front, NSGA-II's choice of parents, and the knee."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import tools

#: The most members of a front. Each becomes a fitted model, and is saved with the answer.
MOST_MEMBERS = 50


class Front(tools.ParetoFront):
    """The individuals that none dominates, in order of the first objective; the least crowded."""

    def __init__(self) -> None:
        super().__init__(lambda one, other: True)  # DEAP asks only about those of equal fitness

    def update(self, population: Sequence[Any]) -> None:
        super().update(population)
        if len(self) > MOST_MEMBERS:
            kept = tools.selNSGA2(list(self), MOST_MEMBERS)
            self.clear()
            super().update(kept)


def crowded_tournament(
    population: Sequence[Any], count: int, rng: np.random.Generator
) -> list[Any]:
    """`count` winners of two, as by DEAP's ``selTournamentDCD``, but drawn from `rng`."""
    standing: dict[int, tuple[int, float]] = {}
    for rank, front in enumerate(tools.sortNondominated(population, len(population))):
        tools.emo.assignCrowdingDist(front)
        standing |= {id(each): (rank, -each.fitness.crowding_dist) for each in front}
    pairs = rng.integers(len(population), size=(count, 2)).tolist()
    return [
        min(population[i], population[j], key=lambda each: standing[id(each)]) for i, j in pairs
    ]


def knee(front: Sequence[Any]) -> Any:
    """The member that bulges furthest toward the ideal, with each objective scaled to 0 to 1.

    Of two objectives, it is the farthest from the line through the front's ends. Under one
    objective it is the fittest.
    """
    values = np.array([each.fitness.values for each in front])
    if values.shape[1] == 1 or not np.isfinite(values).all():
        return front[0]
    spans = np.ptp(values, axis=0)
    return front[
        int(
            ((values - values.min(axis=0)) / np.where(spans > 0, spans, 1))
            .sum(axis=1)
            .round(12)
            .argmin()
        )
    ]
