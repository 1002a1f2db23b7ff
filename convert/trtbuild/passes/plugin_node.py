"""Replaces all that lies between some tensors with one plugin node."""

import onnx
import onnx_graphsurgeon as gs

from ..board.base.text import did_you_mean
from ..graph import types
from ..graph.ops import Ops
from ..recipe.document import Location
from ..recipe.graph import Pass
from ..recipe.mistake import Mistake

_DOMAIN = "trt.plugins"


def replace_with_plugin(graph: gs.Graph, wanted: Pass, where: Location) -> None:
    types.infer(graph)  # the last chance: nothing can be inferred through a plugin
    tensors = graph.tensors()
    for name in [*wanted.inputs, *wanted.outputs]:
        if name not in tensors:
            raise Mistake(where, f"there is no tensor '{name}'{did_you_mean(name, tensors)}")
    if stray := _other_sources(graph, wanted):
        raise Mistake(
            where, f"the subgraph also depends on the input '{stray}'; list a tensor on that path in `inputs`"
        )
    ops = Ops(graph)
    for name in wanted.outputs:
        for producer in list(tensors[name].inputs):
            producer.outputs = [gs.Variable(ops.name(name)) if y.name == name else y for y in producer.outputs]
    attributes = {**wanted.attributes, "plugin_version": wanted.version}
    inputs, outputs = ([tensors[name] for name in names] for names in (wanted.inputs, wanted.outputs))
    graph.nodes.append(
        gs.Node(wanted.plugin, ops.name(str(wanted.plugin)), attributes, inputs, outputs, domain=_DOMAIN)
    )
    domains = list(graph.import_domains or [onnx.helper.make_opsetid("", graph.opset)])
    if all(each.domain != _DOMAIN for each in domains):
        graph.import_domains = [*domains, onnx.helper.make_opsetid(_DOMAIN, 1)]
    graph.cleanup().toposort()


def _other_sources(graph: gs.Graph, wanted: Pass) -> str | None:
    """An input of the model that reaches the outputs without passing through the plugin's inputs."""
    tensors = graph.tensors()
    seen = set(wanted.inputs)
    waiting = list(wanted.outputs)
    while waiting:
        tensor = tensors[waiting.pop()]
        if tensor.name not in seen:
            seen.add(tensor.name)
            if any(tensor is x for x in graph.inputs):
                return str(tensor.name)
            waiting += [x.name for node in tensor.inputs if node.op != "Shape" for x in node.inputs if x.name]
    return None
