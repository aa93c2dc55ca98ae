"""The messy genetic algorithm, its operators, and growth by splitting."""

from evoclust.evolution.breeding import description_length
from evoclust.evolution.chromosome import Change, Chromosome, Gene
from evoclust.evolution.crossover import cut_and_splice
from evoclust.evolution.growing import Growing
from evoclust.evolution.habitat import Habitat
from evoclust.evolution.messy import MessyGA
from evoclust.evolution.mutation import dissolve, merge, mutate_order, mutate_tensor, split, sprout
from evoclust.evolution.run import Generation
from evoclust.evolution.seeding import born
from evoclust.strategy import Strategy

__all__ = [
    "BUILT_IN",
    "Change",
    "Chromosome",
    "Gene",
    "Generation",
    "Growing",
    "Habitat",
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
]

BUILT_IN: dict[str, type[Strategy]] = {"messy_ga": MessyGA, "growing": Growing}
