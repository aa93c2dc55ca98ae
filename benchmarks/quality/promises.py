"""Smaller checks of the defaults: ``python -m benchmarks.quality.promises --data-dir DIR``."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import evoclust as ec

SEEDS = range(10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    data = parser.parse_args().data_dir

    for name in ("iris", "wine", "glass"):
        table = pd.read_csv(data / "uci" / f"{name}.csv")
        truth = table.pop("class")
        fits = [ec.EvoClust(truth.nunique(), random_state=s).fit_predict(table) for s in SEEDS]
        print(
            f"{name}, k given: {np.mean([ec.misassigned(truth, f) for f in fits]):.1f} misassigned"
        )

    penguins = pd.read_csv(data / "as-saved" / "penguins.csv").dropna(subset="body_mass_g")
    numbers = penguins.select_dtypes("number")
    for label, table in (("with", numbers), ("without", numbers.drop(columns="year"))):
        fits = [ec.EvoClust(random_state=seed).fit_predict(table) for seed in SEEDS]
        least = min(adjusted_rand_score(penguins["species"], labels) for labels in fits)
        counts = sorted({int(labels.max()) + 1 for labels in fits})
        print(f"penguins {label} year: k in {counts}, ARI at least {least:.2f}")

    for kind in ("normal", "uniform", "lognormal"):
        for d in (2, 10, 50):
            draws = [getattr(np.random.default_rng(50 + s), kind)(size=(500, d)) for s in SEEDS]
            ones = sum(ec.EvoClust(random_state=0).fit(X).n_clusters_ == 1 for X in draws)
            print(f"{kind}, 500 x {d}: one cluster in {ones} of {len(draws)} draws", flush=True)


if __name__ == "__main__":
    main()
