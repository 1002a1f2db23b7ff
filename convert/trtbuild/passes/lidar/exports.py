"""Finds a pillar network's encoder and backbone, in either form that such networks are exported in."""

import re
from typing import NamedTuple

import onnx_graphsurgeon as gs

from ...board.base.errors import UsageError
from ...board.base.text import some
from ...graph.ops import OPSET
from ...graph.walk import all_nodes, all_tensors
from ...recipe.lidar import SPARSE
from ...recipe.mistake import Mistake
from ..opset import convert_opset

SCATTER = "PPScatterPlugin"

_SPARSE_OPERATOR = re.compile("Sparse.*Conv|SubMConv|spconv|IndiceConv|IndicePairs|ImplicitGemm", re.IGNORECASE)
_FORMS = (
    f"NVIDIA's export, with its {SCATTER}; or a backbone that takes [1, C, Y, X], "
    "with the encoder of pillars [P, M, F] in `source.encoder`"
)


class Parts(NamedTuple):
    """Of one graph, in which nothing makes `pillars` or `canvas` yet."""

    pillars: gs.Variable  # (P, M, F)
    encoded: gs.Variable  # (P, C), perhaps with further axes of 1
    canvas: gs.Variable  # (1, C, Y, X)
    grid: list[int | str]  # the canvas's X and Y


def refuse_sparse_convolution(graph: gs.Graph) -> None:
    found = {node.op for node in all_nodes(graph) if _SPARSE_OPERATOR.search(f"{node.domain}.{node.op}")}
    if found:
        raise UsageError(
            "the model uses sparse convolution, which is not supported",
            [("operators", some(sorted(found))), ("cause", SPARSE)],
            "train the detector with a pillar encoder",
        )


def split_at_scatter(graph: gs.Graph) -> Parts:
    """NVIDIA's single file. Its plugin goes, and with it the inputs that only the plugin reads."""
    scatters = [node for node in graph.nodes if node.op == SCATTER]
    pillars = [x for x in graph.inputs if len(x.shape or ()) == 3]
    if len(scatters) != 1 or len(pillars) != 1:
        raise Mistake(("lidar",), f"needs {_FORMS}. This model takes {_shown(graph)}")
    (scatter,) = scatters
    parts = Parts(pillars[0], scatter.inputs[0], scatter.outputs[0], _dense_grid(scatter))
    scatter.inputs.clear()
    scatter.outputs.clear()
    graph.nodes = [node for node in graph.nodes if node is not scatter]
    for node in graph.nodes:
        if isinstance(node.attrs.get("keepdims"), list):  # NVIDIA's script writes that, and only TensorRT takes it
            node.attrs["keepdims"] = 0
    return parts


def join_encoder(graph: gs.Graph, encoder: gs.Graph) -> Parts:
    """Autoware's two files. The encoder's nodes move into `graph`."""
    if [len(x.shape or ()) for x in encoder.inputs] != [3] or len(encoder.outputs) != 1:
        message = f"must take pillars [P, M, F] alone and give one output. This takes {_shown(encoder)}"
        raise Mistake(("source", "encoder"), message)
    if [len(x.shape or ()) for x in graph.inputs] != [4]:
        message = f"with `encoder`, this is the backbone, which takes [1, C, Y, X] alone. This takes {_shown(graph)}"
        raise Mistake(("source", "model"), message)
    opset = max(graph.opset, encoder.opset)
    for each in (graph, encoder):
        if each.opset < opset and (cause := convert_opset(each, opset)):
            message = f"has opset {encoder.opset}, and the backbone has {graph.opset} ({cause})"
            raise Mistake(("source", "encoder"), f"{message}; export both with one opset, such as {OPSET}")
    for named in [*all_tensors(encoder).values(), *all_nodes(encoder)]:
        named.name = named.name and f"encoder/{named.name}"
    graph.nodes = [*encoder.nodes, *graph.nodes]
    canvas = graph.inputs[0]
    return Parts(encoder.inputs[0], encoder.outputs[0], canvas, [canvas.shape[3], canvas.shape[2]])


def _dense_grid(scatter: gs.Node) -> list[int | str]:
    stated = scatter.attrs.get("dense_shape", ())
    sizes = list(stated.values if isinstance(stated, gs.Constant) else stated)
    return [int(sizes[1]), int(sizes[0])] if len(sizes) == 2 else ["X", "Y"]


def _shown(graph: gs.Graph) -> str:
    return ", ".join(f"'{x.name}' [{', '.join(map(str, x.shape or ()))}]" for x in graph.inputs)
