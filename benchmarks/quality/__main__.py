"""Score evoclust beside its peers: ``python -m benchmarks.quality --data-dir DIR``.

To use two cores, start two runs with the same --out and different --seeds. When both have ended,
a run with all the seeds fits nothing and prints the whole report.
"""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.quality import generated, peers, sheet, suite
from benchmarks.quality.runs import agreement, measure
from benchmarks.quality.variants import variants

#: Means are over so many seeds, the first. The worst case and the agreement are over all.
_AVERAGED = 5
_MODES = {"given": True, "unknown": False}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", help="holds suite/ and peers.csv; omit for generated sets")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"), help="resumed from")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(6))
    parser.add_argument("--k", nargs="+", choices=_MODES, default=list(_MODES))
    parser.add_argument("--variants", nargs="+", choices=variants(Path()), default=[])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the sets' names")
    options = parser.parse_args()
    sets = suite.load(options.data_dir) if options.data_dir else generated.load()
    held_out = [each.name for each in sets[2::3]] if options.data_dir else []
    sets = [each for each in sets if any(part in each.name for part in options.only)]
    if not sets:
        parser.error("--only matches no set")
    methods, seeds, modes = variants(options.out), options.seeds, [_MODES[k] for k in options.k]
    methods["default"](sets[0], None, 0)  # load the compiled kernels before any timing

    means = {}
    for name in dict.fromkeys(["default", *options.variants]):
        folder = options.out / name
        runs = measure(methods[name], sets, seeds, folder, modes)
        runs.to_csv(options.out / f"{name}.csv", index=False)
        keys, first = ["group", "k_given", "dataset"], runs[runs["seed"].isin(seeds[:_AVERAGED])]
        by_set = first.groupby(keys)[["ari", "k", "seconds", "fitness"]].mean()
        by_set.insert(1, "worst", runs.groupby(keys)["ari"].min())
        means[name] = _means(by_set, held_out)
        if name == "default":
            _compare(by_set, options.data_dir)
            if "unknown" in options.k and len(seeds) > 1 and len(sets) > 2:
                found = {each.name: agreement(folder, each, False, seeds) for each in sets}
                _correlate(runs[~runs["k_given"]], pd.Series(found))
            for k in options.k:
                sheet.draw(sets, folder, _MODES[k], seeds[0], options.out / f"sheet-k-{k}.png")
    print(f"ari: mean of seeds {list(seeds[:_AVERAGED])}; worst: least of seeds {list(seeds)}")
    table = pd.concat(means, names=["variant"]).reorder_levels(["k_given", "group", "variant"])
    print(table.sort_index(level=[0, 1], sort_remaining=False).round(3).to_string())


def _means(by_set: pd.DataFrame, held_out: list[str]) -> pd.DataFrame:
    """Of each group, and of the shapes that the defaults were and were not tuned on."""
    table = by_set.reset_index()
    if held_out:
        shapes = table[table["group"] == "shapes"]
        names = {False: "shapes, tuning", True: "shapes, held out"}
        table = pd.concat([table, shapes.assign(group=shapes["dataset"].isin(held_out).map(names))])
    figures = {"ari": "mean", "worst": "mean", "seconds": "sum", "fitness": "mean"}
    means = table.groupby(["group", "k_given"]).agg({"dataset": "size"} | figures)
    return means.rename(columns={"dataset": "sets"})


def _correlate(runs: pd.DataFrame, agreements: pd.Series) -> None:
    """Print how well `stability_` ranks the sets by the agreement between seeds."""
    stability = runs.pivot(index="dataset", columns="seed", values="stability")
    each = stability.corrwith(agreements, method="spearman")
    print(
        f"Spearman correlation of stability_ with the agreement between seeds, k unknown:\n"
        f"{each.mean():.3f} for one fit (from {each.min():.3f} to {each.max():.3f} by seed), "
        f"{stability.mean(axis=1).corr(agreements, method='spearman'):.3f} for the seeds' mean; "
        f"mean stability_ {stability.mean(axis=None):.3f}, mean agreement {agreements.mean():.3f}\n"
    )


def _compare(by_set: pd.DataFrame, data_dir: str | None) -> None:
    """Print each set's score and time, and then the means beside those of the peers."""
    table = by_set.drop(columns="fitness")
    if data_dir is None:
        print(table.droplevel("group").unstack("k_given").round(2).to_string(), end="\n\n")
        return
    recorded = peers.recorded(data_dir)
    for level in ("dataset", "k_given"):
        recorded = recorded[recorded[level].isin(table.index.unique(level))]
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
