"""How far the drop from the FP32 score to another might move on other samples, overall and in each part."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...metrics.changes import Changes
from ...store.digests import Hashed
from .. import Inputs


@dataclass(frozen=True)
class IntervalInputs(Inputs[Changes]):
    stage = "interval"

    source: Hashed  # scorecards
    final: Hashed
    head: Json  # as the manifest has it: its task may have measures of its own
