"""The contract of an embedding."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats, Ints
from evoclust.distances import Distance, Euclidean
from evoclust.scale import Source


class Placed(NamedTuple):
    """n rows in an embedding, and what their coordinates do not show."""

    Z: Floats
    #: What each row's log density gains on the way back from the coordinates.
    log_gain: Floats
    #: Which rows are outliers wherever their coordinates lie.
    is_remote: Bools

    @classmethod
    def at(cls, Z: Floats) -> Placed:
        """Rows of which the coordinates tell all."""
        return cls(Z, np.zeros(len(Z)), np.zeros(len(Z), dtype=bool))


class Embedding:
    """A fitted map from m columns to q coordinates. A subclass is a dataclass, and is saved."""

    #: The distance, if there is one, of which this is the embedding.
    measures: ClassVar[type[Distance] | None] = None

    @property
    def shape(self) -> tuple[int, int]:
        """m and q."""
        raise NotImplementedError

    def place(self, U: Any) -> Placed:
        """Rows (n, m), dense or sparse. One that cannot be placed is NaN throughout."""
        raise NotImplementedError

    def restore(self, Z: Floats) -> Floats:
        """The rows (n, m) that coordinates (n, q) stand for."""
        raise NotImplementedError

    def draw(self, Z: Floats, rng: np.random.Generator) -> Floats:
        """`restore`, with a random draw of whatever the coordinates leave open."""
        return self.restore(Z)

    def distance(self, is_exact: bool) -> Distance:
        """What it `measures`, among coordinates: as nearly as can be, or as neurons take it."""
        return Euclidean()

    def usable(self, U: Any) -> Bools:
        """Which rows can be placed, given that they have half of their cells."""
        return np.ones(U.shape[0], dtype=bool)

    def near(self, W: Any, origins: Floats, labels: Ints) -> Any:
        """The user's rows, written so that their offsets from their clusters' `origins` add up."""
        return W

    def bearings(self, Z: Floats) -> Floats:
        """For each row, any figures whose mean over a cluster `centres` needs."""
        return Z[:, :0]

    def centres(
        self, means: Floats, bearings: Floats, labels: Any, table: Source | None
    ) -> tuple[Floats, Ints | None]:
        """Each cluster's centre and perhaps its medoid, from the mean of its rows and bearings.

        `table` is the training table, or None if only a sample of it was labelled.
        """
        return means, None

    def joined(
        self, means: Floats, parts: Floats, weights: Floats, groups: Ints, labels: Any
    ) -> tuple[Floats, Ints | None]:
        """`centres`, without the table, for `groups` of clusters whose centres are `parts`."""
        return means, None


def require_arrays(*pairs: tuple[Any, tuple[int, ...]]) -> None:
    """Refuse parts that are not finite and of their shapes, as from a damaged file."""
    if not all(np.shape(part) == shape and np.isfinite(part).all() for part, shape in pairs):
        raise ValueError("the parts of the embedding do not fit together")
