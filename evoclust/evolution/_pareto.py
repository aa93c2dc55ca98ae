"""Several objectives at once: the front, NSGA-II's choice of parents, and the knee."""

from collections.abc import Iterable, Sequence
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


def knee(front: Sequence[Any], others: Iterable[Any]) -> Any:
    """The member that bulges furthest toward the ideal, with each objective scaled to 0 to 1.

    Of two objectives, it is the farthest from the line through the front's ends. Any `others`
    that tie with the best on an objective prolong the front: where clusters are so clear that
    cutting between them is free, its sharpest bend is at what would otherwise be its end.
    """
    values = np.array([each.fitness.values for each in front])
    if values.shape[1] == 1 or not np.isfinite(values).all():
        return front[0]
    ideal = values.min(axis=0)
    tied = [each.fitness.values for each in others if (each.fitness.values <= ideal).any()]
    spans = np.max([*values, *tied], axis=0) - ideal
    return front[int(((values - ideal) / np.where(spans > 0, spans, 1)).sum(axis=1).argmin())]
