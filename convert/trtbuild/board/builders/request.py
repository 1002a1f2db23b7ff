"""What a builder is asked for."""

from typing import List, NamedTuple

from ..base.child import Json
from ..base.versions import parts

POINTS = ("min", "opt", "max")


class Request(NamedTuple):
    """All of it is plain JSON."""

    builder: str
    machine: Json  # from `job.machine.survey`
    onnx: str
    graph: Json  # `inputs`, `outputs`, and for standard TensorRT `types`, `fp32`, and `creators`
    profiles: List[Json]
    options: Json  # only those that the recipe sets
    image: Json
    gpus: List[str]  # for TensorRT-RTX; empty for all that it defaults to
    plugins: List[str]
    cache: str
    out: str

    @property
    def version(self) -> str:
        return str(self.machine["tensorrt"])

    def since(self, *release: int) -> bool:
        return parts(self.version) >= release

    @property
    def is_strongly_typed(self) -> bool:
        """Whether the graph's types alone decide precision. TensorRT 10 has no DLA in that mode."""
        return self.builder == "rtx" or self.since(11) or (self.since(10) and "dla_core" not in self.options)

    @property
    def needs_constraints(self) -> bool:
        """Once allowed FP16, a weakly typed build may use it for any layer, whatever the graph says."""
        return not self.is_strongly_typed and "fp16" in self.graph["types"] and bool(self.graph["fp32"]["nodes"])

    def tensors(self) -> List[Json]:
        """The engine's inputs and outputs, for the builders that cannot tell. Before 10, TensorRT has no INT64."""
        narrowed = {} if self.since(10) else {"int64": "int32"}
        return [
            {"name": x["name"], "mode": mode, "dtype": narrowed.get(x["dtype"], x["dtype"]), "shape": x["shape"]}
            for mode in ("input", "output")
            for x in self.graph[mode + "s"]
        ]
