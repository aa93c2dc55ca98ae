"""The contract of an embedding."""

from typing import Any, NamedTuple

import numpy as np

from evoclust._arrays import Bools, Floats


class Placed(NamedTuple):
    """n rows in an embedding, and what their coordinates do not show."""

    Z: Floats
    #: What each row's log density gains on the way back from the coordinates.
    log_gain: Floats
    #: Which rows are outliers wherever their coordinates lie.
    is_remote: Bools

    @classmethod
    def at(cls, Z: Floats) -> "Placed":
        """Rows of which the coordinates tell all."""
        return cls(Z, np.zeros(len(Z)), np.zeros(len(Z), dtype=bool))


class Embedding:
    """A fitted map from m columns to q coordinates. A subclass is a dataclass, and is saved."""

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


def require_arrays(*pairs: tuple[Any, tuple[int, ...]]) -> None:
    """Refuse parts that are not finite and of their shapes, as from a damaged file."""
    if not all(np.shape(part) == shape and np.isfinite(part).all() for part, shape in pairs):
        raise ValueError("the parts of the embedding do not fit together")
