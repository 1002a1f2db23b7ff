"""What pooling, padding and resizing take, by release."""

import onnx_graphsurgeon as gs

from ..passes.lowerings import padding, pooling, resizing
from ..passes.rewriting import given, length, rank, values
from .conditions import Condition, both, computed, either, has, has_input, is_not, outputs_beyond, rank_outside
from .limit import CONSTANT, FIXED_SHAPE, Limit, first_output_only
from .releases import NEVER, Version

_POOLS = "AveragePool LpPool MaxPool"
_PLACING = "coordinate_transformation_mode"


def _is_dilated(node: gs.Node) -> bool:
    return any(step != 1 for step in node.attrs.get("dilations", ()))


def _rounds_up_otherwise(node: gs.Node) -> bool:
    """TensorRT keeps a window that starts beyond the input, and counts the overhang of the last one as padding."""
    counts_all = node.op == "LpPool" or node.attrs.get("count_include_pad")
    taps = pooling.taps_of(node) if node.attrs.get("ceil_mode") else []
    return any(each.drops_a_window or (counts_all and not each.is_counted.all()) for each in taps)


def _pads_unevenly(node: gs.Node) -> bool:
    pads = node.attrs.get("pads", [])
    return any(after - before not in (0, 1) for before, after in zip(pads, pads[len(pads) // 2 :], strict=False))


def _is_more_than_zero_padding(node: gs.Node) -> bool:
    """Beyond zeros around the last two axes."""
    has_value = node.attrs.get("value") or (has_input(2)(node) and (computed(2)(node) or values(node.inputs[2]).any()))
    return bool(has_value or is_not("mode", "constant")(node) or padding.pad_amounts(node)[:, :-2].any())


def _resizes_outer_axes(node: gs.Node) -> bool:
    """TensorRT interpolates along the last three axes, and cubically along the last two."""
    inner = {"linear": 3, "cubic": 2}.get(node.attrs.get("mode"), 8)
    x, y = node.inputs[0], node.outputs[0]
    return any(length(x, axis) != length(y, axis) for axis in range(rank(x) - inner) if isinstance(x.shape[axis], int))


def _has_fractional_size(node: gs.Node) -> bool:
    """ONNX places pixels by the scale itself, and TensorRT by the ratio of the sizes that it rounds to."""
    if has_input(3)(node) or "axes" in node.attrs:
        return False
    scales = values(node.inputs[min(2, len(node.inputs) - 1)])
    return any(
        scale % 1 and abs(round(n := scale * length(node.inputs[0], axis)) - n) > 1e-3
        for axis, scale in enumerate(scales)
    )


def _is_beyond_tensorrt_7(node: gs.Node) -> bool:
    """Its Resize has no choice of rounding, and aligns the corners for `asymmetric`."""
    is_old = len(node.inputs) == 2
    placing = "asymmetric" if is_old else node.attrs.get("coordinate_transformation_mode", "half_pixel")
    if node.attrs.get("mode", "nearest") == "nearest":
        return not is_old and (placing, node.attrs.get("nearest_mode")) != ("asymmetric", "floor")
    return placing == "asymmetric" or (placing == "align_corners" and given(node, 3) is None)


def _resize(applies: Condition, problem: str, until: Version = NEVER) -> Limit:
    return Limit("Resize", applies, problem, until, resizing.resize, FIXED_SHAPE)


WINDOW_LIMITS = (
    Limit(
        "MaxPool",
        outputs_beyond(1),
        "gives indices",
        NEVER,
        (first_output_only, pooling.max_pool_with_indices),
        FIXED_SHAPE,
    ),
    Limit(_POOLS, _is_dilated, "is dilated", NEVER, pooling.pool, FIXED_SHAPE),
    Limit(_POOLS, _rounds_up_otherwise, "has a last window that is placed otherwise", NEVER, pooling.pool),
    Limit(_POOLS, rank_outside(3, 4, 5), "has more than three spatial axes", NEVER, pooling.pool, FIXED_SHAPE),
    Limit("AveragePool", _pads_unevenly, "has uneven padding", (8, 5), pooling.pool, FIXED_SHAPE),
    Limit(
        "LpPool",
        either(is_not("p", 1, 2), has("ceil_mode", 1), rank_outside(4, 5)),
        "is more than plain L1 or L2",
        NEVER,
        pooling.pool,
        FIXED_SHAPE,
    ),
    Limit("Pad", lambda node: padding.pad_amounts(node).min(initial=0) < 0, "crops", NEVER, padding.pad),
    Limit("Pad", has_input(3), "has `axes`", (10, 0), padding.pad_every_axis),
    Limit("Pad", has("mode", "wrap"), "wraps around", (10, 0), padding.pad),
    Limit("Pad", _is_more_than_zero_padding, "is more than zeros around the last two axes", (8, 2), padding.pad),
    _resize(has("antialias", 1), "antialiases"),
    _resize(is_not("keep_aspect_ratio_policy", "stretch"), "keeps the aspect ratio"),
    _resize(has(_PLACING, "half_pixel_symmetric", "tf_crop_and_resize"), f"has an unknown `{_PLACING}`"),
    _resize(
        both(has(_PLACING, "tf_half_pixel_for_nn"), is_not("nearest_mode", "round_prefer_floor")),
        "has a `nearest_mode` for TensorFlow's placing",
    ),
    Limit("Resize", has("axes"), "has `axes`", NEVER, resizing.resize_every_axis, CONSTANT),
    _resize(either(has("mode", "cubic"), has("exclude_outside", 1)), "is cubic or excludes the outside", (8, 5)),
    _resize(_resizes_outer_axes, "interpolates along an outer axis"),
    _resize(_has_fractional_size, "has a scale that gives no whole size"),
    _resize(_is_beyond_tensorrt_7, "has a placing or a rounding that is misread", (8, 0)),
)
