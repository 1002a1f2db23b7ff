"""The precision that a build really has, and what a quantized graph asks of each target."""

from ..board.base.errors import Error
from ..board.base.trt import RTX
from ..board.base.versions import parts
from ..board.builders import features, request
from ..board.targets import Target, faults
from ..stages.network import Model
from ..store.cache import Json
from .context import Context
from .destinations import Destination

QUANTIZED = ("int8", "fp8")

_RTX_BUILDS_INT8 = (1, 5)  # 1.4 fails an internal check at the first INT8 convolution


def precision_of(context: Context, model: Model) -> str:
    """A model that has Q/DQ pairs keeps them, whatever the recipe says."""
    recipe = context.recipe
    if not model.quantized:
        asked = [(("precision",), recipe.precision), *((("tune", "precisions"), x) for x in recipe.tune.precisions)]
        for where, name in asked:
            if name in QUANTIZED and not recipe.calibration:
                raise context.loaded.mistake(where, f"precision {name} needs real samples: add `calibration: FOLDER`")
        return recipe.precision
    if recipe.precision in QUANTIZED and recipe.precision != model.quantized:
        message = f"the model is already quantized to {model.quantized}; write that, or use the model before that step"
        raise context.loaded.mistake(("precision",), message)
    if recipe.precision == "fp32":
        context.journal.warn(
            f"the model is already quantized, so the engine is {model.quantized} with FP32 around it; "
            f"`precision: {model.quantized}` puts FP16 there, which is faster"
        )
    elif unused := [f"`{name}`" for name in ("calibration", "keep_fp16") if getattr(recipe, name)]:
        context.journal.warn(
            f"the model is already quantized and keeps its scales, whatever {' or '.join(unused)} says"
        )
    return model.quantized


def is_strongly_typed(target: Target, options: Json) -> bool:
    """For a quantized graph."""
    return request.is_strongly_typed(target.flavor, target.tensorrt, options) and not _needs_weak_typing(target)


def _needs_weak_typing(target: Target) -> bool:
    """The GPUs that need it have no FP8, so what is quantized for them is INT8."""
    return faults.Build(target.flavor, target.tensorrt, target.compute_capabilities, "int8").needs(faults.WEAK_TYPING)


def suit_target(context: Context, facts: Json, destination: Destination) -> Json:
    """The facts of a quantized graph, less what this builder cannot do and the graph can do without."""
    target, warn = destination.target, context.journal.warn
    if target.flavor == RTX and facts["has_int8_convolutions"]:
        if target.tensorrt and parts(target.tensorrt)[:2] < _RTX_BUILDS_INT8:
            raise Error(
                f"TensorRT-RTX {target.tensorrt} cannot build INT8 convolutions",
                [("cause", "its builder fails an internal check on them, for every GPU")],
                "use `precision: fp16` or `fp8`, TensorRT-RTX 1.7, or a target with standard TensorRT",
            )
        warn("NVIDIA does not list INT8 convolutions for TensorRT-RTX; `build-engine check` the engine on its GPU")
    if target.flavor != RTX and not target.tensorrt:
        warn(f"{target.name} states no TensorRT version; from 10 on, what is not quantized would run in FP32")
    if _needs_weak_typing(target):
        facts = {**facts, "weakly_typed": True}
    if (
        "fp16" in facts["types"]
        and facts["fp32"]["nodes"]
        and not features.may_have(destination.builder, target, features.FP32_NODES)
    ):
        warn(
            f"the builder of {target.name} cannot hold single layers in FP32, so all that is not quantized runs in FP32"
        )
        return {**facts, "types": [kind for kind in facts["types"] if kind != "fp16"]}
    return facts
