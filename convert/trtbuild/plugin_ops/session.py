"""Runs a model that holds plugins' nodes on the CPU: NumPy for those that we know, ONNX Runtime for the rest."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import onnx
import onnxruntime

from ..board.base.errors import UnavailableError
from ..board.toolchain.loading import Creator
from . import camera, crop_and_resize, efficient_nms, proposal, voxelize, yolo_detect
from .library import creator_of, needed_creators
from .nodes import VERSION, Array, Attributes

REFERENCES: dict[Creator, Callable[[Sequence[Array], Attributes], list[Array]]] = {
    Creator(module.OP, VERSION): module.reference
    for module in (camera, crop_and_resize, efficient_nms, proposal, voxelize, yolo_detect)
}


class ReferenceSession:
    """Has the `run` of ONNX Runtime's InferenceSession. Raises UnavailableError for a plugin that is not ours."""

    def __init__(self, model: onnx.ModelProto | str | os.PathLike[str], options: Any = None) -> None:
        self._model = model if isinstance(model, onnx.ModelProto) else onnx.load(os.fspath(model))
        self._options = options
        graph = self._model.graph
        foreign = [creator for creator in needed_creators(self._model) if creator not in REFERENCES]
        if foreign:
            raise UnavailableError(
                f"the plugin {foreign[0]} has no reference, so the model cannot run on the CPU",
                fix="check the engine on a GPU",
            )
        self.output_names = [value.name for value in graph.output]
        self._weights = {tensor.name: tensor for tensor in graph.initializer}
        runs = itertools.groupby(graph.node, lambda node: creator_of(node) in REFERENCES)
        self._stages = [(is_plugin, list(nodes)) for is_plugin, nodes in runs]
        self._sessions: dict[int, Any] = {}

    def run(self, output_names: Sequence[str] | None, feeds: Mapping[str, Array]) -> list[Array]:
        values = dict(feeds)

        def value(name: str) -> Array:
            return values[name] if name in values else onnx.numpy_helper.to_array(self._weights[name])

        for index, (is_plugin, nodes) in enumerate(self._stages):
            if is_plugin:
                for node in nodes:
                    results = REFERENCES[creator_of(node)]([value(name) for name in node.input], attributes_of(node))
                    values.update(zip(node.output, results, strict=True))
                continue
            if index not in self._sessions:
                self._sessions[index] = self._session(index, values)
            if session := self._sessions[index]:
                results = session.run(None, {each.name: values[each.name] for each in session.get_inputs()})
                values.update(zip((each.name for each in session.get_outputs()), results, strict=True))
        return [value(name) for name in output_names or self.output_names]

    def _session(self, index: int, values: Mapping[str, Array]) -> Any:
        """Made at first use, when the types of the tensors that enter the stage are known."""
        nodes = self._stages[index][1]
        read = _read_by(nodes)
        wanted = _read_by(node for _, later in self._stages[index + 1 :] for node in later) | set(self.output_names)
        outputs = [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output if name in wanted]
        if not outputs:
            return None
        inputs = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(values[name].dtype), [None] * values[name].ndim
            )
            for name in sorted(read & values.keys())
        ]
        weights = [self._weights[name] for name in sorted(read & self._weights.keys() - values.keys())]
        part = onnx.helper.make_model(
            onnx.helper.make_graph(nodes, f"stage {index}", inputs, outputs, weights),
            opset_imports=self._model.opset_import,
            functions=self._model.functions,
            ir_version=self._model.ir_version,
        )
        return onnxruntime.InferenceSession(part.SerializeToString(), self._options, ["CPUExecutionProvider"])


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    values = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def _read_by(nodes: Iterable[onnx.NodeProto]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        names.update(name for name in node.input if name)
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                names |= _read_by(inner.node) | {value.name for value in inner.output}
    return names
