"""Moves a graph to another opset with ONNX's own converter."""

import onnx
import onnx_graphsurgeon as gs

from ..graph import constants, types

_FIRST_IR_VERSION = {19: 9, 21: 10, 23: 11}


def convert_opset(graph: gs.Graph, opset: int) -> str | None:
    """Returns why it could not, and then leaves the graph as it was."""
    types.infer(graph)
    with constants.as_inputs(graph):
        try:
            model = onnx.version_converter.convert_version(gs.export_onnx(graph, do_type_check=False), opset)
            onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
            for node in model.graph.node:  # it passes some nodes on with attributes that the opset does not have
                _check_node(node, opset, model.ir_version)
        except (RuntimeError, onnx.version_converter.ConvertError, *types.INVALID) as error:
            return str(error).strip().rpartition("failed: ")[2].split("\n")[0]
        converted = gs.import_onnx(model)
        graph.nodes, graph.inputs, graph.outputs = converted.nodes, converted.inputs, converted.outputs
        graph.opset, graph.import_domains = opset, converted.import_domains
    graph.ir_version = max([graph.ir_version or 0, *(ir for first, ir in _FIRST_IR_VERSION.items() if opset >= first)])
    return None


def _check_node(node: onnx.NodeProto, opset: int, ir_version: int) -> None:
    if onnx.defs.has(node.op_type) and not node.domain and not any(a.HasField("g") for a in node.attribute):
        context = onnx.checker.C.CheckerContext()
        context.ir_version, context.opset_imports = ir_version, {"": opset}
        onnx.checker.check_node(node, context)
