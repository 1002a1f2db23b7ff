"""The four ways from an ONNX file to an engine. Each takes a `Request` and returns what the manifest says of it."""

import os
from typing import Callable, Dict

from ..base.child import Json, Progress, run_job
from ..formats.manifest import ENGINE
from . import driveworks, trtexec
from .request import Request

__all__ = ["Request", "build"]


def build(request: Request, progress: Progress) -> Json:
    """Leaves `model.engine`, and whatever else that builder makes, in `request.out`."""
    return _BUILDERS[request.builder](request, os.path.join(request.out, ENGINE), progress)


def _in_child(request: Request, engine: str, progress: Progress) -> Json:
    order = {"request": request._asdict(), "engine": engine}
    return run_job("trtbuild.board.builders.bindings:build_job", order, "the TensorRT build", progress)


_BUILDERS: Dict[str, Callable[[Request, str, Progress], Json]] = {
    "rtx": _in_child,
    "tensorrt": _in_child,
    "trtexec": trtexec.build,
    "driveworks": driveworks.build,
}
