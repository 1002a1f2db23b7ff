"""What a build needs of its builder. Asking for something that is lacking is an error."""

from typing import List, Optional, Sequence

from ..base.errors import UsageError
from ..base.json_types import Json
from ..base.text import some
from ..base.trt import RTX
from ..base.versions import parts
from ..targets import Target
from . import named
from .request import NEVER, Span

RANGES = "a range of shapes"
FP32_NODES = "FP32 nodes in an FP16 graph"

_FIXES = {
    "building from ONNX": "choose another `builder`",
    RANGES: "give one profile with one batch size",
    "several profiles": "keep one profile",
    FP32_NODES: "use `precision: fp32`, or do without `detect` and `keep_fp32` if the nodes come from those",
    "int8": "use `precision: fp16`",
    "bf16": "use `precision: fp16`",
    "fp8": "use `precision: int8` or `fp16`",
    "plugins": "choose another `builder`",
}
_NOT_IN_FAMILY = {"drive": ("version_compatible", "hardware_compatibility"), "jetson": ("hardware_compatibility",)}


def wanted(options: Json, profiles: Sequence[Json] = (), graph: Optional[Json] = None) -> List[str]:
    """The features that a build needs, as far as it is known yet."""
    graph = graph or {}
    names = ["building from ONNX", *(f"{k}: {v}" if k == "hardware_compatibility" else k for k, v in options.items())]
    names += [kind for kind in graph.get("types", ()) if kind in _FIXES]
    needs = {
        "several profiles": len(profiles) > 1,
        RANGES: any(r["min"] != r["max"] for profile in profiles for r in profile["shapes"].values()),
        FP32_NODES: "fp16" in graph.get("types", ()) and graph["fp32"]["nodes"],
        "plugins": graph.get("creators"),
    }
    return names + [name for name, is_needed in needs.items() if is_needed]


def require(builder: str, target: Target, features: Sequence[str], graph: Optional[Json] = None) -> None:
    """Where the target states too little of its version to tell, the job asks again on the board."""
    rows = []
    fixes = []
    for name in features:
        spans = named(builder).features.get(name, ())
        if _family_lacks(target, name):
            rows.append((name, f"not supported on {'DRIVE' if target.family == 'drive' else 'Jetson'}"))
        elif not may_have(builder, target, name):
            rows.append((name, "needs TensorRT " + " or ".join(map(_describe, spans)) if spans else "it has none"))
        else:
            continue
        fixes.append(_FIXES.get(name, "remove it from the target's `options`"))
        if name == FP32_NODES and graph:
            rows.append(("in FP32", some(graph["fp32"]["nodes"], 3)))
    if rows:
        fixes += [f"or use `builder: {other}`" for other in _able_builders(target, features)][:1]
        version = f" of TensorRT {target.tensorrt}" if target.tensorrt and target.flavor != RTX else ""
        message = f"{named(builder).title}{version} cannot do what the recipe asks for {target.name}"
        raise UsageError(message, rows, "\n".join(dict.fromkeys(fixes)))


def may_have(builder: str, target: Target, feature: str) -> bool:
    known = parts(target.tensorrt) if target.tensorrt else ()
    return any(first[: len(known)] <= known < (end,) for first, end in named(builder).features.get(feature, ()))


def _family_lacks(target: Target, feature: str) -> bool:
    return feature.split(":")[0] in _NOT_IN_FAMILY.get(target.family or "", ())


def _able_builders(target: Target, features: Sequence[str]) -> List[str]:
    if target.flavor == RTX or any(_family_lacks(target, name) for name in features):
        return []
    return [each for each in ("tensorrt", "trtexec") if all(may_have(each, target, name) for name in features)]


def _describe(span: Span) -> str:
    first = ".".join(map(str, span[0]))
    end = span[1]
    if end == NEVER:
        return f"{first} or later"
    return f"before {end}" if first == "0" else f"{first} to before {end}"
