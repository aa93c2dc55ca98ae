"""The higher-order neuron of Lipson and Siegelmann: a moment matrix of monomials."""

from collections import Counter
from functools import cache
from itertools import combinations_with_replacement
from math import comb, factorial, prod, sqrt
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.linalg import lapack

import evoclust as ec
from evoclust_plugins.higher_order import kernels
from evoclust_plugins.higher_order.kernels import HEADER, UNIT, WIDTH
from evoclust_plugins.prototypes import read_only

#: A neuron then takes 16 MB, and a million steps for each row that it costs.
MAX_TERMS = 1000
#: Beyond this the powers of ordinary values leave no digits for the inverse.
MAX_ORDER = 10
#: The share of a round neuron mixed into each, so that a flat cluster still has a volume.
RIDGE = 0.01
#: Added to the diagonal in proportion, so that an inverse exists under either rule.
JITTER = 1e-9


class Monomials(NamedTuple):
    """The products of up to some number of columns, in order of degree.

    Attributes
    ----------
    terms : ndarray of shape (D, 2)
        For each, the earlier monomial and the column whose product it is.
    variances : ndarray of shape (D,)
        What each adds to the lower ones under a standard Gaussian: the product of the
        factorials of its powers, and 0 for the constant.
    degrees : int
        The sum of their degrees.
    """

    terms: np.ndarray
    variances: np.ndarray
    degrees: int


@cache
def monomials(d: int, degree: int) -> Monomials:
    products = [p for n in range(degree + 1) for p in combinations_with_replacement(range(d), n)]
    place = {product: t for t, product in enumerate(products)}
    terms = [(0, 0), *((place[product[:-1]], product[-1]) for product in products[1:])]
    variances = [0, *(prod(map(factorial, Counter(p).values())) for p in products[1:])]
    return Monomials(np.array(terms), np.array(variances, float), sum(map(len, products)))


class CovarianceTensor(ec.NeuronOrder):
    """The neuron of `HON` and `EHON`.

    With phi the D monomials of a row up to degree ``order - 1``, the neuron holds Z, the sum of
    phi phi' over its rows. Order 1 uses only their mean. Its cost is not a density, so scores and
    samples come from an ellipsoid of the same centre and covariance.

    Parameters
    ----------
    order : int, default=2
        D may be up to 1,000: 999 columns at order 2, 43 at order 3, 16 at order 4.
    rule : {"repaired", "printed", "correlation"}, default="repaired"
        "printed" costs a row ``|Z^-1 phi| / det(Z^-1)``, as a logarithm, so that it cannot
        overflow. "repaired" costs it ``phi' Z^-1 phi`` times the root of det Z that makes
        this a squared length at every order. "correlation", for order 1, is ``-|w'x|``.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(random_state=42)
    >>> ec.EvoClust(3, "hon:order=3", random_state=0).fit(X).solution_.neurons[0].order
    CovarianceTensor(order=3)
    """

    shape: ClassVar[str] = "tensor"

    order: int = 2
    rule: str = "repaired"

    @property
    def label(self) -> int:
        return self.order

    @property
    def is_density(self) -> bool:
        return False

    @property
    def form(self) -> int:
        """Which cost the kernels are to use."""
        if self.rule == "correlation":
            return kernels.CORRELATION
        if self.rule == "printed":
            return kernels.PRINTED if self.order > 1 else kernels.PRINTED_SPHERE
        return kernels.REPAIRED if self.order > 1 else kernels.SPHERE

    def check(self) -> None:
        self.require("order", 1, MAX_ORDER, whole=True)
        self.require_choice("rule", "repaired", "printed", *["correlation"] * (self.order == 1))

    def n_terms(self, d: int) -> int:
        return comb(d + max(self.order - 1, 1), d)

    def monomials(self, d: int) -> Monomials:
        if self.n_terms(d) > MAX_TERMS:
            raise ValueError(
                f"a tensor of order {self.order} on {d} columns has {self.n_terms(d):,} terms, "
                f"and the limit is {MAX_TERMS:,}: use a lower order or fewer columns"
            )
        return monomials(d, max(self.order - 1, 1))

    def n_parameters(self, d: int) -> int:
        return d + 1 if self.order == 1 else comb(self.n_terms(d) + 1, 2) - 1

    def tensor_size(self, d: int) -> int:
        return HEADER + d + min(self.order, 2) * self.n_terms(d) ** 2

    def n_floats(self, d: int) -> int:
        return self.tensor_size(d)

    def frame(self, origin: np.ndarray, unit: float = 1.0) -> np.ndarray:
        """The head of a tensor: the point and the length by which rows are measured."""
        _, variances, degrees = self.monomials(len(origin))
        head = [len(origin), unit, 1.0, 0.0, np.log(variances[1:]).sum(), degrees, 0.0]
        return np.concatenate([head, origin])

    def matrix(self, tensor: np.ndarray) -> np.ndarray:
        """Z, as a view of the tensor."""
        d = int(tensor[WIDTH])
        size = self.n_terms(d)
        return tensor[HEADER + d : HEADER + d + size**2].reshape(size, size)

    def build(self, frame: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """The tensor that holds `matrix`, measured as in `frame`."""
        d = int(frame[WIDTH])
        if not np.isfinite(matrix).all():
            raise ValueError(f"a tensor of order {self.order} overflows: use a normaliser")
        if self.order == 1:
            return np.concatenate([frame[: HEADER + d], matrix.ravel()])
        count, diagonal = matrix[0, 0], matrix.diagonal()
        padding = JITTER * np.where(diagonal > 0, diagonal, count)
        if self.rule == "repaired":
            padding += RIDGE * count * self.monomials(d).variances
        root = lapack.dpotrf(matrix + np.diag(padding), lower=True)[0]
        whitener = lapack.dtrtri(root, lower=True)[0]
        inverse = whitener.T @ whitener
        tensor = np.concatenate([frame[: HEADER + d], matrix.ravel(), inverse.ravel()])
        tensor[kernels.LOG_DET] = 2 * np.log(root.diagonal()).sum()
        kernels.rescale(tensor, len(matrix))
        return tensor

    def of_rows(self, X: np.ndarray, weights: np.ndarray, least_unit: float) -> np.ndarray:
        """Equation 17: the tensor of some rows.

        The repaired rule measures them from their own centre by their own spread, so that the
        ridge means the same wherever they lie and however tight they are.
        """
        if self.rule == "repaired":
            centre, spread = centre_and_spread(X, weights)
            frame = self.frame(centre, max(spread, least_unit))
        else:
            frame = self.frame(np.zeros(X.shape[1]))
        return self.build(frame, self.gather(X, weights, frame))

    def start(self, X: np.ndarray, weights: np.ndarray, prior: ec.Prior) -> np.ndarray | None:
        return self.of_rows(X, weights, sqrt(prior.floor.mean())) if weights.sum() > 0 else None

    def gather(self, X: np.ndarray, weights: np.ndarray, tensor: np.ndarray | None) -> np.ndarray:
        frame = self.frame(np.zeros(X.shape[1])) if tensor is None else tensor
        terms = self.monomials(X.shape[1]).terms
        return kernels.moments(read_only(X), read_only(weights), read_only(frame), terms)

    def update(
        self, statistics: np.ndarray, tensor: np.ndarray | None, prior: ec.Prior
    ) -> np.ndarray | None:
        frame = self.frame(np.zeros(len(prior.floor))) if tensor is None else tensor
        return self.build(frame, statistics) if statistics[0, 0] > 0 else None

    def cost(self, X: np.ndarray, tensor: np.ndarray) -> np.ndarray:
        d = X.shape[1]
        if tensor.shape != (self.tensor_size(d),) or tensor[WIDTH] != d:
            raise ValueError(f"this is not a tensor of order {self.order} on {d} columns")
        return kernels.costs(read_only(X), read_only(tensor), self.monomials(d).terms, self.form)

    def moments(self, tensor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        d, matrix = int(tensor[WIDTH]), self.matrix(tensor)
        mean = matrix[0, 1 : d + 1] / matrix[0, 0]
        covariance = matrix[1 : d + 1, 1 : d + 1] / matrix[0, 0] - np.outer(mean, mean)
        variance = max(covariance.trace() / d, JITTER * (1 + mean @ mean))
        roundness = 1.0 if self.order == 1 else RIDGE
        covariance = (1 - roundness) * covariance + roundness * variance * np.eye(d)
        return tensor[HEADER : HEADER + d] + tensor[UNIT] * mean, tensor[UNIT] ** 2 * covariance


def centre_and_spread(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The mean of the rows, and the root of their columns' mean variance."""
    shares = weights / weights.sum()
    centre = shares @ X
    return centre, sqrt((shares @ np.square(X - centre)).mean())
