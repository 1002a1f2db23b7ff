"""Puts a function's body in the place of its call: the model's own functions, and those that define ONNX operators."""

from typing import Any

import onnx
import onnx.inliner
import onnx_graphsurgeon as gs

from ..board.base.errors import UsageError
from ..graph import constants, files, types
from ..graph.ops import Ops
from ..graph.walk import all_nodes, all_tensors, make_names_unique
from .lift_constants import lift_constants
from .rewriting import Results, as_type, dtype_of, require, substitute

_DOMAIN = "expanded"


def inline_functions(graph: gs.Graph) -> bool:
    """Returns whether the model had any. No other pass looks into them."""
    if not graph.functions:
        return False
    with constants.as_inputs(graph):
        try:
            model = onnx.inliner.inline_local_functions(files.to_skeleton(graph)[0], convert_version=True)
        except (RuntimeError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            cause = [("cause", str(error).strip())]
            raise UsageError("the model's functions cannot be inlined", cause, "export it without them") from error
        inlined = gs.import_onnx(model)
        graph.nodes = inlined.nodes
        graph.inputs = inlined.inputs
        graph.outputs = inlined.outputs
        graph.functions = []
        graph.import_domains = inlined.import_domains
        make_names_unique(graph)
    return True


def expand(ops: Ops, node: gs.Node) -> Results:
    """The rewrite that ONNX itself gives for an operator."""
    body = gs.import_onnx(onnx.inliner.inline_local_functions(_call(node, ops.graph.opset)))
    lift_constants(body)
    types.infer(body)
    make_names_unique(body)
    for tensor in all_tensors(body).values():
        tensor.name = ops.name("value")
    for each in all_nodes(body):
        each.name = ops.name(each.op)
    for formal, actual in zip(body.inputs, (x for x in node.inputs if x.name), strict=True):
        substitute(formal, actual)
    ops.graph.nodes += body.nodes
    results = iter(body.outputs)
    pairs = ((next(results) if y.name else y, y) for y in node.outputs)
    return [
        as_type(ops, new, dtype_of(old)) if types.type_name(new) and types.type_name(old) else new for new, old in pairs
    ]


def _call(node: gs.Node, opset: int) -> onnx.ModelProto:
    require(not node.domain and onnx.defs.has(node.op, opset) and not any(node.subgraphs()))
    schema: Any = onnx.defs.get_schema(node.op, opset)  # its stubs lack the functions
    helper = onnx.helper
    inputs = [f"input{index}" if x.name else "" for index, x in enumerate(node.inputs)]
    outputs = [f"output{index}" if y.name else "" for index, y in enumerate(node.outputs)]
    call = helper.make_node(node.op, inputs, outputs, **node.attrs)
    call.attribute.extend(
        a.default_value for n, a in schema.attributes.items() if n not in node.attrs and a.default_value.name
    )
    kinds = [
        helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype_of(x)), x.shape)
        if x.name
        else onnx.TypeProto()
        for x in node.inputs
    ]
    if versions := [version for version in schema.function_opset_versions if version <= opset]:
        text = schema.get_function_with_opset_version(max(versions))
    else:
        versions = [version for version in schema.context_dependent_function_opset_versions if version <= opset]
        require(versions)
        described = call.SerializeToString(), [kind.SerializeToString() for kind in kinds]
        text = schema.get_context_dependent_function_with_opset_version(max(versions), *described)
    function = onnx.FunctionProto.FromString(text)
    require(function.node)
    function.name = node.op
    function.domain = _DOMAIN
    call.domain = _DOMAIN
    imports = [helper.make_opsetid("", opset), helper.make_opsetid(_DOMAIN, 1)]
    del function.opset_import[:]
    function.opset_import.append(imports[0])
    declared = [helper.make_value_info(name, kind) for name, kind in zip(inputs, kinds, strict=True) if name]
    graph = helper.make_graph([call], "call", declared, [onnx.ValueInfoProto(name=name) for name in outputs if name])
    return helper.make_model(graph, functions=[function], opset_imports=imports)
