"""Times each group of variants that have been built. It runs in a child process, with TensorRT."""

from typing import Dict, List, Optional

import numpy as np

from ...base.child import Progress
from ...base.clocks import read_clocks
from ...base.errors import Error
from ...base.json_types import Json
from ...base.trt import Library
from ...runtime.stopwatch import Stopwatch, in_turns
from ...toolchain.loading import tensorrt_with_plugins
from ..gpu_lock import gpu_lock
from .request import OUT_OF_TIME, Group, Measurement, Measurements
from .run import describe
from .store import BUILD, KERNELS, PLAN, TIMES
from .task import TuningTask

_LOADS = 2  # of a whole model, whose speed also depends on where it lies in memory
_RECORDINGS = 5  # of each load
_REGION_TURN_MS = 0.3
_WHOLE_TURN_MS = 1.0  # shorter than the slice of time that a GPU gives each of several processes
_LARGEST_DIFFERENCE = 0.02  # of a region's largest value, which FP16 alone stays well within


def job(sent: Json, progress: Progress) -> Json:
    task = TuningTask.from_json(sent)
    found: Measurements = {}
    with tensorrt_with_plugins(task.flavor, task.libraries) as library:
        for group in task.request.groups:
            found[group.key] = _measure(library, task, group, progress)
            if all(each.error != OUT_OF_TIME for each in found[group.key]):
                task.store.write_json(TIMES, group.key, found[group.key])
    for group in task.request.groups:
        for variant in group.variants if group.is_region else ():
            task.store.forget(PLAN, variant.key)
            task.store.forget(KERNELS, variant.key)
    return found


def _measure(library: Library, task: TuningTask, group: Group, progress: Progress) -> List[Measurement]:
    records = [task.store.read_json(BUILD, variant.key) or {"error": OUT_OF_TIME} for variant in group.variants]
    errors: List[Optional[str]] = [record["error"] for record in records]
    times: List[List[List[float]]] = [[[] for _ in group.points] for _ in records]
    layers: Dict[int, List[Json]] = {}
    clocks = None
    for point, shapes in list(enumerate(group.points)) * (1 if group.is_region else _LOADS):
        watches = _load(library, task, group, shapes, errors)
        with gpu_lock(progress):
            turn_ms = _REGION_TURN_MS if group.is_region else _WHOLE_TURN_MS
            for index, found in zip(watches, in_turns(list(watches.values()), _RECORDINGS, turn_ms)):
                times[index][point] += found
            if not (group.is_region or clocks):
                clocks = read_clocks()._asdict()
                layers = {index: watch.layers() for index, watch in watches.items()}
        watches.clear()  # a board has no room for these beside the next
    return [
        Measurement(
            times=[] if errors[index] else times[index],
            error=errors[index],
            seconds=record.get("seconds", 0.0),
            layers=layers.get(index, ()),
            clocks=clocks,
            routes=record.get("routes", ()) if index == 0 else (),
        )
        for index, record in enumerate(records)
    ]


def _load(
    library: Library, task: TuningTask, group: Group, shapes: Json, errors: List[Optional[str]]
) -> Dict[int, Stopwatch]:
    """By index, those variants that have no error. One that gets an error here is added to `errors`."""
    watches: Dict[int, Stopwatch] = {}
    for index, variant in enumerate(group.variants):
        if errors[index]:
            continue
        kernels = [task.store.read(KERNELS, variant.key) or b""]
        try:
            watch = Stopwatch(library, task.plan(variant), task.engine(variant), shapes, kernels)
        except Error as error:  # such as no room beside the others
            errors[index] = describe(error)
            continue
        if group.is_region and 0 in watches and not _agree(watches[0].outputs, watch.outputs):
            errors[index] = "it gives another answer on the GPU"
        else:
            watches[index] = watch
    return watches


def _agree(expected: Json, actual: Json) -> bool:
    """TensorRT has been known to compile a sound graph wrongly."""
    for name, values in expected.items():
        wanted = values.astype(np.float32)
        is_finite = np.isfinite(wanted)
        difference = np.abs(actual[name].astype(np.float32) - wanted)[is_finite].max(initial=0)
        if not difference <= _LARGEST_DIFFERENCE * np.abs(wanted[is_finite]).max(initial=0):
            return False
    return True
