"""Finds all that a target's TensorRT cannot take, by node, before any long build.

The tables come from the operators that each release branch of NVIDIA's ONNX parser registers. What they leave open
is left to that parser.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from ..board.base.trt import RTX
from ..board.base.versions import parts
from ..board.targets import Target
from ..graph import constants, files, types
from ..recipe.profiles import Profiles, profile_points

Version = tuple[int, ...]

_NEWEST: Version = (99,)
_NEVER: Version = (100,)
_ADDED_IN: dict[Version, str] = {
    (6, 0): "LSTM PRelu Resize",
    (7, 0): "And ConstantOfShape Equal Erf Expand GRU GlobalLpPool Greater Less Loop Not Or RNN Range Scan Tile Where",
    (7, 1): "If",
    (7, 2): "Celu CumSum EyeLike GatherElements GreaterOrEqual LessOrEqual LpNormalization LpPool ReverseSequence",
    (8, 0): "DequantizeLinear NonMaxSuppression QuantizeLinear",
    (8, 2): "Einsum GatherND IsNaN Round Scatter ScatterElements ScatterND Sign",
    (8, 4): "HardSwish Shrink Xor",
    (8, 5): "GridSample MeanVarianceNormalization Mod NonZero OneHot RandomNormal RandomNormalLike RoiAlign Trilu",
    (8, 6): "GroupNormalization IsInf LayerNormalization",
    (10, 0): "CastLike Gelu Hardmax Mish",
    (10, 1): "DeformConv",
    (10, 2): """Attention BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Col2Im DFT HammingWindow
        HannWindow RMSNormalization RotaryEmbedding STFT Swish TensorScatter""",  # or later
    _NEVER: """AffineGrid Bernoulli CenterCropPad Compress ConcatFromSequence ConvInteger Det DynamicQuantizeLinear
        MatMulInteger MaxRoiPool MaxUnpool Multinomial Optional OptionalGetElement OptionalHasElement QLinearConv
        QLinearMatMul SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap
        SplitToSequence StringConcat StringNormalizer StringSplit TfIdfVectorizer Unique""",
}
_FIRST = {op: version for version, names in _ADDED_IN.items() for op in names.split()}
_NOT_IN_RTX = ("DeformConv", "NonMaxSuppression", "NonZero")
_HIGHEST_OPSET: dict[Version, int] = {
    (5, 0): 9,
    (6, 0): 10,
    (7, 0): 11,
    (7, 2): 13,
    (8, 4): 17,
    (10, 0): 20,
    (10, 15): 24,
}
_INPUT_TYPES: dict[str, tuple[Version, str]] = {
    "uint8": ((8, 5), "float32"),
    "bfloat16": ((9, 0), "float32"),
    **dict.fromkeys(("int16", "uint16", "uint32", "uint64"), (_NEVER, "int32")),
    "float64": (_NEVER, "float32"),
}
_FIXES = {"NonMaxSuppression": "add `fixed_nms` to `passes`, or cut before it with `outputs`"}
_MOST_IN_TOPK = 3840


@dataclass(frozen=True)
class Obstacle:
    where: str
    problem: str
    fix: str


def release(target: Target) -> Version:
    """TensorRT-RTX, and a target that states no version, are held only to what the newest TensorRT lacks."""
    return _NEWEST if target.flavor == RTX or not target.tensorrt else (*parts(target.tensorrt), 99)[:2]


def lacks(target: Target, op: str) -> bool:
    return release(target) < _FIRST.get(op, ()) or (target.flavor == RTX and op in _NOT_IN_RTX)


def highest_opset(target: Target) -> int:
    return max((opset for first, opset in _HIGHEST_OPSET.items() if release(target) >= first), default=9)


def all_nodes(graph: gs.Graph) -> Iterator[gs.Node]:
    for node in graph.nodes:
        yield node
        for inner in node.subgraphs():
            yield from all_nodes(inner)


def find_obstacles(graph: gs.Graph, target: Target, profiles: Profiles, precision: str) -> list[Obstacle]:
    found = [*_operators(graph, target), *_types(graph, target), *_precision(target, precision)]
    return [*found, *_shapes(graph, profiles)]


def _node(node: gs.Node) -> str:
    return f"node '{node.name or node.outputs[0].name}'"


def _operators(graph: gs.Graph, target: Target) -> Iterator[Obstacle]:
    for node in all_nodes(graph):
        if lacks(target, node.op):
            first = _FIRST.get(node.op, _NEVER)
            since = f"; it needs TensorRT {first[0]}.{first[1]} or later" if release(target) < first < _NEVER else ""
            fix = _FIXES.get(
                node.op, "export the model without it, cut it off with `outputs`, or replace it in `passes`"
            )
            yield Obstacle(_node(node), f"{node.op} is not supported{since}", fix)
        if node.op == "TopK" and isinstance(node.inputs[-1], gs.Constant):
            count = int(constants.peek(node.inputs[-1]).max())
            if count > _MOST_IN_TOPK:
                yield Obstacle(_node(node), f"TopK takes {count}, and the limit is {_MOST_IN_TOPK}", "lower K")


def _types(graph: gs.Graph, target: Target) -> Iterator[Obstacle]:
    for section, tensors in (("inputs", graph.inputs), ("outputs", graph.outputs)):
        for tensor in tensors:
            name = np.dtype(tensor.dtype).name if constants.is_plain(tensor.dtype) else str(tensor.dtype)
            first, instead = _INPUT_TYPES.get(name, ((), ""))
            if release(target) < first:
                fix = f'retype it: `{section}: {{"{tensor.name}": {{dtype: {instead}}}}}`'
                if tensor.name == "frame" and name == "uint8":
                    fix = "for a `camera`, set `plugin: true` in it and list our library in `plugins`; else " + fix
                yield Obstacle(f"{section[:-1]} '{tensor.name}'", f"{name} is not supported", fix)


def _precision(target: Target, precision: str) -> Iterator[Obstacle]:
    first_gpu, first_release = {"int8": ("6.1", (8, 0)), "fp8": ("8.9", (10, 0))}.get(precision, ("0", (0, 0)))
    old = [
        gpu
        for gpu in target.compute_capabilities
        if parts(gpu) < parts(first_gpu) or (precision, gpu) == ("int8", "6.2")
    ]
    if old:
        fix = f"choose another precision, or list only GPUs from {first_gpu} on in the target's `compute_capabilities`"
        yield Obstacle("precision", f"compute capability {', '.join(old)} has no {precision}", fix)
    if release(target) < first_release:
        yield Obstacle(
            "precision", f"{precision} needs TensorRT {first_release[0]} or later", "choose another precision"
        )


def _shapes(graph: gs.Graph, profiles: Profiles) -> Iterator[Obstacle]:
    """TensorRT itself only warns of a Reshape that fits some of a profile's shapes."""
    model = types.hollow(files.to_skeleton(graph)[0])
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for where, shapes in profile_points(profiles):
        for value in model.graph.input:
            if value.name in shapes:
                value.CopyFrom(
                    onnx.helper.make_tensor_value_info(value.name, value.type.tensor_type.elem_type, shapes[value.name])
                )
        inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        known = {
            value.name: [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
            for value in [*inferred.input, *inferred.value_info, *inferred.output]
            if value.type.tensor_type.HasField("shape") and all(d.dim_value for d in value.type.tensor_type.shape.dim)
        }
        for node in graph.nodes:
            before, after = (known.get(tensors[0].name) if tensors else None for tensors in (node.inputs, node.outputs))
            if node.op == "Reshape" and before and after and math.prod(before) != math.prod(after):
                fix = "if a batch size is baked into it, add `free_batch` to `passes`; else narrow the profile"
                yield Obstacle(_node(node), f"cannot reshape {before} to {after} at {where}", fix)
                return
