"""Reads a user's ONNX file where it lies."""

from dataclasses import dataclass, field
from pathlib import Path

from ...graph.outline import Outline
from ...store.digests import Hashed
from .. import Inputs


@dataclass(frozen=True)
class ReadInputs(Inputs[Outline]):
    stage = "read"

    model: Hashed
    file_name: str
    path: Path = field(compare=False)
    data_sizes: dict[str, int] | None = None  # once the external data lies beside `path`
