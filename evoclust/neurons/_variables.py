"""What the normalised columns stand for."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from evoclust._arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Variables:
    """The table's variables as they stand in D normalised columns.

    Parameters
    ----------
    kinds : tuple of str
        Of each column, as in `EvoClust.kinds_`.
    groups : ndarray of shape (D,)
        Each column's variable, from 0. The one-hot columns of a category share one.
    off, on : ndarray of shape (D,)
        The two values of a column that is one-hot or yes/no, and else NaN. Any other value
        there stands in for a missing level.
    counts : dict of ndarray of shape (2, m), optional
        For each column that is a count, its distinct values as given and as normalised.

    Examples
    --------
    >>> from evoclust.neurons import Variables
    >>> Variables.real(2).groups
    array([0, 1])
    """

    kinds: tuple[str, ...]
    groups: Ints
    off: Floats
    on: Floats
    counts: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def real(cls, width: int) -> Self:
        """Describe a table of real numbers.

        Parameters
        ----------
        width : int
            The number of columns.

        Returns
        -------
        Variables
            One for each column.

        Examples
        --------
        >>> from evoclust.neurons import Variables
        >>> Variables.real(2).kinds
        ('real', 'real')
        """
        return cls(("real",) * width, np.arange(width), *np.full((2, width), np.nan))
