"""The graph stage: precision and `detect` turn the FP32 model into the one that TensorRT gets."""

from pathlib import Path

from ..sources.exported import MODEL
from ..store.cache import Json
from ..store.digests import code_digest, versions
from .calibrate import calibrate
from .context import Context
from .model import Model, describe
from .plan import Plan


def finish(context: Context, plan: Plan) -> tuple[Model, Json]:
    """The final model, and what the passes decided."""
    recipe = context.recipe
    replacements = [step.model_dump() for step in recipe.passes if step.plugin]
    if recipe.precision == "fp32" and not (recipe.detect or recipe.camera or replacements or context.rewrites):
        return plan.model, {}
    limits = calibrate(context, plan) if plan.calibration else {}

    def make(folder: Path) -> Json:
        from ..graph import files
        from .graphs import final_graph

        graph, decisions = final_graph(context, plan, limits)
        context.progress("writing the model")
        files.save(graph, folder / MODEL)
        plan.model.require_unchanged()
        return {"decisions": {**decisions, "camera": plan.samples.camera}, **describe(folder / MODEL)}

    inputs = {
        "model": plan.model.digest,
        "detect": [plan.detect, plan.export.facts.detector],
        "camera": recipe.camera and [plan.samples.camera, plan.samples.image],
        "precision": recipe.precision,
        "keep_fp32": recipe.keep_fp32,
        "passes": replacements,
        "rewrites": context.rewrites,
        "calibration": limits,
        "samples": [plan.samples.key, plan.usual_shapes] if recipe.precision == "fp16" else None,
        "build-engine": code_digest(
            "graph", "passes", "plugin_ops", "checks/samples.py", "pictures.py", "frames.py", "pipeline/graphs.py"
        ),
        **versions("numpy", "onnx", "onnx-graphsurgeon", "onnxruntime", "pillow"),
    }
    entry = context.cache.stage("graph", inputs, make)
    if kept := entry.result["decisions"].get("kept_fp32"):
        shown = ", ".join(kept[:6]) + (f" and {len(kept) - 6} more" if kept[6:] else "")
        context.journal.warn(f"these nodes stay in FP32, as their values do not fit FP16: {shown}")
    return Model.of(entry), entry.result["decisions"]
