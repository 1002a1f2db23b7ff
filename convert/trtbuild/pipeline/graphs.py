"""Applies the recipe's last passes. Imported only when a stage really runs, since ONNX takes long to import."""

import functools
from collections.abc import Iterator, Mapping

import numpy as np
import onnx_graphsurgeon as gs
from numpy.typing import DTypeLike

from ..board.base.errors import Error
from ..board.base.text import did_you_mean
from ..checks.samples import Feed, Samples
from ..graph import files
from ..graph.ranges import measure_ranges
from ..graph.session import CannotRun
from ..heads.detect import add_detection
from ..heads.detect_plugin import add_detection_plugin
from ..passes.camera import add_camera, boxes_to_frame
from ..passes.convolutions import rewrite_convolutions
from ..passes.fp16 import convert_to_fp16, matching_nodes
from ..passes.lift_constants import lift_constants
from ..passes.opset import convert_opset
from ..passes.plugin_node import replace_with_plugin
from ..quantize import calibration
from ..quantize import pairs as quantize
from ..store.cache import Json
from .context import Context
from .plan import Plan

_SEEDED = 2
_DETECT_OPSET = 11


def reference_graph(context: Context, plan: Plan) -> gs.Graph:
    """What the engine must agree with: FP32, and plain operators where the recipe puts a plugin in their place."""
    return _complete(context, plan, _load(context, plan), np.float32, plugins=False)


def final_graph(
    context: Context, plan: Plan, limits: Mapping[str, float], *, replace: bool = True
) -> tuple[gs.Graph, Json]:
    """`limits` are the calibration's. Without `replace`, subgraphs stay, as the CPU cannot run a user's plugin."""
    recipe, graph = context.recipe, _load(context, plan)
    decisions: Json = {}
    for index, pattern in enumerate(recipe.keep_fp32):
        if not matching_nodes(graph, pattern):
            names = [name for node in graph.nodes for name in (node.name, node.op)]
            raise context.loaded.mistake(
                ("keep_fp32", index), f"'{pattern}' matches no node{did_you_mean(pattern, names)}"
            )
    for index, step in enumerate(recipe.passes):
        if step.plugin and replace:
            replace_with_plugin(graph, step, functools.partial(context.loaded.mistake, ("passes", index)))
    if recipe.precision == "fp16":
        decisions["kept_fp32"] = convert_to_fp16(graph, recipe.keep_fp32, _ranges(context, plan))
    elif recipe.precision != "fp32":
        nodes = quantize.quantizable(graph, recipe.precision, recipe.keep_fp32)
        if not nodes:
            message = f"no Conv, Gemm or MatMul with FP32 weights is left to run in {recipe.precision}; choose fp16"
            raise context.loaded.mistake(("precision",), message)
        quantize.quantize(graph, nodes, recipe.precision, limits)
        decisions["quantized_nodes"] = len(nodes)
    rewrite_convolutions(graph, context.rewrites)
    return _complete(
        context, plan, graph, np.float16 if recipe.precision == "fp16" else np.float32, plugins=True
    ), decisions


def measure_limits(context: Context, plan: Plan, samples: Samples, method: str) -> dict[str, float]:
    graph = reference_graph(context, plan)
    names = list(dict.fromkeys(node.inputs[0].name for node in quantize.quantizable(graph, "int8", [])))

    def feeds() -> Iterator[Feed]:
        for sample in samples.stream(plan.usual_shapes, 0):
            context.progress(sample.name)
            yield samples.alone(sample)

    return calibration.calibrate(graph, names, feeds(), method)


def _load(context: Context, plan: Plan) -> gs.Graph:
    recipe, graph = context.recipe, files.load(plan.model.path)
    needed = max(quantize.FIRST_OPSET.get(recipe.precision, 0), _DETECT_OPSET if recipe.detect or recipe.camera else 0)
    if graph.opset < needed and (cause := convert_opset(graph, needed)):
        raise Error(
            f"the recipe needs opset {needed}, and the model cannot be brought there from {graph.opset}",
            [("cause", cause)],
            f"export it with opset {needed} or later",
        )
    if recipe.precision != "fp32":
        lift_constants(graph)
    return graph


def _complete(context: Context, plan: Plan, graph: gs.Graph, front_end: DTypeLike, *, plugins: bool) -> gs.Graph:
    detect, detector, camera = context.recipe.detect, plan.export.facts.detector, plan.samples.camera
    if detect and detector:
        (add_detection_plugin if detect.plugin and plugins else add_detection)(graph, detector, detect)
    if camera:
        placement = add_camera(graph, camera, plan.samples.image, front_end)
        if detect:
            boxes_to_frame(graph, placement)
    return graph.cleanup().toposort()


def _ranges(context: Context, plan: Plan) -> dict[str, float]:
    context.progress("looking for values that overflow FP16")
    samples = plan.samples.open()
    try:
        return measure_ranges(
            reference_graph(context, plan), map(samples.alone, samples.stream(plan.usual_shapes, _SEEDED))
        )
    except CannotRun:
        if "parity" not in context.recipe.checks.skip:
            raise
        context.journal.warn("the model does not run on the CPU, so values that overflow FP16 were not looked for")
        return {}
