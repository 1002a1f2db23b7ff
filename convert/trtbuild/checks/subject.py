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
from ..graph.rowwise import batch_session
from ..graph.session import Runner, Session
from ..recipe.profiles import Profiles, profile_points
from ..store.journal import warn
from .samples import Feed, Samples, Shapes

SEEDED = 3  # samples, where the recipe has none


@dataclass(frozen=True)
class Origin:
    """A model that the edited one comes from."""

    path: Path
    inputs: Signature
    outputs: Signature
    lineage: Lineage
    run_in_framework: Callable[[list[Feed]], list[Feed]] | None


@dataclass(frozen=True)
class Subject:
    bare_graph: Callable[[], gs.Graph]  # the edited model in FP32; each graph is a new one each time
    undecoded_graph: Callable[[], gs.Graph]  # that with `camera`
    fp32_graph: Callable[[], gs.Graph]  # and with decoding
    final_graph: Callable[[Sequence[str]], gs.Graph] | None  # given more for `keep_fp32`; None if it is `fp32_graph`
    open_reference: Callable[[], Runner] | None  # None if `fp32_graph` has no edit that could change an answer
    raw_outputs: list[str]  # before decoding, which would hide a NaN
    origins: Sequence[Origin]
    has_user_passes: bool  # that are meant to keep the answers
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
    def edited(self) -> Runner:
        return self.session(self.fp32_graph)

    @functools.cached_property
    def reference(self) -> Runner:
        """The model as the user gave it."""
        return self.open_reference() if self.open_reference else self.edited

    @property
    def best_samples(self) -> Samples:
        """Calibration's are real, if not new to the model."""
        return self.calibration or self.samples

    def session(self, make_graph: Callable[[], gs.Graph]) -> Runner:
        if any(self.samples.batch_size(shapes) > 1 for _, shapes in profile_points(self.profiles)):
            return batch_session(make_graph, self.raw_outputs)
        return Session(make_graph(), self.raw_outputs)


def undecided(check: str, why: str, fix: str | None) -> Check:
    return warn_if_skipped(skipped(check, why, fix))


def warn_if_skipped(check: Check) -> Check:
    if check.status == SKIPPED:
        warn(f"the {check.id} check is skipped: {check.detail}" + (f"; {check.fix}" if check.fix else ""))
    return check
