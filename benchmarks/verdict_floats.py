"""Makes a float model of a published INT8 one, as the trained pose and mask models are only to be had in that form."""

from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs
from workbench import write_recipe

from trtbuild.recipe.load import load_recipe
from trtbuild.stages.context import Context, Options
from trtbuild.stages.export.step import export
from trtbuild.store.journal import Journal


def float_model(quantized: Path, work: Path) -> str:
    """The path of its ONNX file."""
    result = work / f"{quantized.stem}.float.onnx"
    if not result.exists():
        source = {"kind": "tensorflow" if quantized.suffix == ".tflite" else "onnx", "model": str(quantized)}
        recipe = load_recipe(write_recipe(work, "quantized", source=source))
        _without_quantization(export(Context(recipe, Options(cache=work / "cache"), Journal())).model.path, result)
    return str(result)


def _without_quantization(source: Path, result: Path) -> None:
    """The weights keep their 8-bit values. Activations, inputs and outputs are no longer rounded."""
    graph = gs.import_onnx(onnx.load(source)).fold_constants(should_exclude_node=lambda node: "Linear" in node.op)
    for node in graph.nodes:
        if node.op not in ("QuantizeLinear", "DequantizeLinear"):
            continue
        if isinstance(node.inputs[0], gs.Constant):
            node.inputs[0] = gs.Constant(f"{node.outputs[0].name}/float", np.asarray(_dequantized(node)))
        node.op = "Identity"
        node.attrs.clear()
        node.inputs = node.inputs[:1]
    for tensor in graph.tensors().values():
        if isinstance(tensor, gs.Variable) and tensor.dtype in (np.int8, np.uint8):
            tensor.dtype = np.float32
    for number, output in enumerate(graph.outputs):
        if len(output.shape) == 4:  # TFLite has the masks' prototypes with their channels last
            moved = gs.Variable(f"{output.name}/first", np.float32)
            graph.nodes.append(gs.Node("Transpose", attrs={"perm": [0, 3, 1, 2]}, inputs=[output], outputs=[moved]))
            graph.outputs[number] = moved
    onnx.save(gs.export_onnx(graph.fold_constants().cleanup().toposort()), result)


def _dequantized(node: gs.Node) -> np.ndarray:
    values, scale, *zero = (tensor.values.astype(np.float32) for tensor in node.inputs)
    if node.op == "QuantizeLinear":
        return values
    shape = [-1 if axis == node.attrs.get("axis", 1) else 1 for axis in range(values.ndim)] if scale.size > 1 else []
    return (values - (zero[0].reshape(shape) if zero else 0)) * scale.reshape(shape)
