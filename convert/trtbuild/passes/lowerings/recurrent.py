"""RNN, GRU and LSTM in the one layout that TensorRT reads, and with their initial states."""

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ..rewriting import Results, again, given, like, require

_SWAP = [1, 0, 2]


def state_inputs(node: gs.Node) -> tuple[int, ...]:
    return (5, 6) if node.op == "LSTM" else (5,)


def time_first(ops: Ops, node: gs.Node) -> Results:
    swapped = (0, *state_inputs(node))
    inputs = [ops("Transpose", x, perm=_SWAP) if n in swapped and x.name else x for n, x in enumerate(node.inputs)]
    every_step, *last = again(ops, node, inputs, layout=None)
    return [ops("Transpose", every_step, perm=[2, 0, 1, 3]), *(ops("Transpose", y, perm=_SWAP) for y in last)]


def with_initial_states(ops: Ops, node: gs.Node) -> Results:
    require(not node.attrs.get("layout"))
    x, directions = node.inputs[0], 1 + (node.attrs.get("direction") == "bidirectional")
    batch = ops.slice(ops("Shape", x), 0, 1, 2)
    sizes = ops("Concat", ops.integers(directions), batch, ops.integers(node.attrs["hidden_size"]), axis=0)
    zeros, states = ops("Expand", like(ops, x, 0), sizes), state_inputs(node)
    count = max(len(node.inputs), states[-1] + 1)
    return again(ops, node, [given(node, n) or (zeros if n in states else gs.Variable.empty()) for n in range(count)])
