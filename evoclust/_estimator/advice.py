"""How far to trust a fitted model, in the words of the command line and the report."""

import numpy as np

from evoclust._arrays import Ints
from evoclust._estimator.model import EvoClust
from evoclust._estimator.search import is_resumable
from evoclust._estimator.stability import stability
from evoclust._estimator.summary import summarise

#: An answer is sure from the first stability up, and not to be trusted below the second.
SURE, UNSURE = 0.9, 0.7
#: A cluster below this is not to be trusted.
UNSURE_CLUSTER = 0.7
_MOST_NAMED = 10


def figure(value: float) -> str:
    """A stability, rounded down so that it never seems to reach a threshold that it does not."""
    return "-" if np.isnan(value) else f"{np.floor(100 * value + 1e-9) / 100:.2f}"


def is_doubtful(model: EvoClust) -> bool:
    found = stability(model._state, model.n_jobs)
    return bool(found.overall < UNSURE or (found.clusters < UNSURE_CLUSTER).any())


def trust(model: EvoClust) -> str:
    """The stability and what follows from it, for the whole answer and for single clusters."""
    found, is_one = stability(model._state, model.n_jobs), model.n_clusters_ == 1
    if np.isnan(found.overall):
        return "Stability is unknown: there is no other search to compare this one with."
    words = f"Stability {figure(found.overall)} of 1: "
    weak = np.flatnonzero(found.clusters < UNSURE_CLUSTER)
    if is_one and is_doubtful(model):
        return words + "do not trust this answer. Another seed may well find several clusters."
    if is_one:
        is_sure = found.overall >= SURE
        return words + f"another seed {'should also find one' if is_sure else 'may find several'}."
    if found.overall < UNSURE:
        words += "do not trust these clusters. Another seed may well give different ones."
    else:
        if found.overall < SURE:
            words += "another seed may draw some of the borders differently."
        else:
            words += f"another seed should group {'most' if len(weak) else 'the'} rows as here."
        if len(weak):
            words += f" Do not trust {_named(weak)}, which other searches merge or divide."
    if len(unseen := np.flatnonzero(np.isnan(found.clusters))):
        words += f" Too few rows were sampled to judge {_named(unseen)}."
    return words


def segmented(model: EvoClust, noun: str = "cluster") -> list[str]:
    """That the clusters are slices, if the search found no natural groups to return."""
    if "segments" not in model.solution_.extras or model.n_clusters_ == 1:
        return []
    k = model._state.n_clusters
    return [
        f"The search did not find {k or 'clear'} natural groups, so it divided the rows into the "
        f"{noun}s that are most alike within. A border may run between similar rows."
    ]


def in_full(model: EvoClust) -> list[str]:
    """All that there is to say of the answer as a whole."""
    return [*one_cluster(model), *segmented(model), trust(model)]


def plainly(model: EvoClust) -> list[str]:
    """`trust` and `one_cluster` for a reader who knows nothing of the method."""
    found = stability(model._state, model.n_jobs)
    if is_undivided(model):
        doubt = " This is not sure: a repeat may well find several." * is_doubtful(model)
        return [f"These rows do not fall into separate groups.{doubt}"]
    if model.n_clusters_ == 1:
        return ["One segment was asked for."]
    if np.isnan(found.overall):
        return ["It is not known whether a repeat of the analysis would find the same segments."]
    if found.overall < UNSURE:
        return ["Do not rely on these segments: a repeat of the analysis may well find others."]
    words = "A repeat of the analysis should find much the same segments"
    words += "." if found.overall >= SURE else ", with some borders drawn differently."
    if len(weak := np.flatnonzero(found.clusters < UNSURE_CLUSTER)):
        words += f" Do not rely on {_named(weak, 'segment')}, which a repeat may merge or divide."
    return [words]


def is_undivided(model: EvoClust) -> bool:
    """Whether the model found one cluster although it was free to find more."""
    return model.n_clusters_ == 1 and model._state.n_clusters is None and model.max_clusters != 1


def best_split(model: EvoClust) -> EvoClust | None:
    """The fittest of the alternatives to a model that `is_undivided`."""
    return next(iter(model.alternatives_), None) if is_undivided(model) else None


def one_cluster(model: EvoClust) -> list[str]:
    """That the answer is one cluster, if so, and the best split with how to get it."""
    if not is_undivided(model):
        return []
    if not is_resumable(model.solution_):
        return ["The answer is one cluster: all the rows are the same."]
    answer = "The answer is one cluster: no separate groups were found in these rows."
    if (split := best_split(model)) is None:
        return [answer, "To split them anyway, fit with --clusters 2 (n_clusters=2 in Python)."]
    k, summary = split.n_clusters_, summarise(split._state, model.n_jobs)
    parts = [
        f"{share:.0%} of the rows" + f" ({apart})" * bool(apart)
        for share, apart in zip(summary["share"], summary["set_apart_by"], strict=True)
    ]
    return [
        answer,
        f"The best split is into {k}" + f": {_listed(parts)}" * (k <= 4) + ".",
        f"To get such a split, fit with --clusters {k} (n_clusters={k} in Python); "
        "this very one is the model's alternatives_[0].",
    ]


def _named(clusters: Ints, noun: str = "cluster") -> str:
    names = list(map(str, clusters))
    if len(names) > _MOST_NAMED + 1:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more"]
    return f"{noun}{'s' * (len(names) > 1)} {_listed(names)}"


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
