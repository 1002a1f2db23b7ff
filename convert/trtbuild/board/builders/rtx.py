"""TensorRT-RTX, through its Python API. It builds on any machine, with no GPU."""

from .request import ALWAYS, Builder, with_bindings

_FEATURES = (
    "building from ONNX",
    "a range of shapes",
    "several profiles",
    "FP32 nodes in an FP16 graph",
    "bf16",
    "int8",
    "fp8",
    "plugins",
    "workspace_mib",
    "optimization_level",
    "aux_streams",
    "sparse_weights",
)
BUILDER = Builder("TensorRT-RTX", with_bindings, dict.fromkeys(_FEATURES, ALWAYS), needs_gpu=False)
