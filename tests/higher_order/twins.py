"""The higher-order neuron in plain NumPy."""

from itertools import combinations_with_replacement

import numpy as np


def lift(X, order):
    """The monomials of each row up to degree order - 1, and those degrees."""
    columns = range(X.shape[1])
    products = [p for n in range(order) for p in combinations_with_replacement(columns, n)]
    phi = np.stack([X[:, list(product)].prod(axis=1) for product in products], axis=1)
    return phi, np.array([len(product) for product in products])


def printed_cost(phi, Z):
    """Equation 14."""
    inverse = np.linalg.inv(Z)
    return np.linalg.norm(phi @ inverse / np.linalg.det(inverse), axis=-1)


def repaired_cost(phi, Z, degrees):
    """Up to a factor that depends only on the order and the width."""
    M = Z / Z[0, 0]
    mahalanobis = ((phi @ np.linalg.inv(M)) * phi).sum(axis=-1) - 1
    return mahalanobis * np.linalg.det(M) ** (1 / degrees.sum())


def compete(phi, rates, visits, matrices, cost):
    """Steps 3 and 4 of the paper's training algorithm."""
    matrices = matrices.copy()
    for i in visits:
        winner = np.argmin([cost(phi[i], Z) for Z in matrices])
        matrices[winner] += rates[i] * np.outer(phi[i], phi[i])
    return matrices
