"""The fit stage, once per target: rewrites what its TensorRT lacks, and reports all that it still cannot take."""

import sys
from pathlib import Path

from ..board.base.trt import RTX
from ..board.targets import Target
from ..store.cache import Json
from ..store.digests import code_digest, versions
from .context import Context
from .model import Model
from .plan import Plan

_NEWEST_OPSET = 20  # that every TensorRT-RTX reads


def can_overlap_build(model: Model, target: Target) -> bool:
    """Whether `fit` would only look, and is better done while TensorRT-RTX builds, as ONNX is still to be imported."""
    return target.flavor == RTX and (model.opset or _NEWEST_OPSET + 1) <= _NEWEST_OPSET and "onnx" not in sys.modules


def fit(context: Context, plan: Plan, model: Model, target: Target) -> Model:
    def make(folder: Path) -> Json:
        from .fitting import fit_model

        return fit_model(context, plan, model, target, folder)

    inputs = {
        "model": model.digest,
        "target": [target.name, target.flavor, target.tensorrt, target.compute_capabilities],
        "profiles": plan.profiles,
        "precision": context.recipe.precision,
        "checks": [context.recipe.checks.model_dump(exclude={"samples"}), plan.samples.key],
        "build-engine": code_digest("graph", "passes", "checks", "pipeline/fitting.py"),
        **versions("onnx", "onnx-graphsurgeon"),
    }
    entry = context.cache.stage("fit", inputs, make, f"fit {target.name}")
    return Model.of(entry) if entry.files else model
