"""A wide maximum with stride 1, as in spatial pyramid pooling, reads each value dozens of times."""

import onnx_graphsurgeon as gs

from ...graph.ops import Ops
from ...passes.rewriting import Inapplicable, require
from .convolution import window_of
from .rewrite import Replacements, Rewrite, is_op, readers

_NARROWEST = 5


def _width(node: gs.Node) -> int:
    """Of a square MaxPool whose result has the size of its input."""
    require(is_op(node, "MaxPool") and len(node.outputs) == 1)
    window = window_of(node, tuple(node.attrs["kernel_shape"]))
    width = window.kernel[0]
    require(width % 2 and window.kernel[1] == width and window.pads == (width // 2,) * 4)
    require(window.strides == window.dilations == (1, 1))
    return width


def _pool(ops: Ops, x: gs.Tensor, rows: int, columns: int) -> gs.Variable:
    return ops("MaxPool", x, kernel_shape=[rows, columns], pads=[rows // 2, columns // 2] * 2)


class SeparablePooling(Rewrite):
    """Along the rows, and then along the columns."""

    name = "separable pooling"

    def __init__(self, node: gs.Node) -> None:
        self.nodes = [node]
        self.width = _width(node)
        require(self.width >= _NARROWEST)

    def build(self, ops: Ops) -> Replacements:
        node = self.nodes[0]
        return [(node.outputs[0], _pool(ops, _pool(ops, node.inputs[0], 1, self.width), self.width, 1))]


class CascadedPooling(Rewrite):
    """Of several that read one tensor, each reads the result of the next narrower one."""

    name = "cascaded pooling"

    def __init__(self, node: gs.Node) -> None:
        _width(node)
        self.by_width: dict[int, gs.Node] = {}
        for sibling in readers(node.inputs[0]):
            try:
                self.by_width.setdefault(_width(sibling), sibling)
            except Inapplicable:
                continue
        self.nodes = [self.by_width[width] for width in sorted(self.by_width)]
        require(self.nodes[1:] and self.nodes[0] is node)

    def build(self, ops: Ops) -> Replacements:
        narrowest, *others = sorted(self.by_width)
        x = self.nodes[0].outputs[0]
        replacements: Replacements = []
        for before, width in zip([narrowest, *others], others, strict=False):
            x = _pool(ops, x, width - before + 1, width - before + 1)
            replacements.append((self.by_width[width].outputs[0], x))
        return replacements
