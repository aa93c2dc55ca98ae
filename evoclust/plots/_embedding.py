"""A neighbour embedding, for clusters in many columns that no plane shows."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from evoclust._arrays import Floats
from evoclust._estimator import EvoClust
from evoclust.plots._view import Rows, View, purity, thinned

#: An embedding takes about a second for each thousand rows, so it has at most about this many.
EMBEDDED_ROWS = 2000
_FEWEST_COLUMNS, _FEWEST_ROWS, _COMPONENTS = 10, 30, 50
# A plane will do if this share of the rows' neighbours in it are of their own cluster.
# So will one that loses no more of that share than this, as with slices of one body.
_PURE, _GAIN, _NEIGHBOURS = 0.9, 0.05, 5


def is_needed(model: EvoClust, rows: Rows, plane: View) -> bool:
    """Whether the clusters overlap only in the plane, and there are many columns of numbers."""
    is_discrete = model._state.encoding.kinds.is_discrete
    if (
        len(is_discrete) < _FEWEST_COLUMNS
        or is_discrete.mean() > 0.25
        or len(rows.Z) < _FEWEST_ROWS
    ):
        return False
    few = rows.take(np.arange(min(len(rows.Z), EMBEDDED_ROWS)))
    if model.n_clusters_ <= 3 or (in_plane := purity(plane.points(few), few.labels)) >= _PURE:
        return False
    nearest = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(few.Z).kneighbors()[1]
    return bool((few.labels[nearest] == few.labels[:, None]).mean() > in_plane + _GAIN)


def embedded(model: EvoClust, rows: Rows) -> tuple[Rows, View]:
    """Some of the rows, and their t-SNE, which is not told the clusters."""
    from sklearn.manifold import TSNE

    rows = rows.take(thinned(rows.labels, EMBEDDED_ROWS))
    if len(rows.Z) < 4:
        raise ValueError(f"an embedding needs at least 4 rows, not {len(rows.Z)}")
    Z = rows.Z - rows.Z.mean(axis=0)
    Z /= np.abs(Z).max() or 1.0
    left, spreads, _ = randomized_svd(Z, min(_COMPONENTS, *Z.shape), random_state=0)
    Z = left * spreads
    start = np.random.default_rng(0).normal(0, 1e-6, (len(Z), 2))  # equal rows must be able to part
    start[:, : Z.shape[1]] += 1e-4 * Z[:, :2] / (Z[:, 0].std() or 1.0)
    perplexity = min(20.0, (len(Z) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, init=start, max_iter=450, angle=0.8, n_jobs=model.n_jobs)
    points = tsne.fit_transform(Z).astype(np.float64)

    def place(others: Floats) -> Floats:
        """Where the most similar row is."""
        return points if others is rows.Z else points[KDTree(rows.Z).query(others)[1]]

    return rows, View(place, ("", ""), how="t-SNE")
