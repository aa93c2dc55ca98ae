"""Cut bent neurons into nearly straight patches, across which a valley can be measured."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._links.mixture import Mixture
from evoclust.neurons import Ellipsoid

#: A patch is straight enough once an ellipsoid loses fewer nats a row than this on it.
_STRAIGHT = 0.5
_FEWEST_ROWS, _MOST_HALVINGS = 8, 4


class Patch(NamedTuple):
    """Some of a neuron's rows, its claim on each, and their moments."""

    neuron: int
    rows: Ints
    claims: Floats
    centre: Floats
    covariance: Floats


def patches_of(mixture: Mixture, index: int) -> Iterator[Patch]:
    """The patches of one neuron."""
    X, prior, neuron = mixture.X, mixture.prior, mixture.neurons[index]
    claims, costs = mixture.claims[index], mixture.costs[index]
    rows = np.flatnonzero(claims)
    if not neuron.order.bends or claims.sum() < 2 * _FEWEST_ROWS:
        yield Patch(index, rows, claims[rows], *(each[index] for each in mixture.moments))
        return
    ellipsoid, whole, waiting = Ellipsoid(), claims.sum(), [(rows, 0)]
    while waiting:
        rows, halvings = waiting.pop()
        part, weights = np.asfortranarray(X[rows]), claims[rows]
        tensor = ellipsoid.start(part, weights, prior)
        assert tensor is not None
        centre, covariance = ellipsoid.moments(tensor)
        count = weights.sum()
        loss = weights @ (ellipsoid.cost(part, tensor) - costs[rows]) / count - np.log(
            count / whole
        )
        if loss > _STRAIGHT and halvings < _MOST_HALVINGS:
            side = (part - centre) @ np.linalg.eigh(covariance)[1][:, -1] > 0
            if _FEWEST_ROWS <= weights @ side <= count - _FEWEST_ROWS:
                waiting += [(rows[side], halvings + 1), (rows[~side], halvings + 1)]
                continue
        yield Patch(index, rows, weights, centre, covariance)
