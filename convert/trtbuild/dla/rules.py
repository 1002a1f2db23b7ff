"""Which nodes a DLA takes, by NVIDIA's headers, manuals and list of operators. Its compiler can still refuse more."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import onnx_graphsurgeon as gs

from ..graph import constants, types

LARGEST_WINDOW = 8
LARGEST_AXIS = 8192

_LARGEST_BATCH = 4096
_SETTLED_UNTIL = (10, 8)  # later parsers rewrite nodes for the DLA themselves
_SHARED_WITH_XAVIER = (8, 2)
_WITH_CONDITIONS = ("Equal", "Greater", "Less", "Cast", "Identity", "Neg")  # it may take some of these


class Dla(NamedTuple):
    is_orin: bool
    release: tuple[int, ...]  # of TensorRT

    @property
    def largest_kernel(self) -> int:
        return 32 if self.release >= (6, 1) else 16


class Obstacle(NamedTuple):
    reason: str
    is_confirmed: bool = True


_Found = Iterator[Obstacle]


def obstacle(node: gs.Node, dla: Dla, data: Callable[[gs.Tensor], bool]) -> Obstacle | None:
    """`data` tells the tensors that depend on the inputs' values from those that TensorRT folds."""
    found = list(_obstacles(node, dla, data))
    return min(found, key=lambda each: not each.is_confirmed) if found else None


def _obstacles(node: gs.Node, dla: Dla, data: Callable[[gs.Tensor], bool]) -> _Found:
    if node.domain or node.op not in _RULES:
        is_settled = dla.release < _SETTLED_UNTIL and node.op not in _WITH_CONDITIONS
        yield Obstacle(f"the DLA has no {node.op}", bool(node.domain) or is_settled)
        return
    first, rule = _RULES[node.op]
    if dla.release < first:
        is_dated = first != _LATEST or dla.release < (8, 6)  # JetPack numbers its 8.6 apart from DRIVE's
        yield Obstacle(f"the DLA has {node.op} from TensorRT {'.'.join(map(str, first))}", is_dated)
    elif first > _SHARED_WITH_XAVIER and not dla.is_orin:
        yield Obstacle(f"{node.op} is documented only for Orin's DLA", node.op == "Softmax")
    tensors = [*filter(data, node.inputs), *node.outputs]
    for x in tensors:
        if (kind := types.type_name(x)) not in ("float32", "float16", ""):
            yield Obstacle(f"the DLA computes no {kind}")
    if any(x.shape is None for x in tensors):
        yield Obstacle("its shapes are not known before the build", False)
        return
    for x in tensors:
        yield from _sizes(x, needs_chw=node.op not in ("Gemm", "MatMul"))
    if rule is not _elementwise and node.op != "Concat" and any(map(data, node.inputs[1:])):
        yield Obstacle("the DLA needs all but its first input to be constant")
    elif rule:
        yield from rule(node, dla)


def _sizes(x: gs.Tensor, *, needs_chw: bool) -> _Found:
    sizes = [size if isinstance(size, int) else 1 for size in x.shape]
    before = max(len(sizes) - 3, 1)
    yield from _within("a batch", [math.prod(sizes[:before])], _LARGEST_BATCH)
    yield from _within("an axis", sizes[before:], LARGEST_AXIS)
    if needs_chw and len(sizes) < 4:
        yield Obstacle(f"it has a tensor of {len(sizes)} axes, and the DLA works on NCHW", False)


def _within(what: str, values: Sequence[Any], most: int) -> _Found:
    if (found := max((value for value in values if isinstance(value, int)), default=0)) > most:
        yield Obstacle(f"{what} of {found} is above the DLA's {most}")


def _unless(holds: object, reason: str, *, is_confirmed: bool = True) -> _Found:
    if not holds:
        yield Obstacle(reason, is_confirmed)


def values_of(node: gs.Node, index: int, attribute: str, default: Any) -> Any:
    """A setting that old opsets have as an attribute, and new ones as an input. None if it is computed."""
    if index >= len(node.inputs) or not node.inputs[index].name:
        return node.attrs.get(attribute, default)
    return constants.peek(node.inputs[index]).tolist() if isinstance(node.inputs[index], gs.Constant) else None


def kernel_of(node: gs.Node) -> list[int]:
    return list(node.attrs.get("kernel_shape") or (node.inputs[1].shape or ())[2:])


def _conv(node: gs.Node, dla: Dla) -> _Found:
    kernel = kernel_of(node)
    pads = node.attrs.get("pads", [0] * 4)
    dilations = node.attrs.get("dilations", [1, 1])
    yield from _unless(len(kernel) == 2, "the DLA has only 2D convolutions")
    yield from _within("a kernel", kernel, dla.largest_kernel)
    yield from _within("a stride", node.attrs.get("strides", ()), 8)
    yield from _within("a dilation", dilations, 32)
    yield from _within("a padding", pads, dla.largest_kernel - 1)
    if any(pad >= size for pad, size in zip(pads, kernel * 2, strict=False)):  # whether dilation counts is not said
        yield Obstacle("its padding is not below its kernel's size", max(dilations) == 1)


def _conv_transpose(node: gs.Node, _dla: Dla) -> _Found:
    kernel = kernel_of(node)
    attrs = node.attrs
    yield from _unless(len(kernel) == 2, "the DLA has only 2D convolutions")
    is_plain = attrs.get("group", 1) == 1 and max(attrs.get("dilations", [1])) == 1
    is_padded = any([*attrs.get("pads", ()), *attrs.get("output_padding", ())]) or "SAME" in attrs.get("auto_pad", "")
    yield from _unless(is_plain and not is_padded, "the DLA's ConvTranspose has no padding, groups or dilation")
    for what, sizes in (("a kernel", kernel), ("a stride", attrs.get("strides", [1, 1]))):
        if not (min(sizes, default=0) == 1 and max(sizes) in (64, 96, 128)):
            yield from _within(what, sizes, 32)


def _pool(node: gs.Node, dla: Dla) -> _Found:
    kernel = node.attrs.get("kernel_shape") or node.inputs[0].shape[2:]
    pads = node.attrs.get("pads", ())
    yield from _unless(len(kernel) == 2 and max(node.attrs.get("dilations", [1])) == 1, "the DLA pools only plain 2D")
    yield from _within("a window", kernel, LARGEST_WINDOW)
    yield from _within("a stride", node.attrs.get("strides", ()), 16)
    yield from _within("a padding", pads, 7)
    if node.op == "AveragePool" and any(pads) and not dla.is_orin:
        yield from _unless(node.attrs.get("count_include_pad"), "Xavier's DLA counts the padding in an average")


def _clip(node: gs.Node, _dla: Dla) -> _Found:
    low, high = values_of(node, 1, "min", None), values_of(node, 2, "max", None)
    is_relu = low == 0 and isinstance(high, float) and 1 <= high <= 127
    yield from _unless(is_relu, "the DLA clips from 0 to a bound between 1 and 127", is_confirmed=False)


def _elementwise(node: gs.Node, _dla: Dla) -> _Found:
    result = list(node.outputs[0].shape[-3:])
    for x in node.inputs:
        shape = [1, 1, 1, *(x.shape or ())][-len(result) :]
        is_known = shape in (result, [*result[:1], 1, 1], [1] * len(result))
        yield from _unless(is_known, "the DLA broadcasts one value, or one for each channel", is_confirmed=False)


def _concat(node: gs.Node, _dla: Dla) -> _Found:
    rank = len(node.outputs[0].shape)
    yield from _unless(node.attrs["axis"] % rank == rank - 3, "the DLA joins only channels", is_confirmed=rank >= 4)


def _resize(node: gs.Node, dla: Dla) -> _Found:
    before = node.inputs[0].shape
    after = node.outputs[0].shape
    attrs = node.attrs
    if len(before) != 4 or not all(isinstance(size, int) for size in [*before[1:], *after[1:]]):
        yield Obstacle("its scales are not known before the build", False)
        return
    is_whole = before[1] == after[1] and not any(new % old for old, new in zip(before[2:], after[2:], strict=True))
    yield from _unless(is_whole, "the DLA resizes only height and width, by whole numbers")
    mode = attrs.get("mode", "nearest")
    has_ways = len(node.inputs) > 2  # from opset 11
    grid = attrs.get("coordinate_transformation_mode", "half_pixel" if has_ways else "asymmetric")
    floors = attrs.get("nearest_mode", "round" if has_ways else "floor")
    if not (mode == "nearest" and grid == "asymmetric" and floors == "floor"):
        is_centred = grid.endswith("half_pixel") and (mode == "linear" or (mode == "nearest" and "round" in floors))
        yield from _unless(is_centred, f"the DLA has no {mode} resizing with {grid} coordinates")
        yield from _unless(dla.release >= (8, 4), "the DLA has half-pixel resizing from TensorRT 8.4")
        yield from _unless(dla.is_orin, "half-pixel resizing is documented only for Orin's DLA", is_confirmed=False)
    scales = [new // old for old, new in zip(before[2:], after[2:], strict=True)]
    yield from _within("a scale", scales, 32 if mode == "nearest" else 4)


def _slice(node: gs.Node, _dla: Dla) -> _Found:
    x = node.inputs[0]
    steps = values_of(node, 4, "steps", [1]) if node.op == "Slice" else [1]
    yield from _unless(len(x.shape) == 4, "the DLA slices only tensors of 4 axes")
    yield from _unless(steps and set(steps) == {1}, "the DLA slices only in steps of 1", is_confirmed=bool(steps))
    yield from _keeps_batch(node, _dla)


def _keeps_batch(node: gs.Node, _dla: Dla) -> _Found:
    x = node.inputs[0]
    y = node.outputs[0]
    is_cut = node.op in ("Slice", "Split")
    is_moved = node.op == "Transpose" and node.attrs.get("perm", [1])[0] != 0
    is_resized = all(isinstance(size, int) for size in [*x.shape[:1], *y.shape[:1]]) and x.shape[:1] != y.shape[:1]
    yield from _unless(not is_moved and not is_resized, "the DLA leaves the batch alone", is_confirmed=is_cut)
    yield from _unless(len(x.shape) == len(y.shape) == 4, "the DLA reshapes only 4 axes to 4", is_confirmed=False)


def _softmax(node: gs.Node, _dla: Dla) -> _Found:
    shape = node.inputs[0].shape
    axis = node.attrs.get("axis", -1) % len(shape)
    is_alone = all(size == 1 for at, size in enumerate(shape) if at not in (0, axis))
    yield from _within("an axis", [shape[axis]], LARGEST_AXIS if is_alone else 1024)


def _lrn(node: gs.Node, _dla: Dla) -> _Found:
    yield from _unless(node.attrs["size"] in (3, 5, 7, 9), "the DLA's LRN has windows of 3, 5, 7 and 9")


_LATEST = (8, 6, 12)
# operator: the first TensorRT whose DLA has it, and its limits
_RULES: dict[str, tuple[tuple[int, ...], Callable[[gs.Node, Dla], _Found] | None]] = {
    "Conv": ((), _conv),
    "ConvTranspose": ((), _conv_transpose),
    **dict.fromkeys(("Gemm", "MatMul", "BatchNormalization", "Relu", "Sigmoid", "Tanh", "LeakyRelu"), ((), None)),
    **dict.fromkeys(("MaxPool", "AveragePool"), ((), _pool)),
    **dict.fromkeys(("Add", "Sum", "Mul", "Max", "Min"), ((), _elementwise)),
    "Clip": ((), _clip),
    "Concat": ((), _concat),
    "LRN": ((), _lrn),
    "Sub": ((8, 2), _elementwise),
    **dict.fromkeys(("Resize", "Upsample"), ((8, 2), _resize)),
    **dict.fromkeys(("PRelu", "Abs"), ((8, 4), None)),
    **dict.fromkeys(("Slice", "Split"), ((8, 4), _slice)),
    **dict.fromkeys(("Reshape", "Transpose"), ((8, 4), _keeps_batch)),
    "Softmax": ((8, 4), _softmax),
    **dict.fromkeys(("Div", "Pow"), (_LATEST, _elementwise)),
    **dict.fromkeys(("Sin", "Cos"), (_LATEST, None)),
    "GlobalMaxPool": (_LATEST, _pool),
}
