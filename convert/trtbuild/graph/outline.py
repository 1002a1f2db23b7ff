"""What the pipeline knows of an ONNX file without importing ONNX, which an unchanged build never does."""

from dataclasses import dataclass
from typing import Any

Signature = list[dict[str, Any]]  # name, dtype and shape of each tensor; -1 is a dynamic dimension, None no shape


@dataclass(frozen=True)
class Outline:
    inputs: Signature
    outputs: Signature
    data: list[str]  # the files beside it that hold its weights
    quantized: str | None = None  # int8 or fp8, if it has Q/DQ pairs on its activations
