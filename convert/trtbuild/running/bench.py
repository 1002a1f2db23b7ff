"""Times a bundle on this machine's GPU, in a child process."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..board.base import cuda
from ..board.base.child import run_job
from .run import verified_bundle


def bench(bundle: Path, profiles: Sequence[str], count: int, progress: Callable[[str], None]) -> dict[str, Any]:
    request = {"bundle": str(verified_bundle(bundle)), "profiles": list(profiles), "count": count}
    cuda.current_gpu()
    return {
        "bundle": str(bundle),
        **run_job("trtbuild.board.runtime.jobs:bench_job", request, "the benchmark", progress),
    }
