"""Average precision: ranks every detection by its score, as COCO and KITTI do."""

from dataclasses import dataclass

import numpy as np

from .measure import Array, Measure, cells_of, in_blocks, weighted_sum

# A detection. Bit n of `matched` and of `ignored` is for the nth overlap: in COCO, from 0.5 to 0.95.
FOUND = np.dtype([("sample", "u4"), ("category", "u4"), ("score", "f4"), ("matched", "u2"), ("ignored", "u2")])


@dataclass(frozen=True)
class AveragePrecision(Measure):
    """The best precision at or beyond each recall, averaged over those and over the overlaps.

    `total` in `counts` is the number of labelled objects.
    """

    kind = "average-precision"

    found: Array  # of `FOUND`
    first_overlap: int = 0
    overlaps: int = 10
    recalls: int = 101  # evenly spaced, up to 1
    from_zero: bool = True  # whether the recall 0 is among them. KITTI has 40, without it.

    def of_class(self, weights: Array) -> Array:
        found = self.found[np.argsort(-self.found["score"], kind="stable")]
        labelled = weighted_sum(self.counts, "total", weights)
        recalls = np.linspace(0, 1, self.recalls + (not self.from_zero))[-self.recalls :]
        bits = range(self.first_overlap, self.first_overlap + self.overlaps)
        hits = [np.flatnonzero(_is_hit(found, bit)) for bit in bits]
        crowds = [np.flatnonzero(found["ignored"] >> bit & 1) for bit in bits]

        def block(rows: slice) -> Array:
            drawn = weights[rows][:, found["sample"]]
            seen = drawn.cumsum(1, np.int32)
            total = np.zeros(len(drawn))
            for hit, crowd in zip(hits, crowds, strict=True):
                if not len(hit):
                    continue
                right = drawn[:, hit].cumsum(1, np.int32)
                judged = seen[:, hit]
                if len(crowd):
                    ignored = np.pad(drawn[:, crowd].cumsum(1, np.int32), ((0, 0), (1, 0)))
                    judged = judged - ignored[:, np.searchsorted(crowd, hit)]
                best = np.maximum.accumulate((right / np.maximum(judged, 1))[:, ::-1], 1)[:, ::-1]
                reached = np.searchsorted(recalls, right / labelled[rows, None], "right")
                total += (best * np.diff(reached, axis=1, prepend=0)).sum(1)
            return np.where(labelled[rows] > 0, total / self.recalls / self.overlaps, np.nan)

        return in_blocks(block, len(weights), len(found))

    def hits(self) -> Array:
        return self.at_score(0)[1]

    def at_score(self, score: float) -> tuple[Array, Array]:
        """The tables of precision and of recall, at the first overlap, for detections that reach `score`."""
        bit = self.first_overlap
        found = self.found[(self.found["score"] >= np.float32(score)) & (self.found["ignored"] >> bit & 1 == 0)]
        precision, (of_counts, of_found) = cells_of(self.counts, found)
        cells = len(precision)
        precision["labelled"] = np.bincount(of_counts, self.counts["labelled"], cells)
        precision["amount"] = np.bincount(of_found, _is_hit(found, bit), cells)
        precision["total"] = np.bincount(of_found, minlength=cells)
        recall = precision[precision["labelled"] > 0]
        recall["total"] = recall["labelled"]
        return precision, recall


def _is_hit(found: Array, bit: int) -> Array:
    return np.asarray((found["matched"] & ~found["ignored"]) >> bit & 1)
