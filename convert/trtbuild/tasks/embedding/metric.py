"""Re-identification's mAP and rank-k, as Torchreid has them for Market-1501."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...board.tasks.embedding.task import EMBEDDING
from ...datasets.dataset import Dataset, Item
from ...metrics.figure import Figure
from ...metrics.measure import Array
from ...metrics.metric import Answer, Metric, require_numbers
from ...metrics.ratio import Ratio
from .labels import view_of

_RANKS = {"rank-1": 1, "rank-5": 5}


class Retrieval(Metric):
    """Identities are no classes: the figures go into a manifest, and people's names must not."""

    has_classes = False

    def __init__(self, data: Dataset, model: Mapping[str, Any]) -> None:
        super().__init__(data, model)
        self._vectors: list[Array] = []
        self._by_identity: dict[str, dict[int, Item]] = defaultdict(dict)  # each by its place in the gallery

    def add_to_gallery(self, answer: Answer) -> None:
        self._by_identity[answer.item.truth.identity][len(self._vectors)] = answer.item
        self._vectors.append(_vector(answer))

    @functools.cached_property
    def _gallery(self) -> Array:
        return np.stack(self._vectors)

    def add(self, answer: Answer) -> None:
        own = self._by_identity[answer.item.truth.identity]
        same_view = [place for place, item in own.items() if view_of(item) == view_of(answer.item)]
        order = np.argsort(-(self._gallery @ _vector(answer)), kind="stable")
        order = order[~np.isin(order, same_view)]
        ranks = 1 + np.flatnonzero(np.isin(order, list(own)))
        precisions = np.arange(1, len(ranks) + 1) / ranks
        self.note_counts("mAP", [(answer.number, 0, 1, precisions.mean(), 1)])
        for kind, rank in _RANKS.items():
            self.note_counts(kind, [(answer.number, 0, 1, ranks[0] <= rank, 1)])

    def figures(self) -> Iterator[Figure]:
        yield Figure("mAP", self.ratio("mAP", pooled=True))
        for kind, rank in _RANKS.items():
            hits = Ratio(self.counts(kind), pooled=True, counts_hits=True)
            yield Figure(kind, hits, role="judged" if rank == 1 else "none")


def _vector(answer: Answer) -> Array:
    vector = np.array(answer.results[EMBEDDING][0], np.float32)
    require_numbers(vector, EMBEDDING, answer)
    return vector
