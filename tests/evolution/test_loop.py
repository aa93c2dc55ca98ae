import numpy as np
import pytest
from deap import base, tools

from evoclust.evolution import Evolution, Individual, tournament


def descent(evaluate=lambda individual: abs(individual.genome)):
    """Each child is its parent less 1, until 0."""
    toolbox = base.Toolbox()
    toolbox.register("populate", lambda: [Individual(x) for x in (3, 5)])
    toolbox.register("select", lambda population, number: population)
    toolbox.register("vary", lambda old, number: [Individual(max(i.genome - 1, 0)) for i in old])
    toolbox.register("evaluate", evaluate)
    toolbox.register("survive", lambda old, new: tools.selBest(old + new, 2))
    toolbox.register("improves", lambda before, after: after.fitness > before.fitness)
    return Evolution(toolbox)


def test_a_run_ends_when_patience_does_and_can_be_taken_in_parts():
    evolution = descent()
    assert [record["best_fitness"] for record in evolution.run(1)] == [3, 2]
    assert [record["generation"] for record in evolution.run(99, patience=2)] == [2, 3, 4, 5]
    assert evolution.logbook.select("best_fitness") == [3, 2, 1, 0, 0, 0]
    assert evolution.hall_of_fame[0].genome == 0


def test_nan_is_the_worst_fitness_and_is_left_out_of_the_mean():
    evolution = descent(lambda individual: np.nan if individual.genome == 3 else individual.genome)
    assert list(evolution.run(0)) == [{"generation": 0, "best_fitness": 5, "mean_fitness": 5}]


def test_the_fitter_of_two_wins_three_tournaments_in_four():
    evolution = descent()
    next(evolution.run(0))
    winners = tournament(evolution.population, 4000, np.random.default_rng(0))
    assert np.mean([each.genome == 3 for each in winners]) == pytest.approx(0.75, abs=0.02)
