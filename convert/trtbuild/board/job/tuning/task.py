"""What the child processes of one tuning request have in common."""

from typing import List, NamedTuple

from ...base.json_types import Json
from ...base.trt import RTX
from ...builders import Request
from ...targets.machine import BUILDERS, Machine
from ..machine import as_built, rtx_gpus
from .request import TuningRequest, Variant
from .store import PLAN, TuningStore


class TuningTask(NamedTuple):
    request: TuningRequest  # with only the groups that are still to be timed
    machine: Machine
    libraries: List[str]
    cache: str
    folder: str  # has a file for each variant that a child has taken on, with that child's name in it
    end: float  # by `time.monotonic`, which all processes share

    def to_json(self) -> Json:
        return {**self._asdict(), "request": self.request.to_json()}

    @classmethod
    def from_json(cls, data: Json) -> "TuningTask":
        return cls(
            **{**data, "request": TuningRequest.from_json(data["request"]), "machine": Machine(*data["machine"])}
        )

    @property
    def flavor(self) -> str:
        return BUILDERS[self.machine.builder]

    @property
    def store(self) -> TuningStore:
        return TuningStore(self.cache, self.machine)

    def builder_request(self, variant: Variant) -> Request:
        """Always for the bindings, which timing needs anyway. trtexec has the same TensorRT behind it."""
        return Request(
            machine=self.machine if self.flavor == RTX else self.machine._replace(builder="tensorrt"),
            onnx=variant.onnx,
            graph={**variant.graph, "names_nodes": True},
            profiles=variant.profiles,
            options=variant.options,
            image={},
            gpus=rtx_gpus(as_built(self.request.target, self.machine)),
            plugins=self.libraries,
            cache=self.cache,
            out=self.folder,
        )

    def engine(self, variant: Variant) -> Json:
        """As much of a manifest's `engine` as it takes to run it."""
        return {
            "tensors": self.builder_request(variant).tensors(),
            "profiles": variant.profiles,
            "options": variant.options,
            "version_compatible": variant.options.get("version_compatible"),
        }

    def plan(self, variant: Variant) -> bytes:
        """Empty if it is not there, or not whole."""
        if variant.plan is None:
            return self.store.read(PLAN, variant.key) or b""
        with open(variant.plan, "rb") as file:
            return file.read()
