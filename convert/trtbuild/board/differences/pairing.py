"""Pairs the objects that one model finds with those of another. Needs NumPy."""

from typing import Any, Dict

import numpy as np


def pair_off(expected: Any, actual: Any, overlaps: Any, least_overlap: float) -> Dict[int, int]:
    """Within each class, the most alike first. Both sides have the arrays `classes` and `scores`."""
    rows, columns = np.nonzero((expected.classes[:, None] == actual.classes) & (overlaps >= least_overlap))
    likeness = overlaps[rows, columns] - np.abs(expected.scores[rows] - actual.scores[columns])
    pairs: Dict[int, int] = {}
    taken = set()
    for index in np.argsort(-likeness, kind="mergesort"):
        if rows[index] not in pairs and columns[index] not in taken:
            pairs[int(rows[index])] = int(columns[index])
            taken.add(columns[index])
    return pairs
