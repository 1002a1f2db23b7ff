"""What the fit stage does when it really runs."""

from pathlib import Path

import numpy as np

from ..board.base.errors import Error
from ..board.base.results import require_no_failure
from ..board.base.trt import RTX
from ..board.targets import Target
from ..checks import support
from ..graph import files
from ..passes.lower import LOWERINGS, lower
from ..passes.nms_rounds import avoid_matmul_in_nms
from ..passes.opset import convert_opset
from ..sources.exported import MODEL
from ..store.cache import Json
from .context import Context
from .model import Model, describe
from .plan import Plan

_MOST_SHOWN = 40


def fit_model(context: Context, plan: Plan, model: Model, target: Target, folder: Path) -> Json:
    """Writes a model to `folder` only if it had to change."""
    graph, warnings = files.load(model.path), []
    changed = bool(lower(graph, [op for op in LOWERINGS if support.lacks(target, op)]))
    changed |= target.flavor != RTX and avoid_matmul_in_nms(graph)
    if obstacles := support.find_obstacles(graph, target, plan.profiles, context.recipe.precision):
        details = [(obstacle.where, obstacle.problem) for obstacle in obstacles[:_MOST_SHOWN]]
        details += [("and", f"{len(obstacles) - _MOST_SHOWN} more")] * (len(obstacles) > _MOST_SHOWN)
        raise Error(
            f"{target.name} cannot take this model", details, "\n".join(dict.fromkeys(o.fix for o in obstacles))
        )
    highest = support.highest_opset(target)
    if graph.opset > highest:  # only a warning, as support is really by operator
        if cause := convert_opset(graph, highest):
            warnings.append(
                f"{target.name} reads opsets up to {highest}, and the model stays at {graph.opset}: {cause}"
            )
        changed |= not cause
    wide = [tensor.name for tensor in [*graph.inputs, *graph.outputs] if tensor.dtype == np.int64]
    if wide and support.release(target) < (10, 0):
        warnings.append(
            f"on {target.name}, {', '.join(wide)} will be int32, and from TensorRT 10 on int64; "
            "give them `dtype: int32` to have one type on every target"
        )
    if not changed:
        return {"warnings": warnings}
    files.save(graph, folder / MODEL)
    model.require_unchanged()
    if "parity" not in context.recipe.checks.skip:
        from .cpu_checks import check_rewrite

        require_no_failure(check_rewrite(context, plan, model.path, folder / MODEL))
    return {"warnings": warnings, **describe(folder / MODEL)}
