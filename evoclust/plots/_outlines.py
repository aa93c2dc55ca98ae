"""The contour of a neuron, from its own cost or its own samples, whatever its order."""

import numpy as np
from contourpy import contour_generator
from scipy.ndimage import gaussian_filter, map_coordinates

from evoclust._arrays import Floats
from evoclust.neurons import Neuron, NeuronOrder
from evoclust.plots._view import View

# Grids lie in the neuron's own whitened frame, so that a thin neuron is resolved as well as a fat.
_REACH = 6.0
# A thin ring fills little of its frame: the grid is refined until it has this many cells inside.
_FINENESS = (161, 481, 1441)
_CELLS_INSIDE = 1500
_FEWEST_MEMBERS = 5
# A projected sample is counted on one grid, and these blurs, in its steps, are tried on it.
_STEPS = 241
_BLURS = (0.7, 1.5, 3.0, 6.0)


def cost_contour(neuron: Neuron, share: float, members: Floats) -> list[Floats]:
    """For two columns: lines of equal cost, in normalised space, around `share` of the neuron.

    That is a share of its probability or, if its cost is no density, of its `members`.
    """
    order, tensor = neuron
    centre, covariance = order.moments(tensor)
    if not order.is_density:
        if len(members) < _FEWEST_MEMBERS:
            return []
        # Such a neuron's moments may be far from its rows' own, as under the cosine distance.
        centre, covariance = members.mean(axis=0), np.cov(members.T)
    root = _root(covariance)
    for steps in _FINENESS:
        ticks = np.linspace(-_REACH, _REACH, steps)
        grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
        costs = order.checked_cost(centre + grid @ root, tensor)
        if order.is_density:
            ranked = np.sort(costs)
            mass = np.cumsum(np.exp(ranked[0] - ranked))
            level = ranked[np.searchsorted(mass, share * mass[-1])]
        else:
            level = np.quantile(order.checked_cost(members, tensor), share)
        if np.count_nonzero(costs <= level) >= _CELLS_INSIDE * share:
            break
    # Contouring skips infinite cells, and with them the edge of a neuron of bounded support.
    ceiling = np.abs(costs[np.isfinite(costs)]).max() * 2 + 1
    lines = _lines(np.minimum(costs, ceiling).reshape(steps, steps), np.nextafter(level, np.inf))
    return [centre + line @ root for line in lines]


def projected_contour(neuron: Neuron, share: float, view: View, members: Floats) -> list[Floats]:
    """For more columns: lines, on the plot, around `share` of the neuron's projected density.

    A slice through the neuron would miss a curve that leaves the plane. If the neuron's cost is
    no density, its `members` stand for it.
    """
    if neuron.order.is_density:
        drawn, weights = _draw(neuron, int(np.clip(1e6 / members.shape[1], 4_000, 20_000)))
    elif len(members) >= _FEWEST_MEMBERS:
        drawn, weights = members, np.ones(len(members))
    else:
        return []
    points = view.place(drawn)
    finite = np.isfinite(points).all(axis=1)
    points, weights = points[finite], weights[finite]
    centre = weights @ points / weights.sum()
    root = _root(np.cov(points.T, aweights=weights))
    white = np.linalg.solve(root.T, (points - centre).T).T
    cells = ((white / _REACH + 1) / 2 * (_STEPS - 1))[:, ::-1]
    edges = np.arange(_STEPS + 1) - 0.5
    halves = [
        np.histogramdd(cells[part::2], [edges, edges], weights=weights[part::2])[0]
        for part in (0, 1)
    ]

    def error(blur: float) -> float:
        """The squared error of one half's blurred counts, up to a constant, judged by the other."""
        smooth = gaussian_filter(halves[0], blur)
        return float((smooth * (smooth - 2 * halves[1])).sum())

    # A contour lies where samples are sparse, and so needs more blur than the density as a whole.
    density = gaussian_filter(halves[0] + halves[1], 2 * min(_BLURS, key=error))
    heights = map_coordinates(density, cells.T, order=1)
    level = np.quantile(heights, 1 - share, weights=weights, method="inverted_cdf")
    return [centre + line @ root for line in _lines(density, float(level))]


def _draw(neuron: Neuron, n: int) -> tuple[Floats, Floats]:
    """Weighted rows that follow the neuron's density."""
    order, tensor = neuron
    drawn = order.sample(tensor, n, np.random.default_rng(0))
    if type(order).sample is not NeuronOrder.sample:
        return drawn, np.ones(n)
    # The default sampler is a Gaussian: weigh its rows by the order's own cost.
    centre, covariance = order.moments(tensor)
    white = np.linalg.solve(_root(covariance).T, (drawn - centre).T)
    log_ratio = np.square(white).sum(axis=0) / 2 - order.checked_cost(drawn, tensor)
    if np.count_nonzero(np.isfinite(log_ratio)) < 100:
        return drawn, np.ones(n)
    # Capped, so that a few rows far out cannot take all the weight.
    cap = np.sort(log_ratio)[-20]
    return drawn, np.exp(np.minimum(log_ratio - cap, 0))


def _root(covariance: Floats) -> Floats:
    """R with R.T @ R = covariance, and invertible even if the columns differ vastly in scale."""
    scales = np.sqrt(np.diag(covariance))
    scales = np.where(scales > 0, scales, 1e-9 * (scales.max() or 1.0))
    variances, axes = np.linalg.eigh(covariance / scales / scales[:, None])
    return (axes * np.sqrt(np.maximum(variances, 1e-14))).T * scales


def _lines(heights: Floats, level: float) -> list[Floats]:
    ticks = np.linspace(-_REACH, _REACH, len(heights))
    lines = contour_generator(ticks, ticks, heights, line_type="Separate").lines(level)
    return [np.asarray(line) for line in lines]
