"""Latent classes with known truth: yes/no, categories, counts, and all of them with numbers."""

import numpy as np
import pandas as pd
from scipy import stats

FAMILIES = ("binary", "category", "count", "mixed")


def latent_classes(family, seed):
    """A table, each row's class, and the class that the true model gives each row."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    n, k = int(rng.choice([300, 1000, 3000])), int(rng.integers(2, 7))
    shares = rng.dirichlet(np.full(k, 8.0))
    truth, columns = rng.choice(k, n, p=shares), {}
    evidence = np.tile(np.log(shares), (n, 1))
    kinds = [family] if family != "mixed" else [*FAMILIES[:3], "real", "amount", "inflated"]
    for j in range(rng.integers(10, 40) if family == "binary" else rng.integers(5, 16)):
        kind = rng.choice(kinds)
        # One column in five is the same in every class.
        own = np.arange(k) * (rng.random() > 0.2)
        columns[f"{kind}_{j}"], log_chances = _column(kind, own, truth, rng)
        evidence += log_chances
    return pd.DataFrame(columns), truth, evidence.argmax(axis=1)


def _column(kind, own, truth, rng):
    """Its values, and their log chance in each class, which has the parameters `own` names."""
    k, n = len(own), len(truth)
    if kind in ("binary", "category"):
        size = 2 if kind == "binary" else rng.integers(3, 9)
        chances = 0.9 * rng.dirichlet(np.full(size, 0.35), k)[own] + 0.1 / size
        codes = (rng.random((n, 1)) > chances[truth].cumsum(axis=1)[:, :-1]).sum(axis=1)
        values = codes if kind == "binary" else np.array(list("abcdefgh"))[codes]
        return values, np.log(chances.T[codes])
    if kind == "count":
        rates = np.exp(rng.uniform(-1.5, 2.5, k))[own]
        values = rng.poisson(rates[truth])
        return values, stats.poisson.logpmf(values[:, None], rates)
    centres = rng.normal(0, 2, k)[own]
    values = centres[truth] + rng.normal(size=n)
    log_chances = stats.norm.logpdf(values[:, None], centres)
    if kind == "real":
        return values, log_chances
    values = np.round(100 * np.exp(values / 2), 2)
    if kind == "amount":
        return values, log_chances
    zeros = rng.uniform(0.05, 0.95, k)[own]
    is_zero = rng.random(n) < zeros[truth]
    log_chances = np.where(is_zero[:, None], np.log(zeros), np.log(1 - zeros) + log_chances)
    return np.where(is_zero, 0.0, values), log_chances
