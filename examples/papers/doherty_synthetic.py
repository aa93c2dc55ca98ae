"""Section 6.1 of Doherty, Adams and Davey, "Unsupervised Learning with Normalised Data and
Non-Euclidean Norms": K-means under L2 and L0.3 on six Gaussian sources in 20 dimensions."""

import numpy as np
import pandas as pd
from uci import options, show

import evoclust as ec
from evoclust_plugins import KMeans

SOURCES, COLUMNS = 6, 20
#: The paper gives no figure for the spread; these run from compact to overlapping.
SPREADS = (5, 15, 21, 25)
#: One missed source costs a sixth of the rows, so above this every source has its own centre.
ALL_FOUND = 0.9


def sources(spread, rows_each, rng):
    y = np.repeat(np.arange(SOURCES), rows_each)
    centres = rng.uniform(0, 100, (SOURCES, COLUMNS))
    return rng.normal(centres[y], spread), y


def main():
    args = options(__doc__, runs=20)
    runs = []
    for spread in SPREADS[2:3] if args.quick else SPREADS:
        X, y = sources(spread, 100 if args.quick else 10_000, np.random.default_rng(0))
        result = ec.compare(
            X,
            y,
            strategies=KMeans(init="random", n_init=1, centre="mean", tol=0),
            distances={"L2": "euclidean", "L0.3": ec.Minkowski(0.3)},
            normalisers="none",
            n_clusters=SOURCES,
            runs=args.runs,
            random_state=0,
            n_jobs=1 if args.quick else None,
        )
        runs.append(result.runs.assign(spread=spread))
    table = pd.concat(runs).groupby(["spread", "distance"], sort=False).class_recovery
    table = table.agg(
        runs="count",
        found_all=lambda shares: (shares > ALL_FOUND).sum(),
        mean=lambda shares: 100 * shares.mean(),
        least=lambda shares: 100 * shares.min(),
        most=lambda shares: 100 * shares.max(),
    )
    show(f"% recovered of {len(X):,} rows", table)


if __name__ == "__main__":
    main()
