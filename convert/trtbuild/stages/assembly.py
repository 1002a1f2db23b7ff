"""Puts together the two graphs that several stages need: the edited one in FP32, and the one that TensorRT gets."""

import itertools

import numpy as np
import onnx_graphsurgeon as gs
from numpy.typing import DTypeLike

from ..board.base.errors import Error
from ..board.base.json_types import Json
from ..checks.points import batches_at
from ..graph import files
from ..graph.ranges import measure_ranges
from ..graph.session import CannotRun
from ..passes.camera import add_camera
from ..passes.fp16 import convert_to_bf16, convert_to_fp16
from ..passes.lift_constants import lift_constants
from ..passes.opset import convert_opset
from ..passes.plugin_node import replace_with_plugin
from ..quantize.grid import FIRST_OPSET
from ..quantize.layers import Shapes, measure_shapes
from ..store.journal import warn
from .graph import GraphInputs
from .network import Network
from .precision import add_pairs, kept_nodes, own_pairs

_SEEDED = 2
_DECODING_OPSET = 11


def fp32_graph(network: Network) -> gs.Graph:
    """With plain operators where the recipe puts a plugin. Answers are judged against `open_reference`, not this."""
    return complete(network, load_model(network), np.float32, plugins=False)


def final_graph(inputs: GraphInputs, ranges: dict[str, float] | None = None) -> tuple[gs.Graph, Json]:
    """The graph, and what the passes decided. `ranges` spares calling `fp16_ranges` again."""
    graph = load_model(inputs.network)
    is_half = inputs.floats == "fp16"
    kept = kept_nodes(graph, inputs.keep_fp32, inputs.keep_fp16)
    decisions: Json = {}
    for index, step in inputs.passes.items():
        replace_with_plugin(graph, step, ("passes", index))
    if inputs.quantization:
        decisions = add_pairs(graph, inputs.quantization, kept)
    elif inputs.network.model.quantized:
        decisions = own_pairs(graph, _shapes(inputs))
    if is_half:
        ranges = fp16_ranges(inputs) if ranges is None else ranges
        decisions["kept_fp32"] = convert_to_fp16(graph, inputs.keep_fp32, ranges)
    elif inputs.floats == "bf16":
        convert_to_bf16(graph, inputs.keep_fp32)
    return complete(inputs.network, graph, np.float16 if is_half else np.float32, plugins=True), decisions


def load_model(network: Network) -> gs.Graph:
    """With nothing around it yet."""
    graph = files.load(network.model.path)
    first = 0 if network.model.quantized else FIRST_OPSET.get(network.precision, 0)
    needed = max(first, _DECODING_OPSET if network.decodes or network.camera else 0)
    if graph.opset < needed and (cause := convert_opset(graph, needed)):
        raise Error(
            f"the recipe needs opset {needed}, and the model cannot be brought there from {graph.opset}",
            [("cause", cause)],
            f"export it with opset {needed} or later",
        )
    if network.precision != "fp32":
        lift_constants(graph)
    return graph


def complete(network: Network, graph: gs.Graph, front_end: DTypeLike, *, plugins: bool) -> gs.Graph:
    """Puts `camera` and the decoding around the model."""
    if network.decodes or network.camera:
        graph.metadata = {}  # it describes tensors that the graph no longer has at its ends
    if network.decodes:
        network.task.add_decoding(graph, (*network.other_outputs, *(network.state or {}).values()), plugins=plugins)
    if network.camera:
        add_camera(graph, network.camera, network.image, front_end)
        if network.decodes:
            network.task.results_to_frame(graph)
    return graph.cleanup().toposort()


def _shapes(inputs: GraphInputs) -> Shapes | None:
    assert inputs.samples
    try:
        return measure_shapes(fp32_graph(inputs.network), next(inputs.samples.feeds(1)))
    except CannotRun:
        return None


def fp16_ranges(inputs: GraphInputs) -> dict[str, float]:
    if inputs.quantization:
        return inputs.quantization.ranges
    assert inputs.samples
    samples = inputs.samples.open()
    others = (batch.feed for shapes in inputs.other_shapes for batch in batches_at(samples, "", shapes))
    try:
        return measure_ranges(fp32_graph(inputs.network), itertools.chain(inputs.samples.feeds(_SEEDED), others))
    except CannotRun:
        if inputs.must_run:
            raise
        warn("the model does not run on the CPU, so values that overflow FP16 were not looked for")
        return {}
