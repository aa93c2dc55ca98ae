"""Tables 2 to 7 of Ramanathan and Guan, "Multi-order Neurons for evolutionary higher order
clustering and growth": misassigned rows under SOM, eSOM, HON and eHON."""

from collections import Counter

import numpy as np
import pandas as pd
from uci import beside_printed, options, show, tables

import evoclust as ec
from evoclust_plugins import EHON, ESOM, HON, SOM

NUMBERS = {"iris": (2, 5), "wine": (3, 6), "glass": (4, 7)}
#: From the paper's description to our defaults, one change at a time.
VARIANTS = {
    "as_printed": ({"rule": "printed", "init": "random"}, {"passes": 0}),
    "rule_only": ({"init": "random"}, {}),
    "start_only": ({"rule": "printed"}, {}),
    "ours": ({}, {}),
}


def strategies(variant, quick=False):
    changes, ehon_changes = VARIANTS[variant]
    budget = {"population": 4, "generations": 3} if quick else {}
    found = {
        "hon_order2": HON(order=2, **changes),
        "hon_order3": HON(order=3, **changes),
        "ehon": EHON(**changes, **ehon_changes, **budget),
    }
    if variant in ("as_printed", "ours"):
        found["esom"] = ESOM(rule=changes.get("rule", "repaired"), **budget)
    return found | {"som": SOM()} if variant == "ours" else found


def orders_code(model, X, y):
    """A score for `compare`: the order that holds most of each class, as the digits of a number."""
    clusters = [np.bincount(model.labels_[y == name]).argmax() for name in pd.unique(y)]
    return int("".join(str(model.orders_[cluster][0]) for cluster in clusters))


def experiment(X, y, variant="ours", normaliser="minmax", runs=10, quick=False, n_jobs=None):
    return ec.compare(
        X,
        y,
        strategies=strategies(variant, quick),
        normalisers=normaliser,
        n_clusters=len(np.unique(y)),
        scores={"orders": orders_code},
        rank_by="misassigned",
        runs=runs,
        random_state=0,
        n_jobs=n_jobs,
    )


def means(result):
    return result.runs.groupby("strategy", sort=False).misassigned.mean()


def main():
    args = options(__doc__)
    size = {"runs": args.runs, "quick": args.quick, "n_jobs": 1 if args.quick else None}
    for name, X, y in tables(["iris"] if args.quick else NUMBERS, args.data_dir):
        results = {variant: experiment(X, y, variant, **size) for variant in VARIANTS}
        results["ours_raw"] = experiment(X, y, normaliser="none", **size)
        ours = results["ours"]
        for algorithm in ("som", "hon_order2", "hon_order3"):
            run = ours.runs[ours.runs.strategy == algorithm].iloc[0]
            title = f"Table {NUMBERS[name][0]}: {name}, first run of {algorithm}"
            confusion = ours.confusion(algorithm, run.seed)
            show(f"{title}, {run.misassigned:g} misassigned", confusion)

        table = pd.DataFrame({variant: means(result) for variant, result in results.items()})
        table = table.rename_axis("algorithm").reset_index().assign(dataset=name)
        table = beside_printed(table, "misassigned.csv", args.data_dir).set_index("algorithm")
        table = table.rename(columns={"misassigned": "paper"}).filter([*results, "paper"])
        show(f"Table {NUMBERS[name][1]}: {name}, mean misassigned of {len(X)}", table)
        codes = ours.runs[ours.runs.strategy == "ehon"].orders.astype(int)
        code, count = Counter(codes).most_common(1)[0]
        print(f"eHON's orders by class: {', '.join(str(code))} in {count} of {args.runs} runs")


if __name__ == "__main__":
    main()
