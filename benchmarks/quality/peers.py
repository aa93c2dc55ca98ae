"""The peers: their recorded scores, and the one that we time."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import minmax_scale

from benchmarks.quality.suite import DataSet


def gmm_bic(data_set: DataSet, seed: int = 0) -> np.ndarray:
    """Labels of the Gaussian mixture of lowest BIC, for k from 1 to max(10, twice the true k)."""
    X = minmax_scale(data_set.X) if data_set.group == "tables" else data_set.X
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        sizes = range(1, max(10, 2 * data_set.k) + 1)
        mixtures = [GaussianMixture(k, random_state=seed).fit(X) for k in sizes]
    return min(mixtures, key=lambda mixture: mixture.bic(X)).predict(X)


def recorded(data_dir: str | Path) -> pd.DataFrame:
    """Columns group, dataset, peer, scaling, k_given and ari."""
    return pd.read_csv(Path(data_dir, "peers.csv"))
