"""Prepares a target's model for its DLA, and refuses one that would need a fallback that the recipe forbids."""

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.base.versions import parts
from ...board.builders.dla import ORIN
from ...board.targets import Target
from ..context import Context
from ..network import Model
from ..setup import Setup
from . import DlaInputs

_MOST_PIECES = 16
_MOST_SHOWN = 20
_DISPUTED = ((10, 8), (11,))
_UNSTATED = "8.6"


def for_dla(
    context: Context, setup: Setup, target: Target, options: Json, model: Model, graph_info: Json
) -> tuple[Model, Json]:
    recipe = context.recipe
    release = parts(target.tensorrt or _UNSTATED)
    is_checked = "parity" not in recipe.checks.skip and not any(step.plugin for step in recipe.passes)
    samples = setup.samples if is_checked else None
    is_orin = ORIN in target.compute_capabilities
    inputs = DlaInputs(
        model,
        graph_info,
        is_orin,
        release,
        setup.profiles,
        setup.network,
        samples,
        setup.calibration,
        recipe.checks.tolerance,
    )
    done = context.run(inputs, f"dla {target.name}")
    predicted = done.result.graph_info["dla"]
    warn = context.journal.warn
    rows = [(f"{each['node']} ({each['op']})", each["reason"]) for each in predicted["on_gpu"]]
    certain = [row for row, each in zip(rows, predicted["on_gpu"], strict=True) if each["confirmed"]]
    if not predicted["on_dla"] and len(certain) == len(rows):
        fix = "remove `dla_core` and `gpu_fallback` from the target's `options`"
        raise Error(f"no node of this model can run on the DLA of {target.name}", _shown(rows), fix)
    if "gpu_fallback" not in options and certain:
        fix = "set `gpu_fallback: true` in the target's `options` to run those on the GPU, or cut them off the model"
        raise Error(f"the DLA of {target.name} cannot run all of this model", _shown(certain), fix)
    if "gpu_fallback" not in options and rows:
        warn(f"without `gpu_fallback`, {target.name} may refuse {len(rows)} nodes, such as {': '.join(rows[0])}")
    if predicted["pieces"] > _MOST_PIECES:
        warn(f"a DLA core holds {_MOST_PIECES} pieces, and this model has {predicted['pieces']}; the rest fall back")
    if _DISPUTED[0] <= release < _DISPUTED[1]:
        warn(f"NVIDIA's documents disagree on whether TensorRT {target.tensorrt} supports the DLA")
    return Model.of(done, done.result.outline), done.result.graph_info


def _shown(rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return rows[:_MOST_SHOWN] + [("and", f"{len(rows) - _MOST_SHOWN} more")] * (len(rows) > _MOST_SHOWN)
