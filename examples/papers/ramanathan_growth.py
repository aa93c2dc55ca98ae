"""Section 5 of Ramanathan and Guan, "Multi-order Neurons for evolutionary higher order
clustering and growth": Iris grows from one cluster as the threshold on the spread falls."""

import pandas as pd
from uci import options, show, tables

import evoclust as ec

#: The paper gives no threshold. The first stops after one split and the second after two.
THRESHOLDS = (40, 20, 10)


def main():
    args = options(__doc__)
    ((_, X, y),) = tables(["iris"], args.data_dir)
    taus = THRESHOLDS[1:2] if args.quick else (*THRESHOLDS, None)
    splitter = ec.MessyGA(population=4, generations=2) if args.quick else None
    result = ec.compare(
        X,
        y,
        strategies={f"tau={tau}": ec.Growing(tau=tau, splitter=splitter) for tau in taus},
        runs=args.runs,
        random_state=0,
        n_jobs=1 if args.quick else None,
    )
    means = result.runs.groupby("strategy", sort=False)[["n_clusters", "misassigned"]].mean()
    show(f"Means of {args.runs} runs; with tau=None a split must pay for itself", means)

    chosen = f"tau={THRESHOLDS[1]}"
    model = result.model(chosen)
    tree = pd.DataFrame(model.solution_.tree, columns=["parent", "size", "spread", "cluster"])
    tree = tree.astype({"parent": int, "size": int, "cluster": int})
    tree["orders"] = [
        model.orders_[cluster] if cluster >= 0 else "split" for cluster in tree.cluster
    ]
    show(f"The splits of the best run with {chosen}", tree.rename_axis("node"))
    show("Its clusters", result.confusion(chosen))


if __name__ == "__main__":
    main()
