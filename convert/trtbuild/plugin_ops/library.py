"""Where our plugin library's sources are, and which plugins a model needs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx

from ..board.base.errors import UnavailableError
from ..board.toolchain.loading import Creator

_HERE = Path(__file__).resolve().parent


def library_sources() -> Path:
    """The CMake project: inside the package if that came from a wheel, else `plugins/` of the checkout."""
    for folder in (_HERE / "cuda", _HERE.parents[2] / "plugins"):
        if (folder / "adapters" / "binding.h").is_file():
            return folder
    raise UnavailableError("the sources of build-engine's plugin library are missing", fix="install build-engine again")


def needed_creators(model: onnx.ModelProto) -> list[Creator]:
    """One for each operator that neither ONNX nor the model defines, as TensorRT's parser then looks for a plugin."""
    defined = {(function.domain, function.name) for function in model.functions}
    nodes = _with_inner([*model.graph.node, *(node for function in model.functions for node in function.node)])
    return sorted(
        {
            creator_of(node)
            for node in nodes
            # The parser goes by an operator's name alone, and has a few of its own, all named TRT_...
            if not onnx.defs.has(node.op_type) and (node.domain, node.op_type) not in defined
            if not node.op_type.startswith("TRT_")
        }
    )


def _with_inner(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        yield from _with_inner(n for each in node.attribute for graph in (each.g, *each.graphs) for n in graph.node)


def creator_of(node: onnx.NodeProto) -> Creator:
    version = next((each.s.decode() for each in node.attribute if each.name == "plugin_version"), "1")
    return Creator(node.op_type, version)
