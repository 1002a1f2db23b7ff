"""RNN, GRU and LSTM in the one layout that TensorRT reads, and with their initial states."""

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ..rewriting import Results, again, given, length, like, require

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
    x = node.inputs[0]
    directions = 1 + (node.attrs.get("direction") == "bidirectional")
    batch = ops.slice(ops("Shape", x), 0, 1, 2)
    sizes = ops("Concat", ops.integers(directions), batch, ops.integers(node.attrs["hidden_size"]), axis=0)
    zeros = ops("Expand", like(ops, x, 0), sizes)
    states = state_inputs(node)
    count = max(len(node.inputs), states[-1] + 1)
    return again(ops, node, [given(node, n) or (zeros if n in states else gs.Variable.empty()) for n in range(count)])


def single_lstm_step(ops: Ops, node: gs.Node) -> Results:
    """As streaming models are exported. With one step, no loop is needed."""
    (x, weights, recurrence) = node.inputs[:3]
    bias = given(node, 3)
    require(is_single_lstm_step(node))
    hidden, cell = node.inputs[5:7]
    terms = (ops("MatMul", a, ops("Transpose", b, perm=[0, 2, 1])) for a, b in ((x, weights), (hidden, recurrence)))
    gates = ops("Add", *terms)
    size = node.attrs["hidden_size"]
    if bias is not None:
        gates = ops("Add", gates, ops.reduce("ReduceSum", ops.reshape(bias, 2, 4 * size), [1], keep=True))
    parts = [ops.slice(gates, 2, index * size, (index + 1) * size) for index in range(4)]
    entering, leaving, staying = (ops("Sigmoid", part) for part in parts[:3])
    cell = ops("Add", ops("Mul", staying, cell), ops("Mul", entering, ops("Tanh", parts[3])))
    hidden = ops("Mul", leaving, ops("Tanh", cell))
    return [ops.along("Unsqueeze", hidden, [0]), hidden, cell]


def is_single_lstm_step(node: gs.Node) -> bool:
    usual = {"direction": "forward", "activations": ["Sigmoid", "Tanh", "Tanh"], "layout": 0, "input_forget": 0}
    is_usual = all(name == "hidden_size" or usual.get(name) == value for name, value in node.attrs.items())
    present = [given(node, index) is not None for index in range(4, 8)]
    return is_usual and present == [False, True, True, False] and length(node.inputs[0], 0) == 1
