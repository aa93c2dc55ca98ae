"""The conformance check of a neuron order."""

import numpy as np

from evoclust._arrays import Floats
from evoclust.neurons import NeuronOrder, Prior
from evoclust.testing._checker import Checker, whole_weights


def check_neuron_order(order: NeuronOrder | type[NeuronOrder], X: Floats | None = None) -> None:
    """Raise an `AssertionError` that says what to fix, unless an order keeps its contract.

    Parameters
    ----------
    order : NeuronOrder, or its class
        The family of mixture components to check.
    X : ndarray of shape (n, 2), optional
        Rows that one component describes, for an order that declines the default: a thick arc.

    Examples
    --------
    >>> ec.testing.check_neuron_order(ec.Ball)
    """
    check = Checker(order, NeuronOrder)
    rng = np.random.default_rng(0)
    if X is None:
        angles = rng.uniform(0, 2.5, 200)
        X = 0.5 + 0.3 * np.column_stack([np.cos(angles), np.sin(angles)])
        X += rng.normal(scale=0.04, size=X.shape)
    X = np.asarray(X, dtype=np.float64)
    if X.ndim != 2 or X.shape[1] != 2:
        raise ValueError(f"X must have two columns, not shape {X.shape}")
    tensor = _fit(check, X, Prior.plain(X), "ordinary rows")
    check.expect(
        tensor is not None,
        "update returned None for ordinary rows; if the order does not suit an arc, pass rows "
        "that it suits as X",
    )
    assert tensor is not None
    _check_statistics(check, X, tensor)
    if check.component.is_density:
        _check_density(check, tensor)

    wide = np.column_stack([X, X.mean() + X.std() * rng.normal(size=(len(X), 3))])
    _fit(check, wide, Prior.plain(wide), "rows of 5 columns")
    _fit(check, X[:, :1].copy(), Prior.plain(X[:, :1]), "rows of 1 column (or return None)")
    tied = np.tile(X[0], (20, 1))
    _fit(check, tied, Prior.plain(X), "identical rows (add prior.floor to each variance)")


def _fit(check: Checker, X: Floats, prior: Prior, on: str) -> Floats | None:
    """A tensor after a few passes over the rows, once all that is said of it has been checked."""
    (n, d), weights = X.shape, np.ones(len(X))
    tensor = check.call("start", X, weights, prior, on=on)
    for _ in range(3):
        if tensor is None:
            return None
        check.expect(
            isinstance(tensor, np.ndarray) and tensor.dtype == np.float64,
            "update must return one array of floats, or None",
        )
        check.expect(np.isfinite(tensor).all(), f"update gave NaN or infinity on {on}")
        statistics = check.call("gather", X, weights, tensor, on=on)
        check.expect(isinstance(statistics, np.ndarray), "gather must return one array of floats")
        last, tensor = tensor, check.call("update", statistics, tensor, prior, on=on)
    tensor = last

    size = check.call("tensor_size", d)
    check.expect(
        size in (None, tensor.size),
        f"tensor_size({d}) is {size}, but the tensor holds {tensor.size} floats",
    )
    cost = check.call("cost", X, tensor, on=on)
    check.expect_array(cost, (n,), "the result of cost")
    check.expect(
        (cost > -np.inf).all() and np.isfinite(cost).any(), f"cost gave NaN or infinity on {on}"
    )
    check.expect(
        (check.call("cost", X + 1e3, tensor, on="far rows") > cost.min()).all(),
        "far rows must cost more than near ones, and not NaN: cost is minus the log density",
    )
    check.expect_close(
        check.call("cost", np.asfortranarray(X[:3]), tensor, on="column-major rows"),
        cost[:3],
        "a row's cost must depend on that row and the tensor alone",
    )
    moments = check.call("moments", tensor, on=on)
    check.expect(
        isinstance(moments, tuple) and len(moments) == 2, "moments must return (centre, covariance)"
    )
    check.expect_array(moments[0], (d,), "the centre from moments")
    check.expect_array(moments[1], (d, d), "the covariance from moments")
    check.expect(
        np.isfinite(moments[0]).all()
        and np.allclose(moments[1], moments[1].T)
        and np.linalg.eigvalsh(moments[1])[0] > 0,
        f"the covariance from moments must be symmetric and positive definite on {on}",
    )
    drawn = check.call("sample", tensor, 7, np.random.default_rng(0), on=on)
    check.expect_array(drawn, (7, d), "the result of sample")
    check.expect(
        check.call("n_parameters", d) >= 1 and 0 < check.call("price", tensor, prior) < np.inf,
        "n_parameters and price must be positive, or more neurons will always look better",
    )
    return tensor


def _check_statistics(check: Checker, X: Floats, tensor: Floats) -> None:
    weights, repeated = whole_weights(X)
    whole = check.call("gather", X, weights, tensor)
    cut = len(X) // 3
    parts = [check.call("gather", X[s], weights[s], tensor) for s in (np.s_[:cut], np.s_[cut:])]
    advice = (
        "the statistics from gather must add up over chunks of rows; return weighted sums, "
        "and leave means and other divisions to update"
    )
    check.expect(parts[0].shape == parts[1].shape, advice)
    check.expect_close(parts[0] + parts[1], whole, advice)
    check.expect_close(
        check.call("gather", repeated, np.ones(len(repeated)), tensor),
        whole,
        "gather must use the weights: a weight of 2 counts as the row written twice",
    )


def _check_density(check: Checker, tensor: Floats) -> None:
    centre, covariance = check.call("moments", tensor)
    root = np.linalg.cholesky(covariance)
    # Cells widen away from the centre, to resolve a thin ridge and still reach heavy tails.
    ticks, step = np.linspace(-5, 5, 400, retstep=True)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    offsets, areas = np.sinh(grid), np.cosh(grid).prod(axis=1) * step**2 * np.linalg.det(root)
    with np.errstate(over="ignore"):
        mass = np.exp(-check.call("cost", centre + offsets @ root.T, tensor)) * areas
    check.expect(
        abs(mass.sum() - 1) < 0.03,
        f"exp(-cost) integrates to {mass.sum():.3g} over the plane, not 1, so this order would not "
        "compete fairly; add the log of the normalising constant to cost",
    )
    spreads = np.linalg.eigvalsh(offsets.T * mass @ offsets)
    check.expect(
        np.abs(mass @ offsets).max() < 0.25 and spreads[0] > 1 / 3 and spreads[1] < 3,
        "moments must give the mean and the covariance of the density exp(-cost)",
    )
