"""What the commands that use a GPU run in their child process."""

import time
from typing import Any, List

import numpy as np

from ..base import cuda
from ..base.child import Json, Progress
from ..base.trt import RTX
from ..base.versions import RTX_GPUS
from ..formats import manifest
from .engine import Engine
from .measure import measure_profile, peak_host_bytes

_KEPT: List[Any] = []  # freeing an engine can itself crash, and the child is about to end


def open_engine(request: Json, progress: Progress) -> Engine:
    """These commands are for finding out, so unlike `verify` and `load` they try a GPU that RTX does not list."""
    content, gpu = manifest.read(request["bundle"]), cuda.current_gpu()
    stated = (*RTX_GPUS, *(content["target"].get("unlisted_gpus") or ()))
    unlisted = content["engine"]["flavor"] == RTX and gpu.compute_capability not in stated
    if unlisted:
        progress(f"warning: TensorRT-RTX does not list the {gpu.name} ({gpu.compute_capability}); trying all the same")
    if content["untrained"]:
        progress("warning: this engine has UNTRAINED WEIGHTS, and its answers mean nothing")
    _KEPT.append(Engine(request["bundle"], allow_untrained=True, unlisted_gpus=(gpu.compute_capability,) * unlisted))
    return _KEPT[-1]  # type: ignore[no-any-return]


def infer_job(request: Json, progress: Progress) -> Json:
    """For each pair in `files`, reads inputs from the first .npz and writes the outputs, by position, to the second."""
    engine = open_engine(request, progress)
    names = [tensor["name"] for tensor in engine.manifest["engine"]["tensors"] if tensor["mode"] == "input"]
    runner = engine.context(request["profile"]) if request["profile"] else engine
    for source, target in request["files"]:
        with np.load(source) as arrays:
            outputs = runner.infer({name: arrays[f"arr_{index}"] for index, name in enumerate(names)})
        np.savez(target, *outputs.values())
    return {}


def bench_job(request: Json, progress: Progress) -> Json:
    gpu, start = cuda.current_gpu(), time.perf_counter()
    cuda.activate()
    free = cuda.free_memory()
    engine = open_engine(request, progress)
    loading = {"load_seconds": round(time.perf_counter() - start, 3), "gpu_bytes": max(0, free - cuda.free_memory())}
    for name in request["profiles"]:
        engine._signature.index(name)
    profiles = []
    for name in dict.fromkeys(request["profiles"] or engine.profiles):
        progress(f"timing the profile {name}")
        profiles.append(measure_profile(engine, name, request["count"]))
    return {"gpu": gpu.name, **loading, "peak_host_bytes": peak_host_bytes(), "profiles": profiles}
