"""What each stage is given, and what it gives back. An `outline` is that of the model that the stage wrote, if any."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..board.base.check import Check
from ..board.job.order import Built, ExtraStep, Order, PluginEntry
from ..board.targets import Target
from ..board.targets.machine import Machine
from ..board.toolchain.spec import Plugin, PluginSpec
from ..graph.lineage import Lineage
from ..graph.outline import Outline
from ..recipe.graph import Input, Output, Pass
from ..recipe.profiles import Profiles
from ..recipe.schema import Checks
from ..recipe.sources import BaseSource, DarknetSource
from ..sources.exported import Exported
from ..store.cache import Json
from ..store.digests import Cargo, Hashed
from . import Inputs
from .network import Model, Network, SampleSet

UNTRAINED = "untrained.weights"
SCHEME = "scheme.npz"


@dataclass(frozen=True)
class WeightsInputs(Inputs[None]):
    source: DarknetSource
    cfg: Hashed


@dataclass(frozen=True)
class ExportResult:
    outline: Outline
    facts: Exported


@dataclass(frozen=True)
class ExportInputs(Inputs[ExportResult]):
    source: BaseSource
    files: dict[str, Hashed]
    framework: Json = field(default_factory=dict)  # its versions, and the model's name in it
    request: Json | None = field(default=None, compare=False)  # where that framework and the files are

    @property
    def runs_user_code(self) -> bool:
        return self.request is not None and self.request["form"] == "factory"


@dataclass(frozen=True)
class ReadInputs(Inputs[Outline]):
    model: Hashed
    file_name: str
    path: Path = field(compare=False)
    data_sizes: dict[str, int] | None = None  # once the external data lies beside `path`


@dataclass(frozen=True)
class GatherInputs(Inputs[None]):
    files: dict[str, Hashed]


@dataclass(frozen=True)
class EditResult:
    outline: Outline | None
    lineage: Lineage | None  # None if nothing was edited
    image: Json  # defaults of the recipe's `image` that follow from the edits


@dataclass(frozen=True)
class EditInputs(Inputs[EditResult]):
    model: Model
    inputs: dict[str, Input]
    outputs: dict[str, Output]
    passes: dict[int, Pass]  # by their place in the recipe
    your_passes: dict[int, Hashed]

    @property
    def runs_user_code(self) -> bool:
        return bool(self.your_passes)


@dataclass(frozen=True)
class HeadResult:
    head: Json | None
    image: Json  # the family's defaults of the recipe's `image`
    outline: Outline | None


@dataclass(frozen=True)
class HeadInputs(Inputs[HeadResult]):
    model: Model
    name: str | None
    options: Json  # see `tasks.raw.RawModel`
    labels: int | None
    picture: str | None  # the input
    sizes: dict[str, list[int]]  # of the inputs that leave more than their batch open
    asked_by: str | None  # the recipe's key that needs a head, if any


@dataclass(frozen=True)
class CalibrateInputs(Inputs[dict[str, float]]):
    network: Network
    calibration_samples: SampleSet
    method: str
    keep_fp32: list[str]
    keep_fp16: list[str]
    other_shapes: tuple[dict[str, list[int]], ...]  # see `GraphInputs`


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
    network: Network
    keep_fp32: list[str]
    keep_fp16: list[str]
    floats: str  # the precision of all that is not quantized
    passes: dict[int, Pass]  # those that put a plugin in
    rewrites: tuple[str, ...]  # of `passes.convolutions`, which `--tune` tries
    quantization: Quantization | None
    samples: SampleSet | None  # on which FP16's overflows are looked for
    must_run: bool  # on the CPU
    other_shapes: tuple[dict[str, list[int]], ...] = ()  # of the profiles, at which values may be larger


@dataclass(frozen=True)
class Original:
    """The model before the recipe's edits, and how to run it in its own framework."""

    exported_model: Model
    lineage: Lineage | None  # see `EditResult`
    source: Json | None  # identifies the original and its framework; None if there is none to run
    request: Json | None = field(compare=False)


@dataclass(frozen=True)
class ChecksInputs(Inputs[list[Check]]):
    graph: GraphInputs
    final_model: Model
    original: Original
    check_samples: SampleSet
    profiles: Profiles
    checks: Checks
    calibration_samples: SampleSet | None  # if they have to stand in for `check_samples`
    limits: dict[str, float]  # the recipe's arguments to `tolerance_for`
    labels: list[str] | None = field(compare=False)  # only for messages
    failures: Path = field(compare=False)  # the folder for a sample that fails


@dataclass(frozen=True)
class ReferencesInputs(Inputs[None]):
    network: Network
    final_model: Model
    samples: SampleSet
    profiles: Profiles
    by_row: bool  # a sample's answer is known to be the same alone and in a batch, so one row of each is enough


@dataclass(frozen=True)
class FitResult:
    outline: Outline
    record: Json  # the rewrites, and how they were checked


@dataclass(frozen=True)
class FitInputs(Inputs[FitResult | None]):
    final_model: Model
    network: Network
    target: Target
    profiles: Profiles
    samples: SampleSet | None  # on which a rewritten model is checked
    tolerance: float | None
    has_plugins: bool


@dataclass(frozen=True)
class LayersResult:
    outline: Outline | None
    facts: Json


@dataclass(frozen=True)
class LayersInputs(Inputs[LayersResult]):
    model: Model
    fixed_shapes: dict[str, list[int]] | None  # for builders that take no shapes
    is_strongly_typed: bool | None  # the builder; None unless the model is quantized
    is_for_dla: bool


@dataclass(frozen=True)
class DlaResult:
    outline: Outline
    facts: Json


@dataclass(frozen=True)
class DlaInputs(Inputs[DlaResult]):
    fitted_model: Model
    facts: Json  # from `layers`
    is_orin: bool
    release: tuple[int, ...]
    profiles: Profiles
    network: Network
    samples: SampleSet | None  # on which rewrites and added scales are checked
    calibration_samples: SampleSet | None
    tolerance: float | None


@dataclass(frozen=True)
class EngineInputs(Inputs[Built]):
    """Its key has only what decides the engine and its checks, so that like targets share one build."""

    model: tuple[Any, ...]  # with its layers or the code that fits it, and `image` if the builder reads that
    profiles: Profiles
    options: tuple[str, Json]  # the builder and its options
    plugins: list[Any]
    target: list[str]  # its GPUs
    tensorrt: str
    machine: list[Any]
    checks: list[Any]
    steps: list[ExtraStep]
    site: Any = field(compare=False)  # importing `Site` here would put the job's code in every stage's key
    order: Order = field(compare=False)
    surveyed: Machine = field(compare=False)
    parcel: dict[str, Cargo] = field(compare=False)
    # Work for this process while TensorRT builds. If it returns an order, that one is built instead.
    meanwhile: Callable[[], Order | None] | None = field(compare=False)


@dataclass(frozen=True)
class PluginSourceInputs(Inputs[None]):
    source: str  # the digest of the project that `spec` names
    spec: PluginSpec = field(compare=False)
    offline: bool = field(compare=False)


@dataclass(frozen=True)
class PluginsInputs(Inputs[list[Plugin]]):
    plugins: Json  # all of `entry` and `target` that shapes the libraries, with no path of this machine
    entry: PluginEntry = field(compare=False)
    target: Target = field(compare=False)
