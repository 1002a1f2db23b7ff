"""Adds up what single objects or answers have lost, so that no tie decides and no class or sample is drowned."""

import math
from typing import Callable, Dict, List, NamedTuple, Sequence, Tuple

from .tolerance import Discrepancy, Tolerance

_TIES = 0.02  # the share of items that are forgiven as ties, besides one
_MOSTLY = 0.6
_SCALED = 0.4  # of the tolerance for one score


class Item(NamedTuple):
    category: int
    weight: float  # how likely it is to be a right answer
    loss: float  # from 0 to 1
    at_stake: float  # its loss if it were gone
    may_be_tie: bool
    text: str = ""  # what became of it


class Losses:
    def __init__(self, tolerance: Tolerance, label: Callable[[int], str]) -> None:
        self._tolerance = tolerance
        self._label = label
        self.items: List[Item] = []
        self._spoilt: List[Discrepancy] = []
        self._ratios: List[float] = []

    def add(self, items: Sequence[Item], where: str) -> None:
        self.items += [item._replace(text=f"{item.text} ({where})") for item in items]
        if not self._tolerance.is_coarse and len(self._spoilt) < 1:
            self._spoilt += self._if_lost(self.items[len(self.items) - len(items) :], "a sample is spoilt")

    def add_scores(self, expected: float, actual: float) -> None:
        self._ratios.append(math.log(max(actual, 1e-6) / max(expected, 1e-6)))

    def counted(self) -> List[Item]:
        """All but the worst few of those that a tie explains."""
        ties = sorted((item for item in self.items if item.may_be_tie and item.loss), key=_cost, reverse=True)
        forgiven = {id(item) for item in ties[: 1 + int(_TIES * len(self.items))]}
        return [item for item in self.items if id(item) not in forgiven]

    def mean(self) -> float:
        """Less its standard error, up to a third, as a few items may be unlucky ones."""
        counted = self.counted()
        total = sum(item.weight for item in self.items) or 1
        mean = sum(map(_cost, counted)) / total
        error = math.sqrt(sum((item.weight * (item.loss - mean)) ** 2 for item in counted)) / total
        return mean - min(error, mean / 3)

    def worst(self) -> str:
        return max(self.counted(), key=_cost).text

    def alarms(self) -> List[Discrepancy]:
        """What fails however small its part in the mean is."""
        by_class: Dict[int, List[Item]] = {}
        for item in self.items:
            by_class.setdefault(item.category, []).append(item)
        lost = [one for key, items in by_class.items() for one in self._if_lost(items, self._label(key) + " is lost")]
        return [*lost, *self._spoilt, *self._if_scaled()]

    def _if_lost(self, items: Sequence[Item], text: str) -> List[Discrepancy]:
        clear = [item for item in items if not item.may_be_tie]
        lost = sum(item.loss for item in clear)
        needed = 2.5 if self._tolerance.is_coarse else 0.9
        if lost < needed or lost <= _MOSTLY * sum(max(item.at_stake, item.loss) for item in items):
            return []
        return [Discrepancy(min(lost / needed, 2) + 1e-9, f"{text}: {max(clear, key=_cost).text}")]

    def _if_scaled(self) -> List[Discrepancy]:
        if len(self._ratios) < 2:
            return []
        mean, spread = _mean_and_error(self._ratios)
        limit = max(_SCALED * self._tolerance.score, 2 * self._tolerance.task)
        excess = (abs(mean) - 3 * spread) / limit
        return [Discrepancy(excess, f"scores are {math.exp(mean):.2f} times what they were")] if excess > 1 else []


def _cost(item: Item) -> float:
    return item.weight * item.loss


def _mean_and_error(values: Sequence[float]) -> Tuple[float, float]:
    mean = sum(values) / len(values)
    return mean, math.sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - 1) / len(values))
