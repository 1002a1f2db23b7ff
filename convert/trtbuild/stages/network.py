"""A model and its samples, as the stages pass them on."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..board.base.json_digest import digest_of
from ..board.base.json_types import Json
from ..board.formats.wiring import CUTTER
from ..graph.lineage import Lineage
from ..graph.outline import Outline, Signature
from ..recipe.topics import Topics
from ..sources.exported import MODEL
from ..store.digests import Hashed
from ..store.journal import progress
from ..tasks.base import HostTask
from ..tasks.catalog import SECTIONS
from ..tasks.registry import host_task
from . import Done

QUANTIZED = ("int8", "fp8")


if TYPE_CHECKING:
    from ..checks.samples import Feed, Sample, Samples


@dataclass(frozen=True)
class Model:
    path: Path
    files: dict[str, Hashed]  # the ONNX file and its external data, by name beside it
    inputs: Signature
    outputs: Signature
    quantized: str | None = None  # see `Outline`

    @classmethod
    def of(cls, done: Done[Any], outline: Outline) -> "Model":
        return cls(done.folder / MODEL, done.files, outline.inputs, outline.outputs, quantized=outline.quantized)

    @property
    def key(self) -> str:
        return digest_of([file.sha256 for file in self.files.values()])


@dataclass(frozen=True)
class Given:
    """The model as the user gave it: the exported one, with the passes that change its answers on purpose."""

    model: Model
    lineage: Lineage  # from that to the edited model
    has_passes: bool  # between the two

    @property
    def key(self) -> Json:
        return {"model": self.model.key, "lineage": asdict(self.lineage), "passes": self.has_passes}

    @property
    def lost_inputs(self) -> list[str]:
        """Those of which the edited model has nothing left."""
        return [tensor["name"] for tensor in self.model.inputs if tensor["name"] not in self.lineage.inputs]


@dataclass(frozen=True)
class Network:
    """The FP32 model, and what the recipe puts around it."""

    model: Model
    precision: str
    image: Json
    camera: Json | None
    head: Json | None  # as the manifest has it
    decoding: Json | None = None  # its task's settings, if the engine decodes
    other_outputs: tuple[str, ...] = ()  # which the engine keeps beside the head's
    given: Given | None = None  # None if no edit could change an answer
    has_batch: bool = True  # False if the inputs' first axis counts something other than samples
    lidar: Json | None = None  # as the manifest has it. `model` then takes points.
    state: dict[str, str] | None = None  # as the manifest has it; None if the recipe does not say
    is_cutter: bool = False

    @property
    def description(self) -> Json:
        """All that is needed to understand the outputs: the manifest's `model`, but for labels and decisions."""
        section = host_task({"head": self.head}).section
        own: Json = {section.key: self.decoding} if section else {}
        own |= {} if self.has_batch else {"has_batch": False}
        own |= {"lidar": self.lidar} if self.lidar else {}
        own |= {} if self.state is None else {"state": self.state}
        own |= {CUTTER: True} if self.is_cutter else {}
        return {"image": self.image, "camera": self.camera, "head": self.head, **dict.fromkeys(SECTIONS), **own}

    @property
    def task(self) -> HostTask[Any]:
        return host_task(self.description)

    @property
    def decodes(self) -> bool:
        return self.decoding is not None

    @property
    def undecoded(self) -> "Network":
        return replace(self, decoding=None, other_outputs=())

    @property
    def raw_outputs(self) -> list[str]:
        """The model's own outputs, as they are named inside the whole graph."""
        return self.task.board.raw_outputs if self.decodes else [tensor["name"] for tensor in self.model.outputs]


@dataclass(frozen=True)
class Step:
    """A frame with the state that it met, as one file of arrays."""

    file: Hashed
    origin: str  # the digest of the sample file that the frame came from


@dataclass(frozen=True)
class SampleFiles:
    files: list[Hashed]
    topics: Topics = field(default_factory=Topics)  # of any bags


@dataclass(frozen=True)
class SampleSet:
    inputs: Signature  # the engine's
    outputs: Signature
    files: list[Hashed]
    image: Json
    camera: Json | None
    smallest_batch: int
    usual_shapes: dict[str, list[int]]  # `opt` of the first profile
    has_batch: bool = True  # see `Network`
    lidar: Json | None = None
    topics: Topics = field(default_factory=Topics)  # of any bags
    state: dict[str, str] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()  # with `state`, these are the samples

    @property
    def key(self) -> Json:
        """A file's sub-folder counts, as it can say which camera of a rig took it."""
        top = os.path.commonpath([file.path.absolute().parent for file in self.files] or [Path()])
        files = [(os.path.relpath(file.path, top), file.sha256) for file in self.files]
        return {
            **vars(self),
            "steps": [step.file.sha256 for step in self.steps],
            "files": files,
            "topics": vars(self.topics),
        }

    def named_keys(self, name: str) -> Json:
        return {name: {**self.key, "usual_shapes": None}, "profiles": self.usual_shapes}

    def without(self, digests: Collection[str]) -> "SampleSet":
        return replace(self, files=[file for file in self.files if file.sha256 not in digests])

    def open(self) -> "Samples":
        from ..checks.samples import Samples  # which imports NumPy and Pillow

        paths = [file.path for file in self.files]
        digests = {file.sha256 for file in self.files}  # a file that is held out takes its steps with it
        return Samples(
            self.inputs,
            self.outputs,
            paths,
            self.image,
            self.camera,
            self.smallest_batch,
            self.has_batch,
            lidar=self.lidar,
            state=self.state,
            steps=[step.file.path for step in self.steps if step.origin in digests],
            topics=self.topics,
        )

    def feeds(self, seeded: int) -> "Iterator[Feed]":
        """Each sample alone, or `seeded` seeded ones where the recipe has none."""
        samples = self.open()
        return map(samples.alone, self._stream(samples, seeded))

    def full_feeds(self) -> "Iterator[Feed]":
        """With a different sample in each row, for a model that takes no batch of 1."""
        samples = self.open()
        return samples.together(self._stream(samples, 0))

    def _stream(self, samples: "Samples", seeded: int) -> "Iterator[Sample]":
        for sample in samples.stream(self.usual_shapes, seeded):
            progress(sample.name)
            yield sample


@dataclass(frozen=True)
class Served:
    """Samples that have a part in making a model, and so must not score it."""

    calibrating: Sequence[SampleSet] = ()
    choosing: Sequence[SampleSet] = ()  # which judge a search
