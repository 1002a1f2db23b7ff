"""What a target cannot take in a model as a whole: its inputs and outputs, its precision, and its profiles."""

import math
from collections.abc import Iterator

import onnx
import onnx_graphsurgeon as gs

from ..board.base.versions import parts
from ..board.targets import Target
from ..graph import files, types
from ..passes.camera import is_frame
from ..passes.rewriting import name_of
from ..recipe.profiles import Profiles, profile_points
from .obstacles import Obstacle
from .releases import NEVER, Parser
from .type_limits import INTERFACE_TYPES

_BOARDS = {"5.3": "Jetson Nano", "6.2": "Jetson TX2"}


def type_obstacles(graph: gs.Graph, parser: Parser) -> Iterator[Obstacle]:
    for section, tensors in (("inputs", graph.inputs), ("outputs", graph.outputs)):
        for tensor in tensors:
            name = types.type_name(tensor)
            first, instead = INTERFACE_TYPES.get(name, (NEVER, "float32"))
            if name and parser.release < first:
                fix = f'retype it: `{section}: {{"{tensor.name}": {{dtype: {instead}}}}}`'
                if name == "uint8" and section == "inputs" and is_frame(graph, tensor.name):
                    fix = "for a `camera`, set `plugin: true` in it and list our library in `plugins`; else " + fix
                where = f"{section[:-1]} '{tensor.name}'"
                yield Obstacle(where, f"{name} is not supported", fix, parser.who_takes(first))


def precision_obstacles(target: Target, precision: str) -> Iterator[Obstacle]:
    firsts = {"int8": ("6.1", (8, 0)), "bf16": ("8.0", (10, 0)), "fp8": ("8.9", (10, 0))}
    first_gpu, first_release = firsts.get(precision, ("0", (0, 0)))
    lacking = [
        gpu
        for gpu in target.compute_capabilities
        if parts(gpu) < parts(first_gpu) or (precision, gpu) == ("int8", "6.2")
    ]
    if lacking:
        gpus = ", ".join(f"{gpu} ({_BOARDS[gpu]})" if gpu in _BOARDS else gpu for gpu in lacking)
        fix = "use `precision: fp16`"
        if len(lacking) < len(target.compute_capabilities):
            fix += f", or remove {', '.join(lacking)} from the target's `compute_capabilities`"
        yield Obstacle("precision", f"compute capability {gpus} has no {precision}", fix)
    if Parser.of(target).release < first_release:
        yield Obstacle(
            "precision", f"{precision} needs TensorRT {first_release[0]} or later", "choose another precision"
        )


def shape_obstacles(graph: gs.Graph, profiles: Profiles) -> Iterator[Obstacle]:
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
                yield Obstacle(f"node '{name_of(node)}'", f"cannot reshape {before} to {after} at {where}", fix)
                return
