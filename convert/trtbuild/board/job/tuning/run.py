"""Runs a tuning request. A variant that crashes TensorRT fails only itself."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import List

from ... import builders
from ...base.child import Progress, run_job
from ...base.errors import Error
from ...base.limits import memory, usable_cores
from ...targets.machine import Machine
from ..machine import as_built
from .request import Measurement, Measurements, TuningRequest, measurements_from_json
from .store import BUILD, TIMES, TuningStore
from .task import TuningTask

_MOST_WORKERS = 12
_BYTES_A_WORKER = 4 << 30  # of the host's memory


def workers_on(machine: Machine) -> int:
    """A builder that times kernels has the GPU to itself. TensorRT-RTX compiles them one at a time in each process."""
    if builders.named(machine.builder).needs_gpu:
        return 1
    return max(min(usable_cores(), memory() // _BYTES_A_WORKER, _MOST_WORKERS), 1)


def time_variants(request: TuningRequest, machine: Machine, cache: str, progress: Progress) -> Measurements:
    store = TuningStore(cache, machine)
    store.trim()
    kept = {group.key: store.read_json(TIMES, group.key) for group in request.groups}
    found = {key: [Measurement(*each) for each in times] for key, times in kept.items() if times}
    waiting = [group for group in request.groups if group.key not in found]
    if not waiting:
        return found
    libraries = _libraries(request, machine, cache, progress)
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        end = time.monotonic() + request.seconds
        task = TuningTask(request._replace(groups=waiting), machine, libraries, cache, folder, end)
        keys = {variant.key for group in waiting for variant in group.variants}
        count = min(workers_on(machine), max(sum(not store.has(BUILD, key) for key in keys), 1))
        with ThreadPoolExecutor(count - 1 or 1) as pool:
            others = [pool.submit(_keep_building, task, str(number), progress) for number in range(1, count)]
            try:
                _keep_building(task, "0", progress)
                for other in others:
                    other.result()
            finally:
                for key in keys:  # after Ctrl-C, the other workers find nothing left to take on
                    open(os.path.join(folder, key), "a").close()
        answer = run_job("trtbuild.board.job.tuning.timer:job", task.to_json(), "the timing of variants", progress)
    return {**found, **measurements_from_json(answer)}


def _libraries(request: TuningRequest, machine: Machine, cache: str, progress: Progress) -> List[str]:
    if not request.plugins:
        return []
    from ..libraries import compile_all  # imports that a recipe with no plugin can do without

    plugins = compile_all(request.plugins, as_built(request.target, machine), cache, progress).plugins
    return [plugin.path for plugin in plugins]


def _keep_building(task: TuningTask, name: str, progress: Progress) -> None:
    """Starts a worker again after each crash."""
    while True:
        try:
            sent = {"task": task.to_json(), "name": name}
            run_job("trtbuild.board.job.tuning.worker:job", sent, "the build of a variant", progress)
            return
        except Error as error:
            unfinished = [key for key in _taken_on_by(task, name) if not task.store.has(BUILD, key)]
            if not unfinished or "SIGINT" in str(error.details):
                raise
            for key in unfinished:
                task.store.write_json(BUILD, key, {"error": describe(error), "seconds": 0.0})


def _taken_on_by(task: TuningTask, name: str) -> List[str]:
    keys = {variant.key for group in task.request.groups for variant in group.variants} & set(os.listdir(task.folder))
    found = []
    for key in keys:
        with open(os.path.join(task.folder, key)) as file:
            found += [key] if file.read() == name else []
    return found


def describe(error: Error) -> str:
    return "; ".join([error.message, *(text for _, text in error.details[:1])])
