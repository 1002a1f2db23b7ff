"""What every CPU check is given."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx_graphsurgeon as gs

from ..board.results.compare import TOLERANCES, Tolerance
from ..graph.outline import Signature
from ..graph.session import Session
from ..recipe.profiles import Profiles
from .samples import Feed, Samples, Shapes

SEEDED = 3  # samples, where the recipe has none


def tolerance_for(precision: str, error: float | None) -> Tolerance:
    return TOLERANCES[precision]._replace(error=error or TOLERANCES[precision].error)


@dataclass(frozen=True)
class Subject:
    reference_graph: Callable[[], gs.Graph]  # in FP32, and a new one each time
    final_graph: Callable[[], gs.Graph] | None  # None if it is the reference
    raw_outputs: list[str]  # before `detect`, so that a detector that finds nothing is still compared
    exported: Path  # the model before the recipe's edits
    exported_inputs: Signature
    exported_outputs: Signature
    edited_names: dict[str, str] | None  # what those are called afterwards; None if there are no edits
    run_in_framework: Callable[[list[Feed]], list[Feed]] | None
    samples: Samples
    usual_shapes: Shapes
    profiles: Profiles
    precision: str
    detect: dict[str, Any] | None
    tolerance: float | None  # the recipe's

    @functools.cached_property
    def reference(self) -> Session:
        return Session(self.reference_graph(), also=self.raw_outputs)
