"""What the commands that use a GPU run in their child process."""

import time
from multiprocessing.connection import Connection
from typing import Any, List, Optional

from ..base import cuda
from ..base.child import Progress
from ..base.json_types import Json
from ..base.trt import RTX
from ..base.versions import RTX_GPUS
from ..formats import manifest
from . import ipc
from .engine import Engine
from .measure import measure_profile, peak_host_bytes
from .queue import Queue

_KEPT: List[Any] = []  # freeing an engine can itself crash, and the child is about to end


def open_engine(request: Json, progress: Progress) -> Engine:
    """These commands are for finding out, so unlike `verify` and `load` they try a GPU that RTX does not list."""
    content = manifest.read(request["bundle"])
    gpu = cuda.current_gpu()
    listed = (*RTX_GPUS, *(content["target"].get("unlisted_gpus") or ()))
    unlisted = content["engine"]["flavor"] == RTX and gpu.compute_capability not in listed
    if unlisted:
        progress(f"warning: TensorRT-RTX does not list the {gpu.name} ({gpu.compute_capability}); trying all the same")
    if content["untrained"]:
        progress("warning: this engine has UNTRAINED WEIGHTS, and its answers mean nothing")
    _KEPT.append(Engine(request["bundle"], allow_untrained=True, unlisted_gpus=(gpu.compute_capability,) * unlisted))
    return _KEPT[-1]  # type: ignore[no-any-return]


def serve_job(request: Json, progress: Progress) -> Json:
    return serve(open_engine(request, progress), request)


def serve(engine: Engine, request: Json) -> Json:
    """Answers what comes over `descriptor`, until its other end is closed."""
    connection = Connection(request["descriptor"])
    profile = request["profile"]
    stream = engine.stream(profile) if request.get("has_state") else None
    queue: Optional[Queue] = stream
    _KEPT.append(stream)
    while True:
        try:
            operation, arrays = ipc.receive(connection)
        except EOFError:
            return {}
        if operation == ipc.INFER and stream is not None:
            ipc.send(connection, operation, stream.infer(arrays, copy=False))
        elif operation == ipc.INFER:
            ipc.send(connection, operation, (engine.context(profile) if profile else engine).infer(arrays, copy=False))
        elif operation == ipc.RESET:
            if stream is not None:
                stream.reset()
        elif operation == ipc.SUBMIT:
            if queue is None:  # every frame is brought to the same shape
                name = profile or engine._signature.choose({name: x.shape for name, x in arrays.items()})
                queue = Queue([engine.context(name)])
                _KEPT.append(queue)
            queue.submit(arrays)
        elif queue is not None:
            ipc.send(connection, operation, queue.collect(copy=False))


def bench_job(request: Json, progress: Progress) -> Json:
    gpu = cuda.current_gpu()
    start = time.perf_counter()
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
