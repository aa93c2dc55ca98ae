"""From the tree of an older model file to that of the current version."""

from typing import Any


def from_version_1(tree: Any, n_rows: float = 1.0) -> Any:
    """Version 1 kept a solution's prior among its extras, and without its number of rows."""
    match tree:
        case list() | tuple():
            return type(tree)(from_version_1(item, n_rows) for item in tree)
        case {"portrait": {"dict": figures}}:
            n_rows = float(dict(figures)["weights"].sum())
        case {"neurons": _, "extras": {"dict": pairs}} if "prior_floor" in (extras := dict(pairs)):
            prior = {name: extras.pop(f"prior_{name}") for name in ("floor", "shape", "units")}
            tree = tree | {
                "extras": {"dict": list(extras.items())},
                "prior": {"prior": prior | {"n_rows": n_rows}},
            }
    if isinstance(tree, dict):
        return {key: from_version_1(part, n_rows) for key, part in tree.items()}
    return tree
