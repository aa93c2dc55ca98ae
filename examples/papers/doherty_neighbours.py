"""Tables 1, 3 and 4 of Doherty, Adams and Davey, "Unsupervised Learning with Normalised Data and
Non-Euclidean Norms": lengths under two norms, and how often neighbours share a class."""

from itertools import product

import numpy as np
import pandas as pd
from uci import beside_printed, options, show, tables

import evoclust as ec

NORMS = (0.1, 0.5, 1.0, 2.0, 4.0, np.inf)
NORMALISERS = {"raw": "none", "normalised": "minmax"}


def lengths():
    """Table 1."""
    vectors, origin = np.array([[3.0, 2, 1, 40], [3.0, 2, 1, 60]]), np.zeros((1, 4))
    norms = {"L2": 2, "L1/3": 1 / 3}
    found = [ec.Minkowski(p).pairwise(vectors, origin)[:, 0] for p in norms.values()]
    table = pd.DataFrame(found, index=list(norms), columns=["a", "b"])
    return table.assign(**{"b / a": table.b / table.a})


def counts(data_dir, names=("ionosphere", "wdbc", "segmentation"), sizes=(3, 5, 9), norms=NORMS):
    """Tables 3 and 4, a row for each count."""
    rows = []
    for name, X, y in tables(names, data_dir):
        for (scaling, normaliser), k, r in product(NORMALISERS.items(), sizes, norms):
            count = ec.neighbour_agreement(X, y, k, distance=ec.Minkowski(r), normaliser=normaliser)
            rows.append({"dataset": name, "scaling": scaling, "k": k, "r": r, "ours": count})
    return beside_printed(pd.DataFrame(rows), "knn.csv", data_dir)


def main():
    args = options(__doc__)
    show("Table 1: distance from the origin", lengths(), digits=2)
    part = {"names": ["wdbc"], "sizes": [3], "norms": [0.5, 2.0]} if args.quick else {}
    found = counts(args.data_dir, **part)
    found["cell"] = found.ours.astype(str)
    if "published" in found:
        found["cell"] += " (" + found.published.astype(str) + ")"
    for number, (scaling, rows) in enumerate(found.groupby("scaling", sort=False), start=3):
        table = rows.pivot(index=["dataset", "k"], columns="r", values="cell")
        show(f"Table {number}: neighbours of the same class, {scaling} data", table)
    if "published" in found:
        inside = found.ours.between(found.recomputed_min, found.recomputed_max)
        print(f"\nPrinted figures are in brackets. {inside.sum()} of {len(found)} counts lie in")
        print("the range of the independent recomputation that is filed with them.")


if __name__ == "__main__":
    main()
