"""Compares the picks of a TopK as sets, and lines up what was gathered by them. Needs NumPy.

Rounding swaps two picks of nearly one score, and changes which are the last to get in. Neither changes the answer.
"""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Set, Tuple

import numpy as np

from .slices import Slices
from .slicing import Ranges
from .tolerance import Discrepancy, Tolerance

Outputs = Mapping[str, Any]

_FEWEST_INDICES = 5  # fewer whole numbers may all differ by chance
_FEWEST_SCORES = 8  # fewer may be in order by chance
_MOST_UNINDEXED = 2000  # picks, which are matched each with each
_MOST_COLUMNS = 16
_FINE_SHARE = 0.1  # of the picks, that rounding may change
_COARSE_SHARE = 0.3
_SHUFFLED = 0.2  # the mean change of rank, as a share of the picks; a shuffle gives a third
_STEP = 1e-3  # of FP16: scores that are as close as this are one score
_INDEX_BINS = 16


class _Ranking(NamedTuple):
    """Its outputs are (rows, picks), with any further axes after those."""

    shape: Tuple[int, ...]
    indices: Optional[str]
    scores: Optional[Tuple[str, int]]  # an output in order, and its column

    @property
    def name(self) -> str:
        return self.indices or (self.scores[0] if self.scores else "")


class Rankings:
    """Nothing says which outputs are picks, so each sample has to bear it out: no index twice, or scores in order."""

    def __init__(self, tolerance: Tolerance) -> None:
        self._tolerance = tolerance
        self._not_indices: Set[str] = set()
        self._not_scores: Set[Tuple[str, int]] = set()
        self._picks: Dict[str, _Picks] = {}

    def align(self, expected: Outputs, actual: Outputs) -> Tuple[Dict[str, Any], Dict[str, Any]]:
        """Both without their indices, and with what was gathered for one pick in the same place."""
        wanted = dict(expected)
        found = dict(actual)
        for ranking in self._find(expected):
            gathered = [name for name in wanted if _follows(wanted[name], ranking) and name != ranking.indices]
            places = self._places(ranking, expected, actual, gathered)
            if ranking.indices:
                picks = self._picks.setdefault(ranking.name, _Picks(ranking.name, self._tolerance))
                picks.add(_rows(expected[ranking.indices], ranking)[..., 0], places, _scores(expected, ranking))
                del wanted[ranking.indices]
            for name in gathered:
                moved = _in_expected_order(wanted[name], found[name], places, ranking)
                # Scores always follow, which shows indices that are right as a set but beside the wrong scores.
                is_scores = ranking.scores and name == ranking.scores[0]
                if is_scores or _distance(wanted[name], moved) < _distance(wanted[name], found[name]):
                    found[name] = moved
        return wanted, found

    def discrepancies(self) -> List[Discrepancy]:
        return [one for picks in self._picks.values() for one in picks.discrepancies()]

    def _find(self, outputs: Outputs) -> List[_Ranking]:
        found: Dict[Tuple[int, ...], _Ranking] = {}
        for name, values in outputs.items():
            if values.dtype.kind not in "iu" or name in self._not_indices or not values.size:
                continue
            shape = values.shape[:-1] if values.ndim > 2 and values.shape[-1] == 1 else values.shape
            if not shape or shape[-1] < 2 or shape in found:
                continue
            ordered = np.sort(values.reshape(-1, shape[-1]), axis=1)
            if ordered.min() < 0 or (ordered[:, 1:] == ordered[:, :-1]).any():
                self._not_indices.add(name)
                continue
            scores = self._ordered_scores(outputs, shape)
            if scores or shape[-1] >= _FEWEST_INDICES:
                found[shape] = _Ranking(shape, name, scores)
        for shape in sorted({values.shape[:2] for values in outputs.values() if values.size and values.ndim in (2, 3)}):
            is_taken = any(other[:2] == shape for other in found)
            if not is_taken and _FEWEST_SCORES <= shape[1] <= _MOST_UNINDEXED:
                scores = self._ordered_scores(outputs, shape)
                ranking = _Ranking(shape, None, scores)
                if scores and _are_best_first(_scores(outputs, ranking)):
                    found[shape] = ranking
        return list(found.values())

    def _ordered_scores(self, outputs: Outputs, shape: Tuple[int, ...]) -> Optional[Tuple[str, int]]:
        for name, values in outputs.items():
            if values.dtype.kind != "f" or values.shape[: len(shape)] != shape or not values.size:
                continue
            columns = values.reshape(int(np.prod(shape[:-1])), shape[-1], -1)
            for column in range(columns.shape[2] if columns.shape[2] <= _MOST_COLUMNS else 0):
                steps = np.diff(columns[:, :, column].astype(np.float64), axis=1)
                if (steps > 0).any() and (steps < 0).any():
                    self._not_scores.add((name, column))
                if steps.any() and (name, column) not in self._not_scores:
                    return name, column
        return None

    def _places(self, ranking: _Ranking, expected: Outputs, actual: Outputs, gathered: List[str]) -> Any:
        """For each expected pick, its place among the actual ones, or -1."""
        if ranking.indices:
            wanted, found = (_rows(side[ranking.indices], ranking)[..., 0] for side in (expected, actual))
            return np.array([_same_indices(*pair) for pair in zip(wanted, found)])
        wanted, found = (
            np.concatenate([_rows(side[name], ranking)[..., :_MOST_COLUMNS] for name in gathered], 2).astype(float)
            for side in (expected, actual)
        )
        rows = zip(wanted, found, _scores(expected, ranking), _scores(actual, ranking))
        return np.array([_alike_rows(*row, tolerance=self._tolerance) for row in rows])


class _Picks:
    """How the sets of one output's indices differ."""

    def __init__(self, name: str, tolerance: Tolerance) -> None:
        self._name = name
        self._tolerance = tolerance
        self._slices: Optional[Slices] = None
        self._count = self._lost = self._tied = 0
        self._ranked = 0
        self._moved = 0.0

    def add(self, indices: Any, places: Any, scores: Optional[Any]) -> None:
        is_lost = places < 0
        ranks = np.arange(indices.shape[1]) + np.zeros_like(indices, int)
        self._count += indices.size
        self._lost += int(is_lost.sum())
        if scores is None:
            is_clear = ranks < indices.shape[1] // 2
            self._ranked += int((~is_lost).sum())
            self._moved += float(np.abs(places - ranks)[~is_lost].sum()) / indices.shape[1]
        else:
            leads = np.abs(scores - scores[:, -1:])
            step = _STEP * np.abs(scores[:, -1:]) * (1 if not self._tolerance.error else _STEP)
            self._tied += int((is_lost & (leads <= step)).sum())
            is_clear = leads > _margin(scores, self._tolerance)
        if self._slices is None:
            self._slices = self._make_slices(indices)
        self._slices.add(is_lost[is_clear], index=indices[is_clear], rank=ranks[is_clear])

    def discrepancies(self) -> List[Discrepancy]:
        allowed = _COARSE_SHARE if self._tolerance.is_coarse else _FINE_SHARE
        if self._tolerance.error:
            allowed = self._tolerance.error
        excess = max(self._lost - self._tied - 1, 0) / self._count / allowed
        text = f"{self._count - self._lost:,} of the {self._count:,} indices of '{self._name}' are picked again"
        found = [Discrepancy(excess, text, excess > 1 or 2 * self._lost < self._count)]
        if self._ranked and self._moved / self._ranked > _SHUFFLED:
            text = f"the indices of '{self._name}' move by {self._moved / self._ranked:.0%} of their row on average"
            found.append(Discrepancy(self._moved / self._ranked / _SHUFFLED, text))
        return found + (self._slices.discrepancies() if self._slices else [])

    def _make_slices(self, indices: Any) -> Slices:
        step = 1 << max(int(indices.max()).bit_length() - 4, 0)
        by_index = Ranges("index", range(step, 2 * _INDEX_BINS * step, step), "with an index of {}")
        by_rank = Ranges("rank", (1, 2, 5, 10, 20, 50, 100), "at a place of {}")
        return Slices(self._tolerance, f"clear picks of '{self._name}'", "are missing", [(by_index,), (by_rank,)])


def _follows(values: Any, ranking: _Ranking) -> bool:
    return bool(values.size and values.shape[: len(ranking.shape)] == ranking.shape)


def _rows(values: Any, ranking: _Ranking) -> Any:
    """As (rows, picks, columns)."""
    return values.reshape(int(np.prod(ranking.shape[:-1])), ranking.shape[-1], -1)


def _scores(outputs: Outputs, ranking: _Ranking) -> Any:
    if ranking.scores is None:
        return None
    name, column = ranking.scores
    return _rows(outputs[name], ranking)[..., column].astype(np.float64)


def _are_best_first(scores: Any) -> bool:
    """Falling probabilities. The steps of a path may be in order too, and its last must not be excused."""
    return bool(scores.min() >= 0 and scores.max() <= 1 and (scores[:, 0] >= scores[:, -1]).all())


def _margin(scores: Any, tolerance: Tolerance) -> Any:
    """How far rounding may move the scores of each row."""
    spread = np.abs(scores[..., :1] - scores[..., -1:])
    return tolerance.channel * (2 * spread + np.abs(scores[..., -1:]) / 5)


def _same_indices(expected: Any, actual: Any) -> Any:
    order = np.argsort(actual, kind="mergesort")
    places = order[np.searchsorted(actual[order], expected).clip(0, len(order) - 1)]
    return np.where(actual[places] == expected, places, -1)


def _alike_rows(expected: Any, actual: Any, scores: Any, new_scores: Any, tolerance: Tolerance) -> Any:
    """With no index, a pick is known by what was gathered. One not found keeps its place, unless it was last."""
    margin = _margin(scores, tolerance)
    scales = expected.std(axis=0) + np.abs(expected).mean(axis=0) / 25 + 1e-9
    distances = sum(np.abs(a[:, None] - b) for a, b in zip((expected / scales).T, (actual / scales).T))
    distances = np.where(np.abs(scores[:, None] - new_scores) <= margin, distances, np.inf)
    ranks = np.arange(len(scores))
    nearest = distances.argmin(axis=1)
    is_found = (distances.argmin(axis=0)[nearest] == ranks) & (distances.min(axis=1) <= tolerance.channel * len(scales))
    share = _COARSE_SHARE if tolerance.is_coarse else _FINE_SHARE
    is_last = ~is_found & (np.abs(scores - scores[-1]) <= margin) & (np.abs(scores - new_scores) <= margin)
    is_excused = is_last & (is_last[::-1].cumsum()[::-1] <= 1 + share * len(scores))
    return np.where(is_found, nearest, np.where(is_excused, -1, ranks))


def _in_expected_order(expected: Any, actual: Any, places: Any, ranking: _Ranking) -> Any:
    """A pick that is gone has nothing to compare, so it keeps its expected values."""
    wanted = _rows(expected, ranking)
    found = _rows(actual, ranking)
    moved = np.where(places[..., None] < 0, wanted, found[np.arange(len(found))[:, None], places])
    return moved.reshape(actual.shape)


def _distance(expected: Any, actual: Any) -> float:
    """Tells what was gathered from an output that only has the picks' shape."""
    return float(np.abs(actual.astype(np.float64) - expected).sum())
