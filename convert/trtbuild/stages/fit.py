"""Rewrites what a target's TensorRT lacks, and reports all that it still cannot take."""

from pathlib import Path

import numpy as np

from ..board.base.check import require_no_failure
from ..board.base.errors import Error
from ..board.base.trt import RTX
from ..board.results.tolerance import tolerance_for
from ..checks import support
from ..checks.parity import check_parity
from ..graph import files, types
from ..graph.outline import Outline
from ..graph.session import Session
from ..passes.lower import LOWERINGS, lower
from ..passes.nms_rounds import avoid_matmul_in_nms
from ..passes.opset import convert_opset
from ..sources.exported import MODEL
from ..store.journal import warn
from .network import SampleSet
from .records import FitInputs

_MOST_SHOWN = 40


def run(inputs: FitInputs, folder: Path) -> Outline | None:
    graph, target = files.load(inputs.final_model.path), inputs.target
    changed = bool(lower(graph, [op for op in LOWERINGS if support.lacks(target, op)]))
    changed |= target.flavor != RTX and avoid_matmul_in_nms(graph)
    if obstacles := support.find_obstacles(graph, target, inputs.profiles, inputs.network.precision):
        details = [(obstacle.where, obstacle.problem) for obstacle in obstacles[:_MOST_SHOWN]]
        details += [("and", f"{len(obstacles) - _MOST_SHOWN} more")] * (len(obstacles) > _MOST_SHOWN)
        raise Error(
            f"{target.name} cannot take this model", details, "\n".join(dict.fromkeys(o.fix for o in obstacles))
        )
    highest = support.highest_opset(target)
    if graph.opset > highest:  # only a warning, as support is really by operator
        if cause := convert_opset(graph, highest):
            warn(f"{target.name} reads opsets up to {highest}, and the model stays at {graph.opset}: {cause}")
        changed |= not cause
    wide = [tensor.name for tensor in [*graph.inputs, *graph.outputs] if tensor.dtype == np.int64]
    if wide and support.release(target) < (10, 0):
        warn(
            f"on {target.name}, {', '.join(wide)} will be int32, and from TensorRT 10 on int64; "
            "give them `dtype: int32` to have one type on every target"
        )
    if not changed:
        return None
    files.save(graph, folder / MODEL)
    if inputs.samples:
        _check_rewrite(inputs, inputs.samples, folder / MODEL)
    return types.describe(folder / MODEL)


def _check_rewrite(inputs: FitInputs, given: SampleSet, rewritten: Path) -> None:
    network, samples = inputs.network, given.open()
    raw = network.raw_outputs
    before, after = (Session(files.load(path), also=raw) for path in (inputs.final_model.path, rewritten))
    cases = ((s.name, samples.alone(s), before.run(samples.alone(s))) for s in samples.distinct(given.usual_shapes, 1))
    allowed = tolerance_for(network.precision, inputs.tolerance)
    fix = "export the model with an opset and operators that the target has"
    require_no_failure(
        [check_parity("fit", cases, after.run, allowed, network.description if network.decodes else None, fix)]
    )
