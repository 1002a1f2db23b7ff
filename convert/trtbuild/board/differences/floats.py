"""All that is asked of a float output whose meaning is not known. Needs NumPy."""

from typing import Any, Dict, List, Tuple

from .argmax import ArgmaxAgreement
from .single_values import MOST_VALUES, SingleValues
from .slicing import Categories
from .tensors import Channels
from .tolerance import Discrepancy, Tolerance
from .value_slices import ValueSlices


class Floats:
    def __init__(self, name: str, tolerance: Tolerance, cameras: Categories) -> None:
        self._name = name
        self._tolerance = tolerance
        self._channels = Channels(name, tolerance)
        self._argmax = ArgmaxAgreement(name, tolerance)
        self._slices = ValueSlices(name, tolerance, cameras)
        self._singles: Dict[Tuple[int, ...], SingleValues] = {}  # by shape

    def add(self, expected: Any, actual: Any, where: str) -> float:
        """Returns what this sample alone loses, as a multiple of what is allowed."""
        self._argmax.add(expected, actual, where)
        if expected.size and not self._tolerance.is_own:
            self._slices.add(expected, actual)
            if expected.size <= MOST_VALUES:
                if expected.shape not in self._singles:
                    self._singles[expected.shape] = SingleValues(self._name, expected.shape, self._tolerance)
                self._singles[expected.shape].add(expected, actual)
        return self._channels.add(expected, actual, where)

    def discrepancies(self) -> List[Discrepancy]:
        singles = [one for each in self._singles.values() for one in each.discrepancies()]
        parts = singles[:1] + self._slices.discrepancies()
        return self._channels.discrepancies() + self._argmax.discrepancies() + parts
