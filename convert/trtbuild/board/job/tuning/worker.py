"""Builds variants, and runs each once, until none is left or time is up. It runs in a child process, with TensorRT."""

import contextlib
import json
import os
import re
import time
from typing import List

from ...base.child import Progress
from ...base.errors import Error
from ...base.json_types import Json
from ...base.trt import RTX, Library
from ...builders.bindings import build_with
from ...builders.memory import with_fitting_workspace
from ...runtime.stopwatch import Stopwatch
from ...toolchain.loading import tensorrt_with_plugins
from ..gpu_lock import gpu_lock
from .request import Group, Variant
from .run import describe
from .store import BUILD, KERNELS, PLAN
from .task import TuningTask


def job(sent: Json, progress: Progress) -> Json:
    task = TuningTask.from_json(sent["task"])
    listed = [(group, index) for group in task.request.groups for index in range(len(group.variants))]
    with tensorrt_with_plugins(task.flavor, task.libraries) as library:
        for number, (group, index) in enumerate(listed, 1):
            variant = group.variants[index]
            is_due = time.monotonic() < task.end or index < group.required
            if is_due and _takes_on(task, variant, sent["name"]) and not _is_built(task, variant):
                progress(f"building variant {number} of {len(listed)}")
                task.store.forget(BUILD, variant.key)
                task.store.write_json(BUILD, variant.key, _build(library, task, group, variant, progress))
    return {}


def _takes_on(task: TuningTask, variant: Variant, name: str) -> bool:
    try:
        with open(os.path.join(task.folder, variant.key), "x") as file:
            file.write(name)
    except FileExistsError:
        return False
    return True


def _is_built(task: TuningTask, variant: Variant) -> bool:
    """One that failed is tried again, since memory may have been short."""
    record = task.store.read_json(BUILD, variant.key)
    return bool(record and not record["error"] and task.plan(variant))


def _build(library: Library, task: TuningTask, group: Group, variant: Variant, progress: Progress) -> Json:
    start = time.monotonic()
    record: Json = {"error": None}
    del library.errors[:], library.warnings[:]
    try:
        with contextlib.ExitStack() as stack:
            if task.flavor != RTX:
                stack.enter_context(gpu_lock(progress))
                start = time.monotonic()  # the search expects later builds to take as long, so waiting is no part of it
            if variant.plan is None:
                record.update(_write_plan(library, task, variant))
            plan = task.plan(variant)
            engine = task.engine(variant)
            kernels = [task.store.read(KERNELS, key) or b"" for key in variant.like]
            for shapes in group.points:
                kernels = [Stopwatch(library, plan, engine, shapes, kernels).kernels()]
            task.store.write(KERNELS, variant.key, kernels[0])
    except Error as error:
        record["error"] = describe(error)
    return {**record, "seconds": round(time.monotonic() - start, 2)}


def _write_plan(library: Library, task: TuningTask, variant: Variant) -> Json:
    path = os.path.join(task.folder, variant.key + ".engine")
    request = with_fitting_workspace(task.builder_request(variant))
    made = build_with(library, request, path, lambda _text: None)
    with open(path, "rb") as file:
        task.store.write(PLAN, variant.key, file.read())
    os.unlink(path)
    routes = getattr(library.api.Builder(library.logger).create_builder_config(), "all_build_routes", "")
    return {"made": made._replace(digests=None), "routes": other_routes(routes)}


def other_routes(described: str) -> List[str]:
    """From TensorRT's description of its compiler's settings: each other value of each that has a list of them."""
    found = []
    for setting in json.loads(described or "{}").get("tuner_options", ()):
        listed = re.search(r"\[([\w|. -]*)\]", setting.get("allowed_values") or "")
        values = (
            [value.strip() for value in listed.group(1).split("|")] if listed and "..." not in listed.group() else []
        )
        found += [f"{setting['option']}={value}" for value in values if value != str(setting.get("default_value"))]
    return found
