"""What every CPU check is given."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx_graphsurgeon as gs

from ..board.base.check import SKIPPED, Check, skipped
from ..graph.lineage import Lineage
from ..graph.outline import Signature
from ..graph.session import Session
from ..recipe.profiles import Profiles
from ..store.journal import warn
from .samples import Feed, Samples, Shapes

SEEDED = 3  # samples, where the recipe has none


@dataclass(frozen=True)
class Subject:
    bare_graph: Callable[[], gs.Graph]  # the edited model in FP32; each graph is a new one each time
    edited_graph: Callable[[], gs.Graph]  # that with `camera`
    reference_graph: Callable[[], gs.Graph]  # and with decoding
    final_graph: Callable[[Sequence[str]], gs.Graph] | None  # given more for `keep_fp32`; None if it is the reference
    raw_outputs: list[str]  # before decoding, which would hide a NaN
    exported: Path  # the model before the recipe's edits
    exported_inputs: Signature
    exported_outputs: Signature
    lineage: Lineage | None  # None if there are no edits
    run_in_framework: Callable[[list[Feed]], list[Feed]] | None
    samples: Samples
    calibration: Samples | None  # only where `samples` are seeded
    usual_shapes: Shapes
    profiles: Profiles
    precision: str
    keep_fp32: list[str]
    model: dict[str, Any]  # as the manifest describes it
    tolerance: dict[str, float]  # the recipe's arguments to `tolerance_for`
    failures: Path  # where a failing sample is left

    @functools.cached_property
    def reference(self) -> Session:
        return Session(self.reference_graph(), also=self.raw_outputs)


def undecided(check: str, why: str, fix: str | None) -> Check:
    return warn_if_skipped(skipped(check, why, fix))


def warn_if_skipped(check: Check) -> Check:
    if check.status == SKIPPED:
        warn(f"the {check.id} check is skipped: {check.detail}" + (f"; {check.fix}" if check.fix else ""))
    return check
