"""The columns of a table, and how those of another are matched to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

type Level = str | int | float

#: A sparse matrix of up to this many columns is read as a dense one, a chunk at a time.
WIDEST_MADE_DENSE = 64


@dataclass(frozen=True)
class Columns:
    """The columns of a `Source`.

    Attributes
    ----------
    width : int
        How many there are.
    names : tuple of str
        What results call them: a frame's labels as text, or "x0", "x1" and so on.
    labels : tuple of str, or None
        A frame's labels as text.
    are_names : bool
        Whether those all were text.
    levels : tuple of tuple
        A column that has levels is read as each cell's place among them.
    ordered : tuple of int
        The columns whose levels are in an order that means something.
    is_sparse : bool
        Whether the chunks of a sparse matrix stay sparse, or are each made dense in their turn.
    is_pairwise : bool
        Whether each column holds the distances to one training row.

    Examples
    --------
    >>> from evoclust.scale import as_source
    >>> as_source(np.eye(2)).columns.names
    ('x0', 'x1')
    """

    width: int
    labels: tuple[str, ...] | None = None
    are_names: bool = False
    levels: tuple[tuple[Level, ...], ...] = ()
    ordered: tuple[int, ...] = ()
    is_sparse: bool = False
    is_pairwise: bool = False

    @classmethod
    def labelled(cls, labels: Sequence[Any]) -> Self:
        are_names = all(issubclass(kind, str) for kind in set(map(type, labels)))
        return cls(len(labels), tuple(map(str, labels)), are_names)

    @property
    def names(self) -> tuple[str, ...]:
        """What results call the columns."""
        return self.labels or tuple(f"x{j}" for j in range(self.width))

    def of_sparse(self) -> Self:
        """These columns, if the table to fit is a sparse matrix."""
        return replace(self, is_sparse=self.is_pairwise or self.width > WIDEST_MADE_DENSE)

    def levels_of(self, j: int) -> tuple[Level, ...]:
        """Those of column `j`; none if it holds numbers."""
        return self.levels[j] if self.levels else ()

    def shown(self, j: int) -> str:
        """Column `j` as a message shows it."""
        if self.labels is None:
            return str(j)
        return repr(self.labels[j]) if self.are_names else self.labels[j]

    def select(self, wanted: Columns | None) -> tuple[Columns, list[int] | None]:
        """The columns to read for `wanted`, and their places; None is all, as they stand."""
        if wanted is None or self == wanted:
            return self, None
        if self.labels is not None and wanted.labels is not None and self.labels != wanted.labels:
            places = {label: j for j, label in enumerate(self.labels)}
            absent = [label for label in wanted.labels if label not in places]
            if not absent:
                unique = set(wanted.labels)
                if not len(unique) == wanted.width == sum(x in unique for x in self.labels):
                    raise ValueError(
                        "columns that share a name cannot be matched by name: rename them"
                    )
                return wanted, [places[label] for label in wanted.labels]
            if len(absent) < wanted.width or self.are_names == wanted.are_names:
                raise ValueError(
                    f"X lacks columns that the model uses: {_listed(absent)}. "
                    f"It has {_listed(self.labels)}"
                )
        if self.width != wanted.width:
            raise ValueError(
                f"X has {self.width} features, but EvoClust is expecting "
                f"{wanted.width} features as input"
                + ": the distance to each training row"
                * wanted.is_pairwise
            )
        return replace(wanted, labels=self.labels, are_names=self.are_names), None


def _listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name) for name in names[:most]) + more
