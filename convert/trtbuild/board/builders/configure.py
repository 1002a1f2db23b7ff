"""Turns a request into the Python API's settings. `features.require` has refused what this release lacks."""

import os
from typing import Any, Dict, List

from ..base.errors import Error, UsageError
from ..base.json_types import Json
from ..base.trt import RTX, Library
from .request import Request

TACTIC_SOURCES = ("cublas", "cublas_lt", "cudnn")
DEFAULT_WORKSPACE_MIB = 1024  # before 8.4; from then on TensorRT's own default is all of the GPU's memory
_MOST_THREADS = 4


def configure(library: Library, builder: Any, network: Any, config: Any, request: Request) -> None:
    trt = library.api
    options = request.options
    if request.flavor == RTX:
        _choose_gpus(library, config, request.gpus)
        builder.max_threads = min(_MOST_THREADS, os.cpu_count() or 1)  # it times nothing, so the plan is the same
    if request.flavor != RTX and not request.since(8, 4):
        config.max_workspace_size = options.get("workspace_mib", DEFAULT_WORKSPACE_MIB) << 20
    elif "workspace_mib" in options:
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, options["workspace_mib"] << 20)
    if "optimization_level" in options:
        config.builder_optimization_level = options["optimization_level"]
    if "aux_streams" in options:
        config.max_aux_streams = options["aux_streams"]
    if "sparse_weights" in options:
        config.set_flag(trt.BuilderFlag.SPARSE_WEIGHTS)
    if "build_route" in options:
        config.build_route = options["build_route"]
    if "version_compatible" in options:
        config.set_flag(trt.BuilderFlag.VERSION_COMPATIBLE)
    if "hardware_compatibility" in options:
        level = getattr(trt.HardwareCompatibilityLevel, options["hardware_compatibility"].upper())
        config.hardware_compatibility_level = level
    if "tactic_sources" in options:
        bits = {name: 1 << int(getattr(trt.TacticSource, name.upper())) for name in TACTIC_SOURCES}
        others = config.get_tactic_sources() & ~sum(bits.values())
        config.set_tactic_sources(others | sum(bits[name] for name in set(options["tactic_sources"])))
    if "dla_core" in options:
        _use_dla(trt, builder, config, options)
    if request.keeps_details:
        config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
    for kind in request.precision_flags:
        config.set_flag(getattr(trt.BuilderFlag, kind.upper()))
    if request.needs_constraints or not (request.is_strongly_typed or request.obeys):
        name = ("OBEY" if request.obeys else "PREFER") + "_PRECISION_CONSTRAINTS"
        config.set_flag(getattr(trt.BuilderFlag, name if request.since(8, 2) else "STRICT_TYPES"))
    if "precisions" in request.graph:
        _set_precisions(trt, network, request.graph["precisions"])
    if request.needs_constraints:
        _hold_in_fp32(trt, network, request.graph["fp32"])


def _choose_gpus(library: Library, config: Any, gpus: List[str]) -> None:
    known = library.api.ComputeCapability.__members__
    config.num_compute_capabilities = len(gpus)
    for index, gpu in enumerate(gpus):
        name = "SM" + gpu.replace(".", "")
        if name not in known:
            choices = ", ".join(f"{key[2:-1]}.{key[-1]}" for key in known if key.startswith("SM"))
            raise UsageError(
                f"TensorRT-RTX {library.version} cannot build for compute capability {gpu}",
                [("it has", choices)],
                "choose one of those, or a target with standard TensorRT",
            )
        config.set_compute_capability(known[name], index)


def _use_dla(trt: Any, builder: Any, config: Any, options: Json) -> None:
    if options["dla_core"] >= builder.num_DLA_cores:
        raise UsageError(
            f"there is no DLA core {options['dla_core']}: this machine has {builder.num_DLA_cores}",
            fix="count cores from 0, or remove `dla_core` from the target's `options`",
        )
    config.default_device_type = trt.DeviceType.DLA
    config.DLA_core = options["dla_core"]
    if "gpu_fallback" in options:
        config.set_flag(trt.BuilderFlag.GPU_FALLBACK)


def _set_precisions(trt: Any, network: Any, precisions: Json) -> None:
    wanted = dict.fromkeys(precisions["fp16"], trt.DataType.HALF)
    wanted.update(dict.fromkeys(precisions["int8"], trt.DataType.INT8))
    for layer in map(network.get_layer, range(network.num_layers)):
        if layer.name in wanted:
            layer.precision = wanted[layer.name]


def calibrator_of(trt: Any, path: str) -> Any:
    """One that has only a cache. The caller keeps it alive during the build."""
    with open(path, "rb") as file:
        cache = file.read()
    methods = {
        "get_batch_size": lambda _self: 1,
        "get_batch": lambda _self, _names: None,
        "read_calibration_cache": lambda _self: cache,
        "write_calibration_cache": lambda _self, _cache: None,
    }
    return type("Calibrator", (trt.IInt8EntropyCalibrator2,), methods)()


def _hold_in_fp32(trt: Any, network: Any, fp32: Json) -> None:
    """The parser makes several layers of some nodes, and only the last has the name of the node's output.

    So this goes from the last layer to the first, and a layer with no such name does as the one that reads it.
    """
    held: Dict[str, bool] = {**dict.fromkeys(fp32["others"], False), **dict.fromkeys(fp32["tensors"], True)}
    named = set(held)
    count = 0
    floats = (trt.DataType.FLOAT, trt.DataType.HALF)
    for layer in map(network.get_layer, reversed(range(network.num_layers))):
        inputs = [x for x in map(layer.get_input, range(layer.num_inputs)) if x is not None]
        outputs = [layer.get_output(index) for index in range(layer.num_outputs)]
        if not any(held.get(y.name) for y in outputs):
            continue
        held.update((x.name, True) for x in inputs if x.name not in named)
        if any(x.dtype in floats for x in inputs or outputs) and not any(y.is_shape_tensor for y in outputs):
            layer.precision = trt.DataType.FLOAT
            count += 1
            for index, y in enumerate(outputs):
                if y.dtype in floats:
                    layer.set_output_type(index, trt.DataType.FLOAT)
    if not count:
        raise Error(
            "the nodes that must stay in FP32 were not found among TensorRT's layers",
            [("nodes", ", ".join(fp32["nodes"][:5]))],
            "use `precision: fp32` with this TensorRT",
        )
