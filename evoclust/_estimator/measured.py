"""The encoding under a distance that is not one between normalised columns."""

from typing import Any

import numpy as np

from evoclust._arrays import Floats, Ints
from evoclust._estimator.embedding import Embedding, Globe, Landmarks, Layout
from evoclust._estimator.encode import Encoding
from evoclust._estimator.settings import Settings
from evoclust._sampling import draw
from evoclust.distances import Haversine, Precomputed
from evoclust.normalisers import Auto, Identity
from evoclust.scale import Source

#: Coordinates for precomputed distances, unless the strategy has a `max_columns`.
_COORDINATES = 64
_MOST_LANDMARKS = 20_000


def check_table(table: Source, settings: Settings, is_first: bool) -> None:
    """Refuse, before any row is read, a table or a setting that the distance cannot go with."""
    (n, d), columns, kinds = table.shape, table.columns, settings.kinds
    who = f"distance={type(settings.distance).__name__.lower()!r}"
    if not isinstance(settings.distance, Haversine | Precomputed):
        raise ValueError(f"{who} says that it is_embedded, which only the built-in ones can be")
    if type(settings.normaliser) not in (Auto, Identity):
        raise ValueError(
            f"{who} takes X as it is, so the normaliser {type(settings.normaliser).__name__} "
            "would be ignored: leave it at 'auto'"
        )
    if {*([kinds] if isinstance(kinds, str) else kinds.values())} - {"real"}:
        raise ValueError(f"{who} takes X as it is, so kinds would be ignored: leave it out")
    if texts := [columns.shown(j) for j, levels in enumerate(columns.levels) if levels]:
        raise ValueError(f"{who} takes only numbers, and column {texts[0]} holds text: drop it")
    if isinstance(settings.distance, Haversine) and d != 2:
        raise ValueError(f"{who} takes 2 columns, latitude and longitude, but X has {d}")
    if isinstance(settings.distance, Precomputed) and not is_first:
        raise ValueError(f"{who} needs all rows at once: call fit")
    if isinstance(settings.distance, Precomputed) and n != d:
        raise ValueError(
            f"{who} takes a square matrix, of the distance between every two rows, but X has "
            f"shape {table.shape}"
        )


def measuring(table: Source, X: Any, weights: Floats, rows: Ints, settings: Settings) -> Encoding:
    """The encoding of a table that passed `check_table`, of which `X` holds these `rows`."""
    most, d = settings.max_columns or _COORDINATES, table.columns.width
    embedding: Embedding
    if isinstance(settings.distance, Haversine):
        X = X.astype(np.float64)
        if not (is_whole := ~np.isnan(X).any(axis=1)).any():
            raise ValueError("every row is missing (NaN) its latitude or its longitude")
        embedding = Globe.fit(table.columns, X[is_whole], weights[is_whole])
    elif table.columns.is_sparse:
        embedding = Layout.fit(table, most, settings.n_jobs)
    else:
        if len(rows) > _MOST_LANDMARKS:
            own, weights = draw(weights, _MOST_LANDMARKS, np.random.default_rng(0))
            X, rows = X[own], rows[own]
        embedding = Landmarks.fit(table, X, weights, rows, most, settings.n_jobs)
    state = {"shift": np.zeros(d), "scale": np.ones(d)}
    return Encoding(table.columns, settings.normaliser, state, np.zeros(d), embedding=embedding)
