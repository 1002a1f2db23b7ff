"""Builds through the Python API of TensorRT 8.0 to 11, or of TensorRT-RTX. `build_job` runs in a child process."""

import os
import re
import time
from typing import Any, List, Tuple

from ..base.child import Progress
from ..base.errors import Error
from ..base.hashing import write_hashed
from ..base.json_types import Json
from ..base.trt import RTX, Library, is_noise
from ..formats.onnx_skeleton import skeleton_of
from ..targets.machine import Machine
from ..toolchain.loading import Creator, tensorrt_with_plugins
from . import dla
from .configure import calibrator_of, configure
from .request import POINTS, Made, Request
from .timing_cache import timing_cache

_DTYPES = {"FLOAT": "float32", "HALF": "float16", "BF16": "bfloat16"}
_MOST_MESSAGES = 8
_INNER_FAULT = r"CHECK\(.*\) failed|Internal Error \(Assertion"
_OTHER_WAYS = (
    "the fault is in NVIDIA's builder, not in the recipe. Try another release of it, another `precision`, or a target "
    "with another TensorRT; building a part of the model with `outputs` finds the nodes to export in another way"
)
_SECONDS_BETWEEN_REPORTS = 5


def build_job(sent: Json, progress: Progress) -> Json:
    machine, *rest = sent["request"]
    request = Request(Machine(*machine), *rest)
    needed = [Creator(*each) for each in request.graph.get("creators", ())]
    with tensorrt_with_plugins(request.flavor, request.plugins, needed) as library:
        return build_with(library, request, sent["engine"], progress)._asdict()


def build_with(library: Library, request: Request, engine: str, progress: Progress) -> Made:
    trt = library.api
    builder = trt.Builder(library.logger)
    flags = trt.NetworkDefinitionCreationFlag
    network = builder.create_network(
        1 << int(flags.STRONGLY_TYPED if request.is_strongly_typed else flags.EXPLICIT_BATCH)
    )

    progress("parsing the ONNX model")
    parser = trt.OnnxParser(network, library.logger)
    if "version_compatible" in request.options or "hardware_compatibility" in request.options:
        parser.set_flag(trt.OnnxParserFlag.NATIVE_INSTANCENORM)  # the plugin that it replaces is neither
    if not _parse(parser, request):
        causes = [_parser_error(parser.get_error(index)) for index in range(parser.num_errors)]
        raise _failure("TensorRT cannot read the model", causes or library.errors, "replace those nodes in the model")
    config = builder.create_builder_config()
    configure(library, builder, network, config, request)
    _add_profiles(builder, network, config, request.profiles)
    cache = dla.write_calibration_cache(request)
    if cache:
        calibrator = calibrator_of(trt, cache)
        config.int8_calibrator = calibrator

    progress("building the engine")
    if request.flavor == RTX:  # it times nothing
        plan = builder.build_serialized_network(network, config)
        timings = None
    else:
        plan, timings = _build_timed(library, builder, network, config, request, progress)
    # TensorRT only warns of a profile that part of the graph cannot take, and the engine then fails at run time.
    inconsistent = [text for text in library.warnings if re.search(r"not self.consistent", text)]
    if plan is None or inconsistent:
        message = "TensorRT cannot build the engine"
        fix = "check that the model runs at every profile's min, opt and max, and that the target has its data types"
        if "tactic_sources" in request.options and any("ForeignNode" in text for text in library.errors):
            fix = "remove `tactic_sources`, or add cublas_lt to it: TensorRT 8 may need that for a MatMul"
        elif any(re.search(_INNER_FAULT, text) for text in library.errors):
            message = f"{'TensorRT-RTX' if request.flavor == RTX else 'TensorRT'} failed inside its builder"
            fix = _OTHER_WAYS
        # The error says only that no kernel was found. Why each was passed over is in the warnings.
        reasons = [text for text in library.warnings if text.startswith("Skipping tactic")][-3:]
        raise _failure(message, library.errors + inconsistent + reasons, dla.advice(request) or fix)
    digest = write_hashed(engine, plan)
    inputs = [_describe(network.get_input(index), "input") for index in range(network.num_inputs)]
    outputs = [_describe(network.get_output(index), "output") for index in range(network.num_outputs)]
    log = list(dict.fromkeys(library.errors + library.warnings))[:_MOST_MESSAGES]
    placement = dla.compare(request, library.warnings + library.placements)
    return Made(inputs + outputs, log, timings, {os.path.basename(engine): digest}, placement)


def _parse(parser: Any, request: Request) -> bool:
    """Weights that it maps from the file are not copied twice. They are unaligned there, so boards do without."""
    if request.flavor == RTX:
        return bool(parser.parse(skeleton_of(request.onnx), request.onnx))
    return bool(parser.parse_from_file(request.onnx))


def _build_timed(
    library: Library, builder: Any, network: Any, config: Any, request: Request, progress: Progress
) -> Tuple[Any, str]:
    if request.since(10):
        monitor = _monitor(library.api, progress)  # named, as TensorRT may not keep it alive
        config.progress_monitor = monitor
    with timing_cache(request.cache, request.machine, progress) as stored:
        timings = config.create_timing_cache(stored.data)
        is_taken = timings is not None and config.set_timing_cache(timings, False)
        if stored.data and (not is_taken or _is_unreadable(library.errors)):
            stored.set_aside("was refused by TensorRT ({})".format("; ".join(library.errors) or "it gave no reason"))
            timings = config.create_timing_cache(b"")
            config.set_timing_cache(timings, False)
        plan = builder.build_serialized_network(network, config)
        if plan is not None:
            stored.save(bytes(timings.serialize()))
        return plan, stored.state


def _is_unreadable(errors: List[str]) -> bool:
    """Of a cache that it cannot read, TensorRT 8 only logs an error, and hands back an empty one.

    8.5 also logs one about the Myelin part of a cache that it wrote itself, and still uses the other timings.
    """
    return any(re.search("(?i)serializ|magic", text) and "myelinCache" not in text for text in errors)


def _monitor(trt: Any, progress: Progress) -> Any:
    totals = {}
    last = [time.monotonic()]

    def phase_start(_self: Any, phase: str, _parent: Any, steps: int) -> None:
        totals[phase] = steps

    def step_complete(_self: Any, phase: str, step: int) -> bool:
        if time.monotonic() - last[0] > _SECONDS_BETWEEN_REPORTS:
            last[0] = time.monotonic()
            progress(f"{phase}: {step + 1} of {totals.get(phase, '?')}")
        return True

    methods = {"phase_start": phase_start, "step_complete": step_complete, "phase_finish": lambda _self, phase: None}
    return type("Monitor", (trt.IProgressMonitor,), methods)()


def _add_profiles(builder: Any, network: Any, config: Any, profiles: List[Json]) -> None:
    inputs = [network.get_input(index) for index in range(network.num_inputs)]
    for wanted in profiles:
        profile = builder.create_optimization_profile()
        for tensor in inputs:
            if tensor.is_shape_tensor:
                raise Error(
                    f"the values of the input '{tensor.name}' decide a shape in the model",
                    fix="make that input a constant when you export the model",
                )
            profile.set_shape(tensor.name, *(wanted["shapes"][tensor.name][point] for point in POINTS))
        if config.add_optimization_profile(profile) != wanted["index"]:
            raise Error(f"TensorRT refuses the profile {wanted['name']}", fix="check its shapes against the model's")


def _parser_error(error: Any) -> str:
    node = f"{error.node_name()} ({error.node_operator()})" if hasattr(error, "node_name") else f"node {error.node()}"
    return f"{node}: " + "\n".join(line for line in error.desc().splitlines() if not is_noise(line))


def _failure(message: str, causes: List[str], fix: str) -> Error:
    return Error(message, [("cause", cause) for cause in list(dict.fromkeys(causes))[:_MOST_MESSAGES]], fix)


def _describe(tensor: Any, mode: str) -> Json:
    dtype = _DTYPES.get(tensor.dtype.name, tensor.dtype.name.lower())
    return {"name": tensor.name, "mode": mode, "dtype": dtype, "shape": list(tensor.shape)}
