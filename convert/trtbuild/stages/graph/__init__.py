"""Precision, `camera` and `detect` turn the FP32 model into the one that TensorRT gets."""

from dataclasses import dataclass

from ...board.base.json_types import Json
from ...graph.outline import Outline
from ...recipe.graph import Pass
from ...store.digests import Hashed
from .. import Inputs
from ..network import Network, SampleSet


@dataclass(frozen=True)
class Quantization:
    scheme: Hashed
    ranges: dict[str, float]  # the largest magnitude of the tensors that may not fit FP16
    left_out: tuple[str, ...] = ()  # the scheme's sites that stay in FP16


@dataclass(frozen=True)
class GraphResult:
    outline: Outline
    decisions: Json  # for the manifest


@dataclass(frozen=True)
class GraphInputs(Inputs[GraphResult]):
    stage = "graph"

    network: Network
    keep_fp32: list[str]
    keep_fp16: list[str]
    floats: str  # the precision of all that is not quantized
    passes: dict[int, Pass]  # those that put a plugin in
    quantization: Quantization | None
    samples: SampleSet | None  # on which FP16's overflows are looked for
    must_run: bool  # on the CPU
    other_shapes: tuple[dict[str, list[int]], ...] = ()  # of the profiles, at which values may be larger
