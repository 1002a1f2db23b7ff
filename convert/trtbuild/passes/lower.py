"""Spells out operators that a TensorRT lacks in older ones that give the same result."""

from collections.abc import Collection

import onnx_graphsurgeon as gs

from ..graph import types
from ..graph.walk import all_nodes
from ..plugin_ops import efficient_nms
from .lowerings import (
    arithmetic,
    indexing,
    normalization,
    pooling,
    products,
    retired,
    retyping,
    sampling,
    scattering,
    sequences,
)
from .lowerings.efficient_nms import efficient_nms as plain_nms
from .rewriting import Rewrite, rewrite_nodes

# tf2onnx writes Erfc for Keras's GELU; the others have been withdrawn. The edit stage replaces them for every target.
NOT_IN_ONNX = frozenset(("Affine", "Crop", "Erfc", "ImageScaler", "ParametricSoftplus", "ScaledTanh"))


LOWERINGS: dict[str, Rewrite] = {
    "Affine": retired.affine,
    "AffineGrid": products.affine_grid,
    "BitwiseNot": arithmetic.bitwise_not,
    "CastLike": retyping.cast_like,
    "Celu": arithmetic.celu,
    "Col2Im": pooling.col2im,
    "Compress": indexing.compress,
    "ConcatFromSequence": sequences.concatenate,
    "Crop": retired.crop,
    "CumProd": indexing.running_total,
    "CumSum": indexing.running_total,
    "DFT": products.dft,
    efficient_nms.OP: plain_nms,
    "Einsum": products.einsum,
    "Erfc": arithmetic.erfc,
    "Expm1": arithmetic.expm1,
    "EyeLike": indexing.eye_like,
    "GatherElements": indexing.gather_elements,
    "GatherND": indexing.gather_nd,
    "Gelu": arithmetic.gelu,
    "GlobalLpPool": normalization.global_lp_pool,
    "GreaterOrEqual": arithmetic.or_equal,
    "GridSample": sampling.grid_sample,
    "GroupNormalization": normalization.group_norm,
    "HardSwish": arithmetic.hard_swish,
    "Hardmax": indexing.hardmax,
    "ImageScaler": retired.image_scaler,
    "InstanceNormalization": normalization.instance_norm,
    "IsInf": arithmetic.is_inf,
    "IsNaN": arithmetic.is_nan,
    "LayerNormalization": normalization.layer_norm,
    "LessOrEqual": arithmetic.or_equal,
    "Log1p": arithmetic.log1p,
    "LpNormalization": normalization.lp_norm,
    "LpPool": pooling.pool,
    "Max": arithmetic.extreme,
    "MaxUnpool": pooling.max_unpool,
    "Mean": arithmetic.mean,
    "MeanVarianceNormalization": normalization.mean_variance_norm,
    "Min": arithmetic.extreme,
    "Mish": arithmetic.mish,
    "Mod": arithmetic.mod,
    "OneHot": indexing.one_hot,
    "OptionalGetElement": sequences.optional_element,
    "OptionalHasElement": sequences.has_element,
    "ParametricSoftplus": retired.scaled_activation,
    "RMSNormalization": normalization.rms_norm,
    "Round": arithmetic.round_to_even,
    "STFT": products.stft,
    "ScaledTanh": retired.scaled_activation,
    "Scatter": scattering.scatter,
    "ScatterElements": scattering.scatter,
    "ScatterND": scattering.scatter,
    "SequenceAt": sequences.element_at,
    "SequenceErase": sequences.erase,
    "SequenceInsert": sequences.insert,
    "SequenceLength": sequences.count,
    "Shrink": arithmetic.shrink,
    "Sign": arithmetic.sign,
    "SoftmaxCrossEntropyLoss": retyping.loss_in_fp32,
    "SplitToSequence": sequences.split_to_sequence,
    "Swish": arithmetic.swish,
    "TensorScatter": scattering.tensor_scatter,
    "Trilu": indexing.trilu,
    "Xor": arithmetic.xor,
}


def lower(graph: gs.Graph, operators: Collection[str]) -> list[str]:
    """Returns the operators that it replaced."""

    def is_wanted(node: gs.Node) -> bool:
        return node.op in operators and node.op in LOWERINGS

    lowered: set[str] = set()
    while any(map(is_wanted, all_nodes(graph))):  # each round lets ONNX infer further
        _infer_past_unknown_operators(graph)
        if not (done := rewrite_nodes(graph, lambda node: [LOWERINGS[node.op]] if is_wanted(node) else [])):
            break
        lowered.update(each.node.op for each in done)
    return sorted(lowered)


def _infer_past_unknown_operators(graph: gs.Graph) -> None:
    """Each keeps the type of its input. All but Crop keep its shape too, so shapes after a Crop are not kept."""
    unknown = [(node, node.op, node.attrs) for node in all_nodes(graph.toposort()) if node.op in NOT_IN_ONNX]
    has_crop = any(op == "Crop" for _, op, _ in unknown)
    shapes = [(y, y.shape) for node in all_nodes(graph) for y in node.outputs if has_crop]
    for node, _, _ in unknown:
        node.op = "Identity"
        node.attrs = {}
    try:
        types.infer(graph)
    finally:
        for node, op, attributes in unknown:
            node.op = op
            node.attrs = attributes
        for y, shape in shapes:
            y.shape = shape
