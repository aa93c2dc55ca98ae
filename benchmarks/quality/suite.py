"""The labelled sets of Gagolewski's "A framework for benchmarking clustering algorithms"."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

#: These three serve for timing and are not scored.
UNSCORED = {"sipu/birch1", "sipu/birch2", "sipu/worms_2"}


@dataclass
class DataSet:
    name: str
    X: np.ndarray
    references: list[np.ndarray]

    @property
    def group(self) -> str:
        return "tables" if self.X.shape[1] > 3 else "shapes"

    @property
    def k(self) -> int:
        return int(self.references[0].max())

    def score(self, labels: np.ndarray, k_given: bool) -> float:
        """The best adjusted Rand index over the references, on rows that are not noise."""
        return max(
            adjusted_rand_score(reference[reference > 0], labels[reference > 0])
            for reference in self.references
            if not k_given or reference.max() == self.k
        )


def load(data_dir: str | Path) -> list[DataSet]:
    """The scored sets under ``data_dir/suite``."""
    sets = []
    for path in sorted(Path(data_dir, "suite").glob("*/*.data.gz")):
        stem = path.name.removesuffix(".data.gz")
        if (name := f"{path.parent.name}/{stem}") not in UNSCORED:
            labels = sorted(path.parent.glob(f"{stem}.labels*.gz"))
            references = [np.loadtxt(file, dtype=int) for file in labels]
            sets.append(DataSet(name, np.loadtxt(path), references))
    if not sets:
        raise SystemExit(f"no data sets under {Path(data_dir, 'suite')}")
    return sets
