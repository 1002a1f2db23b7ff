"""Picks the model's columns out of a cloud's named fields, wherever the cloud comes from."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..board.base.errors import UsageError

TIME_LAG = "time_lag"  # how much older a point's sweep is than the newest, and so 0 in a single sweep

_OTHER_NAMES = {"intensity": ("reflectance", "reflectivity", "i")}


def model_columns(fields: Mapping[str, ArrayLike], columns: Sequence[str], origin: str) -> NDArray[np.float32]:
    """(N, columns). `origin` is for messages."""
    known = {name.lower(): np.ravel(values) for name, values in fields.items()}
    if "x" in known:
        known.setdefault(TIME_LAG, np.zeros(len(known["x"])))
    chosen = []
    for column in columns:
        name = next((name for name in (column, *_OTHER_NAMES.get(column, ())) if name in known), None)
        if name is None:
            raise UsageError(
                f"{origin} has no '{column}' for its points",
                [("expected", ", ".join(columns)), ("given", ", ".join(fields) or "none")],
                "save the cloud with that field, or correct `lidar.columns` and `lidar.file_columns`",
            )
        chosen.append(known[name])
    with np.errstate(over="ignore"):
        return np.stack(chosen, axis=1).astype(np.float32)
