"""Adds a plugin's node to a graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import onnx_graphsurgeon as gs
from numpy.typing import DTypeLike, NDArray

from ..board.base.errors import UsageError

DOMAIN = "build_engine"
VERSION = "1"
MAX_SIDE = 16384
MAX_ANCHORS = 64
MAX_ROWS = 65536

Array = NDArray[Any]
Attributes = Mapping[str, Any]


def add_node(
    graph: gs.Graph,
    op: str,
    inputs: Sequence[gs.Tensor],
    attributes: Attributes,
    outputs: Mapping[str, tuple[DTypeLike, Sequence[int | str]]],
) -> list[gs.Variable]:
    """`outputs` gives each one's type and its shape after the batch, since ONNX cannot infer them for a plugin."""
    taken = graph.tensors().keys() & outputs.keys()
    if taken:
        raise UsageError(f"the model already has a tensor named '{min(taken)}'", fix="rename it in the model")
    batch = inputs[0].shape[0] if inputs[0].shape else "batch"
    made = [gs.Variable(name, dtype, [batch, *shape]) for name, (dtype, shape) in outputs.items()]
    attrs = {**attributes, "plugin_version": VERSION}
    graph.nodes.append(gs.Node(op, f"{op}_{made[0].name}", attrs, list(inputs), made, domain=DOMAIN))
    imports = list(graph.import_domains or [onnx.helper.make_opsetid("", graph.opset)])
    if all(each.domain != DOMAIN for each in imports):
        graph.import_domains = [*imports, onnx.helper.make_opsetid(DOMAIN, 1)]
    return made


def within(op: str, **limits: tuple[float, float, float]) -> None:
    """Each is (value, lowest, highest). The library has the same limits, but can only print its refusal."""
    for name, (value, low, high) in limits.items():
        if not low <= value <= high:
            raise UsageError(f"{name} is {value}, and the plugin {op} takes {low} to {high}", fix=f"change {name}")
