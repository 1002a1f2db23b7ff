"""Computes ahead of time what depends only on constants and known shapes, and takes the branch of each known If.

The arithmetic is GraphSurgeon's folding, which is also Polygraphy's. Its handling of shapes and branches is not used:
it rounds factors such as 0.5 to integers, ignores Shape's `start`, and loses a branch's result if that is a constant.
"""

import contextlib
import functools
import math

import numpy as np
import onnx
import onnx_graphsurgeon as gs
import onnxruntime

from ..graph import constants, memory, types
from ..graph.ops import Ops
from ..graph.walk import all_graphs, all_nodes, all_tensors
from .lift_constants import lift_constants
from .lowerings.slicing import plain_constant
from .rewriting import Results, given, rank, require, rewrite_nodes, values

_LARGEST_RESULT = 1 << 20  # bytes; an Expand of a scalar must not bloat the model
_MOST_WEIGHTS = 1 << 30  # bytes; folding holds them several times over
_LARGEST_STEP = 256 << 20  # bytes, of a tensor on the way to a result
_GROWING = ("ConstantOfShape", "Expand", "OneHot", "Pad", "Range", "Resize", "Tile", "Upsample")
_QUIET = 4


def fold_constants(graph: gs.Graph, *, weights: bool = False) -> bool:
    """Returns whether anything changed. Unless `weights` is asked for and they fit, those are left to TensorRT."""
    sizes = [x._values.nbytes for x in all_tensors(graph).values() if weights and isinstance(x, gs.Constant)]
    weights = weights and sum(sizes) < _MOST_WEIGHTS
    start = _state(graph)
    last = None
    onnxruntime.set_default_logger_severity(_QUIET)
    while last != _state(graph):  # each fold can make more shapes known
        last = _state(graph)
        for each in all_graphs(graph):
            lift_constants(each)
        types.infer(graph)
        rewrite_nodes(graph, lambda node: _KNOWN.get(node.op, ()))
        with contextlib.nullcontext() if weights else constants.as_inputs(graph):
            for each in all_graphs(graph):
                _evaluate(each, max([_LARGEST_RESULT, *(4 * size for size in sizes if weights)]))
        graph.cleanup().toposort()
    return last != start


def _state(graph: gs.Graph) -> list[str]:
    return sorted(node.op for node in all_nodes(graph))


def _evaluate(graph: gs.Graph, largest: int) -> None:
    def is_excluded(node: gs.Node) -> bool:
        is_random = node.op.startswith("Random") or node.op in ("Bernoulli", "Dropout", "Multinomial")
        gives_tensors = all(y.dtype is not None and types.is_tensor(y) for y in node.outputs if y.name)
        is_result = node.op in ("Identity", "Constant") and any(y in graph.outputs for y in node.outputs)
        is_plain = gives_tensors and all(constants.is_plain(y.dtype) for y in node.outputs if y.name)
        if is_random or is_result or not is_plain or node.domain or not onnx.defs.has(node.op):
            return True
        return _may_exceed(node, max(largest, _LARGEST_STEP))

    if all(is_excluded(node) or any(_is_variable(x) for x in node.inputs) for node in graph.nodes):
        return
    for x in all_tensors(graph).values():
        if isinstance(x, gs.Constant) and constants.is_plain(x.dtype):
            x.values = constants.peek(x)
    outputs = list(graph.outputs)
    ops = Ops(graph, "folded")
    nothing_else = {"fold_shapes": False, "recurse_subgraphs": False, "flatten_subgraphs": False}
    fold = functools.partial(
        graph.fold_constants, size_threshold=largest, should_exclude_node=is_excluded, **nothing_else
    )
    with memory.capped():
        try:
            fold(error_ok=False)
        except Exception:  # ONNX Runtime's share no other base; the nodes that it can run are then folded one by one
            fold(partitioning="recursive")
    for index, y in enumerate(outputs):
        if isinstance(y, gs.Constant):  # a result has to come from a node
            graph.outputs[index] = gs.Variable(y.name, y.dtype, list(y.shape))
            y.name = ops.name("constant")
            ops("Identity", y).inputs[0].outputs = [graph.outputs[index]]


def _may_exceed(node: gs.Node, limit: int) -> bool:
    """A node that can make much of little waits until its inputs are folded, as its size is known by then."""
    for y in filter(_is_variable, node.outputs):
        shape = types.fixed_shape(y)
        if shape is None and node.op in _GROWING and any(map(_is_variable, node.inputs)):
            return True
        if shape is not None and math.prod(shape) * np.dtype(y.dtype).itemsize > limit:
            return True
    return False


def _is_variable(x: gs.Tensor) -> bool:
    return bool(x.name) and not isinstance(x, gs.Constant)


def _measured(tensor: gs.Tensor) -> list[int | str]:
    """The sizes that a Shape node gives, which need not all be known."""
    require(tensor.inputs and tensor.inputs[0].op == "Shape")
    node = tensor.inputs[0]
    rank(node.inputs[0])
    return list(node.inputs[0].shape[node.attrs.get("start", 0) : node.attrs.get("end")])


def _known_sizes(ops: Ops, node: gs.Node) -> Results:
    """For Shape, and for what is picked from its result."""
    if node.op == "Size" and (known := types.fixed_shape(node.inputs[0])) is not None:
        return ops.constant(math.prod(known), np.int64)
    sizes = np.array(_measured(node.outputs[0] if node.op == "Shape" else node.inputs[0]), object)
    if node.op == "Gather":
        require((np.abs(values(node.inputs[1]) + 0.5) < len(sizes)).all())
        sizes = np.array(sizes[values(node.inputs[1])], object)
    elif node.op == "Slice":
        start, end = (int(values(given(node, index)).item()) for index in (1, 2))
        require(given(node, 4) is None or values(node.inputs[4]).item() == 1)
        sizes = sizes[start:end]
    elif node.op == "Size":
        sizes = np.array(len(sizes), object)
    require(all(isinstance(size, int) and size >= 0 for size in sizes.flat))
    return ops.constant(sizes, np.int64)


def _taken_branch(ops: Ops, node: gs.Node) -> Results:
    branch = node.attrs["then_branch" if values(node.inputs[0]).item() else "else_branch"]
    other = node.attrs["else_branch" if branch is node.attrs["then_branch"] else "then_branch"]
    for unused in list(all_nodes(other)):
        unused.inputs.clear()
    ops.graph.nodes += branch.nodes
    return [ops("Identity", y) for y in branch.outputs]


def _plain_constant(ops: Ops, node: gs.Node) -> Results:
    """GraphSurgeon would make doubles of `value_floats`."""
    require(node.attrs.keys() & {"value_float", "value_floats"})
    return plain_constant(ops, node)


_KNOWN = {
    "Constant": (_plain_constant,),
    **dict.fromkeys(("Shape", "Gather", "Slice", "Size"), (_known_sizes,)),
    "If": (_taken_branch,),
}
