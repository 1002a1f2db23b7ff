"""Standard TensorRT, through its Python API."""

from .request import ALWAYS, DLA, Builder, since, with_bindings

FEATURES = {
    "building from ONNX": since(8),
    "a range of shapes": ALWAYS,
    "several profiles": ALWAYS,
    "FP32 nodes in an FP16 graph": ALWAYS,
    "int8": ALWAYS,
    "bf16": since(9),
    "fp8": since(10),
    "plugins": ALWAYS,
    "workspace_mib": ALWAYS,
    "optimization_level": since(8, 6),
    "aux_streams": since(8, 6),
    "sparse_weights": since(8),
    "build_route": since(11, 1),
    "dla_core": DLA,
    "gpu_fallback": DLA,
    "version_compatible": since(8, 6),
    "hardware_compatibility: ampere_plus": since(8, 6),
    "hardware_compatibility: same_compute_capability": since(10, 9),
    "tactic_sources": since(8, until=11),
}
BUILDER = Builder("the Python API", with_bindings, FEATURES)
