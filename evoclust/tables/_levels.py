"""Columns of words as levels. What differs only in how it was typed is one level."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evoclust._arrays import Floats
from evoclust.tables._cells import MISSING, listing, number, quote, text
from evoclust.tables._columns import FREE_TEXT
from evoclust.tables._sheet import Column

#: A column with more different values than this is no category.
MOST_LEVELS = 10_000
MIXED = "numbers among words"
#: Up to this many levels are a category whatever the column is called, if they repeat.
FEW_LEVELS = 20
# More levels than those need this many rows each on average, or they name rows and not groups.
_ROWS_A_LEVEL = 5
_TRUTHS = dict.fromkeys(["yes", "y", "true", "t", "1"], True)
_TRUTHS |= dict.fromkeys(["no", "n", "false", "f", "0"], False)
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff\u00ad"))


def _tidy(cell: Any) -> str:
    """Without stray spaces, or the .0 that a whole number gains in a column of floats."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", re.sub(r"[^\S\r\n]+", " ", str(cell).strip()))


def folded(cell: Any) -> str:
    """What is left of a level without case, stray spaces, hyphens in words, or 007.0's zeros."""
    plain = unicodedata.normalize("NFC", text(str(cell))).translate(_INVISIBLE)
    words = re.sub(r"(?<=[^\W\d_])[-_](?=[^\W\d_])", " ", plain.casefold()).split()
    return re.sub(r"^0*(\d+)([.,]0)?$", r"\1", " ".join(words))


def are_truths(cells: Collection[Any]) -> bool:
    """Whether the words all say yes or no. Letters of both pairs are codes for something else."""
    words = set(map(folded, cells))
    return words <= _TRUTHS.keys() and not (words & {"y", "n"} and words & {"t", "f"})


def _meaning(word: str) -> bool | str:
    return _TRUTHS.get(word, word)


class Levels:
    """Gives each spelling in a column a code, and once all are seen, `settle`s what they mean.

    Attributes
    ----------
    sizes : Counter
        The rows of each level.
    merged : dict of str to str
        The spellings that were read as another.
    absent, unseen : Counter
        The rows of each word that was read as missing, and of each that a model has no level for.
    """

    def __init__(self, order: Sequence[str] = ()) -> None:
        self.order = list(order)
        self._codes: dict[str, int] = {}
        self._rows = Counter[str]()

    def __len__(self) -> int:
        return len(self._codes)

    def codes(self, column: Column, most: int | None = MOST_LEVELS) -> Floats | None:
        """The code of each cell of text; None if there are now over `most` spellings."""
        encoded = column.dictionary_encode()
        if most and len(encoded.dictionary) > 2 * most:  # spares a look at each
            return None
        spellings = list(map(_tidy, encoded.dictionary.to_pylist()))
        places = encoded.indices.to_numpy()
        for spelling, rows in zip(spellings, np.bincount(places).tolist(), strict=True):
            self._rows[spelling] += rows
        codes = np.array([self._codes.setdefault(each, len(self)) for each in spellings], float)
        return None if most and len(self) - ("" in self._codes) > most else codes[places]

    def settle(self, missing: Sequence[str], verbatim: bool, known: Sequence[Any] = ()) -> None:
        """Find each spelling's level: one of the `known`, or the commonest of those alike."""
        own = {_tidy(level): level for level in known or self.order}
        blanks = {"", *map(folded, missing)}
        if not verbatim:  # "None" is an answer, and so is "-" beside "+"
            blanks |= MISSING - {"none"} - ({"-"} if "+" in {*self._rows, *own} else set())
        present = [word for word in self._rows if word in own or folded(word) not in blanks]
        is_yes_no = are_truths(own or present)

        def key(word: str) -> Any:
            return word if verbatim else _meaning(folded(word)) if is_yes_no else folded(word)

        alike = defaultdict(list)
        for word in own:
            alike[key(word)].append(word)
        seen = set(alike)
        for word in (word for word in present if key(word) not in seen):
            alike[key(word)].append(word)
        usual = {k: max(words, key=lambda w: (self._rows[w], w)) for k, words in alike.items()}
        meant = {w: w if w in own else usual[key(w)] for w in present}
        self.merged = {word: level for word, level in meant.items() if word != level}
        self.absent = Counter({word: n for word, n in self._rows.items() if word})
        self.absent -= Counter({word: self._rows[word] for word in present})
        self.sizes = Counter[str]()
        for word, level in meant.items():
            self.sizes[level] += self._rows[word]
        others = sorted(self.sizes.keys() - own, key=lambda level: (folded(level), level))
        self.unseen = Counter({level: self.sizes[level] for level in others if own})
        names = [*own, *others]
        places = {level: at for at, level in enumerate(names)}
        self._places = np.array([*(places.get(meant.get(w, ""), -1) for w in self._codes), -1])
        self._type = pd.CategoricalDtype([own.get(w, w) for w in names], ordered=bool(self.order))

    def why_not(self) -> str | None:
        """Why the column is not worth clustering."""
        sizes, n = self.sizes, self.sizes.total()
        if len(sizes) < 2:
            return "one value" if sizes else "empty"
        if sum(size == 1 for size in sizes.values()) * 2 > n:
            return FREE_TEXT
        if len(sizes) <= FEW_LEVELS:
            return None
        if sum(number(level) is not None for level in sizes) * 2 > len(sizes):
            return MIXED
        return FREE_TEXT if len(sizes) * _ROWS_A_LEVEL > n else None

    def cells(self, codes: Floats, as_truths: bool = False) -> Any:
        """The levels that the codes stand for, or for a column of yes and no, its truth values."""
        places = self._places[np.nan_to_num(codes, nan=-1).astype(np.int64)]
        if as_truths:
            truths = np.array([*(_TRUTHS[folded(level)] for level in self._type.categories), False])
            return pd.arrays.BooleanArray(truths[places], places < 0)
        return pd.Categorical.from_codes(places, dtype=self._type)

    def notes(self, name: str) -> list[str]:
        """What was decided for the column `name`."""
        pairs = [f"{quote(word)} as {quote(level)}" for word, level in self.merged.items()]
        # NA is also North America, and Namibia.
        pairs += [f"{quote(word)} as missing" for word in self.absent if word.isalpha()]
        notes = [f"In {name}, read {listing(pairs, 4)}."] * bool(pairs)
        if self.unseen:
            words = listing((quote(word) for word, _ in self.unseen.most_common()), 4)
            notes.append(f"In {name}, the model never saw {words}: read as missing.")
        return notes
