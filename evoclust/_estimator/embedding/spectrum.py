"""The leading eigenvectors of a matrix that may be too large to form."""

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg

from evoclust._arrays import Floats

#: A matrix up to this size is formed and solved exactly.
EXACT = 1024
#: Vectors that are carried beyond those wanted, and the rounds in which they are multiplied.
SPARE, _ROUNDS = 24, 3
#: An eigenvalue below this share of the first is rounding.
ROUNDING = 1e-13

# An eigenvalue is noise up to the first multiple of the edge, and on a cliff above the second.
_FLAT, _CLIFF = 1.25, 1.5
# Below a cliff, this many more components are kept for what variance alone does not show.
_BELOW_CLIFF = 2


def iterated(product: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats]:
    """The largest eigenvalues in size, falling, and their vectors, by subspace iteration.

    This is the randomised method of Halko, Martinsson and Tropp. scikit-learn's needs the matrix
    itself, and draws a start that would make the result depend on the order of the rows.
    """
    for _ in range(_ROUNDS):
        start = product(linalg.lu(start, permute_l=True, overwrite_a=True, check_finite=False)[0])
    basis = linalg.qr(start, mode="economic", overwrite_a=True, check_finite=False)[0]
    values, turn = solved(basis.T @ product(basis))
    return values, basis @ turn


def solved(matrix: Floats, count: int | None = None) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of a symmetric matrix, falling, and their vectors."""
    size = len(matrix)
    values, vectors = linalg.eigh(
        matrix, subset_by_index=(max(size - (count or size), 0), size - 1)
    )
    if len(values) < min(count or size, size):  # LAPACK can lose some among equal eigenvalues
        values, vectors = linalg.eigh(matrix, driver="evd")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def noise_for(keys: Floats, count: int) -> Floats:
    """Normal draws (n, count) that go with the rows' `keys`, wherever the rows stand."""
    ranks = np.argsort(np.argsort(keys, kind="stable"))
    return np.random.default_rng(0).standard_normal((len(keys), count))[ranks]


def signed(vectors: Floats) -> Floats:
    """The vectors, each turned to the side on which its entries reach further."""
    return np.ascontiguousarray(vectors * np.where((vectors**2 * vectors).sum(axis=0) < 0, -1, 1))


def worth_keeping(values: Floats, total: float, n: float, m: int) -> int:
    """How many of the leading variances of `n` rows in `m` columns, which sum to `total`.

    That is all but those of rounding, unless they end in a cliff, below which they are no larger
    than independent noise would give: the edge of Marchenko and Pastur.
    """
    values = values[: max(1, np.count_nonzero(values > ROUNDING * values[0]))]
    before = np.arange(len(values))
    rows, columns = np.maximum(n - 1 - before, 1), m - before
    edges = (total - np.cumsum(values) + values) * (rows**-0.5 + columns**-0.5) ** 2
    first = int((values <= _FLAT * edges).argmax())
    if first and values[first - 1] > _CLIFF * edges[first]:
        return min(first + _BELOW_CLIFF, len(values))
    return len(values)


def rounded(Z: Floats, spread: float) -> Floats:
    """Coordinates without their last bits, in which a matrix product lets equal rows differ."""
    step = 2.0 ** (math.frexp(spread)[1] - 36)
    return np.rint(Z / step) * step
