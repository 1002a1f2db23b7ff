"""Focus, which stacks every second pixel of a picture four times, and its convolution become one with stride 2."""

import numpy as np
import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import given, length, require, values
from .convolution import Convolution, Window, convolve
from .rewrite import Replacements, Rewrite, is_op, producer


class Focus(Rewrite):
    name = "focus as convolution"

    def __init__(self, node: gs.Node) -> None:
        self.conv = conv = Convolution(node)
        require(conv.group == 1 and conv.window.strides == conv.window.dilations == (1, 1))
        concat = producer(conv.x)
        require(concat and is_op(concat, "Concat") and concat.attrs["axis"] in (1, -3) and len(concat.inputs) == 4)
        assert concat
        self.nodes = [node, concat]
        sources, self.corners = zip(*map(self._source, concat.inputs), strict=True)
        self.x = sources[0]
        require(all(x is self.x for x in sources) and sorted(self.corners) == [(0, 0), (0, 1), (1, 0), (1, 1)])
        require(all(length(self.x, axis) == 2 * length(conv.x, axis) for axis in (2, 3)))

    def _source(self, x: gs.Tensor) -> tuple[gs.Tensor, tuple[int, int]]:
        """The picture, and the row and column at which this quarter of it starts."""
        starts: dict[int, int] = {}
        while len(starts) < 2:
            node = producer(x)
            require(node and is_op(node, "Slice"))
            assert node
            for start, axis, step in zip(*(values(given(node, index)).tolist() for index in (1, 3, 4)), strict=True):
                require(step == 2 and axis % 4 in (2, 3) and axis % 4 not in starts)
                starts[axis % 4] = start
            self.nodes.append(node)
            x = node.inputs[0]
        return x, (starts[2], starts[3])

    def build(self, ops: Ops) -> Replacements:
        conv = self.conv
        rows, columns = conv.window.kernel
        weights = np.zeros((conv.filters, conv.channels // 4, 2 * rows, 2 * columns), np.float32)
        for (top, left), quarter in zip(self.corners, np.split(conv.weights(), 4, axis=1), strict=True):
            weights[:, :, top::2, left::2] = quarter
        window = Window((2 * rows, 2 * columns), (2, 2), pads=tuple(2 * pad for pad in conv.window.pads))
        return [(conv.y, convolve(ops, self.x, weights, conv.bias(), window, conv.dtype))]
