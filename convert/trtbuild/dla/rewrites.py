"""Says the same with nodes that a DLA has. Each rewrite is exact, apart from the order of rounding."""

import math
from collections.abc import Callable, Collection

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants, types
from ..graph.ops import Ops
from .placement import predict
from .rules import LARGEST_AXIS, LARGEST_WINDOW, Dla, kernel_of, values_of

_ACTIVATIONS = ("Relu", "LeakyRelu", "Sigmoid", "Tanh", "Clip")
_FLATTENING = ("Flatten", "Reshape", "Squeeze")


def rewrite(graph: gs.Graph, dla: Dla, held: Collection[str], scales: dict[str, float]) -> dict[str, str]:
    """What was done, by the name of the node's result. A tensor that takes another's place gets its scale."""
    writer = _Rewriter(graph, dla, held, scales)
    done = {}
    falling = {each["node"] for each in predict(graph, dla, held)["on_gpu"]}
    for node in list(graph.nodes):
        is_wanted = node.name in falling or node.op in ("Gemm", "MatMul")  # the flattening before those falls back
        if not is_wanted or node.name in held or node.domain or node.op not in _WAYS or len(node.outputs) != 1:
            continue
        (way, what) = _WAYS[node.op]
        title = f"{node.name} ({node.op})"
        y = node.outputs[0]
        writer.ops.scope = node.name
        writer.dtype = types.type_name(y)
        if writer.dtype in ("float32", "float16") and (new := way(writer, node)) is not None:
            if new is not y:
                y.inputs.clear()
                new.inputs[0].outputs = [y]
            done[y.name] = f"{title} as {what}"
    graph.cleanup().toposort()
    return done


def _chw(x: gs.Tensor) -> list[int] | None:
    is_known = x.shape is not None and len(x.shape) == 4 and all(isinstance(size, int) for size in x.shape[1:])
    return list(x.shape[1:]) if is_known and max(x.shape[1:]) <= LARGEST_AXIS else None


def _windows(size: int) -> list[int]:
    """Those that divide the size, one after the other, for as long as any does."""
    window = next((each for each in range(LARGEST_WINDOW, 1, -1) if size % each == 0), None)
    return [window, *_windows(size // window)] if window else []


def _pads_with_zeros(node: gs.Node, x: gs.Tensor) -> bool:
    attrs = node.attrs
    counts_zeros = not attrs.get("ceil_mode") and (attrs.get("count_include_pad") or not any(attrs.get("pads", ())))
    is_able = node.op == "Conv" or (node.op == "AveragePool" and counts_zeros)
    return bool(is_able and node.inputs[0] is x and "SAME" not in attrs.get("auto_pad", "") and kernel_of(node))


class _Rewriter:
    """Each method returns the tensor that replaces the node's result, or None where it does not apply."""

    def __init__(self, graph: gs.Graph, dla: Dla, held: Collection[str], scales: dict[str, float]) -> None:
        self.ops = Ops(graph)
        self.dla = dla
        self.held = held
        self.scales = scales
        self.dtype = "float32"  # of the node at hand

    def _floats(self, values: object) -> gs.Constant:
        return self.ops.constant(values, self.dtype)

    def over_picture(self, node: gs.Node) -> gs.Tensor | None:
        x = node.inputs[0]
        axes = values_of(node, 1, "axes", None) if "Reduce" in node.op else [2, 3]
        if not (shape := _chw(x)) or sorted(axis % 4 for axis in axes or ()) != [2, 3] or shape[1:] == [1, 1]:
            return None
        y = self._largest(x, shape[1:]) if "Max" in node.op else self._mean(x, *shape)
        if y is None or node.attrs.get("keepdims", 1):
            return y
        y.shape = [x.shape[0], shape[0], 1, 1]
        return self.ops("Flatten", y)

    def _largest(self, x: gs.Tensor, sizes: list[int]) -> gs.Tensor:
        while max(sizes) > 1:
            window = [min(size, LARGEST_WINDOW) for size in sizes]
            pads = [-size % step for size, step in zip(sizes, window, strict=True)]
            x = self.ops("MaxPool", x, kernel_shape=window, strides=window, pads=[0, 0, *pads])
            sizes = [math.ceil(size / step) for size, step in zip(sizes, window, strict=True)]
        return x

    def _mean(self, x: gs.Tensor, channels: int, height: int, width: int) -> gs.Tensor | None:
        """Pools, and for what they cannot divide, one convolution of each channel."""
        down = _windows(height)
        across = _windows(width)
        rest = [height // math.prod(down), width // math.prod(across)]
        if max(rest) > self.dla.largest_kernel:
            return None
        for index in range(max(len(down), len(across))):
            window = [each[index] if index < len(each) else 1 for each in (down, across)]
            x = self.ops("AveragePool", x, kernel_shape=window, strides=window, count_include_pad=1)
        if rest == [1, 1]:
            return x
        weights = self._floats(np.full((channels, 1, *rest), 1 / math.prod(rest)))
        return self.ops("Conv", x, weights, group=channels, kernel_shape=rest)

    def wide_pool(self, node: gs.Node) -> gs.Tensor | None:
        x = node.inputs[0]
        attrs = node.attrs
        reach = [size // 2 for size in attrs["kernel_shape"]]
        is_centred = list(attrs.get("pads", ())) == reach * 2 or "SAME" in attrs.get("auto_pad", "")
        is_dense = max([*attrs.get("strides", [1]), *attrs.get("dilations", [1])]) == 1
        if not (_chw(x) and is_centred and is_dense and all(size % 2 for size in attrs["kernel_shape"]) and any(reach)):
            return None
        while any(reach):
            step = [min(each, (LARGEST_WINDOW - 1) // 2) for each in reach]
            x = self.ops("MaxPool", x, kernel_shape=[2 * each + 1 for each in step], pads=step * 2)
            reach = [left - taken for left, taken in zip(reach, step, strict=True)]
        return x

    def hard_gate(self, node: gs.Node) -> gs.Tensor | None:
        x = node.inputs[0]
        slope = 1 / 6 if node.op == "HardSwish" else node.attrs.get("alpha", 0.2)
        if not _chw(x):
            return None
        line = self._affine(x, slope, node.attrs.get("beta", 0.5))
        if self.ops.graph.opset < 11:
            gate = self.ops("Clip", line, min=0.0, max=1.0)
        else:
            gate = self.ops("Clip", line, self._floats(0), self._floats(1))
        return self.ops("Mul", x, gate) if node.op == "HardSwish" else gate

    def by_constant(self, node: gs.Node) -> gs.Tensor | None:
        x = node.inputs[0]
        other = node.inputs[-1]
        if not (shape := _chw(x)):
            return None
        if node.op == "Neg":
            return self._affine(x, -1, 0)
        if not isinstance(other, gs.Constant) or len(other.shape) > 4:
            return None
        if [1, 1, 1, 1, *other.shape][-4:] not in ([1, 1, 1, 1], [1, shape[0], 1, 1]):
            return None
        values = constants.peek(other).ravel()
        if node.op == "Sub":
            return self._affine(x, 1, -values)
        fits_fp16 = np.all((np.abs(values) > 2**-14) & (np.abs(values) < 2**14))
        return self._affine(x, 1 / values, 0) if fits_fp16 else None

    def _affine(self, x: gs.Tensor, factor: object, offset: object) -> gs.Tensor:
        """As TensorRT's scale layer, which every DLA has."""
        settings = (self._floats(np.full(x.shape[1], value)) for value in (factor, offset, 0, 0.5))
        return self.ops("BatchNormalization", x, *settings, epsilon=0.5)

    def padding(self, node: gs.Node) -> gs.Tensor | None:
        """The convolutions and averages that read it pad instead, so nothing reads its result any more."""
        x = node.inputs[0]
        y = node.outputs[0]
        pads = values_of(node, 1, "pads", None)
        is_zero = node.attrs.get("mode", "constant") == "constant" and values_of(node, 2, "value", 0) in (0, [0])
        if not (_chw(x) and pads and is_zero and len(node.inputs) < 4) or min(pads) < 0 or any(pads[:2] + pads[4:6]):
            return None
        if any(y is each for each in self.ops.graph.outputs) or not all(_pads_with_zeros(n, y) for n in y.outputs):
            return None
        wider = [(reader, np.add(reader.attrs.get("pads", 0), pads[2:4] + pads[6:])) for reader in y.outputs]
        if any(np.any(total >= kernel_of(reader) * 2) for reader, total in wider):
            return None
        for reader, total in wider:
            reader.inputs[0] = x
            reader.attrs["pads"] = total.tolist()
            reader.attrs.pop("auto_pad", None)
            reader.attrs.update({"count_include_pad": 1} if reader.op == "AveragePool" else {})
        self._inherit(x, y)
        return y

    def dense(self, node: gs.Node) -> gs.Tensor | None:
        """The node keeps its name, and the flattening moves behind it."""
        (flat, weights, *bias) = node.inputs
        attrs = dict(node.attrs)
        is_plain = not attrs.get("transA") and attrs.get("alpha", 1) == attrs.get("beta", 1) == 1
        if not is_plain or not all(isinstance(x, gs.Constant) for x in node.inputs[1:]) or len(weights.shape) != 2:
            return None
        count = weights.shape[0 if attrs.get("transB") else 1]
        if count > LARGEST_AXIS or any(list(x.shape) not in ([count], [1, count]) for x in bias):
            return None
        if (x := self._unflattened(flat)) is None:
            return None
        rows = (lambda: constants.peek(weights)) if attrs.get("transB") else (lambda: constants.peek(weights).T)
        kernel = constants.deferred(self.ops.name("kernel"), [count, *x.shape[1:]], self.dtype, rows)
        result = gs.Variable(self.ops.name("result"), np.dtype(self.dtype), [x.shape[0], count, 1, 1])
        node.op = "Conv"
        node.outputs = [result]
        node.inputs = [x, kernel, *(self._floats(constants.peek(each).ravel()) for each in bias)]
        node.attrs = type(node.attrs)(kernel_shape=list(x.shape[2:]))
        return self.ops("Flatten", result)

    def _unflattened(self, flat: gs.Tensor) -> gs.Tensor | None:
        if not flat.inputs or len(flat.shape or ()) != 2 or (node := flat.inputs[0]).name in self.held:
            return None
        if node.op in _FLATTENING and (shape := _chw(node.inputs[0])):
            is_whole = math.prod(shape) == flat.shape[1] and max(shape[1:]) <= self.dla.largest_kernel
            return self._inherit(node.inputs[0], flat) if is_whole else None
        if node.op in _ACTIVATIONS and (x := self._unflattened(node.inputs[0])) is not None:
            y = self.ops(node.op, x, *node.inputs[1:], **node.attrs)
            y.shape = x.shape
            return self._inherit(y, flat)
        return None

    def _inherit(self, new: gs.Tensor, old: gs.Tensor) -> gs.Tensor:
        if old.name in self.scales:
            self.scales.setdefault(new.name, self.scales[old.name])
        return new


_WAYS: dict[str, tuple[Callable[[_Rewriter, gs.Node], gs.Tensor | None], str]] = {
    **dict.fromkeys(
        ("GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"), (_Rewriter.over_picture, "small pools")
    ),
    "MaxPool": (_Rewriter.wide_pool, "small pools"),
    **dict.fromkeys(("HardSigmoid", "HardSwish"), (_Rewriter.hard_gate, "a scale and a Clip")),
    **dict.fromkeys(("Div", "Sub", "Neg"), (_Rewriter.by_constant, "a scale")),
    "Pad": (_Rewriter.padding, "the next node's padding"),
    **dict.fromkeys(("Gemm", "MatMul"), (_Rewriter.dense, "a convolution")),
}
