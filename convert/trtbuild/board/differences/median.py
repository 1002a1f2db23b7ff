"""The median of many numbers, in bounded memory."""

from collections import Counter
from typing import Dict


class Median:
    """Right to three digits."""

    def __init__(self) -> None:
        self.count = 0
        self._counts: Dict[float, int] = Counter()

    def add(self, value: float) -> None:
        self.count += 1
        self._counts[float(f"{value:.3g}")] += 1

    @property
    def value(self) -> float:
        """0 if there is no number."""
        below = 0
        middle = []
        for value in sorted(self._counts):
            above = below + self._counts[value]
            middle += [value for place in ((self.count - 1) // 2, self.count // 2) if below <= place < above]
            below = above
        return sum(middle) / 2
