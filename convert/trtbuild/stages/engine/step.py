"""Has one target's engine built, unless the cache has it."""

from dataclasses import dataclass, replace
from typing import Any

from ...board import builders
from ...board.base.json_types import Json
from ...board.base.trt import RTX
from ...board.formats import task_files
from ...board.job.machine import rtx_gpus
from ...board.job.request import BuildRequest, Built
from ...executors.destination import Destination
from ...store.digests import FileRef
from .. import Done
from ..context import Context
from ..network import Model
from ..plugins.step import compile_plugins
from . import EngineInputs


@dataclass(frozen=True)
class PreparedJob:
    request: BuildRequest
    model: Model
    job_files: dict[str, FileRef]  # empty if the job runs here
    plugin_files: dict[str, FileRef]
    records: Json  # for the manifest: what was rewritten, and why


def make_engine(context: Context, job: PreparedJob, destination: Destination, judged_by: list[Any]) -> Done[Built]:
    """`judged_by` is all that decides the GPU checks beyond the request, and counts only where they run."""
    executor = destination.executor
    machine = destination.machine
    target = destination.target
    assert executor and machine, "a kit's engine is built on the board"
    is_rtx = target.flavor == RTX
    runs = bool(job.request.checks and not machine.cannot_run)
    request, plugins = compile_plugins(context, executor, target, job.request, job.plugin_files, runs)

    image = request.manifest["model"]["image"] if builders.named(machine.builder).reads_image else None
    # Every Orin module calls its GPU "Orin", so the GPU alone does not tell two kinds of board apart.
    platform = [target.name, machine._replace(warnings=[])]
    inputs = EngineInputs(
        model=(job.model, request.graph, image),
        profiles=request.profiles,
        options=(machine.builder, request.options),
        timed_as=request.timed_as,
        plugins=[[p.record for p in plugins], [(e.differential, e.sanitize) for e in request.plugins]],
        task_files=task_files.listed(request.manifest["model"]),
        target=rtx_gpus(target) if is_rtx else list(target.compute_capabilities),
        tensorrt=machine.tensorrt,
        machine=platform if runs or request.timing or not is_rtx else [machine.os, machine.arch],
        checks=[request.checks, request.tolerance, *judged_by] if runs else [bool(request.checks), machine.cannot_run],
        timing=request.timing,
        executor=executor,
        request=request,
        surveyed=machine,
        job_files=job.job_files,
    )
    done = context.run(inputs, f"engine {target.name}")
    return replace(done, result=done.result._replace(extras=done.result.extras | job.records))
