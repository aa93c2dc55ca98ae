"""Tables 5 to 8 of Doherty, Adams and Davey, "Unsupervised Learning with Normalised Data and
Non-Euclidean Norms": class recovery by training norm, classification norm and scaling."""

import numpy as np
import pandas as pd
from uci import beside_printed, options, show, tables

import evoclust as ec
from evoclust_plugins import SOM, GrowingNeuralGas, KMeans, NeuralGas

NORMS = ("2.0", "0.3")
TITLES = {"kmeans": "5: K-means", "ng": "6: neural gas", "som": "7: SOM", "gng": "8: growing gas"}
#: The printed limits are of ten runs, and some are 0.0; a cell this much further off still agrees.
MARGIN = 2.0


def strategies(k):
    """A node for each class, started on random rows and moved by the mean whatever the norm."""
    return {
        "kmeans": KMeans(init="random", n_init=1, centre="mean", tol=0),
        "ng": NeuralGas(steps=40_000),
        "som": SOM(
            steps=10_000,
            init="random",
            neighbourhood="bubble",
            radius=k / 2,
            final_radius=0,
            rate=0.9,
            final_rate=0.01,
            decay="linear",
            ordering_steps=1000,
        ),
        "gng": GrowingNeuralGas(max_nodes=k, steps=10_000),
    }


def recovery_under(r):
    """A score for `compare`: the percentage recovered when rows are classified by another norm."""
    norm = ec.Minkowski(float(r))
    return lambda model, X, y: 100 * ec.class_recovery(y, model.predict(X, distance=norm))


def recoveries(data_dir, runs, names=("segmentation", "wdbc", "wine"), n_jobs=None, seed=0):
    """A row for each cell of the four tables."""
    rows = []
    for name, X, y in tables(names, data_dir):
        k = len(np.unique(y))
        result = ec.compare(
            X,
            y,
            strategies=strategies(k),
            distances={r: ec.Minkowski(float(r)) for r in NORMS},
            normalisers={"raw": "none", "normalised": "minmax"},
            n_clusters=k,
            scores={r: recovery_under(r) for r in NORMS},
            runs=runs,
            random_state=seed,
            n_jobs=n_jobs,
        )
        for cell in result.summary().to_dict("records"):
            if cell["failed"]:
                raise RuntimeError(f"{cell['strategy']} on {name}: {cell['error']}")
            rows += [
                {
                    "algorithm": cell["strategy"],
                    "dataset": name,
                    "scaling": cell["normaliser"],
                    "train_r": float(cell["distance"]),
                    "classify_r": float(r),
                    "ours": cell[r],
                    "limit": cell[f"{r}_high"] - cell[r],
                }
                for r in NORMS
            ]
    return beside_printed(pd.DataFrame(rows), "class_recovery.csv", data_dir)


def agrees(found):
    return (found.ours - found.published).abs() <= found.ci95 + MARGIN


def gains(found):
    """What normalising adds, for each pair of cells."""
    cells = ["algorithm", "dataset", "train_r", "classify_r"]
    pairs = found.pivot(index=cells, columns="scaling", values="ours")
    return pairs.normalised - pairs.raw


def main():
    args = options(__doc__)
    part = {"names": ["wine"], "n_jobs": 1} if args.quick else {}
    found = recoveries(args.data_dir, args.runs, **part)
    found["cell"] = [f"{row.ours:.1f} +-{row.limit:.1f}" for row in found.itertuples()]
    if "published" in found:
        found["cell"] += [f" ({row.published} +-{row.ci95})" for row in found.itertuples()]
        found["cell"] += np.where(agrees(found), "  ", " *")
    for algorithm, title in TITLES.items():
        table = found[found.algorithm == algorithm].pivot(
            index=["dataset", "train_r", "classify_r"], columns="scaling", values="cell"
        )
        table = table.sort_index(ascending=[True, False, False])[["raw", "normalised"]]
        show(f"Table {title}, % recovered", table)
    print(f"\nNormalised beats raw in {(gains(found) > 0).sum()} of {len(found) // 2} pairs.")
    if "published" in found:
        print(f"Printed figures are in brackets. {agrees(found).sum()} of {len(found)} cells are")
        print(f"within the printed limits plus {MARGIN:g} points; * marks the others.")


if __name__ == "__main__":
    main()
