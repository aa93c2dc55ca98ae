"""The networks as plain NumPy loops: oracles for the tests, and peers for the benchmark."""

import numpy as np


def neural_gas(rows, start):
    """The nodes after a step for each of `rows`, with the default schedules."""
    nodes, ranks = np.array(start, dtype=float), np.empty(len(start))
    order = np.arange(len(nodes))
    for step, x in enumerate(rows):
        progress = step / len(rows)
        rate, radius = 0.5 * 0.01**progress, 10 * 0.001**progress
        gaps = x - nodes
        ranks[(gaps * gaps).sum(axis=1).argsort(kind="stable")] = order
        nodes += (rate * np.exp(-ranks / radius))[:, None] * gaps
    return nodes


def growing_neural_gas(rows, start, max_nodes, insert_every=100, max_age=50):
    """The nodes and edges after a step for each of `rows`, with Fritzke's rates."""
    nodes, errors = np.zeros((max_nodes, start.shape[1])), np.zeros(max_nodes)
    ages, alive = np.full((max_nodes, max_nodes), -1), np.arange(max_nodes) < len(start)
    nodes[alive] = start
    for step, x in enumerate(rows, start=1):
        gaps = x - nodes
        squares = np.where(alive, (gaps * gaps).sum(axis=1), np.inf)
        first, second = squares.argpartition(1)[:2]
        linked = np.flatnonzero(ages[first] >= 0)
        errors[first] += squares[first]
        nodes[first] += 0.2 * gaps[first]
        nodes[linked] += 0.006 * gaps[linked]
        ages[first, linked] += 1
        ages[first, second] = 0
        old = linked[ages[first, linked] > max_age]
        ages[first, old] = -1
        ages[:, first] = ages[first]
        if len(old):
            alive[old] = (ages[old] >= 0).any(axis=1)
        if step % insert_every == 0 and not alive.all():
            new, worst = alive.argmin(), np.where(alive, errors, -1).argmax()
            partner = np.where(ages[worst] >= 0, errors, -1).argmax()
            parents = [worst, partner]
            nodes[new], alive[new] = nodes[parents].mean(axis=0), True
            ages[worst, partner] = ages[partner, worst] = -1
            ages[new, parents] = ages[parents, new] = 0
            errors[parents] *= 0.5
            errors[new] = errors[worst]
        errors *= 0.995
    return nodes[alive], np.argwhere(np.triu(ages[np.ix_(alive, alive)] >= 0))
