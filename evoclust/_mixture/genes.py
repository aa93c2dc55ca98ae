"""Genes, and the table of them that compiled loops work on.

A gene is a row of the table: a header, then its tensor. The header has the addresses of its
order's kernels, so one loop serves every order. For an order that is written in Python they are
those of two kernels that call its methods, and the row only says where its tensor is kept.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust.compiling import kernel, subroutine
from evoclust.neurons import Ball, Curve, Ellipsoid, NeuronOrder, Prior
from evoclust.neurons import _kernels as student
from evoclust.neurons._ball import ball_update
from evoclust.neurons._calls import MATRIX, VECTOR, address_of, call, call_python
from evoclust.neurons._circles import curve_guess
from evoclust.neurons._curve_kernels import curve_cost, curve_gather, curve_update
from evoclust.neurons._elementary import bits
from evoclust.neurons._ellipsoid import ellipsoid_update
from evoclust.neurons._kernels import PARAMETER_PRICE, SHAPE_PRICE

#: Places in a row. A gene's price is that of so many parameters, plus its tensor's second entry.
ORDER, SHARE, FEWEST_ROWS, USES_SHAPE, _PARAMETERS, _SIZE = range(6)
_COST, _GUESS, _GATHER, _UPDATE, _TENSOR = range(6, 11)

#: Places in what stands for the tensor of an order in Python, after the price.
_COST_METHOD, _FIT_METHOD, _OWNER, _KEPT_AT = range(2, 6)


class Gene(NamedTuple):
    """One mixture component and its share of the rows.

    Parameters
    ----------
    order : NeuronOrder
        The family of the component.
    tensor : ndarray
        Its parameters, in the order's layout.
    share : float
        Its weight in the mixture.

    Examples
    --------
    >>> from evoclust.evolution import Gene
    >>> X = np.array([[0.0], [1.0], [2.0]])
    >>> gene = Gene(ec.Ball(), ec.Ball().start(X, np.ones(3), ec.Prior.plain(X)), share=1.0)
    >>> gene.order.centre(gene.tensor)
    array([1.])
    """

    order: NeuronOrder
    tensor: Floats
    share: float


class Family:
    """The orders of some genes on rows of `d` columns. It must outlive the tables that it packs.

    Attributes
    ----------
    blanks : ndarray
        A row for each order, from which a gene of that order is born.
    """

    def __init__(self, orders: Iterable[NeuronOrder], d: int, prior: Prior | None = None) -> None:
        self.orders = list({id(order): order for order in orders}.values())
        self._places = {id(order): at for at, order in enumerate(self.orders)}
        self._methods = methods = _Methods(self.orders, prior)
        self._calls = methods.cost, methods.fit
        rows = [self._blank(at, order, d) for at, order in enumerate(self.orders)]
        self.blanks = np.zeros((len(rows), max(map(len, rows), default=_TENSOR)))
        self._ends = []  # of each order's tensor in a row, or 0 if it is kept elsewhere
        for at, row in enumerate(rows):
            self.blanks[at, : len(row)], self.blanks[at, ORDER] = row, at
            self._ends.append(len(row) if row[_UPDATE:_TENSOR].view(np.int64)[0] else 0)

    @property
    def is_compiled(self) -> bool:
        return all(self._ends)

    def pack(self, genes: Sequence[Gene]) -> Floats:
        places = [self._places[id(gene.order)] for gene in genes]
        table = self.blanks.take(places, axis=0)
        for j, (order, tensor, share) in enumerate(genes):
            table[j, SHARE] = share
            if not (end := self._ends[places[j]]):
                self._methods.keep(table[j, _TENSOR:], tensor)
            elif tensor.shape == (end - _TENSOR,):
                table[j, _TENSOR:end] = tensor
            else:
                raise ValueError(f"a tensor of shape {tensor.shape} is not one of {order!r}")
        return table

    def unpack(self, table: Floats) -> list[Gene]:
        """Genes that may be views of the table, which must not change from now on."""
        genes, kept = [], self._methods.tensors
        for j, (at, share) in enumerate(table[:, :2].tolist()):
            end = self._ends[int(at)]
            tensor = table[j, _TENSOR:end] if end else kept[int(table[j, _TENSOR + _KEPT_AT])]
            genes.append(Gene(self.orders[int(at)], tensor, share))
        return genes

    def _blank(self, at: int, order: NeuronOrder, d: int) -> Floats:
        is_plain_ball = type(order) is Ball and order.degrees_of_freedom(np.zeros(1)) is not None
        if is_plain_ball or type(order) is Ellipsoid or (type(order) is Curve and d > 1):
            return _compiled_blank(order.label, d)
        stand_in = [0, 0, *_as_bits(*map(id, self._calls)), at, -1]
        return _row(order, 0, _python_addresses(), np.array(stand_in))


class _Methods:
    """What kernels call for the orders in Python, and the tensors that those have made."""

    def __init__(self, orders: list[NeuronOrder], prior: Prior | None) -> None:
        self.orders, self.prior, self.tensors = orders, prior, list[Any]()

    def keep(self, stand_in: Floats, tensor: Floats) -> None:
        if self.prior is not None:
            stand_in[1] = self.orders[int(stand_in[_OWNER])].price(tensor, self.prior)
        stand_in[_KEPT_AT] = len(self.tensors)
        self.tensors.append(tensor)

    def cost(self, columns: Floats, stand_in: Floats, out: Floats) -> None:
        order, tensor = self.orders[int(stand_in[_OWNER])], self.tensors[int(stand_in[_KEPT_AT])]
        out[:] = order.cost(columns.T, tensor)

    def fit(self, columns: Floats, weights: Floats, stand_in: Floats, packed: Floats) -> None:
        order, at, prior = self.orders[int(stand_in[_OWNER])], int(stand_in[_KEPT_AT]), self.prior
        assert prior is not None
        if packed.tobytes() != prior.packed.tobytes():
            self.prior = prior = with_shape_of(packed.copy(), prior)
        if at < 0:
            new = order.start(columns.T, weights, prior)
        else:
            tensor = self.tensors[at]
            new = order.update(order.gather(columns.T, weights, tensor), tensor, prior)
        if new is None:
            stand_in[0] = np.nan
        else:
            self.keep(stand_in, new)


def with_shape_of(packed: Floats, prior: Prior) -> Prior:
    """The prior with the common shape that a kernel has written to a packed copy of it."""
    shape = packed[len(packed) - prior.shape.size :].reshape(prior.shape.shape)
    new = Prior(prior.floor, shape, prior.units, prior.n_rows, float(packed[SHAPE_PRICE]))
    vars(new).update(packed=packed)
    return new


@cache
def _compiled_blank(label: int, d: int) -> Floats:
    kernels = student.student_cost, student.student_guess, student.student_gather
    order: Any
    if label > 2:
        order, kernels, update = Curve(label), (curve_cost, curve_guess, curve_gather), curve_update
        tensor = np.zeros(order.tensor_size(d))
    else:
        order, update = (Ball(), ball_update) if label == 1 else (Ellipsoid(), ellipsoid_update)
        tensor = order.blank(d)
    addresses = (
        address_of(kernels[0], MATRIX, VECTOR),
        address_of(kernels[1], MATRIX, VECTOR, VECTOR, VECTOR),
        address_of(kernels[2], MATRIX, VECTOR, VECTOR),
        address_of(update, VECTOR, VECTOR, VECTOR),
    )
    prior = Prior.plain(np.zeros((1, d)))
    return _row(order, order.price(tensor, prior) / prior.parameter_price, addresses, tensor)


@cache
def _python_addresses() -> tuple[int, ...]:
    fit = address_of(_python_fit, MATRIX, VECTOR, VECTOR, VECTOR)
    return address_of(_python_cost, MATRIX, VECTOR), fit, 0, 0


def _row(order: NeuronOrder, parameters: float, addresses: Sequence[int], tensor: Floats) -> Floats:
    header = [0, 0, order.fewest_rows, order.uses_common_shape, parameters, len(tensor)]
    return np.concatenate([header, _as_bits(*addresses), tensor])


def _as_bits(*addresses: int) -> Floats:
    return np.array(addresses, dtype=np.int64).view(np.float64)


@kernel
def _python_cost(columns: Floats, stand_in: Floats) -> Floats:
    cost = np.empty(columns.shape[1])
    call_python(bits(stand_in[_COST_METHOD]), (columns, stand_in, cost))
    return cost


@kernel
def _python_fit(columns: Floats, weights: Floats, stand_in: Floats, prior: Floats) -> Floats:
    new = stand_in.copy()
    call_python(bits(stand_in[_FIT_METHOD]), (columns, weights, new, prior))
    return new


@subroutine
def cost_under(gene: Floats, columns: Floats) -> Floats:
    return call(bits(gene[_COST]), (columns, gene[_TENSOR : _TENSOR + int(gene[_SIZE])]))


@subroutine
def refit(gene: Floats, columns: Floats, weights: Floats, prior: Floats, is_new: int) -> bool:
    """Move a gene one step toward these rows, or make it from a blank; False if it cannot be."""
    new = gene[_TENSOR : _TENSOR + int(gene[_SIZE])]
    if is_new or not bits(gene[_UPDATE]):
        new = call(bits(gene[_GUESS]), (columns, weights, new, prior))
    if bits(gene[_UPDATE]):
        statistics = call(bits(gene[_GATHER]), (columns, weights, new))
        new = call(bits(gene[_UPDATE]), (statistics, new, prior))
    for at in range(len(new)):
        if not abs(new[at]) < np.inf:
            return False
    for at in range(len(new)):
        gene[_TENSOR + at] = new[at]
    return True


@subroutine(_nrt=False)
def price_of(gene: Floats, prior: Floats) -> float:
    return gene[_PARAMETERS] * prior[PARAMETER_PRICE] + gene[_TENSOR + 1]


@subroutine(_nrt=False)
def copy_line(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@subroutine
def columns_at(columns: Floats, rows: Ints) -> Floats:
    taken = np.empty((len(columns), len(rows)))
    for a in range(len(columns)):
        for at in range(len(rows)):
            taken[a, at] = columns[a, np.uint64(rows[at])]
    return taken
