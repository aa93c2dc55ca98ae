"""The options and data that the scripts beside this file share.

With ``--data-dir DIR``, a table is read from ``DIR/uci/NAME.csv``, which has a header and a
last column ``class``, and printed figures from ``DIR/published`` if that is there. Without it,
the tables that ship with scikit-learn are used and the others are left out.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn import datasets

BUNDLED = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "wdbc": datasets.load_breast_cancer,
}


def options(description, runs=10):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data-dir", type=Path, help="holds uci/NAME.csv, and perhaps published/")
    parser.add_argument("--runs", type=int, help=f"seeds for each figure (default: {runs})")
    parser.add_argument("--quick", action="store_true", help="a small part, to see that it runs")
    args = parser.parse_args()
    if args.data_dir and not (args.data_dir / "uci").is_dir():
        parser.error(f"{args.data_dir} has no directory named uci")
    if args.runs is None:
        args.runs = 2 if args.quick else runs
    if args.runs < 2:
        parser.error("--runs must be at least 2")
    return args


def tables(names, data_dir):
    """Yield the name, rows and classes of each table that is at hand."""
    for name in names:
        if data_dir:
            frame = pd.read_csv(data_dir / "uci" / f"{name}.csv")
            yield name, frame.drop(columns="class").to_numpy(float), frame["class"].to_numpy()
        elif name in BUNDLED:
            yield name, *BUNDLED[name](return_X_y=True)
        else:
            print(f"{name} is left out: it needs --data-dir")


def beside_printed(ours, file_name, data_dir):
    """Our figures with the printed ones as further columns, where those are at hand."""
    if not data_dir or not (path := data_dir / "published" / file_name).exists():
        return ours
    return ours.merge(pd.read_csv(path), how="left")


def show(title, table, digits=1):
    print(f"\n{title}\n{table.round(digits).to_string(na_rep='-')}")
