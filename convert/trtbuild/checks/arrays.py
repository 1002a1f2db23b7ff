"""Reads the arrays in an .npy, an .npz or Polygraphy's .json."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..board.runtime.array_files import read_array_file, reading_arrays
from ..graph.constants import Array


def read_arrays(path: Path, first_input: str) -> list[Mapping[str, Array]]:
    if path.suffix.lower() != ".json":
        return [read_array_file(path, first_input)]
    from polygraphy.json import from_json

    with reading_arrays(path):
        feeds = from_json(path.read_text(encoding="utf-8-sig"))
        return [{name: np.asarray(value) for name, value in feed.items()} for feed in feeds]
