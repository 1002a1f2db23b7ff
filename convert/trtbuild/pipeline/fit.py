"""The fit stage, once per target: rewrites what its TensorRT lacks, and reports all that it still cannot take."""

from pathlib import Path

from ..board.targets import Target
from .cache import Json
from .context import Context
from .digests import code_digest, versions
from .model import Model
from .plan import Plan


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
