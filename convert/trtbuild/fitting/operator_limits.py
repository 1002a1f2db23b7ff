"""The attributes, inputs, ranks and outputs that each operator takes, by release."""

from typing import Any

from ..passes.functions import expand
from ..passes.lower import LOWERINGS
from ..passes.lowerings import (
    arithmetic,
    indexing,
    normalization,
    padding,
    pooling,
    products,
    recurrent,
    resizing,
    scattering,
    slicing,
)
from . import conditions as when
from .conditions import both, computed, either, has, has_input, is_not, lacks, outputs_beyond, rank_outside
from .limit import ANY, Limit, first_input, first_output_only, setting, without_absent_inputs
from .releases import NEVER, Version

_REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare"""
_POOLS = "AveragePool LpPool MaxPool"
_RECURRENT = "GRU LSTM RNN"
_PLACING = "coordinate_transformation_mode"
_MOST_IN_TOPK = 3840

_CONSTANT = "export it as a constant; if it follows an input's size, fix that size with `inputs.NAME.shape`"
_FIXED_SHAPE = "fix the input's size with `inputs.NAME.shape`, so that the node can be rewritten"
_EVAL = "export the model in evaluation mode"


def _constant(operators: str, what: str, indices: list[int], until: Version = NEVER, **more: Any) -> Limit:
    return Limit(operators, computed(*indices), f"needs a constant {what}", until, fix=_CONSTANT, **more)


def _resize(applies: when.Condition, problem: str, until: Version = NEVER) -> Limit:
    return Limit("Resize", applies, problem, until, resizing.resize, _FIXED_SHAPE)


OPERATOR_LIMITS = (
    Limit(ANY, when.too_many_axes, "has more than 8 axes"),
    Limit(
        "Clip Conv ConvTranspose Dropout Gemm LayerNormalization Pad Resize Slice Split Squeeze Trilu",
        when.ends_with_absent_input,
        "ends with an absent input",
        NEVER,
        without_absent_inputs,
    ),
    # Inputs that must be constant
    _constant(_REDUCTIONS, "`axes`", [1]),
    _constant("Squeeze Unsqueeze", "`axes`", [1]),
    _constant("Slice", "`axes`", [3], (10, 3)),
    _constant("Pad", "`axes`", [3], (10, 4)),
    _constant("CumSum", "axis", [1]),
    _constant("TopK", "K", [1], (8, 6)),
    _constant("OneHot", "depth", [1]),
    _constant("Dropout", "`training_mode`", [2]),
    _constant("STFT", "step, window and length", [1, 2, 3]),
    _constant("Conv", "kernel", [1], (8, 0)),
    _constant("Conv", "bias", [2], (8, 4)),
    _constant("ConvTranspose", "kernel", [1], (8, 2)),
    _constant("ConvTranspose", "bias", [2], (8, 5)),
    _constant("Clip", "range", [1, 2], (8, 0), repair=arithmetic.clip),
    _constant("Pad", "amount", [1], (8, 2)),
    _constant("Split", "list of sizes", [1], (8, 2), repair=slicing.split_by_slices),
    _constant("Upsample", "scale", [1], (8, 4)),
    Limit(
        "Resize",
        both(when.lacks_input(3), lambda node: computed(len(node.inputs) - 1)(node)),
        "needs a constant scale",
        (8, 4),
        fix=_CONSTANT,
    ),
    _constant("InstanceNormalization", "scale and bias", [1, 2], (10, 0), repair=normalization.instance_norm),
    _constant("If", "condition", [0], (8, 2)),
    # Attributes that are never read, or that have another default
    Limit(
        "Constant",
        either(has("value_int"), has("value_ints"), has("value_float"), has("value_floats")),
        "has a value that is misread",
        (10, 0),
        slicing.plain_constant,
    ),
    Limit("Constant", either(has("sparse_value"), has("value_string"), has("value_strings")), "is sparse or text"),
    Limit(
        "Shape",
        either(has("start"), has("end")),
        "has `start` or `end`, which are ignored",
        (10, 0),
        slicing.part_of_shape,
    ),
    Limit("Split", has("num_outputs"), "has `num_outputs`, which is ignored", (10, 0), slicing.split_by_sizes),
    Limit(
        "Slice",
        both(when.lacks_input(3), when.is_partial_slice),
        "leaves out its axes",
        NEVER,
        slicing.slice_with_every_input,
    ),
    Limit("TopK", has("largest", 0), "has `largest=0`, which is ignored", (8, 5), indexing.smallest_k),
    Limit(
        "ArgMax ArgMin",
        has("select_last_index", 1),
        "has `select_last_index`, which is ignored",
        (8, 0),
        indexing.last_extreme,
        _FIXED_SHAPE,
    ),
    Limit(
        "Softmax LogSoftmax",
        when.is_not_last_axis,
        "flattens from its axis on",
        (7, 2),
        normalization.softmax_on_last_axis,
        from_opset=13,
    ),
    Limit(
        _REDUCTIONS, when.reduces_nothing, "has `noop_with_empty_axes`, which is ignored", NEVER, arithmetic.unreduced
    ),
    Limit(_RECURRENT, has("layout", 1), "has `layout=1`, which is ignored", NEVER, recurrent.time_first),
    Limit("ScatterND", has("reduction", "none"), "states its default `reduction`", (10, 9), setting(reduction=None)),
    Limit("ScatterND", is_not("reduction", "none"), "has a `reduction`", NEVER, scattering.scatter),
    Limit(
        "ScatterElements",
        is_not("reduction", "none"),
        "has a `reduction`, which would assign instead",
        (10, 0),
        scattering.scatter,
        in_rtx=True,
    ),
    Limit("Trilu", lacks("upper"), "leaves out `upper`, which is taken for 0", NEVER, setting(upper=1)),
    Limit("Trilu", when.takes("float32", "float16", "bfloat16"), "turns infinities into NaN", (10, 3), indexing.trilu),
    Limit("Trilu", rank_outside(2, 3), "has more than 3 axes", (8, 6), indexing.trilu),
    Limit(
        "RoiAlign",
        lacks("sampling_ratio"),
        "leaves out `sampling_ratio`, which is taken for 1",
        NEVER,
        setting(sampling_ratio=0),
    ),
    Limit(
        "GridSample",
        has("mode", "linear"),
        "has a `mode` that is read as nearest",
        NEVER,
        setting(mode=None),
        since=(10, 0),
    ),
    Limit(
        "GridSample",
        has("mode", "cubic"),
        "has a `mode` that is read as nearest",
        fix="export it with opset 19 or lower",
        since=(10, 0),
    ),
    Limit(
        "GlobalLpPool",
        lambda node: node.attrs.get("p", 2) % 2,
        "loses its absolute value",
        NEVER,
        normalization.global_lp_pool,
    ),
    Limit(
        "GroupNormalization",
        when.always,
        "has a scale for each channel",
        (10, 9),
        normalization.group_norm,
        from_opset=21,
    ),
    Limit("SpaceToDepth", is_not("mode", "DCR"), "has a `mode`, which is ignored", NEVER, expand),
    Limit(
        "EfficientNMS_TRT",
        has("class_agnostic", 1),
        "has `class_agnostic`, which is ignored",
        (8, 6),
        LOWERINGS["EfficientNMS_TRT"],
    ),
    # Attributes that are refused
    Limit("BatchNormalization", either(has("training_mode", 1), outputs_beyond(1)), "is in training mode", fix=_EVAL),
    Limit("Dropout", when.is_training, "is in training mode", fix=_EVAL),
    Limit("Dropout", when.always, "is from opset 10 or later", (8, 0), first_input, from_opset=10),
    Limit("LSTM", has("input_forget", 1), "couples two gates"),
    Limit(_RECURRENT, when.differs_by_direction, "has other activations in each direction"),
    Limit(
        "Einsum",
        when.is_elaborate_einsum,
        "has an ellipsis, a diagonal, capitals or three inputs",
        NEVER,
        products.einsum,
    ),
    Limit(
        "DeformConv",
        either(when.pads_each_end_differently, rank_outside(3, 4)),
        "has uneven padding or three spatial axes",
    ),
    Limit("TopK", when.takes_more_than(_MOST_IN_TOPK), f"takes more than {_MOST_IN_TOPK}", fix="lower K"),
    Limit("STFT", when.is_complex, "has a complex signal", NEVER, products.stft),
    Limit("Attention", when.has_no_attention_kernel, "has no fused kernel", NEVER, expand),
    Limit("TensorScatter", when.always, "must write into its own input", NEVER, scattering.tensor_scatter),
    # Pooling, padding and resizing
    Limit(
        "MaxPool",
        outputs_beyond(1),
        "gives indices",
        NEVER,
        (first_output_only, pooling.max_pool_with_indices),
        _FIXED_SHAPE,
    ),
    Limit(_POOLS, when.is_dilated, "is dilated", NEVER, pooling.pool, _FIXED_SHAPE),
    Limit(_POOLS, when.rounds_up_otherwise, "has a last window that is placed otherwise", NEVER, pooling.pool),
    Limit(_POOLS, rank_outside(3, 4, 5), "has more than three spatial axes", NEVER, pooling.pool, _FIXED_SHAPE),
    Limit("AveragePool", when.pads_unevenly, "has uneven padding", (8, 5), pooling.pool, _FIXED_SHAPE),
    Limit(
        "LpPool",
        either(is_not("p", 1, 2), has("ceil_mode", 1), rank_outside(4, 5)),
        "is more than plain L1 or L2",
        NEVER,
        pooling.pool,
        _FIXED_SHAPE,
    ),
    Limit("Pad", has_input(3), "has `axes`", (10, 0), padding.pad_every_axis),
    Limit("Pad", has("mode", "wrap"), "wraps around", (10, 0), padding.pad),
    Limit("Pad", when.is_more_than_zero_padding, "is more than zeros around the last two axes", (8, 2), padding.pad),
    _resize(has("antialias", 1), "antialiases"),
    _resize(is_not("keep_aspect_ratio_policy", "stretch"), "keeps the aspect ratio"),
    _resize(has(_PLACING, "half_pixel_symmetric", "tf_crop_and_resize"), f"has an unknown `{_PLACING}`"),
    _resize(
        both(has(_PLACING, "tf_half_pixel_for_nn"), is_not("nearest_mode", "round_prefer_floor")),
        "has a `nearest_mode` for TensorFlow's placing",
    ),
    Limit("Resize", has("axes"), "has `axes`", NEVER, resizing.resize_every_axis, _CONSTANT),
    _resize(either(has("mode", "cubic"), has("exclude_outside", 1)), "is cubic or excludes the outside", (8, 5)),
    _resize(when.resizes_outer_axes, "interpolates along an outer axis"),
    _resize(when.has_fractional_size, "has a scale that gives no whole size"),
    _resize(when.is_beyond_tensorrt_7, "has a placing or a rounding that is misread", (8, 0)),
    # Ranks, shapes and outputs
    Limit(
        "MatMul",
        when.is_vector_by_batch,
        "of a vector and a batch loses the wrong axis",
        NEVER,
        products.vector_as_matrix,
    ),
    Limit("Conv ConvTranspose", rank_outside(3, 4, 5), "has more than three spatial axes"),
    Limit("GridSample LRN", rank_outside(4), "has not 4 axes"),
    Limit("InstanceNormalization", rank_outside(3, 4), "has more than 4 axes", (7, 2), normalization.instance_norm),
    Limit("InstanceNormalization", rank_outside(3, 4, 5), "has more than 5 axes", (10, 0), normalization.instance_norm),
    Limit(
        "LayerNormalization",
        outputs_beyond(1),
        "gives its statistics",
        NEVER,
        (first_output_only, normalization.layer_norm),
    ),
    Limit("Dropout", outputs_beyond(1), "gives its mask", NEVER, (first_input, arithmetic.dropout_with_mask)),
    Limit("EyeLike", when.is_dynamic(0), "has a dynamic shape", NEVER, LOWERINGS["EyeLike"]),
    Limit("Hardmax", when.is_dynamic(0), "has a dynamic shape", NEVER, LOWERINGS["Hardmax"]),
    Limit("GatherElements", when.is_dynamic(0, 1), "has a dynamic shape", (8, 2), indexing.gather_elements),
    Limit("CumSum", when.is_dynamic(0), "has a dynamic shape", (8, 0), indexing.running_total, _FIXED_SHAPE),
    Limit("ReverseSequence", when.is_dynamic(1), "has a dynamic batch", (8, 6), fix=_FIXED_SHAPE),
    Limit(
        "Squeeze",
        both(lacks("axes"), when.lacks_input(1), when.is_dynamic(0)),
        "has no axes and a dynamic shape",
        fix="export it with its axes",
    ),
    Limit("If", when.branches_differ_in_rank, "has branches of different ranks", fix=_FIXED_SHAPE),
    Limit("If", when.branches_differ_in_size, "has branches of different shapes", (10, 0), fix=_FIXED_SHAPE),
    Limit(
        "Loop",
        when.collects_without_a_count,
        "collects its steps and has no trip count",
        fix="export it with a trip count",
    ),
)
