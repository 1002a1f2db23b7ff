"""Builds one engine from an ONNX file. `build_job` runs in a child process."""

import os
import platform
import re
from typing import Any, List

from . import cuda
from .child import Json, Progress
from .errors import Error, UnavailableError, UsageError
from .trt import RTX, Library
from .versions import agree

_POINTS = ("min", "opt", "max")
_DTYPES = {"FLOAT": "float32", "HALF": "float16", "BF16": "bfloat16"}
_MOST_MESSAGES = 8


def build_job(request: Json, progress: Progress) -> Json:
    """The request has `onnx`, `engine`, `profiles`, `tensorrt`, and `gpus`, empty for all that RTX defaults to."""
    library = Library(RTX)
    if request["tensorrt"] and not agree(request["tensorrt"], library.version):
        raise UnavailableError(
            "the target needs another TensorRT-RTX than the one installed here",
            [("version", f"this is {library.version}, the target has {request['tensorrt']}")],
            f"pip install 'tensorrt-rtx=={request['tensorrt']}.*', or set BUILD_ENGINE_PYTHON to a Python that has it",
        )
    trt = library.api
    builder = trt.Builder(library.logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    config = builder.create_builder_config()
    _choose_gpus(library, config, request["gpus"])

    progress("parsing the ONNX model")
    parser = trt.OnnxParser(network, library.logger)
    if not parser.parse_from_file(request["onnx"]):
        found = [parser.get_error(index) for index in range(parser.num_errors)]
        causes = [f"{error.node_name()} ({error.node_operator()}): {error.desc()}" for error in found]
        raise _failure("TensorRT cannot read the model", causes or library.errors, "replace those nodes in the model")
    _add_profiles(builder, network, config, request["profiles"])

    progress("building the engine")
    plan = builder.build_serialized_network(network, config)
    # TensorRT only warns of a profile that part of the graph cannot take, and the engine then fails at run time.
    inconsistent = [text for text in library.warnings if re.search(r"not self.consistent", text)]
    if plan is None or inconsistent:
        fix = "check that the model runs at every profile's min, opt and max, and that the target has its data types"
        raise _failure("TensorRT cannot build the engine", library.errors + inconsistent, fix)
    with open(request["engine"], "wb") as file:
        file.write(plan)
    inputs = [_describe(network.get_input(index), "input") for index in range(network.num_inputs)]
    outputs = [_describe(network.get_output(index), "output") for index in range(network.num_outputs)]
    return {
        "tensors": inputs + outputs,
        "environment": _environment(library),
        "log": list(dict.fromkeys(library.warnings))[:_MOST_MESSAGES],
    }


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
            profile.set_shape(tensor.name, *(wanted["shapes"][tensor.name][point] for point in _POINTS))
        if config.add_optimization_profile(profile) != wanted["index"]:
            raise Error(f"TensorRT refuses the profile {wanted['name']}", fix="check its shapes against the model's")


def _failure(message: str, causes: List[str], fix: str) -> Error:
    return Error(message, [("cause", cause) for cause in list(dict.fromkeys(causes))[:_MOST_MESSAGES]], fix)


def _describe(tensor: Any, mode: str) -> Json:
    dtype = _DTYPES.get(tensor.dtype.name, tensor.dtype.name.lower())
    return {"name": tensor.name, "mode": mode, "dtype": dtype, "shape": list(tensor.shape)}


def _environment(library: Library) -> Json:
    gpu = cuda.find_gpu()
    return {
        "tensorrt": library.version,
        "cuda": gpu.cuda if gpu else None,
        "driver": gpu.driver if gpu else None,
        "gpu": gpu.name if gpu else None,
        "os": os.uname().sysname.lower(),
        "arch": platform.machine(),
        "python": platform.python_version(),
    }
