from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from evoclust.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder that holds blobs.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 2)) + np.repeat([[0, 100], [20, 100], [10, 130]], [40, 30, 20], 0)
    frame = pd.DataFrame(X.round(2), columns=["x", "y"])
    frame.insert(0, "id", range(1, 91))
    frame.assign(kind=np.repeat(list("abc"), [40, 30, 20])).to_csv("blobs.csv", index=False)

    def run(command, *more):
        status = main([*command.split(), *map(str, more)])
        out, err = capsys.readouterr()
        lines = (line for line in err.splitlines(keepends=True) if "Compiling" not in line)
        return Result(status, out, "".join(lines))

    return run
