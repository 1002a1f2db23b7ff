"""Runs one job with the target's executor: it builds the engine, and checks it where it can run."""

from dataclasses import dataclass, field
from typing import Any

from ...board.base.json_types import Json
from ...board.job.request import BuildRequest, Built, Timing
from ...board.targets.machine import Machine
from ...executors.executor import Executor
from ...recipe.profiles import Profiles
from ...store.digests import FileRef
from .. import Inputs


@dataclass(frozen=True)
class EngineInputs(Inputs[Built]):
    """Its key has only what decides the engine and its checks, so that like targets share one build."""

    stage = "engine"

    model: tuple[Any, ...]  # with its layers, and `image` if the builder reads that
    profiles: Profiles
    options: tuple[str, Json]  # the builder and its options
    timed_as: str | None  # an earlier build of the same model need not have the kernels that were timed
    plugins: list[Any]
    task_files: dict[str, str]  # which the job puts beside the engine
    target: list[str]  # its GPUs
    tensorrt: str
    machine: list[Any]
    checks: list[Any]
    timing: Timing | None
    executor: Executor = field(compare=False)
    request: BuildRequest = field(compare=False)
    surveyed: Machine = field(compare=False)
    job_files: dict[str, FileRef] = field(compare=False)

    def known_digests(self, result: Built) -> dict[str, str]:
        return result.digests
