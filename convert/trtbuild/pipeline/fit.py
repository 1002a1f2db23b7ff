"""Fits the final model to one target."""

import sys

from ..board.base.trt import RTX
from ..board.targets import Target
from ..stages.network import Model
from ..stages.records import FitInputs
from .context import Context
from .setup import Setup

_NEWEST_OPSET = 20  # that every TensorRT-RTX reads


def can_overlap_build(model: Model, target: Target) -> bool:
    """Whether `fit` would only look, and is better done while TensorRT-RTX builds, as ONNX is still to be imported."""
    return target.flavor == RTX and (model.opset or _NEWEST_OPSET + 1) <= _NEWEST_OPSET and "onnx" not in sys.modules


def fit(context: Context, setup: Setup, model: Model, target: Target) -> Model:
    recipe = context.recipe
    # The CPU cannot run a user's plugin, which leaves a rewrite to the checks on the GPU.
    is_checked = "parity" not in recipe.checks.skip and not any(step.plugin for step in recipe.passes)
    kind = Target(target.name, target.flavor, target.tensorrt, target.compute_capabilities)  # any machine of it
    samples = setup.samples if is_checked else None
    inputs = FitInputs(model, setup.network, kind, setup.profiles, samples, recipe.checks.tolerance)
    done = context.run(inputs, f"fit {target.name}")
    return Model.of(done, done.result) if done.result else model
