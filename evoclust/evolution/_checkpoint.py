"""Keep a run's state on disk, so that a killed run resumes to the same result."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy

from evoclust._arrays import Floats, Ints
from evoclust._component import Component
from evoclust._io import archive
from evoclust._links import Borders
from evoclust._mixture.genes import Gene
from evoclust._mixture.learning import learn
from evoclust._strategy import Problem
from evoclust.evolution._chromosome import Chromosome
from evoclust.evolution._habitat import Habitat
from evoclust.neurons._migrations import from_version_1

_FORMAT, _VERSION = "evoclust checkpoint", 2

#: Settings that change where a run stops or what it tells, but not its course.
_NOT_OF_THE_COURSE = ("generations", "max_time", "callback", "checkpoint", "interruptible", "init")

#: Neurons that gain this many nats a cell from a few more steps were fitted to other rows.
_MISFIT = 0.03

#: Other releases of these may draw another sample from the same table.
_SAMPLERS = f"numpy {np.__version__}, scipy {scipy.__version__}"


class State(NamedTuple):
    """All that one generation hands to the next. Version 1 had no founders and no links.

    An individual is a `Chromosome`, or the pair of the centres and the clusters of prototypes.
    """

    population: list[Any]
    fame: list[Any]
    founders: list[Any]
    history: list[dict[str, Any]]
    stagnant: int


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


def began_in_version_1(strategy: Component) -> bool:
    """Whether the strategy resumes a run that took every column as a real number of its own."""
    path = getattr(strategy, "checkpoint", None)
    if not (isinstance(path, str | os.PathLike) and Path(path).is_file()):
        return False
    tree = archive.read(Path(path))
    return isinstance(tree, dict) and tree.get("began", tree.get("version")) == 1


@dataclass(frozen=True)
class Checkpoint:
    """A file that belongs to one run, which the other fields identify."""

    path: str | os.PathLike[str]
    strategy: Component
    problem: Problem
    seed: int
    habitat: Habitat
    start: Ints | None

    def write(self, state: State, size: int) -> None:
        """`size` is that of the sample that the population lives on."""
        tree = {"format": _FORMAT, "version": _VERSION, **self._digests, **state._asdict()}
        tree.update(size=size, samplers=_SAMPLERS, began=self._began)
        for key in State._fields[:3]:
            tree[key] = [self._pack(chromosome) for chromosome in tree[key]]
        try:
            archive.write(self.path, tree)
        except OSError as error:
            reason = f"cannot write the checkpoint: {error.strerror or error}"
            raise OSError(error.errno, reason, os.fspath(self.path)) from error

    def read(self, sample: Callable[[int | None], Habitat]) -> State | None:
        """The saved state, on the `sample` of the saved size; None if the run has not begun."""
        path = Path(self.path)
        if not path.exists():
            if not path.parent.is_dir():
                raise ValueError(f"cannot keep a checkpoint at {path}: no such directory")
            return None
        tree = archive.read(path)
        if not isinstance(tree, dict) or tree.get("format") != _FORMAT:
            raise ValueError(f"{path} is not a checkpoint; choose another path")
        if (version := tree["version"]) > _VERSION:
            raise ValueError(
                f"the checkpoint {path} is from a newer evoclust; upgrade to resume it"
            )
        # Version 1 drew other samples, and its seed and labels went with them.
        if version > 1 or (self.problem.rows is None and self.start is None):
            self._require(tree["settings"] == self._digests["settings"], "settings")
        is_same = version > 1 and tree["data"] == self._digests["data"]
        is_redrawn = self.problem.rows is not None and tree.get("samplers") != _SAMPLERS
        self._require(is_same or is_redrawn or version == 1, "data")
        sampled = replace(self, habitat=sample(tree.get("size")))
        population, fame, founders = (
            [sampled._unpack(each, version) for each in tree.get(key, ())]
            for key in State._fields[:3]
        )
        if not is_same:
            self._require(isinstance(population[0], Chromosome), "data")
            self._require(sampled._is_of_these_rows(population[0], tree["population"][0]), "data")
        return State(population, fame, founders, tree["history"], tree["stagnant"])

    def _is_of_these_rows(self, best: Chromosome, saved: dict[str, Any]) -> bool:
        """Where the digest was of rows drawn or weighed otherwise, the neurons vouch instead."""
        habitat, problem = self.habitat, self.problem
        is_plain = habitat.n_rows == len(habitat.X) == len(problem.X) and not np.ptp(
            problem.weights
        )
        if is_plain and "fitness" in saved and not getattr(self.strategy, "fitness", None):
            return abs(best.description_length - saved["fitness"]) < 0.1
        moved = learn(habitat, best.genes, 3, best.background, best.prior)
        gain = best.description_length - moved.description_length
        return gain < _MISFIT * habitat.n_rows * habitat.X.shape[1]

    def _require(self, is_same: bool, what: str) -> None:
        if not is_same:
            raise ValueError(
                f"the checkpoint {self.path} is from a run with other {what}; "
                "delete it or choose another path"
            )

    @cached_property
    def _began(self) -> int:
        return 1 if began_in_version_1(self.strategy) else _VERSION

    @cached_property
    def _digests(self) -> dict[str, str]:
        problem, habitat = self.problem, self.habitat
        settings = self.strategy.get_params(deep=False)
        course = {name: value for name, value in settings.items() if name not in _NOT_OF_THE_COURSE}
        # What a run does not use is left out, so that a new setting disowns no older file.
        if course["objective"] is None:
            del course["objective"]
        if known := problem.constraints:
            course["constraints"] = [known.rows, known.groups, known.apart]
        limits = [problem.n_clusters, problem.min_clusters, problem.max_clusters]
        return {
            "settings": fingerprint(
                [course, limits, self.seed, habitat.distance, habitat.orders, self.start]
            ),
            "data": fingerprint([problem.X, problem.weights]),
        }

    def _pack(self, chromosome: Chromosome | tuple[Floats, Ints]) -> dict[str, Any]:
        if isinstance(chromosome, tuple):
            return {"centres": chromosome[0], "clusters": chromosome[1]}
        return {
            "genes": [
                (self.habitat.orders.index(g.order), g.tensor, float(g.share)) for g in chromosome
            ],
            "background": float(chromosome.background),
            "shape": chromosome.prior.shape,
            "shape_price": chromosome.prior.shape_price,
            "clusters": chromosome.clusters,
            "link_price": chromosome.link_price,
            "borders": chromosome.borders and list(chromosome.borders[1:]),
        }

    def _unpack(self, tree: dict[str, Any], version: int) -> Any:
        if "centres" in tree:
            return np.array(tree["centres"]), np.array(tree["clusters"])
        habitat, genes = self.habitat, []
        self._require(tree["shape"].shape == habitat.prior.shape.shape, "data")
        for at, tensor, share in tree["genes"]:
            self._require(at < len(habitat.orders), "settings")
            order = habitat.orders[at]
            tensor = np.array(tensor if version > 1 else from_version_1(order, tensor))
            self._require(order.tensor_size(len(habitat.floor)) in (None, tensor.size), "settings")
            genes.append(Gene(order, tensor, share))
        prior = replace(
            habitat.prior, shape=np.array(tree["shape"]), shape_price=tree["shape_price"]
        )
        chromosome = Chromosome.of(learn(habitat, genes, 0, tree["background"], prior))
        links = {key: tree[key] for key in ("clusters", "link_price") if version > 1}
        if saved := tree.get("borders"):  # they may be a relative's, so the genes do not tell them
            ends, odds = np.array(saved[0], dtype=np.int64).reshape(-1, 2), np.array(saved[1])
            is_valid = set(ends.flat) <= set(range(len(genes))) and len(ends) == len(odds)
            self._require(is_valid, "data")
            links["borders"] = Borders(len(genes), ends, odds)
        return replace(chromosome, **links)
