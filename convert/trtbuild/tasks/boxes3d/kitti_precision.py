"""KITTI's average precision over 40 recall positions, with its own ways of matching and of choosing thresholds."""

from dataclasses import dataclass

import numpy as np

from ...metrics.measure import Array, Measure, cells_of, weighted_sum

# What a detection adds to the counts once the threshold has come down to its score. It may take another's label,
# so either may be negative. `is_hit` is by the first matching, which the thresholds are chosen from.
STEPS = np.dtype(
    [("sample", "u4"), ("category", "u4"), ("score", "f4"), ("right", "i1"), ("wrong", "i1"), ("is_hit", "u1")]
)

_POSITIONS = 40


@dataclass(frozen=True)
class R40(Measure):
    """`total` in `counts` is the number of labels that count."""

    kind = "kitti-r40"

    steps: Array  # of `STEPS`

    def of_class(self, weights: Array) -> Array:
        steps = self.steps[np.argsort(-self.steps["score"], kind="stable")]
        last_of_score = np.searchsorted(-steps["score"], -steps["score"], "right") - 1
        values = np.full(len(weights), np.nan)
        for index, labelled in enumerate(weighted_sum(self.counts, "total", weights).astype(int).tolist()):
            if not labelled:
                continue
            drawn = weights[index, steps["sample"]].astype(np.int32)
            hits = np.repeat(last_of_score, drawn * steps["is_hit"])
            thresholds = hits[_sampled_hits(len(hits), labelled)]
            right, wrong = ((drawn * steps[column]).cumsum()[thresholds] for column in ("right", "wrong"))
            precision = right / np.maximum(right + wrong, 1)
            values[index] = np.maximum.accumulate(precision[::-1])[::-1][1 : _POSITIONS + 1].sum() / _POSITIONS
        return values

    def hits(self) -> Array:
        cells, (of_counts, of_steps) = cells_of(self.counts, self.steps)
        cells["labelled"] = cells["total"] = np.bincount(of_counts, self.counts["labelled"], len(cells))
        cells["amount"] = np.bincount(of_steps, self.steps["right"], len(cells))
        return np.asarray(cells[cells["labelled"] > 0])


def steps_of(overlaps: Array, scores: Array, label_counts: Array, counts: Array, least: float) -> Array:
    """For one class in one sample, with `sample` and `category` left at 0.

    `overlaps` is (labels, detections). `label_counts` and `counts` are false for those that may match but are ignored.
    """
    steps = np.zeros(len(scores), STEPS)
    steps["score"] = scores
    is_near = overlaps > least
    for label, chosen in _match(np.where(is_near, 2 + scores, 0)):
        steps["is_hit"][chosen] = label_counts[label] and counts[chosen]

    # A label takes the detection that overlaps it most, and an ignored one only for want of another.
    preference = np.where(is_near, np.where(counts, 2 + overlaps, 1), 0)
    is_present = np.zeros(len(scores), bool)
    right = taken = 0
    for index in np.argsort(-scores, kind="stable"):
        is_present[index] = True
        steps["wrong"][index] = counts[index]
        if is_near[:, index].any():
            pairs = [(label, chosen) for label, chosen in _match(preference * is_present) if counts[chosen]]
            steps["right"][index] = sum(int(label_counts[label]) for label, _ in pairs) - right
            steps["wrong"][index] -= len(pairs) - taken
            right += int(steps["right"][index])
            taken = len(pairs)
    return np.asarray(steps[(steps["right"] != 0) | (steps["wrong"] != 0) | (steps["is_hit"] != 0)])


def _match(preference: Array) -> list[tuple[int, int]]:
    """Each label in turn takes the free detection that it prefers most, of those above 0."""
    free = preference.copy()
    pairs = []
    for label in np.flatnonzero(preference.any(axis=1)).tolist():
        if free[label].any():
            chosen = int(free[label].argmax())
            pairs.append((label, chosen))
            free[:, chosen] = 0
    return pairs


def _sampled_hits(hits: int, labelled: int) -> list[int]:
    """For each recall position, the rank of the next hit whose recall is nearest to it. No hit serves twice."""
    ranks: list[int] = []
    recall = 0.0
    rank = 0
    while rank < hits:
        rank = min(max(rank, int(recall * labelled) - 3), hits - 1)
        while rank < hits - 1 and (rank + 2) / labelled - recall < recall - (rank + 1) / labelled:
            rank += 1
        ranks.append(rank)
        rank += 1
        recall += 1 / _POSITIONS
    return ranks
