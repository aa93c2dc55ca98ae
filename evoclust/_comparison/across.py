"""What a comparison across data sets found, in the forms that a paper reports."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from evoclust._comparison.grid import Key
from evoclust._comparison.inference import FriedmanTest, friedman
from evoclust._comparison.result import LOWER_IS_BETTER, Comparison, notes, require_score


class Study:
    """The result of `compare` on several data sets. ``study[name]`` is one set's `Comparison`.

    A *method* is a cell of the grid, named by whichever of its labels tell it from the others.

    Attributes
    ----------
    runs, skipped : DataFrame
        As in `Comparison`, with ``dataset`` first. `runs` also has each fit's ``method``.
    scores : tuple of str
        The names of the scores.
    rank_by : str
        The one that ranks.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> sets = {"a": make_blobs(random_state=42), "b": make_blobs(60, random_state=42)}
    >>> study = ec.compare(sets, strategies="kmeans", n_clusters=[2, 3], runs=1, n_jobs=1)
    >>> study["a"].best.n_clusters_
    3
    """

    def __init__(self, parts: Mapping[Hashable, Comparison], has_own_k: bool) -> None:
        """With `has_own_k`, each set has its own k, which is then no part of a method."""
        self._parts, first = dict(parts), next(iter(parts.values()))
        self.scores, self.rank_by = first.scores, first.rank_by
        self.runs, self.skipped = self._joined("runs"), self._joined("skipped")
        keys = [
            Key._make([*labels, None if has_own_k or pd.isna(k) else int(k)])
            for *labels, k in self.runs[list(Key._fields)].itertuples(index=False)
        ]
        names = _method_names(list(dict.fromkeys(keys)))
        self.runs.insert(1, "method", [names[key] for key in keys])

    def __getitem__(self, name: Hashable) -> Comparison:
        if name not in self._parts:
            raise KeyError(f"no data set is named {name!r}; there are {list(self._parts)}")
        return self._parts[name]

    def summary(self, by: str | None = None) -> pd.DataFrame:
        """Rank the cells on each data set.

        Parameters
        ----------
        by : str, optional
            The score that ranks them; by default `rank_by`.

        Returns
        -------
        DataFrame
            Each set's `Comparison.summary`, one below the other, with ``dataset`` first.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> sets = {"a": make_blobs(random_state=42), "b": make_blobs(60, random_state=42)}
        >>> study = ec.compare(sets, strategies="kmeans", n_clusters=[2, 3], runs=1, n_jobs=1)
        >>> study.summary()[["dataset", "k"]].values.tolist()
        [['a', 3], ['a', 2], ['b', 3], ['b', 2]]
        """
        return _stacked({name: part.summary(by) for name, part in self._parts.items()})

    def table(self, score: str | None = None) -> pd.DataFrame:
        """Tabulate a score, data sets by methods.

        Parameters
        ----------
        score : str, optional
            One of the result's ``scores``, or "seconds". By default the one that ranks.

        Returns
        -------
        DataFrame
            ``table["mean"]`` and ``table["std"]`` over the seeds; NaN where a method has no score.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> sets = {"a": make_blobs(random_state=42), "b": make_blobs(60, random_state=42)}
        >>> study = ec.compare(sets, strategies="kmeans", n_clusters=[2, 3], runs=1, n_jobs=1)
        >>> study.table()["mean"].shape
        (2, 2)
        """
        runs, methods = self.runs, self.runs["method"].unique()
        places = runs["dataset"].map({name: at for at, name in enumerate(self._parts)})
        found: Any = (
            runs.groupby([places, "method"])[self._score(score)].agg(["mean", "std"]).unstack()
        )
        columns = pd.MultiIndex.from_product([["mean", "std"], methods], names=[None, "method"])
        names = pd.Index(list(self._parts), name="dataset", tupleize_cols=False)
        return found.reindex(index=range(len(names)), columns=columns).set_axis(names)

    def ranks(self, score: str | None = None) -> pd.Series:
        """Average each method's rank over the data sets.

        Parameters
        ----------
        score : str, optional
            One of the result's ``scores``, or "seconds". By default the one that ranks.

        Returns
        -------
        Series
            The best first, with the lowest. Ties share, and a method with no score on a set is last
            there.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> sets = {"a": make_blobs(random_state=42), "b": make_blobs(60, random_state=42)}
        >>> study = ec.compare(sets, strategies="kmeans", n_clusters=[2, 3], runs=1, n_jobs=1)
        >>> study.ranks().tolist()
        [1.0, 2.0]
        """
        return self._ranks(score).mean().sort_values(kind="stable").rename("rank")

    def friedman(self, score: str | None = None) -> FriedmanTest:
        """Test whether the methods' ranks differ by more than chance.

        The chi-squared approximation is rough with fewer than about ten data sets.

        Parameters
        ----------
        score : str, optional
            One of the result's ``scores``, or "seconds". By default the one that ranks.

        Returns
        -------
        namedtuple
            Friedman's ``statistic`` and ``p_value``; Nemenyi's ``critical_difference``, beyond
            which two average ranks differ at the 5% level; ``n_datasets`` and ``n_methods``.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> sets = {"a": make_blobs(random_state=42), "b": make_blobs(60, random_state=42)}
        >>> study = ec.compare(sets, strategies="kmeans", n_clusters=[2, 3], runs=1, n_jobs=1)
        >>> round(study.friedman().p_value, 2)
        0.16
        """
        ranks = self._ranks(score)
        if min(ranks.shape) < 2:
            raise ValueError(
                "a Friedman test needs scores for at least 2 methods on at least 2 data sets, "
                f"but there are {ranks.shape[1]} on {ranks.shape[0]}"
            )
        return friedman(ranks.to_numpy())

    def to_latex(self, score: str | None = None, digits: int = 3, **options: Any) -> str:
        """Write `table` as LaTeX, with each set's best mean in bold and the average ranks last.

        Parameters
        ----------
        score : str, optional
            One of the result's ``scores``, or "seconds". By default the one that ranks.
        digits : int, default=3
            Decimals.
        **options
            Such as ``caption``, for pandas' ``Styler.to_latex``, which needs the ``plot`` extra.

        Returns
        -------
        str
            A table for ``booktabs``.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> sets = {"a": make_blobs(random_state=42), "b": make_blobs(60, random_state=42)}
        >>> study = ec.compare(sets, strategies="kmeans", n_clusters=[2, 3], runs=1, n_jobs=1)
        >>> study.to_latex(digits=1).splitlines()[-3].startswith("average rank & $2.0$ & $1.0$")
        True
        """
        means, deviations = self._part(score, "mean"), self._part(score, "std")
        ranks = self._ranks(score)
        is_best = ranks.eq(ranks.min(axis=1), axis=0).reindex_like(means).eq(True)

        def entry(mean: float, deviation: float, is_bold: bool) -> str:
            figure = f"{mean:.{digits}f}"
            figure = rf"\mathbf{{{figure}}}" if is_bold else figure
            figure += "" if np.isnan(deviation) else rf" \pm {deviation:.{digits}f}"
            return "--" if np.isnan(mean) else f"${figure}$"

        rows = np.vectorize(entry, otypes=[object])(means, deviations, is_best).tolist()
        rows.append([entry(each, np.nan, False) for each in ranks.mean().reindex(means.columns)])
        text = pd.DataFrame(rows, [*map(str, means.index), "average rank"], list(means.columns))
        style = text.style.format_index(escape="latex").format_index(escape="latex", axis=1)
        usual: dict[str, Any] = {"hrules": True, "column_format": "l" + "c" * means.shape[1]}
        return str(style.to_latex(**usual | options))

    def __repr__(self) -> str:
        means = self._part(None, "mean").rename(index=str)
        shown = pd.concat([means, self.ranks().rename("average rank").to_frame().T])
        title = f"{means.shape[1]} methods x {len(means)} data sets, mean {self.rank_by}"
        lines = [title, shown.to_string(float_format="{:.3f}".format, na_rep="-")]
        if min(self._ranks(None).shape) > 1:
            test = self.friedman()
            gap = f"critical difference {test.critical_difference:.2f}"
            lines.append(f"Friedman p = {test.p_value:.3g}, {gap}")
        if failed := int(self.runs["error"].notna().sum()):
            lines.append(f"{failed} of {len(self.runs)} fits failed: see runs['error']")
        return "\n".join([*lines, *notes(self.skipped)])

    def _score(self, name: str | None) -> str:
        return require_score(self.rank_by if name is None else name, self.scores)

    def _part(self, score: str | None, name: str) -> pd.DataFrame:
        return pd.DataFrame(self.table(score)[name])

    def _joined(self, name: str) -> pd.DataFrame:
        return _stacked({dataset: getattr(part, name) for dataset, part in self._parts.items()})

    def _ranks(self, score: str | None) -> pd.DataFrame:
        """Ties share their ranks, and so do the last on a set: methods with no score there."""
        means = self._part(score, "mean").dropna(how="all").dropna(axis=1, how="all")
        is_rising = self._score(score) in LOWER_IS_BETTER
        # Rounded, so that the order in which equal scores were added up parts no tie.
        return means.map(lambda mean: float(f"{mean:.12g}")).rank(
            axis=1, ascending=is_rising, na_option="bottom"
        )


def _stacked(frames: Mapping[Hashable, pd.DataFrame]) -> pd.DataFrame:
    filled = [frame for frame in frames.values() if len(frame)] or list(frames.values())[:1]
    whole = pd.concat(filled, ignore_index=True)
    whole.insert(0, "dataset", [name for name, frame in frames.items() for _ in range(len(frame))])
    return whole


def _method_names(keys: list[Key]) -> dict[Key, str]:
    axes = [at for at in range(3) if len({key[at] for key in keys}) > 1] or [0]
    counts = Counter(key[:3] for key in keys)
    return {
        key: ", ".join([*(str(key[at]) for at in axes), *[f"k={key.k}"] * (counts[key[:3]] > 1)])
        for key in keys
    }
