"""Builds and loads with `trtexec` of TensorRT 5.1 to 11, for boards with no Python bindings."""

import os
import tempfile
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence

from ..base.child import Progress
from ..base.errors import UsageError
from ..base.json_types import Json
from ..base.versions import parts
from . import dla, program, tensorrt
from .configure import DEFAULT_WORKSPACE_MIB, TACTIC_SOURCES
from .request import POINTS, Builder, Made, Request, since
from .timing_cache import timing_cache

PROGRAM = ("trtexec", "/usr/src/tensorrt/bin/trtexec", "/opt/tensorrt/bin/trtexec")

_FEATURES = {
    **tensorrt.FEATURES,
    "building from ONNX": since(5, 1),
    "a range of shapes": since(6),
    "several profiles": since(10),
    "FP32 nodes in an FP16 graph": since(8, 4),
    "int8": since(8),
    "tactic_sources": since(7, 2, until=11),
}
_HARDWARE = {"ampere_plus": "ampere+", "same_compute_capability": "sameComputeCapability"}
_OPTIONS: Dict[str, Callable[[Any], str]] = {
    "optimization_level": "--builderOptimizationLevel={}".format,
    "aux_streams": "--maxAuxStreams={}".format,
    "sparse_weights": lambda _: "--sparsity=enable",
    "build_route": "--setBuildRoute={}".format,
    "dla_core": "--useDLACore={}".format,
    "gpu_fallback": lambda _: "--allowGPUFallback",
    "version_compatible": lambda _: "--versionCompatible",
    "hardware_compatibility": lambda level: "--hardwareCompatibilityLevel=" + _HARDWARE[level],
    "tactic_sources": lambda on: "--tacticSources=" + ",".join("-+"[s in on] + s.upper() for s in TACTIC_SOURCES),
}


def build(request: Request, engine: str, progress: Progress) -> Made:
    command = [program.require(PROGRAM), *arguments(request, engine)]
    fix = "check that this TensorRT has the model's operators, and that the model runs at every profile's shapes"
    fix = dla.advice(request) or fix
    state = None
    cache = dla.write_calibration_cache(request)
    command += ["--calib=" + cache] if cache else []
    lines: List[str] = []

    def heard(line: str) -> None:
        progress(line)
        if "dla_core" in request.options:
            lines.append(line)

    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        if request.since(8):
            with timing_cache(request.cache, request.machine, progress) as stored:
                plain = os.path.join(folder, "timing.cache")
                if stored.data:
                    with open(plain, "wb") as file:
                        file.write(stored.data)
                log = program.run([*command, "--timingCacheFile=" + plain], folder, heard, fix)
                state = stored.state
                if os.path.isfile(plain):
                    with open(plain, "rb") as written:
                        stored.save(written.read())
        else:
            log = program.run(command, folder, heard, fix)
    program.require_output(command, engine)
    return Made(request.tensors(), log, state, dla=dla.compare(request, lines))


BUILDER = Builder("trtexec", build, _FEATURES, PROGRAM)


def arguments(request: Request, engine: str) -> List[str]:
    options = request.options
    found = ["--onnx=" + request.onnx, "--saveEngine=" + engine]
    found += ["--skipInference"] if request.since(8, 6) else ["--buildOnly"] if request.since(6) else []
    if not request.since(8, 4):  # where the default is 16 MiB
        found.append(f"--workspace={options.get('workspace_mib', DEFAULT_WORKSPACE_MIB)}")
    elif "workspace_mib" in options:  # a bare number, since some releases read "MiB" as bytes
        found.append(f"--memPoolSize=workspace:{options['workspace_mib']}")
    found += [*_shapes(request), *_precision(request), *_plugins(request.machine.tensorrt, request.plugins)]
    return found + [spell(options[name]) for name, spell in _OPTIONS.items() if name in options]


def trial_load(version: str, engine: str, plugins: Sequence[str], facts: Json, progress: Progress) -> None:
    """Deserializes a verified engine and runs it once on random input. `facts` is the manifest's `engine`."""
    command = [program.require(PROGRAM), "--loadEngine=" + engine, "--iterations=1", *_plugins(version, plugins)]
    dynamic = [x["name"] for x in facts.get("tensors") or () if x["mode"] == "input" and _is_dynamic(x)]
    if dynamic:
        command.append("--shapes=" + _list_shapes(version, facts["profiles"][0], dynamic, "opt"))
    core: Optional[int] = (facts.get("options") or {}).get("dla_core")
    command += [] if core is None else [f"--useDLACore={core}"]
    if "version_compatible" in (facts.get("options") or {}):  # or it refuses the runtime that such a plan carries
        command.append("--versionCompatible")
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        program.run(command, folder, progress, "rebuild it on this machine")


def _is_dynamic(tensor: Json) -> bool:
    return tensor["shape"] is None or -1 in tensor["shape"]


def _shapes(request: Request) -> Iterator[str]:
    if request.since(6) and not request.since(7):
        yield "--explicitBatch"
    dynamic = [x["name"] for x in request.graph["inputs"] if _is_dynamic(x)]
    if not dynamic and len(request.profiles) > 1:
        raise UsageError("trtexec makes no profiles for a model whose shapes are fixed", fix="keep one profile")
    for profile in request.profiles if dynamic else ():
        if len(request.profiles) > 1:
            yield f"--profile={profile['index']}"
        for point in POINTS:
            yield f"--{point}Shapes=" + _list_shapes(request.machine.tensorrt, profile, dynamic, point)


def _list_shapes(version: str, profile: Json, names: Sequence[str], point: str) -> str:
    return ",".join(f"{_name(version, n)}:{'x'.join(map(str, profile['shapes'][n][point]))}" for n in names)


def _name(version: str, name: str) -> str:
    """trtexec has no escapes. From 7.0 on it splits at the last colon, so only then may a name hold one."""
    if not name or set(name) & set(",'" if parts(version) >= (7,) else ",':"):
        other = ", or use `builder: tensorrt`" * (parts(version) >= (8,))
        raise UsageError(f"trtexec cannot be given the name '{name}'", fix="rename it in the model" + other)
    return name


def _precision(request: Request) -> Iterator[str]:
    yield from ("--" + kind for kind in request.precision_flags)
    if request.is_strongly_typed and not request.since(11):
        yield "--stronglyTyped"
    if request.keeps_details:
        yield "--profilingVerbosity=detailed"
    layers = dict(request.graph.get("precisions", {}) if request.since(8, 4) else {})
    outputs = {}
    if request.needs_constraints:
        layers["fp32"] = request.graph["fp32"]["nodes"]
        outputs["fp32"] = request.graph["fp32"]["float_nodes"]
    if layers:
        yield "--precisionConstraints=" + ("obey" if request.obeys else "prefer")
    for flag, kinds in (("--layerPrecisions", layers), ("--layerOutputTypes", outputs)):
        listed = [f"{_name(request.machine.tensorrt, node)}:{kind}" for kind in sorted(kinds) for node in kinds[kind]]
        if listed:
            yield flag + "=" + ",".join(listed)


def _plugins(version: str, paths: Sequence[str]) -> List[str]:
    """A library of the newer kind does nothing when it is opened; TensorRT's registry has to ask it."""

    def flag(path: str) -> str:
        if parts(version) < (8, 6):
            return "--plugins="
        with open(path, "rb") as file:
            return "--dynamicPlugins=" if b"\0setLoggerFinder\0" in file.read() else "--staticPlugins="

    return [flag(path) + path for path in paths]
