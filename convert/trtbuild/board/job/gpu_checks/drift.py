"""The check `gpu-drift`: the engine, on its own state, against the reference's answers over time."""

import itertools
from typing import Any, Sequence

from ...base.check import to_records
from ...base.child import Progress
from ...base.json_types import Json
from ...differences.tolerance import tolerance_for
from ...parity.drift import DriftCheck
from .launch import RUNNING
from .references import Timeline

_FIX = "name the state's nodes in `keep_fp32`, or use `precision: fp32`; see docs/state.md"


def judge_drift(stream: Any, content: Json, timelines: Sequence[Timeline], settings: Json, progress: Progress) -> Json:
    """The check as a manifest records it, with the `points` of its plot. `stream` is the engine's."""
    engine = content["engine"]
    is_rounded = engine["precision"] != "fp32"
    drift = DriftCheck(
        tolerance_for(engine["precision"] if is_rounded else "tf32", **settings["tolerance"]), content["model"]
    )
    types = {x["name"]: x["dtype"] for x in engine["tensors"]}
    for number, timeline in enumerate(timelines, 1):
        progress(f"{RUNNING}sequence {number}")
        frames = [{name: x.astype(types.get(name, x.dtype)) for name, x in frame.items()} for frame in timeline.frames]
        stream.reset()
        for step, frame in zip(range(1, max(timeline.answers) + 1), itertools.cycle(frames)):
            outputs = stream.infer(frame, copy=step in timeline.answers)
            if step in timeline.answers:
                drift.add(step, timeline.answers[step], outputs)
    check = drift.check("gpu-drift", _FIX, is_seeded=timelines[0].is_seeded, is_rounded=is_rounded)
    return {**to_records([check])[0], "points": [list(point) for point in drift.points()]}
