"""What a comparison found: every fit, their ranking, and tests between them."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from evoclust._arrays import Floats
from evoclust._comparison.fitting import Fit
from evoclust._comparison.grid import Key
from evoclust._comparison.inference import PairedTest, holm, mean_and_limits, p_of_no_difference

LOWER_IS_BETTER = frozenset({"misassigned", "davies_bouldin", "seconds"})


class Comparison:
    """The result of `compare`.

    A *cell* is one combination of strategy, distance, normaliser and k. Methods pick cells by
    a row number of `summary`, a label such as ``"kmeans"``, a tuple of labels such as
    ``("kmeans", "manhattan")``, or a dict such as ``{"strategy": "kmeans", "k": 3}``.

    Attributes
    ----------
    runs : DataFrame
        A row for each fit: ``strategy``, ``distance``, ``normaliser``, ``k`` (as asked),
        ``seed``, ``n_clusters`` (as found), ``seconds``, the scores, and ``error``.
    skipped : DataFrame
        A row for each cell that does not apply, with its ``reason``. It has no runs.
    scores : tuple of str
        The names of the scores.
    rank_by : str
        The score that orders `summary` and chooses `best`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(random_state=42)
    >>> result = ec.compare(X, y, strategies="kmeans", n_clusters=[2, 3], runs=2, n_jobs=1)
    >>> len(result.runs), result.rank_by, result.best.n_clusters_
    (4, 'ari', 3)
    """

    def __init__(
        self,
        keys: list[Key],
        seeds: list[int],
        fits: list[Fit],
        scores: tuple[str, ...],
        rank_by: str,
        class_names: pd.Index | None,
        skipped: Mapping[Key, str],
    ) -> None:
        left_out = [(*key, why) for key, why in skipped.items()]
        self.skipped = pd.DataFrame(left_out, columns=[*Key._fields, "reason"]).astype(
            {"k": "Int64"}
        )
        self.scores, self.rank_by = scores, rank_by
        self._keys, self._seeds, self._class_names = keys, seeds, class_names
        self._fits = [fits[start : start + len(seeds)] for start in range(0, len(fits), len(seeds))]
        rows = [(*key, seed) for key, seed in product(keys, seeds)]
        runs = pd.DataFrame(rows, columns=[*Key._fields, "seed"])
        for name in ("n_clusters", "seconds", *scores):
            runs[name] = np.ravel([self._values(cell, name) for cell in range(len(keys))])
        runs["error"] = pd.Series([fit.error for fit in fits], dtype=object)
        self.runs = runs.astype({"k": "Int64", "n_clusters": "Int64"})

    def summary(self, by: str | None = None) -> pd.DataFrame:
        """Rank the cells.

        Parameters
        ----------
        by : str, optional
            The score whose mean ranks them; by default `rank_by`.

        Returns
        -------
        DataFrame
            A row for each cell, best first. Each score has its mean, and its 95% Student limits as
            ``<score>_low`` and ``<score>_high``. ``runs`` counts the fits that finished and
            ``failed`` those with an error, of which ``error`` is the first. ``seconds`` is a
            median, which a first compilation cannot sway.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, y = make_blobs(random_state=42)
        >>> result = ec.compare(X, y, strategies="kmeans", n_clusters=[2, 3], runs=2, n_jobs=1)
        >>> result.summary()["k"].tolist()
        [3, 2]
        """
        rows = []
        for cell in self._ranking(self._score(by)):
            errors = [fit.error for fit in self._fits[cell] if fit.error]
            row: dict[str, Any] = self._keys[cell]._asdict()
            row["runs"] = sum(bool(fit.numbers) for fit in self._fits[cell])
            row["failed"] = len(errors)
            for name in ("n_clusters", "seconds"):
                row[name] = self._typical(cell, name)
            for name in self.scores:
                columns = (name, f"{name}_low", f"{name}_high")
                row |= zip(columns, mean_and_limits(self._values(cell, name)), strict=True)
            rows.append(row | {"error": errors[0] if errors else None})
        return pd.DataFrame(rows, columns=None if rows else Key._fields).astype({"k": "Int64"})

    @property
    def best(self) -> Any:
        """The fitted model of the best run in the top cell."""
        return self.model()

    def model(self, cell: Any = None) -> Any:
        """The fitted model of a cell's best run.

        Parameters
        ----------
        cell : int, str, tuple or dict, optional
            Of several cells, and by default of all, the best is taken.

        Returns
        -------
        estimator
            It takes rows in the user's units.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, y = make_blobs(random_state=42)
        >>> result = ec.compare(X, y, strategies="kmeans", n_clusters=[2, 3], runs=2, n_jobs=1)
        >>> result.model({"k": 2}).n_clusters_
        2
        """
        return self._fit(cell, None).model

    def confusion(self, cell: Any = None, seed: int | None = None) -> pd.DataFrame:
        """Count the rows by class and cluster.

        Parameters
        ----------
        cell : int, str, tuple or dict, optional
            Of several cells, and by default of all, the best is taken.
        seed : int, optional
            That of a run; by default the cell's best.

        Returns
        -------
        DataFrame
            Classes by clusters.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, y = make_blobs(random_state=42)
        >>> result = ec.compare(X, y, strategies="kmeans", n_clusters=[2, 3], runs=2, n_jobs=1)
        >>> result.confusion({"k": 2}).shape
        (3, 2)
        """
        if self._class_names is None:
            raise ValueError("a confusion matrix needs classes: pass y to compare")
        confusion = self._fit(cell, seed).confusion
        assert confusion is not None
        index, columns = self._class_names.rename("class"), pd.Index(confusion[1], name="cluster")
        return pd.DataFrame(confusion[0].toarray(), index, columns)

    def test(self, a: Any, b: Any, score: str | None = None) -> PairedTest:
        """Test whether two sides differ by more than the seeds explain: a two-sided paired t-test.

        It measures the luck of the seed on this table, and says nothing of another sample: two
        methods that never vary and that differ in one row get a p-value of 0.

        Parameters
        ----------
        a, b : int, str, tuple or dict
            Cells. Where a side is several, as "kmeans" is under two normalisers, each seed's scores
            are averaged over the settings that both sides have.
        score : str, optional
            One of the result's ``scores``, or "seconds". By default the one that ranks.

        Returns
        -------
        namedtuple
            ``score``; ``difference``, a minus b, with its 95% limits ``low`` and ``high``;
            ``p_value``, corrected by Holm's method for all ``n_comparisons`` pairs of the same kind
            (of strategies, say, or of cells); ``p_uncorrected``; and ``n_pairs``, the seeds used.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, y = make_blobs(random_state=42)
        >>> result = ec.compare(X, y, strategies="kmeans", n_clusters=[2, 3], runs=2, n_jobs=1)
        >>> result.test({"k": 3}, {"k": 2}).difference > 0
        True
        """
        score = self._score(score)
        first, second = self._conditions(a), self._conditions(b)
        sides = self._matching(first), self._matching(second)
        if set(sides[0]) & set(sides[1]):
            raise ValueError(f"{a!r} and {b!r} share a cell, so they cannot be set apart")
        fields = Key._fields if len(sides[0]) == len(sides[1]) == 1 else tuple(first | second)
        differences = self._differences(*sides, fields, score)
        if len(differences) < 2:
            raise ValueError(
                f"a paired test needs {score} from at least 2 seeds under the same other "
                f"settings, but {a!r} and {b!r} have {len(differences)}"
            )
        groups: dict[tuple[Any, ...], list[int]] = {}
        for cell, key in enumerate(self._keys):
            groups.setdefault(tuple(getattr(key, field) for field in fields), []).append(cell)
        p = p_of_no_difference(differences)
        family = [p]
        for one, other in combinations(groups.values(), 2):
            if (one, other) not in (sides, sides[::-1]):
                rival = self._differences(one, other, fields, score)
                family += [p_of_no_difference(rival)] if len(rival) > 1 else []
        corrected = holm(p, np.array(family))
        return PairedTest(
            score, *mean_and_limits(differences), corrected, p, len(differences), len(family)
        )

    def __repr__(self) -> str:
        score = self.rank_by
        limits = [] if score == "seconds" else [score, f"{score}_low", f"{score}_high"]
        table = self.summary()[[*Key._fields, "n_clusters", *limits, "seconds", "failed"]]
        title = f"{len(self._keys)} cells x {len(self._seeds)} runs, ranked by {score}"
        text = table.to_string(float_format="{:.3f}".format, na_rep="-")
        return "\n".join([title, text, *notes(self.skipped)])

    def _score(self, name: str | None) -> str:
        return require_score(self.rank_by if name is None else name, self.scores)

    def _values(self, cell: int, name: str) -> Floats:
        return np.array([fit.numbers.get(name, np.nan) for fit in self._fits[cell]], dtype=float)

    def _typical(self, cell: int, name: str) -> float:
        values = self._values(cell, name)
        if name == "seconds" and not np.isnan(values).all():
            return float(np.nanmedian(values))
        return mean_and_limits(values)[0]

    def _ranking(self, score: str) -> list[int]:
        def standing(cell: int) -> tuple[float, bool]:
            finished = any(fit.numbers for fit in self._fits[cell])
            return merit(score, self._typical(cell, score)), finished

        return sorted(range(len(self._keys)), key=standing, reverse=True)

    def _fit(self, selector: Any, seed: int | None) -> Fit:
        wanted = self._matching({} if selector is None else self._conditions(selector))
        cell = next(cell for cell in self._ranking(self.rank_by) if cell in wanted)
        fits = self._fits[cell]
        if seed is None:
            fit = next((fit for fit in fits if fit.model is not None), fits[0])
        elif seed in self._seeds:
            fit = fits[self._seeds.index(seed)]
        else:
            raise ValueError(f"no run has seed {seed!r}; the seeds are {self._seeds}")
        if not fit.numbers:
            raise ValueError(
                f"there is no model, as the fit failed: {self._keys[cell]}: {fit.error}"
            )
        return fit

    def _conditions(self, selector: Any) -> dict[str, Any]:
        """What a selector asks of each field of a key."""
        if isinstance(selector, Integral):
            if not 0 <= int(selector) < len(self._keys):
                raise ValueError(f"the summary has rows 0 to {len(self._keys) - 1}, not {selector}")
            return self._keys[self._ranking(self.rank_by)[int(selector)]]._asdict()
        if isinstance(selector, Mapping):
            if unknown := set(selector) - set(Key._fields):
                raise ValueError(f"a cell has {', '.join(Key._fields)}, but no {unknown.pop()!r}")
            return dict(selector)
        conditions: dict[str, Any] = {}
        for label in selector if isinstance(selector, tuple | list) else [selector]:
            free = [field for field in Key._fields if field not in conditions]
            fields = [f for f in free if any(getattr(key, f) == label for key in self._keys)]
            if not fields:
                known = dict.fromkeys(name for key in self._keys for name in key[:3])
                raise ValueError(f"no cell matches {selector!r}; the labels are {list(known)}")
            conditions[fields[0]] = label
        return conditions

    def _matching(self, conditions: dict[str, Any]) -> list[int]:
        cells = [
            cell
            for cell, key in enumerate(self._keys)
            if all(getattr(key, field) == label for field, label in conditions.items())
        ]
        if not cells:
            raise ValueError(f"no cell matches {conditions}")
        return cells

    def _differences(self, a: list[int], b: list[int], fields: Sequence[str], score: str) -> Floats:
        """For each seed, the mean of a - b over the pairs of cells that differ only in `fields`."""

        def alike(one: Key, other: Key) -> bool:
            # A clusterer that takes no k has a single cell, which stands against every k.
            return all(
                name in fields or x == y or (name == "k" and None in (x, y) and not both_ask)
                for name, x, y in zip(Key._fields, one, other, strict=True)
            )

        both_ask = bool({self._keys[i].k for i in a} & {self._keys[j].k for j in b})
        pairs = [(i, j) for i in a for j in b if alike(self._keys[i], self._keys[j])]
        gaps = np.array([self._values(i, score) - self._values(j, score) for i, j in pairs])
        known = np.isfinite(gaps.reshape(len(pairs), len(self._seeds)))
        counts = known.sum(axis=0)
        totals = np.where(known, gaps.reshape(known.shape), 0.0).sum(axis=0)
        return totals[counts > 0] / counts[counts > 0]


def notes(skipped: pd.DataFrame) -> list[str]:
    """A line for each strategy and reason by which cells were skipped."""
    lines = skipped[["strategy", "reason"]].drop_duplicates().itertuples(index=False)
    return [f"skipped: {strategy} {reason}" for strategy, reason in lines]


def merit(score: str, value: float | None) -> float:
    """A value turned so that higher is better, with a missing one the worst."""
    if value is None or np.isnan(value):
        return -np.inf
    return -value if score in LOWER_IS_BETTER else value


def require_score(name: str, scores: Sequence[str]) -> str:
    if name not in (*scores, "seconds"):
        hint = "" if "ari" in scores else "; more come with y"
        raise ValueError(
            f"no score is named {name!r}; there are {', '.join(scores)}, seconds{hint}"
        )
    return name
