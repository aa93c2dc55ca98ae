"""Keep a run's state on disk, so that a killed run resumes to the same result."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from evoclust._component import Component
from evoclust._io import archive
from evoclust._mixture.em import Gene
from evoclust._mixture.learning import learn
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat

_FORMAT, _VERSION = "evoclust checkpoint", 1


@dataclass
class Progress:
    """All that one generation hands to the next."""

    population: list[Chromosome]
    fame: list[Chromosome] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    stagnant: int = 0


def fingerprint(value: Any) -> str:
    """A digest of arrays, settings and the names of functions, the same in every process."""
    if isinstance(value, np.ndarray):
        return hashlib.sha256(repr(value.shape).encode() + value.tobytes()).hexdigest()
    if isinstance(value, Component):
        value = [type(value).__qualname__, value.get_params(deep=False)]
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return hashlib.sha256(" ".join(map(fingerprint, value)).encode()).hexdigest()
    return (
        getattr(value, "__qualname__", type(value).__qualname__) if callable(value) else repr(value)
    )


@dataclass(frozen=True)
class Checkpoint:
    """A file that belongs to one run, which `settings` and the habitat's rows identify."""

    path: str | os.PathLike[str]
    habitat: Habitat
    data: str
    settings: str

    def write(self, progress: Progress) -> None:
        state = {
            "format": _FORMAT,
            "version": _VERSION,
            "data": self.data,
            "settings": self.settings,
            "population": [self._pack(chromosome) for chromosome in progress.population],
            "fame": [self._pack(chromosome) for chromosome in progress.fame],
            "history": progress.history,
            "stagnant": progress.stagnant,
        }
        archive.write(self.path, state)

    def read(self) -> Progress | None:
        """The saved state, or None if the run has not begun."""
        path = Path(self.path)
        if not path.exists():
            if not path.parent.is_dir():
                raise ValueError(f"cannot keep a checkpoint at {path}: no such directory")
            return None
        state = archive.read(path)
        if not isinstance(state, dict) or state.get("format") != _FORMAT:
            raise ValueError(f"{path} is not a checkpoint; choose another path")
        if state["version"] > _VERSION:
            raise ValueError(
                f"the checkpoint {path} is from a newer evoclust; upgrade to resume it"
            )
        for key, mine in (("settings", self.settings), ("data", self.data)):
            if state[key] != mine:
                raise ValueError(
                    f"the checkpoint {path} is from a run with other {key}; "
                    "delete it or choose another path"
                )
        population, fame = ([self._unpack(c) for c in state[key]] for key in ("population", "fame"))
        return Progress(population, fame, state["history"], state["stagnant"])

    def _pack(self, chromosome: Chromosome) -> dict[str, Any]:
        return {
            "genes": [
                (self.habitat.orders.index(g.order), g.tensor, float(g.share)) for g in chromosome
            ],
            "background": float(chromosome.background),
            "shape": chromosome.prior.shape,
            "shape_price": chromosome.prior.shape_price,
            "fitness": chromosome.fitness.values[0],
        }

    def _unpack(self, state: dict[str, Any]) -> Chromosome:
        genes = [
            Gene(self.habitat.orders[at], np.array(t), share) for at, t, share in state["genes"]
        ]
        prior = replace(
            self.habitat.prior, shape=np.array(state["shape"]), shape_price=state["shape_price"]
        )
        chromosome = Chromosome.of(learn(self.habitat, genes, 0, state["background"], prior))
        chromosome.fitness.values = (state["fitness"],)
        return chromosome
