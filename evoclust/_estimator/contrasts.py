"""What sets a cluster apart from the others, in the user's words."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from evoclust._arrays import Floats
from evoclust._estimator.encode import Encoding
from evoclust.scale._levels import spelling

# A column sets a cluster apart if its centre is typically this many deviations from the others'.
# For all but the last phrase the second will do, and a number is then "rather" high or low.
_APART, _RATHER = 1.0, 0.5
# Beyond this many deviations two clusters hardly overlap, and further counts for little more.
_CLEAR = 3.0
YES, NO = {"yes", "y", "true"}, {"no", "n", "false"}


class Contrasts(NamedTuple):
    """One cluster against each other one, by expanded column, with effects from 0 to 1.

    `strength` is the mean size of the effects, and `direction` their mean.
    """

    strength: Floats
    direction: Floats


def contrasts(cluster: int, centres: Floats, spreads: Floats, shares: Floats) -> Contrasts:
    others = np.where(np.arange(len(shares)) == cluster, 0.0, np.maximum(shares, 1e-12))
    others /= others.sum() or 1.0
    gaps = centres[cluster] - centres
    # Rounding in the centres of a constant column must not count as a difference.
    pooled = np.hypot(spreads[cluster], spreads) / np.sqrt(2) + 1e-9 * np.abs(centres).max(axis=0)
    effects = gaps / np.maximum(np.abs(gaps) + _CLEAR * pooled, np.finfo(float).tiny)
    return Contrasts(others @ np.abs(effects), others @ effects)


def phrases(
    cluster: int, centres: Floats, found: Contrasts, encoding: Encoding, most: int = 3
) -> dict[int, str]:
    """By expanded column, most telling first: "low tenure", "mostly Two year contract"."""
    kinds, (strength, direction) = encoding.kinds, found
    is_level = kinds.is_discrete[kinds.sources]
    # A level that the cluster has more of says more than one that it lacks.
    merits = np.where(is_level, np.abs(direction), strength)
    sets = {j: own for own in kinds.dummies for j in own}  # each is one category
    is_one_hot = ~kinds.is_number | np.isin(kinds.sources, list(sets))
    ranks = np.where(is_one_hot & (direction < 0), 0.7, 1.0) * merits
    said: dict[int, str] = {}
    done: set[int] = set()
    for at in np.argsort(-ranks.round(9), kind="stable")[: 20 * most].tolist():
        j, is_clear = int(kinds.sources[at]), merits[at] >= _effect(_APART)
        if j in done or merits[at] < _effect(_RATHER):
            continue
        if not is_clear and len(said) >= most - 1:
            continue
        done.update(sets.get(j, [j]))
        if not is_level[at]:
            is_between = abs(direction[at]) < strength[at] / 2
            word = "middling" if is_between else "high" if direction[at] > 0 else "low"
            degree = "rather " * (not is_clear and not is_between)
            said[at] = f"{degree}{word} {encoding.columns.names[j]}"
        elif not any(_repeats(centres[:, at], centres[:, other]) for other in said):
            said[at] = _of_level(encoding, at, centres[cluster, at], direction[at] > 0)
        if len(said) == most:
            break
    return said


def graded(said: list[dict[int, str]], centres: Floats, spreads: Floats) -> list[list[str]]:
    """Each cluster's phrases. Of several that are high or low, one well beyond the rest is very."""
    sharing = defaultdict(list)
    for cluster, own in enumerate(said):
        for at, words in own.items():
            sharing[at, words].append(cluster)
    very = set()
    for (at, words), clusters in sharing.items():
        if len(clusters) > 1 and words.startswith(("high ", "low ")):
            ranked = sorted(clusters, key=centres[:, at].__getitem__, reverse=words[0] == "h")
            gap, pooled = np.ptp(centres[ranked[:2], at]), np.hypot(*spreads[ranked[:2], at])
            if gap > _RATHER * pooled / np.sqrt(2):
                very.add((ranked[0], at))
    return [
        ["very " * ((cluster, at) in very) + words for at, words in own.items()]
        for cluster, own in enumerate(said)
    ]


def level_of(encoding: Encoding, at: int, has_it: bool = True) -> str:
    """The rows that have the level of an expanded column, or of two levels the other one."""
    kinds = encoding.kinds
    j = int(kinds.sources[at])
    name = encoding.columns.names[j]
    if j in kinds.pairs:
        if kinds.pairs[j].tolist() == [0, 1]:
            return name if has_it else f"not {name}"
        return f"{name} = {spelling(float(kinds.pairs[j][int(has_it)]))}"
    levels = kinds.titles(encoding.columns, j)
    level = levels[at - kinds.span(j).start]
    # Among other letters, n may be narrow and y yellow.
    is_word = len(level) > 1 or {each.casefold() for each in levels} <= YES | NO
    if is_word and level.casefold() in YES | NO:
        return name if level.casefold() in YES else f"no {name}"
    return f"{name} = {level}" if len(level) < 3 or level[0].isdigit() else f"{level} {name}"


def _of_level(encoding: Encoding, at: int, centre: float, is_more: bool) -> str:
    if (pair := encoding.kinds.pairs.get(int(encoding.kinds.sources[at]))) is not None:
        share = (centre - pair[0]) / (pair[1] - pair[0])
        is_most = share > 0.5 if is_more else share < 0.5
        return f"{'mostly' if is_most else 'often'} {level_of(encoding, at, is_more)}"
    if is_more:
        return f"{'mostly' if centre > 0.5 else 'often'} {level_of(encoding, at)}"
    if (words := level_of(encoding, at)).startswith("no "):  # which would be a double negative
        return f"{words} for {'few' if centre < 0.15 else 'fewer'}"
    return f"{'rarely' if centre < 0.15 else 'less often'} {words}"


def _effect(deviations: float) -> float:
    return deviations / (deviations + _CLEAR)


def _repeats(shares: Floats, others: Floats) -> bool:
    """Whether two levels pick out the same rows, as "No internet service" does in many columns."""
    is_sure = np.isin(shares.round(9), (0, 1)).all() and len(shares) == 2  # any telling level would
    return not is_sure and bool(np.allclose(shares, others) or np.allclose(shares, 1 - others))
