"""Score evoclust beside its peers: ``python -m benchmarks.quality --data-dir DIR``."""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.quality import generated, peers, sheet, suite
from benchmarks.quality.runs import measure
from benchmarks.quality.variants import variants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", help="holds suite/ and peers.csv; omit for generated sets")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"), help="resumed from")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--variants", nargs="+", choices=variants(Path()), default=[])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the sets' names")
    options = parser.parse_args()
    sets = suite.load(options.data_dir) if options.data_dir else generated.load()
    sets = [each for each in sets if any(part in each.name for part in options.only)]
    methods = variants(options.out)
    methods["default"](sets[0], None, 0)  # load the compiled kernels before any timing

    keys = ["group", "k_given"]
    means = {}
    for name in dict.fromkeys(["default", *options.variants]):
        runs = measure(methods[name], sets, options.seeds, options.out / name)
        runs.to_csv(options.out / f"{name}.csv", index=False)
        by_set = runs.groupby([*keys, "dataset"])[["ari", "k", "seconds", "fitness"]].mean()
        means[name] = by_set.groupby(keys).agg({"ari": "mean", "seconds": "sum", "fitness": "mean"})
        if name == "default":
            _compare(by_set, options.data_dir)
            for k_given, stem in ((True, "k-given"), (False, "k-unknown")):
                path = options.out / f"sheet-{stem}.png"
                sheet.draw(sets, options.out / name, k_given, options.seeds[0], path)
    print(pd.concat(means, names=["variant"]).unstack(keys).round(3).to_string())


def _compare(by_set: pd.DataFrame, data_dir: str | None) -> None:
    """Print each set's score and time, and then the means beside those of the peers."""
    table = by_set.drop(columns="fitness")
    if data_dir is None:
        print(table.droplevel("group").unstack("k_given").round(2).to_string(), end="\n\n")
        return
    recorded = peers.recorded(data_dir)
    recorded = recorded[recorded["dataset"].isin(table.index.unique("dataset"))]
    keys = ["group", "k_given"]
    table = table.assign(best_peer=recorded.groupby([*keys, "dataset"])["ari"].max())
    print(table.droplevel("group").unstack("k_given").round(2).to_string(), end="\n\n")
    singles = recorded.groupby([*keys, "peer", "scaling"])["ari"].mean().groupby(keys)
    means = table.groupby(keys)[["ari", "best_peer"]].mean()
    means.columns = ["evoclust", "best peer for each set"]
    means["best single peer"] = singles.max()
    means["which"] = singles.idxmax().map(lambda key: key[2])
    print(means.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
