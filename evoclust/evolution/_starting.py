"""Where the user asks a run to start."""

from typing import Any

import numpy as np

from evoclust._arrays import Ints
from evoclust._strategy import Problem


def starting_labels(init: Any, problem: Problem) -> Ints:
    """A cell for each row of the problem, from labels or a fitted model; -1 is none."""
    if hasattr(init, "fit"):
        if not hasattr(init, "solution_"):
            raise ValueError("MessyGA: init must be labels or a fitted EvoClust")
        if init.n_features_in_ != (d := problem.denormalise(problem.X[:1]).shape[1]):
            raise ValueError(
                f"MessyGA: init was fitted on {init.n_features_in_} columns, but the table has {d}"
            )
        # In blocks, since the user's columns may be far more than those that are searched.
        blocks = np.array_split(problem.X, min(len(problem.X), 1 + len(problem.X) * d // 2**22))
        Z = np.vstack([init.normalise(problem.denormalise(block)) for block in blocks])
        costs = init.solution_.costs(Z)
        return (costs - np.log(init.solution_.weights)[:, None]).argmin(axis=0)
    labels, n = np.asarray(init), problem.n_table_rows or len(problem.X)
    if labels.shape != (n,):
        raise ValueError(
            f"MessyGA: init needs a label for each of {n} rows, not shape {labels.shape}"
        )
    import pandas as pd  # which a fit of an array does not otherwise load

    codes = pd.factorize(labels, sort=True)[0]
    if labels.dtype.kind in "if":
        codes[labels < 0] = -1
    return codes if problem.rows is None else codes[problem.rows]
