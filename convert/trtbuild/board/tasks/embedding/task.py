"""Embeddings on a board. Needs NumPy."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

import numpy as np

from ...differences.tolerance import Discrepancy, Tolerance
from ..base import Agreement, Arrays, BoardTask, View
from .cosines import Cosines

EMBEDDING = "embedding"
SHORTEST = 1e-12  # length by which a vector is divided, as in PyTorch


class Embedding(NamedTuple):
    vector: Any  # float32, of length 1

    def similarity(self, other: "Embedding") -> float:
        """The cosine: 1 for the same direction."""
        return float(np.dot(self.vector, other.vector))


def unit_vectors(features: Any) -> Any:
    rows = np.asarray(features, np.float32).reshape(len(features), -1)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(SHORTEST))


class EmbeddingTask(BoardTask[Embedding]):
    """It gives no record for the manifest, as an embedding identifies whoever is in the sample."""

    section = "embed"
    expectation = "the same directions and nearest neighbours"

    @property
    def final_outputs(self) -> Sequence[str]:
        return (EMBEDDING,) if self.decoding else ()

    def results(self, outputs: Arrays, settings: Optional[Mapping[str, Any]] = None) -> Dict[str, Any]:
        if self.decoding:
            return dict(outputs)
        return {**self.other_outputs(outputs), EMBEDDING: unit_vectors(outputs[self.head_outputs[0]])}

    def agreement(self, tolerance: Tolerance) -> Agreement:
        return _SameEmbeddings(self, tolerance)

    def predict(self, outputs: Arrays, view: Optional[View] = None) -> Embedding:
        return Embedding(np.array(self.results(outputs)[EMBEDDING][0]))

    def describe(self, found: Embedding) -> Dict[str, Any]:
        return {EMBEDDING: found.vector.tolist()}


class _SameEmbeddings(Agreement):
    needs_raw_outputs = True

    def __init__(self, task: EmbeddingTask, tolerance: Tolerance) -> None:
        self._task = task
        self._cosines = Cosines(tolerance)

    def add(self, expected: Arrays, actual: Arrays, where: str) -> float:
        wanted, found = (self._task.results(side)[EMBEDDING] for side in (expected, actual))
        return max([self._cosines.add(one, other, where) for one, other in zip(wanted, found)])

    def discrepancies(self) -> List[Discrepancy]:
        return self._cosines.discrepancies()


TASK = EmbeddingTask
