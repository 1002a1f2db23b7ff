"""Networks with seeded weights, for timing."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from trtbuild.graph.ops import Ops, new_graph

BATCH = 16


class _Network:
    def __init__(self, name: str, side: int) -> None:
        self.graph, self.random = new_graph(name), np.random.default_rng(0)
        self.input = gs.Variable("images", np.float32, [BATCH, 3, side, side])
        self.graph.inputs = [self.input]
        self.ops = Ops(self.graph)

    def weights(self, *shape: int, gain: float = 1.0) -> np.ndarray:
        return self.random.standard_normal(shape, np.float32) * np.float32(gain / math.sqrt(math.prod(shape[1:])))

    def conv(self, x, channels: int, filters: int, size: int = 1, stride: int = 1, gain: float = 1.4):
        weights, bias = self.weights(filters, channels, size, size, gain=gain), self.weights(filters, gain=0.1)
        return self.ops("Conv", x, weights, bias, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[size // 2] * 4)

    def silu(self, *arguments):
        y = self.conv(*arguments, gain=1.6)
        return self.ops("Mul", y, self.ops("Sigmoid", y))

    def output(self, y, name: str, *shape: int) -> None:
        y.name, y.dtype, y.shape = name, np.float32, [BATCH, *shape]
        self.graph.outputs.append(y)


def resnet50() -> gs.Graph:
    net = _Network("resnet50", 224)
    ops, channels = net.ops, 64
    x = ops("Relu", net.conv(net.input, 3, 64, 7, 2))
    x = ops("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if width > 64 and not block else 1
            y = ops("Relu", net.conv(x, channels, width))
            y = net.conv(ops("Relu", net.conv(y, width, width, 3, stride)), width, 4 * width, gain=0.3)
            skip = x if block else net.conv(x, channels, 4 * width, 1, stride, gain=1)
            x, channels = ops("Relu", ops("Add", y, skip)), 4 * width
    pooled = ops("Flatten", ops("GlobalAveragePool", x))
    net.output(ops("Gemm", pooled, net.weights(1000, 2048), net.weights(1000), transB=1), "logits", 1000)
    return net.graph


def small_yolo() -> gs.Graph:
    """A stem, a block of YOLOv8's kind and one of YOLOv5's, pooling, upsampling, and one head."""
    net = _Network("small-yolo", 320)
    ops = net.ops
    x = net.silu(net.silu(net.input, 3, 32, 3, 2), 32, 64, 3, 2)
    first, second = ops.several("Split", 2, net.silu(x, 64, 64), ops.integers(32, 32), axis=1)
    inner = ops("Add", second, net.silu(net.silu(second, 32, 32, 3), 32, 32, 3))
    fine = net.silu(ops("Concat", first, second, inner, axis=1), 96, 64)
    x = net.silu(fine, 64, 128, 3, 2)
    main, side = net.silu(x, 128, 64), net.silu(x, 128, 64)
    main = ops("Add", main, net.silu(main, 64, 64, 3))
    pools = [net.silu(ops("Concat", main, side, axis=1), 128, 64)]
    for _ in range(2):
        pools.append(ops("MaxPool", pools[-1], kernel_shape=[5, 5], pads=[2] * 4))
    coarse = net.silu(ops("Concat", *pools, axis=1), 192, 64)
    wide = ops("Resize", coarse, gs.Variable.empty(), [1, 1, 2, 2], mode="nearest", **_AS_PYTORCH)
    x = net.silu(ops("Concat", wide, fine, axis=1), 128, 64, 3, 2)
    net.output(net.conv(x, 64, 32), "head", 32, 40, 40)
    return net.graph


def encoder() -> gs.Graph:
    """The patches and four blocks of ViT-B."""
    net = _Network("encoder", 224)
    ops, net.graph.opset, net.graph.ir_version = net.ops, 17, 8

    def linear(x, inputs: int, outputs: int):
        return ops("Add", ops("MatMul", x, net.weights(outputs, inputs).T.copy()), net.weights(outputs, gain=0.1))

    def heads(x, *order: int):
        return ops("Transpose", ops.reshape(linear(x, 768, 768), 196, 12, 64), perm=order)

    def normalized(x):
        return ops("LayerNormalization", x, np.ones(768), np.zeros(768), axis=-1)

    x = ops("Conv", net.input, net.weights(768, 3, 16, 16), kernel_shape=[16, 16], strides=[16, 16])
    x = ops("Transpose", ops.reshape(x, 768, 196), perm=[0, 2, 1])
    for _ in range(4):
        y = normalized(x)
        scores = ops("Mul", ops("MatMul", heads(y, 0, 2, 1, 3), heads(y, 0, 2, 3, 1)), 0.125)
        y = ops("Transpose", ops("MatMul", ops("Softmax", scores, axis=-1), heads(y, 0, 2, 1, 3)), perm=[0, 2, 1, 3])
        x = ops("Add", x, linear(ops.reshape(y, 196, 768), 768, 768))
        y = linear(normalized(x), 768, 3072)
        y = ops("Mul", ops("Mul", y, ops("Add", ops("Erf", ops("Div", y, 2**0.5)), 1.0)), 0.5)
        x = ops("Add", x, linear(y, 3072, 768))
    net.output(ops.slice(normalized(x), 1, 0, 1), "token", 1, 768)
    return net.graph


_AS_PYTORCH = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
MODELS = {"resnet50": resnet50, "small-yolo": small_yolo, "encoder": encoder}
