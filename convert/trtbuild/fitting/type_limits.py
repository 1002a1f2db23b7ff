"""The types that each operator takes, by release."""

import numpy as np

from ..passes.lower import LOWERINGS
from ..passes.lowerings import arithmetic, normalization, padding, quantization, recurrent, retyping
from ..passes.lowerings.retyping import BYTES, computing
from ..passes.rewriting import Rewrite
from . import conditions as when
from .conditions import HALVES, INTEGERS, both, either, is_not, takes, touches
from .limit import ANY, Limit
from .releases import NEVER, Version

# An engine's own inputs and outputs: the first release that has the type, and what to use without it
INTERFACE_TYPES: dict[str, tuple[Version, str]] = {
    **dict.fromkeys(("float32", "float16", "int32", "int64", "bool"), ((), "")),
    "uint8": ((8, 5), "float32"),
    "bfloat16": ((9, 0), "float32"),
    "int8": ((10, 0), "int32"),
    "float8_e4m3fn": ((10, 0), "float16"),
    **dict.fromkeys(("int16", "uint16", "uint32", "uint64"), (NEVER, "int32")),
}
_NOWHERE = """complex64 complex128 float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz int2 int16 object uint2 uint4 uint16
    uint32 uint64"""
_QUANTIZED = ("float4_e2m1fn", "float8_e4m3fn", "float8_e8m0fnu", "int4")
_QDQ = "QuantizeLinear DequantizeLinear"
_ON_BYTES = ("Cast", "Constant", *_QDQ.split())
_MOVING = "Concat DepthToSpace Gather GatherElements GatherND Slice SpaceToDepth Split Tile"
_REDUCING = "ReduceMax ReduceMin"

FLOAT_MODEL = "build from the float model, with `precision: int8` and `calibration`"
_OTHER_TYPE = "export the model with float32, float16, int32, int64 and bool only"
_MIXED = "in 16 bits gets FP32 constants, which strong typing rejects"
_in_fp32 = computing(HALVES, np.float32)


def _is_foreign_to(names: tuple[str, ...], operators: tuple[str, ...]) -> when.Condition:
    return lambda node: node.op not in operators and not node.op.startswith("TRT_") and touches(*names)(node)


def _mixes_types(operators: str, applies: when.Condition, repair: Rewrite, until: Version = (11, 0)) -> Limit:
    return Limit(operators, both(takes(*HALVES), applies), _MIXED, until, repair, since=(10, 0), in_rtx=True)


TYPE_LIMITS = (
    # Quantization
    Limit(
        _QDQ,
        when.quantizes_to("int32", "uint8", "int16", "uint16", "uint4"),
        "is not to a signed type of 8 bits or fewer",
        NEVER,
        quantization.dequantized_constant,
        FLOAT_MODEL,
    ),
    Limit(
        _QDQ,
        when.has_zero_point,
        "has a zero point other than 0",
        NEVER,
        quantization.dequantized_constant,
        FLOAT_MODEL,
    ),
    Limit(
        _QDQ,
        when.has_no_positive_scale,
        "has a scale that is not positive",
        NEVER,
        quantization.dequantized_constant,
        FLOAT_MODEL,
    ),
    Limit(_QDQ, when.computed(1, 2), "has a scale or a zero point that is not constant", fix=FLOAT_MODEL),
    Limit(
        _QDQ,
        either(is_not("block_size", 0), when.quantizes_to(*_QUANTIZED)),
        "is not plain INT8",
        (10, 0),
        fix=FLOAT_MODEL,
    ),
    Limit(_QDQ, when.quantizes_to("float4_e2m1fn"), "is to FP4", (10, 8), fix=FLOAT_MODEL),
    Limit(
        _QDQ,
        either(when.lacks_input(2), when.leaves_out_its_axis),
        "leaves out its zero point or its axis",
        (10, 0),
        quantization.explicit,
    ),
    Limit(_QDQ, takes(*HALVES, at=1), "has a 16-bit scale, which is read as FP32", (10, 0), _in_fp32),
    # Types that few operators take, or none
    Limit(ANY, touches(*_NOWHERE.split()), "has a type that TensorRT lacks", fix=_OTHER_TYPE),
    Limit(ANY, touches("bfloat16"), "is in bfloat16", (9, 0), fix=_OTHER_TYPE),
    Limit(
        ANY, _is_foreign_to(_QUANTIZED, ("Constant", *_QDQ.split())), "computes in a quantized type", fix=_OTHER_TYPE
    ),
    Limit("Cast", when.reads_inner_bytes, "reads bytes from inside the model", NEVER, retyping.without_inner_bytes),
    Limit(
        "Cast", when.casts_bytes_directly, "joins bytes and a type that is no float", NEVER, retyping.cast_through_float
    ),
    Limit(
        ANY,
        _is_foreign_to(BYTES, _ON_BYTES),
        "computes in bytes",
        NEVER,
        (quantization.between_pairs, retyping.bytes_in_float),
        _OTHER_TYPE,
    ),
    # Booleans and integers
    Limit(
        "Cast",
        both(takes("float32", "float16", *INTEGERS), when.gives("bool")),
        "is to bool",
        (8, 4),
        retyping.cast_to_bool,
    ),
    Limit(_MOVING, takes("bool"), "takes bool", (8, 5), computing(["bool"], np.int32)),
    Limit("Where", takes("bool", at=1), "chooses between bools", (8, 5), retyping.choose_bools),
    Limit(f"{_REDUCING} Pad Resize", takes("bool"), "takes bool", NEVER, computing(["bool"], np.int32)),
    Limit(
        "NonZero",
        takes("bool"),
        "takes bool, on which the builder can fail",
        (10, 0),
        computing(["bool"], np.float32),
        since=(8, 5),
    ),
    Limit("Relu", takes(*INTEGERS), "takes integers", (10, 16), arithmetic.integer_relu),
    Limit("Neg", takes(*INTEGERS), "takes integers", (8, 0), arithmetic.integer_neg),
    Limit("Abs", takes(*INTEGERS), "takes integers", (8, 0), arithmetic.integer_abs),
    Limit("Sign", takes(*INTEGERS), "takes integers", (10, 0), arithmetic.sign),
    Limit("Clip", takes(*INTEGERS), "takes integers", (8, 0), arithmetic.clip),
    Limit(
        "Pow",
        either(takes(*INTEGERS), when.mixes_types),
        "takes integers or two types",
        (10, 12),
        arithmetic.power,
        in_rtx=True,
    ),
    # FP32 holds every integer up to 2^24.
    Limit("ArgMax ArgMin TopK", takes(*INTEGERS), "takes integers", (10, 0), computing(INTEGERS, np.float32, first=1)),
    Limit("Resize Upsample", takes(*INTEGERS), "takes integers", NEVER, computing(INTEGERS, np.float32, first=1)),
    Limit("Einsum Gemm MatMul PRelu", takes(*INTEGERS), "takes integers", NEVER, computing(INTEGERS, np.float32)),
    Limit(
        "ReduceL2 ReduceLogSum ReduceLogSumExp Erf",
        takes(*INTEGERS),
        "takes integers",
        NEVER,
        computing(INTEGERS, np.float32, first=1),
    ),
    Limit("Range", takes("float32"), "counts in floats", (8, 4)),
    Limit("Range", takes(*HALVES), "counts in 16 bits", NEVER, _in_fp32),
    Limit(
        "Mod",
        both(takes("float32", *HALVES), lambda node: not node.attrs.get("fmod")),
        "takes floats without `fmod`",
        NEVER,
        arithmetic.mod,
    ),
    # 16-bit constants that are read as FP32
    Limit(
        "Clip",
        both(takes(*HALVES), when.has_input(1, 2)),
        "has FP16 bounds, which are read as FP32",
        (8, 5),
        arithmetic.clip,
    ),
    Limit(
        "Pad",
        both(takes(*HALVES, *INTEGERS), when.has_input(2)),
        "has a value that is read as FP32",
        (8, 4),
        (padding.pad_without_its_zero, padding.pad),
    ),
    Limit(
        "InstanceNormalization",
        takes(*HALVES),
        "has FP16 weights, which its plugin reads as FP32",
        (10, 0),
        normalization.instance_norm,
    ),
    Limit(
        "Mean", takes(*HALVES), "in 16 bits gets an FP32 factor", (11, 0), arithmetic.mean, since=(9, 0), in_rtx=True
    ),
    # FP32 constants that the parser itself adds
    _mixes_types("Gemm", either(is_not("alpha", 1), is_not("beta", 1)), arithmetic.gemm_factors),
    Limit("GRU", takes(*HALVES), _MIXED, (10, 3), _in_fp32, since=(10, 0)),
    _mixes_types("GRU LSTM RNN", when.has_input(4), _in_fp32),
    _mixes_types("GRU RNN", when.lacks_input(5), recurrent.with_initial_states),
    _mixes_types("LSTM", when.lacks_input(5, 6), recurrent.with_initial_states),
    *(_mixes_types(op, when.always, LOWERINGS[op]) for op in ("Celu", "LpNormalization", "MeanVarianceNormalization")),
    Limit("STFT DeformConv", takes("bfloat16"), "is in bfloat16", NEVER, _in_fp32),
    Limit("STFT", takes("float16"), "is in FP16", NEVER, LOWERINGS["STFT"]),
)
