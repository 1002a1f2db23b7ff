"""Which builder has what, from which TensorRT release on. Asking for something that is lacking is an error."""

from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..base.child import Json
from ..base.errors import UsageError
from ..base.versions import parts
from ..targets import Target

_Release = Tuple[int, ...]
_Span = Tuple[_Release, _Release]  # the first release that has it, and the first that has it no more

_NEVER_DROPPED = (1000,)
_ALWAYS: Tuple[_Span, ...] = (((0,), _NEVER_DROPPED),)
_TITLES = {"rtx": "TensorRT-RTX", "tensorrt": "the Python API", "trtexec": "trtexec", "driveworks": "DriveWorks"}


def _since(*release: int) -> Tuple[_Span, ...]:
    return ((release, _NEVER_DROPPED),)


class _Feature(NamedTuple):
    rtx: Sequence[_Span]
    tensorrt: Sequence[_Span]
    trtexec: Sequence[_Span]
    driveworks: Sequence[_Span]
    fix: str = "remove it from the target's `options`"


_DLA = (((0,), (11,)), *_since(11, 4, 1))
_FEATURES: Dict[str, _Feature] = {
    "building from ONNX": _Feature(_ALWAYS, _since(8), _since(5, 1), _ALWAYS, "choose another `builder`"),
    "a range of shapes": _Feature(_ALWAYS, _ALWAYS, _since(6), (), "give one profile with one batch size"),
    "several profiles": _Feature(_ALWAYS, _ALWAYS, _since(10), (), "keep one profile, or use `builder: tensorrt`"),
    "FP32 nodes in an FP16 graph": _Feature(
        _ALWAYS,
        _ALWAYS,
        _since(8, 4),
        (),
        "use `precision: fp32` or `builder: tensorrt`, or do without `detect` and `keep_fp32`",
    ),
    "int8": _Feature(_ALWAYS, _ALWAYS, _since(8), (), "use `precision: fp16`"),
    "fp8": _Feature(_ALWAYS, _since(10), _since(10), (), "use `precision: int8` or `fp16`"),
    "plugins": _Feature(_ALWAYS, _ALWAYS, _ALWAYS, (), "choose another `builder`"),
    "workspace_mib": _Feature(_ALWAYS, _ALWAYS, _ALWAYS, _ALWAYS),
    "optimization_level": _Feature(_ALWAYS, _since(8, 6), _since(8, 6), ()),
    "dla_core": _Feature((), _DLA, _DLA, _DLA),
    "gpu_fallback": _Feature((), _DLA, _DLA, _DLA),
    "version_compatible": _Feature((), _since(8, 6), _since(8, 6), ()),
    "hardware_compatibility: ampere_plus": _Feature((), _since(8, 6), _since(8, 6), ()),
    "hardware_compatibility: same_compute_capability": _Feature((), _since(10, 9), _since(10, 9), ()),
    "tactic_sources": _Feature((), (((8,), (11,)),), (((7, 2), (11,)),), ()),
}
_NOT_IN_FAMILY = {"drive": ("version_compatible", "hardware_compatibility"), "jetson": ("hardware_compatibility",)}


def wanted(options: Json, profiles: Sequence[Json] = (), graph: Optional[Json] = None) -> List[str]:
    """The features that a build needs, as far as it is known yet."""
    graph = graph or {}
    names = ["building from ONNX", *(f"{k}: {v}" if f"{k}: {v}" in _FEATURES else k for k, v in options.items())]
    names += [kind for kind in graph.get("types", ()) if kind in _FEATURES]
    needs = {
        "several profiles": len(profiles) > 1,
        "a range of shapes": any(r["min"] != r["max"] for profile in profiles for r in profile["shapes"].values()),
        "FP32 nodes in an FP16 graph": "fp16" in graph.get("types", ()) and graph["fp32"]["nodes"],
        "plugins": graph.get("creators"),
    }
    return names + [name for name, is_needed in needs.items() if is_needed]


def require(builder: str, target: Target, features: Sequence[str]) -> None:
    """Where the target states too little of its version to tell, the job asks again on the board."""
    rows, fixes = [], []
    for name in features:
        feature = _FEATURES[name]
        spans: Sequence[_Span] = getattr(feature, builder)
        if name.split(":")[0] in _NOT_IN_FAMILY.get(target.family or "", ()):
            rows.append((name, f"not supported on {'DRIVE' if target.family == 'drive' else 'Jetson'}"))
        elif not any(_may_hold(span, target.tensorrt) for span in spans):
            rows.append((name, "needs TensorRT " + " or ".join(map(_describe, spans)) if spans else "it has none"))
        else:
            continue
        fixes.append(feature.fix)
    if rows:
        version = f" of TensorRT {target.tensorrt}" if target.tensorrt and builder != "rtx" else ""
        message = f"{_TITLES[builder]}{version} cannot do what the recipe asks for {target.name}"
        raise UsageError(message, rows, "\n".join(dict.fromkeys(fixes)))


def _may_hold(span: _Span, version: Optional[str]) -> bool:
    known = parts(version) if version else ()
    return span[0][: len(known)] <= known < span[1]


def _describe(span: _Span) -> str:
    first, end = (".".join(map(str, release)) for release in span)
    if span[1] == _NEVER_DROPPED:
        return f"{first} or later"
    return f"before {end}" if first == "0" else f"{first} to before {end}"
