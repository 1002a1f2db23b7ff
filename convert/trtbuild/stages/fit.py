"""Rewrites what a target's TensorRT would reject or misread, and reports all that it still cannot take."""

from pathlib import Path

import numpy as np

from ..board.base.check import Check, require_no_failure, skipped, to_records
from ..board.base.errors import Error
from ..board.results.tolerance import tolerance_for
from ..checks.parity import check_parity
from ..fitting.fit import Fitting
from ..fitting.interface import precision_obstacles, shape_obstacles
from ..fitting.obstacles import Obstacle
from ..fitting.releases import Parser
from ..graph import files, types
from ..graph.session import CannotRun, Session
from ..sources.exported import MODEL
from ..store.journal import warn
from .records import FitInputs, FitResult

_MOST_SHOWN = 5  # nodes, for each problem
_SAMPLES = 2


def run(inputs: FitInputs, folder: Path) -> FitResult | None:
    graph, target = files.load(inputs.final_model.path), inputs.target
    fitting = Fitting(graph, Parser.of(target), inputs.has_plugins, inputs.profiles)
    obstacles = [*fitting.run(), *precision_obstacles(target, inputs.network.precision)]
    if obstacles := [*obstacles, *shape_obstacles(graph, inputs.profiles)]:
        raise _refusal(target.name, obstacles)
    for warning in fitting.warnings:
        warn(f"on {target.name}, {warning}")
    wide = [tensor.name for tensor in [*graph.inputs, *graph.outputs] if tensor.dtype == np.int64]
    if wide and fitting.parser.release < (10, 0):
        warn(
            f"on {target.name}, {', '.join(wide)} will be int32, and from TensorRT 10 on int64; "
            "give them `dtype: int32` to have one type on every target"
        )
    if not fitting.rewrites:
        return None
    files.save(graph, folder / MODEL)
    require_no_failure([check := _check(inputs, folder / MODEL)])
    return FitResult(types.describe(folder / MODEL), {"rewrites": fitting.rewrites, "check": to_records([check])[0]})


def _refusal(target: str, obstacles: list[Obstacle]) -> Error:
    places: dict[str, list[str]] = {}
    for obstacle in obstacles:
        places.setdefault(str(obstacle), []).append(obstacle.where)
    details = []
    for problem, found in places.items():
        details += [(where, problem) for where in found[:_MOST_SHOWN]]
        details += [("and", f"{len(found) - _MOST_SHOWN} more like that")] * (len(found) > _MOST_SHOWN)
    return Error(f"{target} cannot take this model", details, "\n".join(dict.fromkeys(o.fix for o in obstacles)))


def _check(inputs: FitInputs, rewritten: Path) -> Check:
    if inputs.samples is None:
        return skipped("fit", "the model is not run on the CPU")
    network, samples = inputs.network, inputs.samples.open()
    graphs = [files.load(path) for path in (inputs.final_model.path, rewritten)]
    raw = set(network.raw_outputs).intersection(*(graph.tensors() for graph in graphs))
    try:
        before, after = (Session(graph, also=sorted(raw)) for graph in graphs)
    except CannotRun as error:
        cause = f"ONNX Runtime cannot load the model that was rewritten for {inputs.target.name}: {error.details[0][1]}"
        warn(f"{cause}; only the checks on the GPU will compare it")
        return skipped("fit", cause)
    feeds = ((s.name, samples.alone(s)) for s in samples.distinct(inputs.samples.usual_shapes, _SAMPLES))
    cases = ((name, feed, before.run(feed)) for name, feed in feeds)
    allowed = tolerance_for(network.precision, inputs.tolerance)
    fix = "export the model with an opset and operators that the target has"
    return check_parity("fit", cases, after.run, allowed, network.description if network.decodes else None, fix)
