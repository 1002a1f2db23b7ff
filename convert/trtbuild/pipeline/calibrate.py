"""The calibration stage, for INT8 and FP8."""

from pathlib import Path

from ..store.cache import Json
from ..store.digests import code_digest, versions
from .context import Context
from .plan import Plan


def calibrate(context: Context, plan: Plan) -> dict[str, float]:
    """The range of each tensor that gets quantized."""
    samples = plan.calibration
    assert samples and context.recipe.calibration
    # FP8 keeps small values precise by itself, so nothing is gained by clipping the large ones.
    method = context.recipe.calibration.method if context.recipe.precision == "int8" else "max"

    def make(_folder: Path) -> Json:
        from .graphs import measure_limits

        limits = measure_limits(context, plan, samples.open(), method)
        for file in [*plan.model.files.values(), *samples.files]:
            file.require_unchanged()
        return {"limits": limits}

    inputs = {
        "model": plan.model.digest,
        "calibration samples": [samples.key, plan.usual_shapes],
        "method": method,
        "build-engine": code_digest(
            "graph", "passes", "checks/samples.py", "pictures.py", "frames.py", "pipeline/graphs.py"
        ),
        **versions("numpy", "onnxruntime", "pillow"),
    }
    return dict(context.cache.stage("calibrate", inputs, make).result["limits"])
