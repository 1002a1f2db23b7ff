"""The edit stage: the recipe's `inputs`, `outputs` and `passes`, applied to the exported model in FP32."""

from dataclasses import dataclass
from pathlib import Path

from ..store.cache import Json
from ..store.digests import code_digest, versions
from .context import Context
from .export import Export
from .model import Model


@dataclass(frozen=True)
class Edited:
    model: Model
    names: dict[str, str]  # of the exported model's inputs and outputs that are still there, in the edited one
    image: Json  # defaults of the recipe's `image` that follow from the edits


def edit(context: Context, export: Export) -> Edited:
    recipe = context.recipe
    is_asked = recipe.inputs or recipe.outputs or recipe.passes
    if not is_asked and export.model.operators is not None and "Erfc" not in export.model.operators:
        return Edited(export.model, {x["name"]: x["name"] for x in export.model.inputs + export.model.outputs}, {})
    scripts = {step.run: context.loaded.locate(step.run.rpartition(":")[0]) for step in recipe.passes if step.run}

    def make(folder: Path) -> Json:
        from .editing import edit_model

        return edit_model(context, export, scripts, folder)

    inputs = {
        "model": export.model.digest,
        "inputs": [(name, wanted.model_dump()) for name, wanted in recipe.inputs.items()],
        "outputs": [(name, wanted.model_dump()) for name, wanted in recipe.outputs.items()],
        "passes": [step.model_dump() for step in recipe.passes if not step.plugin],
        # With the modules beside it, which a pass may import.
        "your pass": [
            context.cache.hash(file).sha256 for path in scripts.values() for file in sorted(path.parent.glob("*.py"))
        ],
        "build-engine": code_digest("graph", "passes", "pipeline/editing.py"),
        **versions("onnx", "onnx-graphsurgeon", "onnxruntime"),
    }
    entry = context.cache.stage("edit", inputs, make)
    return Edited(Model.of(entry) if entry.files else export.model, entry.result["names"], entry.result["image"])
