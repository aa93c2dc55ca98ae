"""How good is the row that `compare` ranks first when it has no classes to go by?

Run as ``python -m benchmarks.ranking --data-dir DIR``.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, AgglomerativeClustering
from sklearn.mixture import GaussianMixture
from tqdm import tqdm

import evoclust as ec
from benchmarks.quality.suite import DataSet, load

RANKINGS = ("cohesion", "connectivity", "silhouette", "calinski_harabasz", "davies_bouldin")
#: A pick this close to the best row's adjusted Rand index counts as a hit.
CLOSE = 0.05


def grids(k: int) -> dict[str, dict]:
    plain = ["kmeans", GaussianMixture(), AgglomerativeClustering(linkage="single")]
    return {
        "k given": {"strategies": ["messy_ga", *plain, AgglomerativeClustering()], "n_clusters": k},
        "k found": {"strategies": ["messy_ga", "kmeans", HDBSCAN(min_cluster_size=15, copy=True)]},
        "k from a list": {"strategies": plain, "n_clusters": [2, max(2, k // 2), k, k + 1, 2 * k]},
    }


def picks(data: DataSet, task: str, grid: dict) -> list[dict]:
    """The adjusted Rand index of the top row under each ranking, and of the best and mean row."""
    result = ec.compare(
        data.X,
        **grid,
        normalisers=["none", "zscore"],
        scores={"truth": lambda model, X, y: data.score(model.labels_, task == "k given")},
        runs=1,
        random_state=0,
        progress=False,
    )
    truth = result.runs.truth.dropna()
    found = {name: result.summary(name).truth[0] for name in RANKINGS}
    hits = {name: float(ari >= truth.max() - CLOSE) for name, ari in found.items()}
    found |= {"a row at random": truth.mean(), "the best row": truth.max()}
    hits |= {"a row at random": (truth >= truth.max() - CLOSE).mean(), "the best row": 1.0}
    return [
        {"task": task, "group": data.group, "ranking": name, "ari": found[name], "hit": hits[name]}
        for name in found
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", required=True)
    parser.add_argument("--rows", type=int, default=1000, help="the most rows taken from a set")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for data in tqdm(load(args.data_dir), disable=None):
        kept = np.random.default_rng(1).permutation(len(data.X))[: args.rows]
        data = replace(data, X=data.X[kept], references=[y[kept] for y in data.references])
        for task, grid in grids(data.k).items():
            rows += picks(data, task, grid)
    table = pd.DataFrame(rows)
    means = table.pivot_table("ari", "ranking", ["task", "group"], sort=False)
    print(f"Mean adjusted Rand index of the top row\n{means.round(3).to_string()}")
    hits = table.pivot_table("hit", "ranking", "task", "sum", sort=False)
    print(f"\nSets on which it is within {CLOSE} of the best row\n{hits.round().to_string()}")


if __name__ == "__main__":
    main()
