"""The messy genetic algorithm, its operators, and growth by splitting."""

from evoclust._mixture.changes import Change
from evoclust._mixture.genes import Gene
from evoclust._strategy import Strategy
from evoclust.evolution._breeding import description_length
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._crossover import cut_and_splice
from evoclust.evolution._generation import Generation
from evoclust.evolution._growing import Growing
from evoclust.evolution._habitat import Habitat
from evoclust.evolution._loop import Evolution, Fitness, Individual, tournament
from evoclust.evolution._messy import MessyGA
from evoclust.evolution._mutation import dissolve, merge, mutate_order, mutate_tensor, split, sprout
from evoclust.evolution._seeding import born

__all__ = [
    "BUILT_IN",
    "Change",
    "Chromosome",
    "Evolution",
    "Fitness",
    "Gene",
    "Generation",
    "Growing",
    "Habitat",
    "Individual",
    "MessyGA",
    "born",
    "cut_and_splice",
    "description_length",
    "dissolve",
    "merge",
    "mutate_order",
    "mutate_tensor",
    "split",
    "sprout",
    "tournament",
]

BUILT_IN: dict[str, type[Strategy]] = {"messy_ga": MessyGA, "growing": Growing}
