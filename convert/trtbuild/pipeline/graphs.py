"""Applies the recipe's passes. Imported only when a stage really runs, since ONNX takes long to import."""

import onnx_graphsurgeon as gs

from ..board.text import did_you_mean
from ..graph import files
from ..graph.ranges import measure_ranges
from ..graph.session import CannotRun
from ..passes.detect import add_detection
from ..passes.fp16 import convert_to_fp16, matching_nodes
from .cache import Json
from .context import Context
from .plan import Plan

_SEEDED = 2


def reference_graph(context: Context, plan: Plan) -> gs.Graph:
    """The final graph, but in FP32."""
    return _with_detection(context, plan, files.load(plan.model.path))


def final_graph(context: Context, plan: Plan) -> tuple[gs.Graph, Json]:
    graph = files.load(plan.model.path)
    decisions = {}
    for index, pattern in enumerate(context.recipe.keep_fp32):
        if not matching_nodes(graph, pattern):
            names = [name for node in graph.nodes for name in (node.name, node.op)]
            raise context.loaded.mistake(
                ("keep_fp32", index), f"'{pattern}' matches no node{did_you_mean(pattern, names)}"
            )
    if context.recipe.precision == "fp16":
        decisions["kept_fp32"] = convert_to_fp16(graph, context.recipe.keep_fp32, _ranges(context, plan))
    return _with_detection(context, plan, graph), decisions


def _with_detection(context: Context, plan: Plan, graph: gs.Graph) -> gs.Graph:
    if context.recipe.detect and plan.export.facts.detector:
        add_detection(graph, plan.export.facts.detector, context.recipe.detect)
    return graph


def _ranges(context: Context, plan: Plan) -> dict[str, float]:
    context.progress("looking for values that overflow FP16")
    samples = plan.samples.open()
    try:
        return measure_ranges(
            files.load(plan.model.path), map(samples.alone, samples.stream(plan.usual_shapes, _SEEDED))
        )
    except CannotRun:
        if "parity" not in context.recipe.checks.skip:
            raise
        context.journal.warn("the model does not run on the CPU, so values that overflow FP16 were not looked for")
        return {}
