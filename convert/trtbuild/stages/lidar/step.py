"""Puts the recipe's `lidar` in front of its model."""

from dataclasses import replace

from ...board.base.json_types import Json
from ...board.clouds.tensors import CLOUD_COUNTS
from ..context import Context
from ..export.step import Export
from ..network import Model
from . import LidarInputs


def with_lidar(context: Context, export: Export) -> tuple[Export, Json | None]:
    """The export as one model that takes points, and the manifest's `lidar`. Edits and checks start from that model."""
    recipe = context.recipe
    if recipe.lidar is None:
        if export.encoder:
            raise context.loaded.mistake(("source", "encoder"), "is a lidar model's; add `lidar`, with its range")
        return export, None
    _require_agreement(context)
    done = context.run(LidarInputs(export.model, export.encoder, recipe.lidar))
    return replace(export, model=Model.of(done, done.result.outline)), done.result.settings


def _require_agreement(context: Context) -> None:
    recipe = context.recipe
    mistake = context.loaded.mistake
    if recipe.source.kind != "onnx":
        raise mistake(("lidar",), "needs a source of `kind: onnx`; export the encoder and the backbone as two files")
    for key in ("camera", "inputs"):
        if getattr(recipe, key):
            raise mistake((key,), "with `lidar`, the engine takes a point cloud and nothing else; remove it")
    if recipe.outputs and (CLOUD_COUNTS not in recipe.outputs or recipe.outputs[CLOUD_COUNTS].model_fields_set):
        raise mistake(("outputs",), f"with `lidar`, list `{CLOUD_COUNTS}` too, as it is: it shows the limits reached")
    for name, profile in recipe.profiles.items():
        if profile.shapes or profile.batch not in (None, [1, 1, 1]):
            raise mistake(("profiles", name), "an engine with `lidar` takes one cloud at a time; keep only `budget_ms`")
