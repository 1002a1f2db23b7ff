"""The operators, opsets and plugins of each release."""

from dataclasses import dataclass

from ..board.base.trt import RTX
from ..board.base.versions import parts
from ..board.targets import Target

Version = tuple[int, ...]

NEWEST: Version = (99,)
NEVER: Version = (100,)

_ADDED_IN: dict[Version, str] = {
    (
        5,
        0,
    ): """Abs Acos Acosh Add ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Cast Ceil Clip Concat
        Constant Conv ConvTranspose Cos Cosh DepthToSpace Div Dropout Elu Exp Flatten Floor Gather Gemm
        GlobalAveragePool GlobalMaxPool HardSigmoid Identity InstanceNormalization LRN LeakyRelu Log LogSoftmax MatMul
        Max MaxPool Mean Min Mul Neg Pad Pow Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax
        ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Selu Shape Sigmoid Sin Sinh Size Slice
        Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu TopK Transpose
        Unsqueeze Upsample""",
    (6, 0): "LSTM PRelu Resize",
    (7, 0): """And ConstantOfShape Equal Erf Expand GRU GlobalLpPool Greater Less Loop Not Or RNN RandomUniform
        RandomUniformLike Range Scan Tile Where""",
    (7, 1): "If",
    (7, 2): "Celu CumSum EyeLike GatherElements GreaterOrEqual LessOrEqual LpNormalization LpPool ReverseSequence",
    (8, 0): "DequantizeLinear QuantizeLinear",
    (8, 2): "Einsum GatherND IsNaN Round Scatter ScatterElements ScatterND Sign",
    (8, 4): "HardSwish Shrink Xor",
    # From 8.0 on NonMaxSuppression is accepted, and handed to a plugin that pads its result with repeated rows.
    (8, 5): """GridSample MeanVarianceNormalization Mod NonMaxSuppression NonZero OneHot RandomNormal RandomNormalLike
        RoiAlign Trilu""",
    (8, 6): "GroupNormalization IsInf LayerNormalization",
    (10, 0): "CastLike Gelu Hardmax Mish",
    (10, 1): "DeformConv",
    (10, 4): "BlackmanWindow HammingWindow HannWindow",
    (10, 5): "STFT",
    (10, 14): "Attention",
    (10, 15): "RMSNormalization RotaryEmbedding TensorScatter",
    (11, 0): "Swish",
}
# The plugins that come with standard TensorRT: the first release that has them, and the first that no longer does
_STOCK_PLUGINS: dict[tuple[Version, Version], str] = {
    ((7, 0), NEVER): """CustomEmbLayerNormPluginDynamic CustomFCPluginDynamic CustomQKVToContextPluginDynamic
        CustomSkipLayerNormPluginDynamic DetectionLayer_TRT FlattenConcat_TRT GenerateDetection_TRT GridAnchorRect_TRT
        GridAnchor_TRT GroupNormalizationPlugin InstanceNormalization_TRT MultilevelCropAndResize_TRT
        MultilevelProposeROI_TRT PriorBox_TRT ProposalLayer_TRT PyramidROIAlign_TRT RPROI_TRT Region_TRT Reorg_TRT
        ResizeNearest_TRT""",
    ((7, 0), (11, 0)): """BatchTilePlugin_TRT BatchedNMSDynamic_TRT BatchedNMS_TRT Clip_TRT CoordConvAC CropAndResize
        CustomGeluPluginDynamic LReLU_TRT NMS_TRT Normalize_TRT Proposal SpecialSlice_TRT""",
    ((8, 0), NEVER): "CropAndResizeDynamic EfficientNMS_TRT",
    ((8, 0), (11, 0)): "EfficientNMS_ONNX_TRT NMSDynamic_TRT ProposalDynamic",
    ((8, 2), NEVER): """DecodeBbox3DPlugin EfficientNMS_Explicit_TF_TRT EfficientNMS_Implicit_TF_TRT PillarScatterPlugin
        VoxelGeneratorPlugin""",
    ((8, 4), NEVER): "DisentangledAttention_TRT MultiscaleDeformableAttnPlugin_TRT",
    ((8, 5), NEVER): "ROIAlign_TRT",
    ((8, 6), NEVER): "ModulatedDeformConv2d",
}
_PLUGINS = {op: span for span, names in _STOCK_PLUGINS.items() for op in names.split()}
_SPANS = _PLUGINS | {op: (first, NEVER) for first, names in _ADDED_IN.items() for op in names.split()}
_NOT_IN_RTX = {"DeformConv", "NonMaxSuppression", "NonZero", "RoiAlign", "Swish", *_PLUGINS}
_HIGHEST_OPSET: dict[Version, int] = {
    (5, 0): 9,
    (6, 0): 10,
    (7, 0): 11,
    (7, 2): 13,
    (8, 4): 17,
    (10, 0): 20,
    (10, 7): 22,
    (10, 15): 24,
}


@dataclass(frozen=True)
class Parser:
    release: Version
    is_rtx: bool = False

    @classmethod
    def of(cls, target: Target) -> "Parser":
        """TensorRT-RTX, and a target that states no version, are held only to what the newest TensorRT lacks."""
        is_rtx = target.flavor == RTX
        return cls(NEWEST if is_rtx or not target.tensorrt else (*parts(target.tensorrt), 99)[:2], is_rtx)

    def lacks(self, op: str) -> bool:
        if op.startswith("TRT_"):  # the parser's own
            return False
        first, end = _SPANS.get(op, (NEVER, NEVER))
        is_gone = end <= self.release and self.release != NEWEST
        return self.release < first or is_gone or (self.is_rtx and op in _NOT_IN_RTX)

    @property
    def highest_opset(self) -> int:
        return max((opset for first, opset in _HIGHEST_OPSET.items() if self.release >= first), default=9)

    def who_takes(self, first: Version, end: Version = NEVER) -> str:
        """The end of a refusal."""
        if first >= NEVER:
            return "no TensorRT release takes it"
        if not first:
            return "standard TensorRT takes it"
        name = f"TensorRT {first[0]}.{first[1]}"
        if end <= self.release and not self.is_rtx:
            return f"it needs a TensorRT before {end[0]}.{end[1]}"
        return f"it needs standard {name} or later" if self.is_rtx else f"it needs {name} or later"


def span_of(op: str) -> tuple[Version, Version]:
    return _SPANS.get(op, (NEVER, NEVER))
