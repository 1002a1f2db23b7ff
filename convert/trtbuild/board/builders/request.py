"""What a builder is, what it is asked for, and what it answers."""

from typing import Callable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..base.child import Progress, run_job
from ..base.json_types import Json
from ..base.trt import RTX
from ..base.versions import parts
from ..targets.machine import BUILDERS, Machine

POINTS = ("min", "opt", "max")
NEVER = 1000

Span = Tuple[Tuple[int, ...], int]  # the first release that has a feature, and the first major one that has it no more


def since(*release: int, until: int = NEVER) -> List[Span]:
    return [(release, until)]


ALWAYS = since(0)


def is_strongly_typed(flavor: Optional[str], tensorrt: Optional[str], options: Json) -> bool:
    """Whether the graph's types alone decide precision. TensorRT 10 has no DLA in that mode."""
    if flavor == RTX:
        return True
    major = parts(tensorrt)[0] if tensorrt else 0
    return major >= 11 or (major == 10 and "dla_core" not in options)


DLA = since(0, until=11) + since(11, 4, 1)


class Request(NamedTuple):
    machine: Machine
    onnx: str
    graph: Json  # `inputs`, `outputs`, and for standard TensorRT `types`, `fp32`, and `creators`
    # For a DLA it also has the prediction `dla`, and in INT8 `scales` by tensor and `precisions` (lists of nodes).
    # It has `weakly_typed` where that avoids a fault of the release, and `names_nodes` where layers must name theirs.
    profiles: List[Json]
    options: Json  # only those that the recipe sets
    image: Json
    gpus: List[str]  # for TensorRT-RTX; empty for all that it defaults to
    plugins: List[str]
    cache: str
    out: str

    @property
    def flavor(self) -> str:
        return BUILDERS[self.machine.builder]

    def since(self, *release: int) -> bool:
        return parts(self.machine.tensorrt) >= release

    @property
    def is_strongly_typed(self) -> bool:
        is_usually = is_strongly_typed(self.flavor, self.machine.tensorrt, self.options)
        return is_usually and not self.graph.get("weakly_typed")

    @property
    def needs_constraints(self) -> bool:
        """Once allowed FP16, a weakly typed build may use it for any layer, whatever the graph says."""
        return not self.is_strongly_typed and "fp16" in self.graph["types"] and bool(self.graph["fp32"]["nodes"])

    @property
    def keeps_details(self) -> bool:
        """For TensorRT's inspector. They can slow a call down, so only a quantized or a tuned engine has them."""
        if self.graph.get("names_nodes") and (self.flavor == RTX or self.since(8, 6)):
            return True
        return bool({"int8", "fp8"} & set(self.graph.get("types", ()))) and (self.flavor == RTX or self.since(8, 2))

    @property
    def obeys(self) -> bool:
        """Whether constraints are binding. For a DLA, trtexec always adds PREFER, which conflicts with OBEY."""
        return "dla_core" not in self.options and "precisions" not in self.graph

    @property
    def precision_flags(self) -> List[str]:
        """A DLA has no FP32, so what is not INT8 there is FP16."""
        return (
            [] if self.is_strongly_typed else sorted({*self.graph["types"], *["fp16"] * ("dla_core" in self.options)})
        )

    def tensors(self) -> List[Json]:
        """For the builders that cannot tell."""
        return expected_tensors(self.graph, self.machine.tensorrt)


def expected_tensors(graph: Json, tensorrt: str) -> List[Json]:
    """The engine's inputs and outputs. Before 10, TensorRT has no INT64."""
    narrowed = {} if parts(tensorrt) >= (10,) else {"int64": "int32"}
    return [
        {"name": x["name"], "mode": mode, "dtype": narrowed.get(x["dtype"], x["dtype"]), "shape": x["shape"]}
        for mode in ("input", "output")
        for x in graph[mode + "s"]
    ]


class Made(NamedTuple):
    """What only the builder can tell of its engine."""

    tensors: List[Json]
    log: List[str]
    timing_cache: Optional[str] = None
    digests: Optional[Json] = None  # by name, of the files that it hashed as it wrote them
    dla: Optional[Json] = None  # where its layers were predicted to run, and where they do


class Builder(NamedTuple):
    title: str
    build: Callable[[Request, str, Progress], Made]  # writes the plan to that path, and anything else to `request.out`
    features: Mapping[str, Sequence[Span]]  # by the names of `features.wanted`; it lacks those that are left out
    program: Sequence[str] = ()  # the name and usual paths of the program that it runs; none: it uses the bindings
    needs_gpu: bool = True  # it times kernels, so it has the GPU to itself
    reads_image: bool = False  # what it writes depends on the recipe's `image`


def with_bindings(request: Request, engine: str, progress: Progress) -> Made:
    sent = {"request": request, "engine": engine}
    return Made(**run_job("trtbuild.board.builders.bindings:build_job", sent, "the TensorRT build", progress))
