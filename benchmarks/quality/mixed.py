"""Categories, counts and money: ``python -m benchmarks.quality.mixed --data-dir DIR``.

"quality" scores the ten mixed tables beside the recorded peers, "classes" counts the generated
latent classes, "customers" compares seeds, and "speed" races StepMix, if it is installed,
by CPU time; set OMP_NUM_THREADS=1.
"""

import argparse
import time
import warnings
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import evoclust as ec
from benchmarks.quality.classes import FAMILIES, latent_classes

#: What is left out of each customer table: an identifier, or an outcome.
CUSTOMERS = {"bfi": [], "credit_data": ["Status"], "rfm": ["customer_id"], "wa_churn": ["churn"]}
#: StepMix stops here, three past the most that it is on record as choosing. That spares it minutes.
MOST_CLASSES = 12


def load(data_dir):
    frames = {path.stem: pd.read_csv(path) for path in sorted((data_dir / "mixed").glob("*.csv"))}
    if not frames:
        raise SystemExit(f"no data sets under {data_dir / 'mixed'}")
    return {name: (frame.drop(columns="class"), frame["class"]) for name, frame in frames.items()}


def stepmix_bic(frame):
    """StepMix's labels: one start for each k, until BIC has not fallen three times."""
    from stepmix import StepMix
    from stepmix.utils import get_mixed_descriptor

    numbers = list(frame.select_dtypes("number"))
    levels = [name for name in frame if name not in numbers]
    scores = (frame[numbers] - frame[numbers].mean()) / frame[numbers].std()
    scores += np.random.default_rng(0).normal(0, 0.1, scores.shape)  # ties break it
    codes = frame[levels].apply(lambda column: pd.factorize(column)[0]).replace(-1, np.nan)
    kinds = {"gaussian_diag_nan": numbers, "categorical_nan": levels}
    X, descriptor = get_mixed_descriptor(
        scores.join(codes), **{kind: names for kind, names in kinds.items() if names}
    )
    models, lengths = [], []
    for k in range(1, MOST_CLASSES + 1):
        model = StepMix(k, measurement=descriptor, random_state=0, verbose=0, progress_bar=0)
        with warnings.catch_warnings(action="ignore"):
            models.append(model.fit(X))
            lengths.append(model.bic(X))
        if len(lengths) - np.argmin(lengths) > 3:
            break
    return models[np.argmin(lengths)].predict(X)


def _quality(options):
    rows, sets = [], load(options.data_dir)
    for (name, (X, y)), k_given, seed in product(sets.items(), (True, False), options.seeds):
        labels = ec.EvoClust(y.nunique() if k_given else None, random_state=seed).fit_predict(X)
        rows.append((name, k_given, "evoclust", adjusted_rand_score(y, labels)))
    ours = pd.DataFrame(rows, columns=["dataset", "k_given", "peer", "ari"])
    peers = pd.read_csv(options.data_dir / "real_peers.csv").query("group == 'mixed'")
    for k_given, scores in pd.concat([ours, peers]).groupby("k_given"):
        table = scores.pivot_table("ari", "dataset", "peer")
        table.loc["mean"] = table.mean()
        print(f"\nk {'given' if k_given else 'unknown'}\n{table.round(3).to_string()}")


def _classes(options):
    rows = []
    for family, draw in product(FAMILIES, options.draws):
        X, truth, best = latent_classes(family, draw)
        model = ec.EvoClust(random_state=0).fit(X)
        scores = [adjusted_rand_score(truth, labels) for labels in (best, model.labels_)]
        rows.append((family, scores[0] >= 0.9, model.n_clusters_ == truth.max() + 1, *scores))
    found = pd.DataFrame(rows, columns=["family", "clear", "right_k", "true_model", "evoclust"])
    figures = {"draws": ("right_k", "size"), "right_k": ("right_k", "sum")}
    figures |= {name: (name, "mean") for name in ("true_model", "evoclust")}
    print(found.groupby(["clear", "family"]).agg(**figures).round(3).to_string())


def _customers(options):
    for (name, left_out), k in product(CUSTOMERS.items(), (4, None)):
        X = pd.read_csv(options.data_dir / "customers" / f"{name}.csv").drop(columns=left_out)
        models = [ec.EvoClust(k, random_state=seed).fit(X) for seed in options.seeds]
        pairs = combinations([model.labels_ for model in models], 2)
        agreement = np.mean([adjusted_rand_score(*pair) for pair in pairs])
        least = min(model.summary()["share"].min() for model in models)
        found = [model.n_clusters_ for model in models]
        print(f"{name:12} k={k!s:5} agree {agreement:.3f}  least share {least:.3f}  found {found}")


def _speed(options):
    methods = {
        "evoclust": ec.EvoClust(random_state=0, n_jobs=1).fit_predict,
        "stepmix_bic": stepmix_bic,
    }
    sets, rows = load(options.data_dir), []
    methods["evoclust"](sets["heart_c"][0])  # loads the kernels
    for (name, (X, y)), (method, labels_of) in product(sets.items(), methods.items()):
        start = time.process_time()
        labels = labels_of(X)
        rows.append((name, method, time.process_time() - start, adjusted_rand_score(y, labels)))
        print(*rows[-1][:2], f"{rows[-1][2]:.1f} s", flush=True)
    table = pd.DataFrame(rows, columns=["dataset", "method", "seconds", "ari"])
    table = table.pivot(index="dataset", columns="method")
    table.loc["sum"] = table.sum()
    print(table.round(2).to_string())


PARTS = {"quality": _quality, "classes": _classes, "customers": _customers, "speed": _speed}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS)[:3])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--draws", nargs="+", type=int, default=range(100, 130))
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
