"""Has the graph described for one target, and keeps to what that target's builder can do."""

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.base.trt import RTX
from ...board.base.versions import parts
from ...board.builders import features, request
from ...board.targets import Target, faults
from ...executors.destination import Destination
from ..context import Context
from ..network import Model
from . import LayersInputs

_RTX_BUILDS_INT8 = (1, 5)  # 1.4 fails an internal check at the first INT8 convolution


def is_strongly_typed(target: Target, options: Json) -> bool:
    """For a quantized graph."""
    return request.is_strongly_typed(target.flavor, target.tensorrt, options) and not _needs_weak_typing(target)


def _needs_weak_typing(target: Target) -> bool:
    """The GPUs that need it have no FP8, so what is quantized for them is INT8."""
    return faults.Build(target.flavor, target.tensorrt, target.compute_capabilities, "int8").needs(faults.WEAK_TYPING)


def builds_int8_convolutions(target: Target) -> bool:
    return not (target.flavor == RTX and target.tensorrt and parts(target.tensorrt)[:2] < _RTX_BUILDS_INT8)


def suit_target(context: Context, graph_info: Json, destination: Destination) -> Json:
    """The description of a quantized graph, less what this builder cannot do and the graph can do without."""
    target = destination.target
    warn = context.journal.warn
    if target.flavor == RTX and graph_info["has_int8_convolutions"]:
        if not builds_int8_convolutions(target):
            raise Error(
                f"TensorRT-RTX {target.tensorrt} cannot build INT8 convolutions",
                [("cause", "its builder fails an internal check on them, for every GPU")],
                "use `precision: fp16` or `fp8`, TensorRT-RTX 1.7, or a target with standard TensorRT",
            )
        warn("NVIDIA does not list INT8 convolutions for TensorRT-RTX; `build-engine check` the engine on its GPU")
    if target.flavor != RTX and not target.tensorrt:
        warn(f"{target.name} states no TensorRT version; from 10 on, what is not quantized would run in FP32")
    if _needs_weak_typing(target):
        graph_info = {**graph_info, "weakly_typed": True}
    if (
        "fp16" in graph_info["types"]
        and graph_info["fp32"]["nodes"]
        and not features.may_have(destination.builder, target, features.FP32_NODES)
    ):
        warn(
            f"the builder of {target.name} cannot hold single layers in FP32, so all that is not quantized runs in FP32"
        )
        return {**graph_info, "types": [kind for kind in graph_info["types"] if kind != "fp16"]}
    return graph_info


def describe_graph(
    context: Context, model: Model, destination: Destination, profiles: list[Json], options: Json
) -> tuple[Model, Json]:
    """TensorRT-RTX takes all that it needs from the graph itself."""
    if destination.target.flavor == RTX and not context.recipe.plugins and not model.quantized:
        return model, {"inputs": model.inputs, "outputs": model.outputs}
    shapes = {name: ranges["opt"] for name, ranges in profiles[0]["shapes"].items()}
    is_dynamic = any(tensor["shape"] != shapes[tensor["name"]] for tensor in model.inputs)
    accepts_ranges = features.may_have(destination.builder, destination.target, features.RANGES)
    fixed = shapes if is_dynamic and not accepts_ranges else None
    is_strong = is_strongly_typed(destination.target, options) if model.quantized else None
    inputs = LayersInputs(model, fixed, is_strong, "dla_core" in options)
    done = context.run(inputs, f"layers {destination.declared.name}")
    graph_info = done.result.graph_info
    if model.quantized and "dla_core" not in options:  # a DLA has no FP32 to retreat to
        graph_info = suit_target(context, graph_info, destination)
    return Model.of(done, done.result.outline) if done.result.outline else model, graph_info
