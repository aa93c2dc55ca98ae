"""Mixtures that sweep what users' data varies in, and single bodies that must stay whole.

``python -m benchmarks.quality.family`` scores them and the scenes. Runs with different --parts or
--draws may share one --out, and a later run with all of them prints the whole report.
"""

import argparse
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import multivariate_t, special_ortho_group

from benchmarks.quality.peers import gmm_bic
from benchmarks.quality.runs import Answer, measure
from benchmarks.quality.scenes import scene
from benchmarks.quality.suite import DataSet
from benchmarks.quality.variants import default

#: The numbers that the defaults were tuned on, and others.
RECIPES = {"tuning": range(90), "held out": range(1000, 1060)}
SCENES = {"tuning": range(120), "held out": range(1000, 1100)}
#: A recipe is listed if our mean ARI is more than this below that of `gmm_bic`.
MARGIN = 0.05


@dataclass(frozen=True)
class Recipe:
    """A mixture in which each cluster lies `separation` deviations from its nearest."""

    separation: float
    columns: int
    rows: int
    k: int
    #: The largest cluster's size over the smallest's.
    imbalance: float = 1.0
    #: "round", one "shared" tilted covariance, or each cluster its "own".
    shape: str = "round"
    #: Degrees of freedom; infinity is Gaussian.
    tails: float = np.inf
    #: The step that values are rounded to, in deviations.
    rounding: float = 0.0
    repeats: int = 1
    idle_columns: int = 0

    @classmethod
    def at_random(cls, number: int) -> Self:
        """The same recipe for the same number. Each fifth one has one nuisance."""
        rng = np.random.default_rng([0, number])
        rows = int(
            rng.choice([100, 300, 1000, 3000, 10_000, 100_000], p=np.r_[2, 4, 5, 4, 3, 1] / 19)
        )
        nuisances = [{}, {"tails": 4.0}, {"rounding": 0.5}, {"repeats": 3}, {"idle_columns": 5}]
        return cls(
            float(rng.choice([2.5, 3, 3.5, 4, 5, 6])),
            int(rng.choice([2, 2, 3, 5, 10, 20])),
            rows,
            min(int(rng.choice([2, 3, 4, 6, 9, 15])), rows // 30),
            float(rng.choice([1, 1, 3, 10])),
            str(rng.choice(["round", "round", "shared", "own"])),
            **nuisances[rng.integers(5) if number % 2 else 0],
        )

    def draw(self, seed: int) -> tuple[DataSet, np.ndarray]:
        """A data set, and the labels that the true model gives its rows."""
        rng, d = np.random.default_rng([1, seed]), self.columns
        centres = np.zeros((1, d))
        while len(centres) < self.k:
            step = rng.standard_normal(d)
            new = rng.choice(centres) + step * self.separation / np.linalg.norm(step)
            if np.linalg.norm(centres - new, axis=1).min() > 0.999 * self.separation:
                centres = np.vstack([centres, new])

        def tilt() -> np.ndarray:
            return special_ortho_group.rvs(d, random_state=rng) * 2 ** rng.uniform(-0.7, 0.7, d)

        common = tilt() if self.shape == "shared" else np.eye(d)
        roots = [tilt() if self.shape == "own" else common for _ in centres]
        laws = [
            multivariate_t(common @ centre, root @ root.T, self.tails)
            for centre, root in zip(centres, roots, strict=True)
        ]
        shares = np.geomspace(1, self.imbalance, self.k)
        sizes = np.rint(shares / shares.sum() * self.rows).astype(int)
        X = np.vstack([law.rvs(n, random_state=rng) for law, n in zip(laws, sizes, strict=True)])
        best = np.argmax(np.log(shares)[:, None] + [law.logpdf(X) for law in laws], axis=0)
        X = np.hstack([X, rng.standard_normal((len(X), self.idle_columns))])
        X = np.round(X / self.rounding) * self.rounding if self.rounding else X
        rows = rng.permutation(np.arange(len(X)).repeat(self.repeats))
        truth = np.arange(1, self.k + 1).repeat(sizes)
        return DataSet(f"family/{seed}", X[rows], [truth[rows]]), best[rows]


def body(kind: str, rows: int, columns: int, seed: int) -> DataSet:
    """Rows that are one cluster, of one of the `BODIES`."""
    rng = np.random.default_rng([2, seed])
    X = BODIES[kind](rng, rows, columns)
    return DataSet(f"body/{kind}-{rows}x{columns}", X, [np.ones(rows, dtype=int)])


def _correlated(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    return np.sqrt(0.6) * rng.standard_normal((n, 1)) + np.sqrt(0.4) * rng.standard_normal((n, d))


def _ball(rng: np.random.Generator, n: int, d: int) -> np.ndarray:
    X = rng.standard_normal((n, d + 2))
    return (X / np.linalg.norm(X, axis=1, keepdims=True))[:, :d]


BODIES = {
    "box": lambda rng, n, d: rng.random((n, d)),
    "rotated-box": lambda rng, n, d: rng.random((n, d)) @ special_ortho_group.rvs(d, 1, rng),
    "ball": _ball,
    "simplex": lambda rng, n, d: rng.dirichlet(np.ones(d + 1), n)[:, :d],
    "log-normal": lambda rng, n, d: np.exp(_correlated(rng, n, d) * rng.uniform(0.4, 1)),
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)),
    "heavy-tailed": lambda rng, n, d: _correlated(rng, n, d) / np.sqrt(rng.chisquare(3, (n, 1))),
}


def _mixtures(options: argparse.Namespace) -> None:
    methods = {"ours": default, "gmm_bic": lambda each, _, seed: Answer(gmm_bic(each, seed))}
    rows = []
    for part, numbers in RECIPES.items():
        for number, draw in product(numbers[: options.first], options.draws):
            if (recipe := Recipe.at_random(number)).rows > options.most_rows:
                continue
            data_set, best = recipe.draw(number + 10_000 * draw)
            row = {"part": part, "number": number, "true": data_set.score(best, False)}
            for name, method in methods.items():
                run = measure(method, [data_set], [draw], options.out / name, [False]).iloc[0]
                row |= {name: run["ari"], f"{name}_k": run["k"], f"{name}_s": run["seconds"]}
            rows.append(row | {"kind": "Gaussian" if recipe.tails == np.inf else "heavy-tailed"})
    if not rows:
        raise SystemExit("--first and --most-rows leave no recipe")
    means = pd.DataFrame(rows).groupby(["kind", "part", "number"]).mean()
    means["behind"] = means["ours"] < means["gmm_bic"] - MARGIN
    figures = dict.fromkeys(["true", "ours", "gmm_bic"], "mean")
    figures |= dict.fromkeys(["ours_s", "gmm_bic_s", "behind"], "sum")
    groups = means.groupby(["kind", "part"])
    table = groups.agg(figures).assign(recipes=groups.size())
    _show(f"Mixtures, k unknown: mean ARI of draws {list(options.draws)}, and seconds", table)
    for kind, behind in means[means["behind"]].groupby("kind"):
        recipes = [asdict(Recipe.at_random(n)) for n in behind.index.get_level_values("number")]
        scores = behind[["true", "ours", "gmm_bic", "ours_k", "gmm_bic_k"]]
        table = scores.join(pd.DataFrame(recipes, behind.index)).droplevel("kind")
        _show(f"More than {MARGIN} below gmm_bic, {kind}", table)


def _bodies(options: argparse.Namespace) -> None:
    sizes, found = [n for n in (300, 3000, 30_000, 300_000) if n <= options.most_rows], {}
    for case in product(BODIES, sizes, (2, 4, 10)):
        runs = measure(default, [body(*case, 0)], [0], options.out / "ours", [False])
        found[case] = runs["k"].item()
    k = pd.Series(found).rename_axis(["body", "rows", "columns"])
    _show(f"Bodies: one cluster in {(k == 1).sum()} of {len(k)}", k.unstack(["rows", "columns"]))


def _scenes(options: argparse.Namespace) -> None:
    runs = {
        part: measure(default, list(map(scene, seeds[: options.first])), [0], options.out / "ours")
        for part, seeds in SCENES.items()
    }
    scores = pd.concat(runs, names=["part"]).groupby(["part", "k_given"])["ari"]
    _show("Scenes: mean ARI", scores.agg(ari="mean", scenes="size"))


def _show(title: str, table: pd.DataFrame) -> None:
    print(title, table.round(3).to_string(), sep="\n", end="\n\n", flush=True)


def main() -> None:
    parts = {"mixtures": _mixtures, "bodies": _bodies, "scenes": _scenes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results/family"))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--draws", type=int, nargs="+", default=range(5), help="of each recipe")
    parser.add_argument("--first", type=int, help="so many recipes and scenes of each range")
    parser.add_argument("--most-rows", type=int, default=300_000, help="skip larger sets")
    options = parser.parse_args()
    if options.most_rows < 300:
        parser.error("--most-rows must be at least 300")
    default(scene(0), None, 0)  # load the compiled kernels before any timing
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
