"""The attributes, inputs, ranks and outputs that each operator takes, by release."""

from typing import Any

from ..passes.functions import expand
from ..passes.lower import LOWERINGS
from ..passes.lowerings import (
    arithmetic,
    indexing,
    normalization,
    products,
    recurrent,
    sampling,
    scattering,
    slicing,
)
from ..plugin_ops import efficient_nms
from . import conditions as when
from .conditions import both, computed, either, has, is_not, lacks, outputs_beyond, rank_outside
from .limit import (
    ANY,
    CONSTANT,
    FIXED_SHAPE,
    Limit,
    first_input,
    first_output_only,
    setting,
    with_defaults,
    with_named_outputs,
    with_unmistakable_names,
    without_absent_inputs,
    without_second_input,
)
from .releases import NEVER, Version

_REDUCTIONS = """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
    ReduceSumSquare"""
_RECURRENT = "GRU LSTM RNN"
_NMS_SETTINGS = {name: value for name, value in efficient_nms.DEFAULTS.items() if name != "class_agnostic"}
_MOST_IN_TOPK = 3840

_EVAL = "export the model in evaluation mode"


def _constant(operators: str, what: str, indices: list[int], until: Version = NEVER, **more: Any) -> Limit:
    return Limit(operators, computed(*indices), f"needs a constant {what}", until, fix=CONSTANT, **more)


OPERATOR_LIMITS = (
    Limit(ANY, when.too_many_axes, "has more than 8 axes"),
    Limit(
        "Clip Conv ConvTranspose Dropout Gemm LayerNormalization Pad Resize Slice Split Squeeze Trilu",
        when.ends_with_absent_input,
        "ends with an absent input",
        NEVER,
        without_absent_inputs,
    ),
    Limit(ANY, when.has_absent_output, "has an output with no name", (10, 6), with_named_outputs),
    # Inputs that must be constant
    _constant(_REDUCTIONS, "`axes`", [1]),
    _constant("Squeeze Unsqueeze", "`axes`", [1], (10, 7)),
    _constant("Slice", "`axes`", [3], (10, 3)),
    _constant("Pad", "`axes`", [3], (10, 4)),
    _constant("CumSum", "axis", [1]),
    _constant("TopK", "K", [1], (8, 6)),
    _constant("OneHot", "depth", [1]),
    _constant("Dropout", "`training_mode`", [2]),
    _constant("STFT", "step, window and length", [1, 2, 3]),
    Limit("Conv ConvTranspose", when.has_computed_kernel, "needs a constant kernel", (8, 5), fix=CONSTANT),
    _constant("Conv ConvTranspose", "bias", [2], (8, 5), repair=products.bias_apart),
    _constant("Clip", "range", [1, 2], (8, 0), repair=arithmetic.clip),
    _constant("Pad", "amount", [1], (8, 2)),
    _constant("Split", "list of sizes", [1], (8, 2), repair=slicing.split_by_slices),
    _constant("Upsample", "scale", [1], (8, 4)),
    Limit(
        "Resize",
        both(when.lacks_input(3), lambda node: computed(len(node.inputs) - 1)(node)),
        "needs a constant scale",
        (8, 4),
        fix=CONSTANT,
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
        FIXED_SHAPE,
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
    Limit("ReduceLogSumExp", when.always, "overflows in its exponentials", NEVER, arithmetic.log_sum_exp),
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
        has("mode", "cubic", "bicubic"),
        "is cubic, which is read as nearest or computed wrongly",
        NEVER,
        sampling.cubic_grid_sample,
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
    Limit(
        "Conv",
        both(computed(1, 2), lacks("kernel_shape")),
        "leaves out `kernel_shape`",
        (10, 4),
        products.with_kernel_shape,
    ),
    Limit("Gather", when.has_negative_index, "has a negative index", (8, 2), indexing.gather_from_start),
    Limit(
        "EfficientNMS_TRT",
        either(*map(lacks, _NMS_SETTINGS)),
        "leaves out a setting",
        NEVER,
        with_defaults(_NMS_SETTINGS),
    ),
    Limit(
        _REDUCTIONS, when.has_empty_axes, "has empty `axes`, which are not taken for all", (10, 0), without_second_input
    ),
    Limit(
        "NonMaxSuppression",
        when.has_several_classes,
        "orders its rows by score, not by class",
        fix="add `fixed_nms` to `passes`",
    ),
    # Attributes that are refused
    Limit("BatchNormalization", either(has("training_mode", 1), outputs_beyond(1)), "is in training mode", fix=_EVAL),
    Limit("Dropout", when.is_training, "is in training mode", fix=_EVAL),
    Limit("Dropout", when.always, "is from opset 10 or later", (8, 0), first_input, from_opset=10),
    Limit("LRN", is_not("size", *range(1, 16, 2)), "has a window that is even or above 15"),
    Limit(
        "LSTM",
        recurrent.is_single_lstm_step,
        "of one step can crash the builder",
        (),
        recurrent.single_lstm_step,
        in_rtx=True,
    ),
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
    Limit("CumSum", when.is_dynamic(0), "has a dynamic shape", (8, 0), indexing.running_total, FIXED_SHAPE),
    Limit("ReverseSequence", computed(1), "needs constant lengths", (8, 6), indexing.reverse_sequence, FIXED_SHAPE),
    Limit(
        "Squeeze",
        both(lacks("axes"), when.lacks_input(1), when.is_dynamic(0)),
        "has no axes and a dynamic shape",
        fix="export it with its axes",
    ),
    Limit(
        "If",
        when.has_names_that_start_alike,
        "has a node whose name starts with another's, which it is taken for",
        (10, 7),
        with_unmistakable_names,
        since=(8, 2),
    ),
    Limit("If", when.branches_differ_in_rank, "has branches of different ranks", fix=FIXED_SHAPE),
    Limit("If", when.branches_differ_in_size, "has branches of different shapes", (10, 0), fix=FIXED_SHAPE),
    Limit(
        "Loop",
        when.collects_without_a_count,
        "collects its steps and has no trip count",
        fix="export it with a trip count",
    ),
)
