"""A neuron order between the ball and the ellipsoid: a Gaussian that lies along the axes.

evoclust fit table.csv --plugin diagonal_neuron.py --orders 1,diagonal,2
"""

import numpy as np

import evoclust as ec


class Diagonal(ec.NeuronOrder):
    """Its tensor is each column's mean, followed by each column's variance."""

    shape = "upright ellipsoid"

    def gather(self, X, weights, tensor):
        return np.concatenate([[weights.sum()], weights @ X, weights @ X**2])

    def update(self, statistics, tensor, prior):
        if statistics[0] <= 0:
            return None
        mean, square = np.split(statistics[1:] / statistics[0], 2)
        return np.concatenate([mean, np.maximum(square - mean**2, 0) + prior.floor])

    def cost(self, X, tensor):
        mean, variance = np.split(tensor, 2)
        return ((X - mean) ** 2 / variance + np.log(2 * np.pi * variance)).sum(axis=1) / 2

    def moments(self, tensor):
        mean, variance = np.split(tensor, 2)
        return mean, np.diag(variance)

    def n_parameters(self, d):
        return 2 * d


@ec.hookimpl
def evoclust_neuron_orders():
    return {"diagonal": Diagonal}
