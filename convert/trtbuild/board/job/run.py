"""Runs a build request."""

import contextlib
import os
import platform
import shutil
import time
from typing import List, Optional, Tuple

from .. import builders
from ..base.check import from_records, require_no_failure, result, to_records
from ..base.child import Progress, run_job
from ..base.errors import Error
from ..base.json_types import Json
from ..base.trt import RTX
from ..builders import dla, features, memory, program, trtexec
from ..builders.request import Made
from ..formats import manifest, task_files
from ..formats.plan import inspect
from ..targets import Target, faults
from ..targets.machine import Machine
from ..verify import verify
from ..verify.unfamiliar import doubts
from .gpu_checks.launch import not_run, run_gpu_checks
from .gpu_lock import gpu_lock
from .machine import as_built, rtx_gpus
from .record import compose, describe_files, require_sound
from .request import BuildRequest, Built, target_of
from .tuning.reuse import timed_plan

_ENVIRONMENT = ("tensorrt", "cuda", "driver", "gpu", "multiprocessors", "os", "arch")


def run(request: BuildRequest, machine: Machine, out: str, cache: str, progress: Progress) -> Built:
    """Fills the empty folder `out` with a bundle's files, less the manifest. A check that fails raises Error."""
    target = as_built(request.target, machine)
    builder = builders.named(machine.builder)
    features.require(
        machine.builder, target, features.wanted(request.options, request.profiles, request.graph), request.graph
    )
    plugins, checks = _add_plugins(request, target, out, cache, progress) if request.plugins else ([], [])
    if request.task_files:
        listed = task_files.listed(request.manifest["model"])
        task_files.trust_folder(listed, request.task_files)
        task_files.write(listed, os.path.join(out, task_files.FOLDER))
    libraries = [os.path.join(out, record["file"]) for record in plugins]
    builder_request = builders.Request(
        machine,
        request.onnx,
        request.graph,
        request.profiles,
        request.options,
        request.manifest["model"]["image"],
        rtx_gpus(target),
        libraries,
        cache,
        out,
    )
    with contextlib.ExitStack() as stack:
        if builder.needs_gpu:
            stack.enter_context(gpu_lock(progress))
        builder_request = memory.with_fitting_workspace(
            builder_request
        )  # under the lock, when no other build holds memory
        made = timed_plan(request.timed_as, builder_request) if request.timed_as else None
        engine = (made or _build(builder, builder_request, request.manifest["engine"]["precision"], progress))._asdict()
        engine["workspace_mib"] = builder_request.options.get("workspace_mib")
        engine.update(builder=machine.builder, profiles=request.profiles, options=request.options)
        environment = {**{key: getattr(machine, key) for key in _ENVIRONMENT}, "python": platform.python_version()}
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        warnings = list(dla.surprises(engine["dla"]))
        built = Built(created, engine, environment, plugins, checks, {}, warnings, engine.pop("digests") or {})
        if not builder.needs_gpu and not machine.cannot_run:
            stack.enter_context(gpu_lock(progress))
        _check(request, target, built, builder_request, progress)
    return built


def _build(builder: builders.Builder, builder_request: builders.Request, precision: str, progress: Progress) -> Made:
    try:
        return builder.build(builder_request, os.path.join(builder_request.out, manifest.ENGINE), progress)
    except Error as error:
        lack_of_memory = memory.memory_error(error, builder_request)
        if lack_of_memory:
            raise lack_of_memory from error
        if error.exit_code == Error.exit_code:  # the others are mistakes in the recipe, or missing programs
            machine = builder_request.machine
            build = faults.Build(builder_request.flavor, machine.tensorrt, [str(machine.compute_capability)], precision)
            error.fix = build.with_reported_faults(faults.BUILD, error.fix)
        raise


def _add_plugins(
    request: BuildRequest, target: Target, out: str, cache: str, progress: Progress
) -> Tuple[List[Json], List[Json]]:
    from .libraries import compile_all  # imports that a recipe with no plugin can do without

    plugins = request.libraries or compile_all(request.plugins, target, cache, progress).plugins
    os.mkdir(os.path.join(out, "plugins"))
    for plugin in plugins:
        shutil.copy(plugin.path, os.path.join(out, plugin.record["file"]))
    # Every library has the same checks, so each is named with its file.
    checks = [{**check, "id": f"{check['id']}:{each.record['file']}"} for each in plugins for check in each.checks]
    return [plugin.record for plugin in plugins], checks


def _check(
    request: BuildRequest, target: Target, built: Built, builder_request: builders.Request, progress: Progress
) -> None:
    """Where anything is to run, `out` is made a whole bundle for the time being, and verified before it is opened."""
    out = builder_request.out
    machine = builder_request.machine
    engine = os.path.join(builder_request.out, manifest.ENGINE)
    obstacle = machine.cannot_run if request.checks else "the recipe skips it"
    by_trtexec = bool(request.checks and obstacle and builder_request.flavor != RTX and program.find(trtexec.PROGRAM))
    found = []
    unexpected = doubts(inspect(engine), bool(request.options.get("hardware_compatibility"))) if machine.gpu else []
    if unexpected:  # true by the time that anything is published, since the trial load comes first
        built.engine["loaded_on"] = machine.compute_capability
    try:
        if not obstacle or by_trtexec or request.timing or unexpected:
            content = compose(request.manifest, target, built, engine, describe_files(out))
            with open(os.path.join(out, manifest.MANIFEST), "wb") as file:
                file.write(manifest.encode(content))
            if require_sound(out, content, "the new engine"):
                obstacle = obstacle or "a plugin library is not known to be a Release build, and is not loaded"
            if unexpected:
                _require_loading(builder_request, content, progress)
                built.warnings.append(f"TensorRT loads the engine, whose header is unfamiliar: {'; '.join(unexpected)}")
        if by_trtexec:
            trtexec.trial_load(machine.tensorrt, engine, builder_request.plugins, built.engine, progress)
            found += to_records([result("gpu-load", "pass", "loads in a fresh process", "trtexec loaded and ran it")])
        settings = {"references": request.references, "checks": request.checks, "tolerance": request.tolerance}
        found += to_records(not_run(obstacle)) if obstacle else run_gpu_checks(out, settings, progress)
        require_no_failure(from_records(found))
        if obstacle and request.checks and machine.gpu:
            built.warnings.append(f"the engine's answers were not checked on the GPU: {obstacle}")
        undecided = [check for check in from_records(found) if check.id == "gpu-parity" and check.status == "skipped"]
        built.warnings.extend(f"the {c.id} check is skipped: {c.detail}; {c.fix}" for c in undecided if c.fix)
        if request.plugins:
            from .differential import check_plugins

            found += to_records(check_plugins(request, target, builder_request, settings, obstacle, progress))
            require_no_failure(from_records(found))
        built.checks.extend(found)
        _time(request, built, out, obstacle if request.checks else machine.cannot_run, progress)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(out, manifest.MANIFEST))


def _require_loading(builder_request: builders.Request, content: Json, progress: Progress) -> None:
    """A trial load, whatever checks the recipe skips."""
    has_trtexec = bool(builders.named(builder_request.machine.builder).program and program.find(trtexec.PROGRAM))
    found = verify(builder_request.out, target_of(content["target"]), allow_untrained=True, load=not has_trtexec)
    error = found._replace(path="the new engine").error()
    if error:
        raise error
    if has_trtexec:
        engine = os.path.join(builder_request.out, manifest.ENGINE)
        trtexec.trial_load(
            builder_request.machine.tensorrt, engine, builder_request.plugins, content["engine"], progress
        )


def _time(request: BuildRequest, built: Built, bundle: str, obstacle: Optional[str], progress: Progress) -> None:
    if request.timing:
        settings = {
            **request.timing._asdict(),
            "bundle": bundle,
            "references": request.references,
            "cannot_run": obstacle,
        }
        answer = run_job("trtbuild.board.job.latency:job", settings, "the timing", progress)
        checks = answer.pop("checks", [])
        require_no_failure(from_records(checks))
        built.checks.extend(checks)
        built.warnings.extend(answer.pop("warnings", []))
        built.extras.update(answer)
