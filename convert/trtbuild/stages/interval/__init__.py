"""How far the drop from one score to another might move on other pictures."""

from dataclasses import dataclass

from ...store.digests import Hashed
from .. import Inputs


@dataclass(frozen=True)
class IntervalInputs(Inputs[tuple[float, float]]):
    stage = "interval"

    source: Hashed
    final: Hashed
    pictures: int
