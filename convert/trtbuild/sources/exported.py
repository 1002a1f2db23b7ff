"""What every source gives back."""

from __future__ import annotations  # the frameworks' interpreter may be older than ours

from dataclasses import dataclass, field
from typing import Any

MODEL = "model.onnx"


@dataclass(frozen=True)
class Exported:
    """Facts about the model that its ONNX file does not hold."""

    head: dict[str, Any] | None = None  # its `name`, and what its family cannot tell from shapes
    resize: str | None = None  # how the model was trained to see pictures
    image: dict[str, Any] | None = None  # its own `scale`, `mean`, `std` and `resize`, those that are known
    labels: list[str] | None = None
    untrained: bool = False  # some of its weights are seeded
    is_integer: bool = False  # a TensorFlow Lite model that computes in whole numbers
    warnings: list[str] = field(default_factory=list)
