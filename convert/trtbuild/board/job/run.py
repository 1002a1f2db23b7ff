"""Runs an order."""

import contextlib
import os
import platform
import shutil
import time
from typing import List, Optional, Tuple

from .. import builders
from ..base.check import from_records, require_no_failure, result, to_records
from ..base.child import Json, Progress, run_job
from ..base.errors import Error
from ..base.trt import RTX
from ..builders import dla, features, memory, program, trtexec
from ..builders.request import Made
from ..formats import manifest
from ..formats.plan import inspect
from ..targets import Target, faults
from ..targets.machine import Machine
from ..verify import verify
from ..verify.unfamiliar import doubts
from .gpu_checks import not_run, run_gpu_checks
from .gpu_lock import gpu_lock
from .machine import as_built, rtx_gpus
from .order import LATENCY, Built, Order, target_of
from .record import compose, describe_files, require_sound

_ENVIRONMENT = ("tensorrt", "cuda", "driver", "gpu", "multiprocessors", "os", "arch")
_STEPS = {LATENCY: "trtbuild.board.job.latency:step"}


def run(order: Order, machine: Machine, out: str, cache: str, progress: Progress) -> Built:
    """Fills the empty folder `out` with a bundle's files, less the manifest. A check that fails raises Error."""
    target, builder = as_built(order.target, machine), builders.named(machine.builder)
    features.require(machine.builder, target, features.wanted(order.options, order.profiles, order.graph), order.graph)
    plugins, checks = _add_plugins(order, target, out, cache, progress) if order.plugins else ([], [])
    libraries = [os.path.join(out, record["file"]) for record in plugins]
    request = builders.Request(
        *(machine, order.onnx, order.graph, order.profiles, order.options),
        *(order.manifest["model"]["image"], rtx_gpus(target), libraries, cache, out),
    )
    with contextlib.ExitStack() as stack:
        if builder.needs_gpu:
            stack.enter_context(gpu_lock(progress))
        request = memory.with_fitting_workspace(request)  # under the lock, when no other build holds memory
        engine = _build(builder, request, order.manifest["engine"]["precision"], progress)._asdict()
        engine["workspace_mib"] = request.options.get("workspace_mib")
        engine.update(builder=machine.builder, profiles=order.profiles, options=order.options)
        environment = {**{key: getattr(machine, key) for key in _ENVIRONMENT}, "python": platform.python_version()}
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        warnings = list(dla.surprises(engine["dla"]))
        built = Built(created, engine, environment, plugins, checks, {}, warnings, engine.pop("digests") or {})
        if not builder.needs_gpu and not machine.cannot_run:
            stack.enter_context(gpu_lock(progress))
        _check(order, target, built, request, progress)
    return built


def _build(builder: builders.Builder, request: builders.Request, precision: str, progress: Progress) -> Made:
    try:
        return builder.build(request, os.path.join(request.out, manifest.ENGINE), progress)
    except Error as error:
        lack_of_memory = memory.memory_error(error, request)
        if lack_of_memory:
            raise lack_of_memory from error
        if error.exit_code == Error.exit_code:  # the others are mistakes in the recipe, or missing programs
            machine = request.machine
            build = faults.Build(request.flavor, machine.tensorrt, [str(machine.compute_capability)], precision)
            error.fix = build.with_reported_faults(faults.BUILD, error.fix)
        raise


def _add_plugins(
    order: Order, target: Target, out: str, cache: str, progress: Progress
) -> Tuple[List[Json], List[Json]]:
    from .libraries import compile_all  # imports that a recipe with no plugin can do without

    plugins = order.libraries or compile_all(order.plugins, target, cache, progress).plugins
    os.mkdir(os.path.join(out, "plugins"))
    for plugin in plugins:
        shutil.copy(plugin.path, os.path.join(out, plugin.record["file"]))
    # Every library has the same checks, so each is named with its file.
    checks = [{**check, "id": f"{check['id']}:{each.record['file']}"} for each in plugins for check in each.checks]
    return [plugin.record for plugin in plugins], checks


def _check(order: Order, target: Target, built: Built, request: builders.Request, progress: Progress) -> None:
    """Where anything is to run, `out` is made a whole bundle for the time being, and verified before it is opened."""
    out, machine, engine = request.out, request.machine, os.path.join(request.out, manifest.ENGINE)
    obstacle = machine.cannot_run if order.checks else "the recipe skips it"
    by_trtexec = bool(order.checks and obstacle and request.flavor != RTX and program.find(trtexec.PROGRAM))
    found = []
    unexpected = doubts(inspect(engine), bool(order.options.get("hardware_compatibility"))) if machine.gpu else []
    if unexpected:  # true by the time that anything is published, since the trial load comes first
        built.engine["loaded_on"] = machine.compute_capability
    try:
        if not obstacle or by_trtexec or order.steps or unexpected:
            content = compose(order.manifest, target, built, engine, describe_files(out))
            with open(os.path.join(out, manifest.MANIFEST), "wb") as file:
                file.write(manifest.encode(content))
            if require_sound(out, content, "the new engine"):
                obstacle = obstacle or "a plugin library is not known to be a Release build, and is not loaded"
            if unexpected:
                _require_loading(request, content, progress)
                built.warnings.append(f"TensorRT loads the engine, whose header is unfamiliar: {'; '.join(unexpected)}")
        if by_trtexec:
            trtexec.trial_load(machine.tensorrt, engine, request.plugins, built.engine, progress)
            found += to_records([result("gpu-load", "pass", "loads in a fresh process", "trtexec loaded and ran it")])
        settings = {"references": order.references, "checks": order.checks, "tolerance": order.tolerance}
        found += to_records(not_run(obstacle)) if obstacle else run_gpu_checks(out, settings, progress)
        require_no_failure(from_records(found))
        if obstacle and order.checks and machine.gpu:
            built.warnings.append(f"the engine's answers were not checked on the GPU: {obstacle}")
        undecided = [check for check in from_records(found) if check.id == "gpu-parity" and check.status == "skipped"]
        built.warnings.extend(f"the {c.id} check is skipped: {c.detail}; {c.fix}" for c in undecided if c.fix)
        if order.plugins:
            from .differential import check_plugins

            found += to_records(check_plugins(order, target, request, settings, obstacle, progress))
            require_no_failure(from_records(found))
        built.checks.extend(found)
        _run_steps(order, built, out, obstacle if order.checks else machine.cannot_run, progress)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(out, manifest.MANIFEST))


def _require_loading(request: builders.Request, content: Json, progress: Progress) -> None:
    """A trial load, whatever checks the recipe skips."""
    has_trtexec = bool(builders.named(request.machine.builder).program and program.find(trtexec.PROGRAM))
    found = verify(request.out, target_of(content["target"]), allow_untrained=True, load=not has_trtexec)
    error = found._replace(path="the new engine").error()
    if error:
        raise error
    if has_trtexec:
        engine = os.path.join(request.out, manifest.ENGINE)
        trtexec.trial_load(request.machine.tensorrt, engine, request.plugins, content["engine"], progress)


def _run_steps(order: Order, built: Built, bundle: str, obstacle: Optional[str], progress: Progress) -> None:
    for step in order.steps:
        request = {**step.settings, "bundle": bundle, "references": order.references, "cannot_run": obstacle}
        answer = run_job(_STEPS.get(step.job, step.job), request, "the step " + step.job, progress)
        checks = answer.pop("checks", [])
        require_no_failure(from_records(checks))
        built.checks.extend(checks)
        built.warnings.extend(answer.pop("warnings", []))
        built.extras.update(answer)
