"""Evens out a tensor's channels before it is quantized, and undoes that in the weights that read it.

Between convolutions this is known as cross-layer equalisation, and after a normalization as smoothing. The factors fold
into the tensor's producer where that is exact, and are a node of their own elsewhere.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..graph import constants
from ..graph.constants import Array
from ..graph.ops import Ops
from . import layers

_COMMUTING = ("Relu", "LeakyRelu", "PRelu", "MaxPool")  # f(a x) = a f(x) in each channel, for a > 0
_STRENGTHS = (0.3, 0.5, 0.7, 0.9)
_FLOORS = (1 / 1024, 1 / 32, 1 / 6)  # of the loudest channel; a quieter one counts as this loud
_WIDEST = 32.0
_WORTHWHILE = {True: 1.6, False: 4.0}  # the noise that it must save, by whether it folds away


def choose(readers: Sequence[gs.Node], peaks: Array, powers: Array, *, may_fold: bool) -> tuple[Array, float] | None:
    """The factors with the least quantization noise in the readers' outputs, and the headroom that they need.

    `peaks` is (samples, channels), and `powers` has each channel's mean square. A channel that is quiet on the samples
    need not be so on other inputs. So each sample is tried on the factors that the others alone would give.
    """
    squares = [np.square(layers.to_blocks(node, constants.peek(node.inputs[1]))) for node in readers]
    energies = sum(each.sum((1, 3)).ravel() for each in squares)
    tops = [each.max(3) for each in squares]
    ranked = np.sort(peaks, 0)
    highest = ranked[-1]
    others = np.where(peaks == highest, ranked[-2] if len(peaks) > 1 else highest / 2, highest)
    if not (others.max(1).min() > 0 and np.max(energies) > 0):
        return None
    spans = np.sqrt(np.max([top.max(1).ravel() for top in tops], axis=0))
    weak = np.maximum(spans / spans.max(), min(_FLOORS))

    def factors_for(seen: Array, strength: float, floor: float) -> Array:
        factors = weak ** (1 - strength) / np.maximum(seen / highest.max(), floor) ** strength
        return np.asarray(np.clip(factors / factors[..., highest.argmax(), None], 1 / _WIDEST, _WIDEST))

    def headroom(unseen: Array | float) -> float:
        return max(float(np.quantile((peaks * unseen).max(1) / (others * unseen).max(1), 0.95)), 1.0)

    def noise(factors: Array, margin: float) -> float:
        total = float((margin * (highest * factors).max()) ** 2 * (energies / factors**2).sum())
        for top, square in zip(tops, squares, strict=True):
            by_group = factors.reshape(len(top), -1)
            steps = (top / by_group[:, None] ** 2).max(2).sum(1)
            total += float(steps @ (powers.reshape(by_group.shape) * by_group**2).sum(1)) * square.shape[3]
        return total

    settings = itertools.product(_STRENGTHS, _FLOORS)
    tried = [
        (factors_for(highest, *each).astype(np.float32), headroom(factors_for(others, *each))) for each in settings
    ]
    best = min(tried, key=lambda each: noise(*each))
    is_free = may_fold and folds(readers)
    return best if noise(*best) * _WORTHWHILE[is_free] < noise(np.ones_like(highest), headroom(1.0)) else None


def folds(readers: Sequence[gs.Node]) -> bool:
    """Whether the factors of their input go into the constants of a node before it."""
    return bool(_path(readers[0].inputs[0], readers))


def apply(
    ops: Ops, x: gs.Tensor, factors: Array, readers: Sequence[gs.Node], amplify: Callable[[gs.Node, Array], bool]
) -> gs.Tensor:
    """`x` times `factors`, for `readers`. `amplify` takes over the scaling of a layer's weights, if it is quantized."""
    path = _path(x, readers)
    if not path or any(node.outputs[0] in ops.graph.outputs for node in path):
        return ops("Mul", x, along_channels(readers[0], factors))
    source = path[-1]
    if source.op in layers.CONVOLUTIONS:
        if not amplify(source, factors):
            weights = source.inputs[1]
            shape = [-1 if axis == layers.output_axis(source) else 1 for axis in range(len(weights.shape))]
            source.inputs[1] = constants.deferred(
                ops.name("weights"), weights.shape, np.float32, lambda: constants.peek(weights) * factors.reshape(shape)
            )
        scaled = [2]
    else:
        scaled = [1, 2]
    for index in scaled:
        if index < len(source.inputs) and source.inputs[index].name:
            source.inputs[index] = ops.constant(constants.peek(source.inputs[index]) * factors)
    for node in path:  # or a check would compare them with their namesakes in the FP32 graph
        node.outputs[0].name = ops.name("equalized")
    return x


def along_channels(reader: gs.Node, values: Array) -> Array:
    """Shaped to broadcast over the reader's input."""
    spatial = len(reader.inputs[1].shape) - 2
    return values.reshape(-1, *[1] * spatial)


def _path(x: gs.Tensor, readers: Sequence[gs.Node]) -> list[gs.Node]:
    """The nodes from `x` back to one whose constants can take the factors. None, if anything else would see them."""
    if {id(node) for node in x.outputs} != set(map(id, readers)):
        return []
    axis = layers.channel_axis(readers[0])
    path = []
    while x.inputs and not x.inputs[0].domain:
        path.append(node := x.inputs[0])
        if node.op not in _COMMUTING or (node.op == "MaxPool" and axis != 1):
            is_fixed = all(isinstance(each, gs.Constant) or not each.name for each in node.inputs[1:])
            if node.op == "LayerNormalization":
                return path if is_fixed and axis == node.attrs.get("axis", -1) == -1 else []
            is_plain = node.op != "ConvTranspose" or node.attrs.get("group", 1) == 1
            absorbs_factors = node.op in (*layers.CONVOLUTIONS, "BatchNormalization") and axis == 1
            return path if is_fixed and is_plain and absorbs_factors else []
        x = node.inputs[0]
        if len(x.outputs) > 1:
            break
    return []
