"""What a fitted model does."""

from __future__ import annotations  # so that `inspect.signature` needs no late import

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from evoclust._arrays import Floats
from evoclust._estimator import levels
from evoclust._estimator.attributes import Attributes
from evoclust._estimator.described import describe
from evoclust._estimator.encode import Encoding
from evoclust._estimator.profile import profile
from evoclust._estimator.rules import rules
from evoclust._estimator.runners_up import labelled
from evoclust._estimator.settings import is_whole, seed_of
from evoclust._estimator.summary import summarise
from evoclust._mixture.scoring import score
from evoclust._mixture.solution import Solution, Verdict
from evoclust._registry import resolve
from evoclust.distances import Distance
from evoclust.scale import Chunk, as_source
from evoclust.scale._levels import as_table

if TYPE_CHECKING:
    import pandas as pd


class Results(TransformerMixin, Attributes):
    """The methods of `EvoClust` that follow from a fit."""

    def cut(self, k: int) -> Self:
        """Merge or divide the clusters, without a new search.

        Levels are nested, for new rows too: a coarser one only merges clusters, and a finer one
        only divides them. If you know k, `n_clusters` usually does better than a cut.

        Parameters
        ----------
        k : int
            The number of clusters, from 1 to `finest_level_`.

        Returns
        -------
        EvoClust
            A fitted model. Its `score_samples` and `outliers_` are those of this one.

        Notes
        -----
        The tree reaches `finest_level_` whether or not there are subclusters, so a cut through one
        round blob is arbitrary. A cut heeds neither `min_cluster_size` nor the bounds on the number
        of clusters. Must-links hold at the answer and above it; cannot-links at it and below. After
        `partial_fit`, the leaves come from the latest batch. A loaded model of over 20,000 rows has
        no `labels_` at other levels: use `predict`.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> model.cut(2).n_clusters_, model.cut(6).n_clusters_
        (2, 6)
        """
        return self._sibling(levels.cut(self._state, k, self.n_jobs))

    def predict(self, X: Any, distance: str | Distance | None = None) -> Any:
        """Label rows, each on the cells that it has.

        Parameters
        ----------
        X : table of shape (n, d)
            Whatever `fit` takes.
        distance : str or Distance, optional
            Give each row the cluster of the nearest component's centre under this distance, in
            normalised space, whatever rule and distance the model was trained with.

        Returns
        -------
        ndarray of shape (n,)
            The cluster of each row; -1 for a row with under half of its cells.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> model.predict([model.cluster_centers_[2], [np.nan, np.nan]])
        array([ 2, -1])
        """
        solution = self._state.solution
        if distance is not None:
            measure = resolve("distances", distance)
            measure = self._state.encoding.measure(measure) if measure.is_embedded else measure
            solution = replace(solution, rule="nearest", distance=measure)
        return self._scores(X, "labels", solution=solution)[0]

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each cluster.

        Parameters
        ----------
        X : table of shape (n, d)
            Whatever `fit` takes.

        Returns
        -------
        ndarray of shape (n, n_clusters)
            NaN for a row with under half of its cells.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> model.predict_proba(model.cluster_centers_[:1]).round(2)
        array([[1., 0., 0.]])
        """
        return self._scores(X, "probabilities")[0]

    def score_samples(self, X: Any) -> Any:
        """The log density of each row, in the user's units, over the cells that it has.

        Parameters
        ----------
        X : table of shape (n, d)
            Whatever `fit` takes.

        Returns
        -------
        ndarray of shape (n,)
            NaN for a row with under half of its cells.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> model.score_samples([X[0], [99.0, 99.0]]) > -10
        array([ True, False])
        """
        return self._scores(X, "log_density")[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean of `score_samples`, over the rows that can be clustered.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        float
            Higher is better. It tends to reward more clusters.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> model.score(X) > model.score(X + 3)
        True
        """
        encoding, solution = self._state.encoding, self._state.solution
        table = as_source(X, sample_weight, encoding.columns)
        total, weight = table.total(partial(_log_likelihood, encoding, solution), self.n_jobs)
        if not weight:
            raise ValueError("every row is missing (NaN) in more than half of the columns")
        return float(total / weight)

    def judge(self, X: Any) -> Verdict:
        """Score rows in every way, in one pass.

        Parameters
        ----------
        X : table of shape (n, d)
            Whatever `fit` takes.

        Returns
        -------
        namedtuple
            ``labels``, ``probabilities``, ``log_density``, and ``outliers`` as in `outliers_`.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> model.judge([model.cluster_centers_[0], [99.0, 99.0]]).outliers
        array([False,  True])
        """
        return Verdict(*self._scores(X, *Verdict._fields))

    def transform(self, X: Any) -> Any:
        """How far each row is from each cluster.

        Parameters
        ----------
        X : table of shape (n, d)
            Whatever `fit` takes.

        Returns
        -------
        ndarray of shape (n, n_clusters)
            Minus the log of the cluster's share times its density, which can be negative. For a
            strategy of prototypes, such as K-means, the distance in normalised space to the
            cluster's nearest prototype. Even in a tie, the least entry of a row is its label.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> np.array_equal(model.transform(X).argmin(axis=1), model.labels_)
        True
        """
        return self._scores(X, "costs")[0]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the columns of the fit.

        Returns
        -------
        ndarray of str
            One for each cluster.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> model.get_feature_names_out().tolist()
        ['cluster_0', 'cluster_1', 'cluster_2']
        """
        k, columns = self._state.solution.n_clusters, self._state.encoding.columns
        if input_features is not None:
            if columns.are_names and tuple(input_features) != columns.labels:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != columns.width:
                raise ValueError(f"input_features should have length equal to {columns.width}")
        return np.array([f"cluster_{i}" for i in range(k)], dtype=object)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Any, np.ndarray]:
        """Draw new rows from the clusters, without background noise.

        Parameters
        ----------
        n_samples : int, default=1
            How many.
        random_state : int or Generator, optional
            By default the estimator's.

        Returns
        -------
        X : ndarray or DataFrame of shape (n_samples, d)
            A pandas DataFrame if there were names or levels.
        labels : ndarray of shape (n_samples,)
            The cluster that each row was drawn from.

        Examples
        --------
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(random_state=42)
        >>> model = ec.EvoClust(random_state=0).fit(X)
        >>> rows, labels = model.sample(5)
        >>> rows.shape, labels.shape
        ((5, 2), (5,))
        """
        solution, encoding = self._state.solution, self._state.encoding
        if not is_whole(n_samples, 1):
            raise ValueError(f"n_samples must be a whole number of at least 1, not {n_samples!r}")
        seed = seed_of(self.random_state if random_state is None else random_state)
        rng = np.random.default_rng(seed)
        shares = solution.weights / solution.weights.sum()
        parents = rng.choice(len(shares), n_samples, p=shares)
        Z = np.empty((n_samples, encoding.width))
        for i, count in zip(*np.unique(parents, return_counts=True), strict=True):
            order, tensor = solution.densities[i]
            drawn = np.asarray(order.sample(tensor, int(count), rng))
            if drawn.shape != (count, encoding.width) or np.isnan(drawn).any():
                raise ValueError(f"{type(order).__name__}.sample returned NaN or the wrong shape")
            Z[parents == i] = drawn
        X = encoding.kinds.drawn(encoding.unscale(Z, rng), rng)
        return as_table(X, encoding.columns), solution.clusters[parents]

    def summary(self) -> pd.DataFrame:
        """Describe each cluster, in the user's units.

        Returns
        -------
        DataFrame
            A row for each cluster, with these columns:

            - ``size``, ``outliers``: its rows, and how many of them are outliers.
            - ``share``: its share of the weight.
            - ``shape``: "ball", "ellipsoid" and so on, or "linked: ..." for several components.
            - ``set_apart_by``: up to three phrases, such as "low tenure".
            - ``stability``: from 0 to 1, its mean Jaccard index with the most similar cluster of
              each search of `stability_`; NaN if it has under 10 rows in their sample.
            - ``centre_<name>``, ``spread_<name>``: the weighted mean and standard deviation,
              without outliers; for a category, the commonest level and the share of rows that have
              another. A cluster that is one prototype shows that as its centre.

            With over 100 columns, or precomputed distances, the last are replaced by:

            - ``top_columns``: up to ten, in which its mean is farthest above the overall mean.
            - ``typical_rows``: the positions of up to five training rows that are nearest to its
              mean; none after a second batch of `partial_fit`.

        Notes
        -----
        A column sets a cluster apart if its centre is typically a pooled standard deviation from
        those of the others. For the first two phrases half of that will do, as "rather high" or
        "rather low". "Middling" is between the others, and "very" half a deviation beyond those on
        the same side. A level that is commoner than elsewhere is "mostly" or "often" (over or under
        a half), and a rarer one "rarely" or "less often" (under or over 15%). Under "haversine" the
        phrase is the place.

        Examples
        --------
        >>> import pandas as pd
        >>> X = pd.DataFrame({"age": [21, 23, 25, 27, 61, 63, 65]})
        >>> model = ec.EvoClust(2, "kmeans", random_state=0).fit(X)
        >>> model.summary()[["size", "set_apart_by", "centre_age"]]
                 size set_apart_by  centre_age
        cluster
        0           4      low age        24.0
        1           3     high age        63.0
        """
        with suppress(AttributeError):  # a runner-up without its table keeps its estimates
            labelled(self._state, self.n_jobs)
        return summarise(self._state, self.n_jobs)

    def profile(self, X: Any, sample_weight: Any = None) -> pd.DataFrame:
        """Every column of `X` by cluster, beside the figure for all its rows.

        Parameters
        ----------
        X : table
            Whatever `predict` takes, with any further columns; dates and free or unique text are
            passed over. Under "precomputed", other columns with a row for each training row. A
            table that is not in memory is described by up to 200,000 random rows, and so is a
            sparse one of over 64 columns, by the clusters' top columns.
        sample_weight : array of shape (n,), optional
            A weight of 2 counts as the row written twice. Those of the fit are not remembered.

        Returns
        -------
        DataFrame
            A row for each ``column``, ``statistic``, ``level`` and ``cluster``, with its ``value``,
            the ``overall`` value, and whether the column was ``clustered``. The statistics are
            "q1", "median", "q3" and "mean", or the "share" of a level among the cells that are
            there, and the share "missing". Outliers are included.

        Examples
        --------
        >>> import pandas as pd
        >>> X = pd.DataFrame({"age": [21, 23, 25, 27, 61, 63, 65]})
        >>> model = ec.EvoClust(2, "kmeans", random_state=0).fit(X)
        >>> profile = model.profile(X.assign(spend=[1.5, 2.5, 2.5, 3.5, 7.5, 8.5, 9.5]))
        >>> profile.query("column == 'spend' and statistic == 'median'")["value"].tolist()
        [2.5, 8.5]
        """
        return profile(describe(self._state, X, self.predict, self.n_jobs, sample_weight))

    def rules(
        self, X: Any, columns: Any = None, max_conditions: int = 3, sample_weight: Any = None
    ) -> pd.DataFrame:
        """A short rule for each cluster, such as "contract is Two year and tenure > 12".

        Rules describe the clusters and do not define them: two may overlap, and a row may meet
        none.

        Parameters
        ----------
        X : table
            As for `profile`.
        columns : list of str, optional
            The columns of `X` that a rule may use; by default those that were clustered.
        max_conditions : int, default=3
            The most columns in one rule.
        sample_weight : array of shape (n,), optional
            As for `profile`. ``rows`` still counts each row once, unless its weight is 0.

        Returns
        -------
        DataFrame
            For each cluster its ``rule``, the ``rows`` of `X` that meet it as printed, the share
            of those that are in the cluster (``precision``), and the share of the cluster that
            they are (``coverage``). The rule is "all rows" if nothing shorter does better, and
            empty for a cluster with no row in `X`.

        Notes
        -----
        Conditions read like ``20 < tenure <= 40``, ``contract is (One year or Two year)``, ``job is
        not freelance`` and ``(income > 100 or missing)``; a missing cell meets only the last kind.

        A rule is the path, in a decision tree that tells the cluster from all other rows, with the
        best F1 score less 0.01 for each condition. Each threshold gets the fewest digits that cost
        under 0.005. The search uses up to 4,000 rows of the cluster and as many others.

        Examples
        --------
        >>> import pandas as pd
        >>> X = pd.DataFrame({"age": [21, 23, 25, 27, 61, 63, 65]})
        >>> model = ec.EvoClust(2, "kmeans", random_state=0).fit(X)
        >>> model.rules(X)[["rule", "coverage"]].values.tolist()
        [['age <= ...', 1.0], ['age > ...', 1.0]]
        """
        table = describe(self._state, X, self.predict, self.n_jobs, sample_weight)
        return rules(table, columns, max_conditions)

    def normalise(self, X: Any) -> Floats:
        """Map rows to the space of `solution_`.

        Parameters
        ----------
        X : table of shape (n, d)
            Whatever `fit` takes.

        Returns
        -------
        ndarray
            With categories one-hot, and a wide table as its principal components. A missing number
            stays NaN.

        Examples
        --------
        >>> import pandas as pd
        >>> X = pd.DataFrame({"age": [21, 23, 25, 27, 61, 63, 65]})
        >>> model = ec.EvoClust(2, "kmeans", random_state=0).fit(X)
        >>> model.normalise([[21], [65]]).ravel()
        array([0., 1.])
        """
        encoding = self._state.encoding
        return encoding.encode_table(as_source(X, None, encoding.columns), self.n_jobs)

    def denormalise(self, Z: Any) -> Any:
        """Map rows from the space of `solution_` to the user's units.

        Parameters
        ----------
        Z : array-like
            Rows, or one row, as from `normalise`.

        Returns
        -------
        ndarray or DataFrame
            A pandas DataFrame, with the likeliest levels, if the table had text.

        Examples
        --------
        >>> import pandas as pd
        >>> X = pd.DataFrame({"age": [21, 23, 25, 27, 61, 63, 65]})
        >>> model = ec.EvoClust(2, "kmeans", random_state=0).fit(X)
        >>> model.denormalise(model.solution_.centres).ravel()
        array([24., 63.])
        """
        Z, encoding = np.asarray(Z, dtype=np.float64), self._state.encoding
        if Z.ndim not in (1, 2) or Z.shape[-1] != encoding.width:
            raise ValueError(f"Z has shape {Z.shape}, but the model has {encoding.width} columns")
        X = encoding.decode(Z)
        return as_table(np.atleast_2d(X), encoding.columns) if encoding.columns.levels else X

    def _scores(self, X: Any, *names: str, solution: Solution | None = None) -> tuple[Any, ...]:
        encoding = self._state.encoding
        work = partial(_score_chunk, encoding, solution or self._state.solution, names)
        return as_source(X, None, encoding.columns).apply(work, self.n_jobs)


def _score_chunk(
    encoding: Encoding, solution: Solution, names: tuple[str, ...], chunk: Chunk
) -> tuple[Any, ...]:
    """The named scores, with whatever is a density in the user's units."""
    placed = encoding.place(chunk.X)
    scores = dict(zip(names, score(solution, placed.Z, *names), strict=True))
    if "outliers" in scores:
        scores["outliers"] |= placed.is_remote
    if "log_density" in scores:
        scores["log_density"] += encoding.log_jacobian(chunk.X, placed)
    if "costs" in scores and solution.rule == "density" and solution.is_density:
        scores["costs"] -= encoding.log_jacobian(chunk.X, placed)[:, None]
    return tuple(scores.values())


def _log_likelihood(encoding: Encoding, solution: Solution, chunk: Chunk) -> tuple[Any, ...]:
    (log_density,) = _score_chunk(encoding, solution, ("log_density",), chunk)
    counted = ~np.isnan(log_density) & (chunk.weights > 0)
    return chunk.weights[counted] @ log_density[counted], chunk.weights[counted].sum()
