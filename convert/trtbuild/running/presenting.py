"""Turns outputs into what `run` prints and writes."""

import collections
import contextlib
import json
import os
import zipfile
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..board.base.errors import UsageError
from ..board.base.json_types import Json
from ..board.base.media import SAVED_OUTPUTS, SAVED_RESULTS
from ..board.base.workspace import run_folder
from ..board.tasks.base import View
from ..pictures import video
from ..pictures.drawing import draw
from ..tasks.base import HostTask
from ..tasks.registry import host_task
from .feeds import Feed


def present(content: Json, feed: Feed, outputs: Json, stem: Path) -> Json:
    """Draws what can be drawn. The outputs are saved too, unless the result holds them all."""
    task = host_task(content["model"])
    result: Json = {}
    if task.name and feed.placement and feed.picture:
        prediction = task.board.predict(outputs, _view(feed))
        drawn = _named(stem, task.drawing_suffix + ".jpg")
        draw(feed.picture(), task.overlay(prediction)).save(drawn, quality=92)
        result = {**task.board.describe(prediction), "drawn": str(drawn), "written": str(drawn)}
        if task.describes_all:
            return result
    with zipfile.ZipFile(_named(stem, SAVED_OUTPUTS), "w") as archive:
        _save_arrays(archive, outputs)
    shapes = {name: list(value.shape) for name, value in outputs.items()}
    return {**result, "outputs": shapes, "written": str(_named(stem, SAVED_OUTPUTS))}


def present_video(content: Json, frames: Iterable[tuple[Feed, Json]], source: Path, stem: Path) -> Json:
    """The files take their places once they are whole."""
    task = host_task(content["model"])
    with run_folder(stem.parent) as partial:
        if task.name:
            names = {"written": stem.name + task.drawing_suffix + ".mp4", "results": stem.name + SAVED_RESULTS}
            paths = (partial / name for name in names.values())
            result = _draw_frames(task, frames, video.rate(source), *paths)
        else:
            names = {"written": stem.name + SAVED_OUTPUTS}
            result = {"frames": 0}
            with zipfile.ZipFile(partial / names["written"], "w") as archive:
                for number, (_, outputs) in enumerate(frames):
                    _save_arrays(archive, {f"{number}/{name}": value for name, value in outputs.items()})
                    result = {"frames": number + 1, "outputs": {n: list(x.shape) for n, x in outputs.items()}}
        if not result["frames"]:
            raise UsageError(f"no frame of the video {source} can be decoded", fix="give a whole video")
        for key, name in names.items():
            os.replace(partial / name, stem.with_name(name))
            result[key] = str(stem.with_name(name))
    return {**result, "drawn": result["written"]} if task.name else result


def _draw_frames(
    task: HostTask[Any], frames: Iterable[tuple[Feed, Json]], rate: Fraction, drawn: Path, lines: Path
) -> Json:
    count = 0
    limits = set[str]()
    seen = collections.Counter[str]()
    with contextlib.ExitStack() as stack:
        add = stack.enter_context(video.writing(drawn, rate))
        file = stack.enter_context(lines.open("w"))
        for feed, outputs in frames:
            assert feed.picture
            prediction = task.board.predict(outputs, _view(feed))
            add(draw(feed.picture(), task.overlay(prediction)))
            described = task.board.describe(prediction)
            file.write(json.dumps({"frame": count, **described}) + "\n")
            seen.update(task.labels_seen(described))
            limits.update(described.get("limits_hit", ()))
            count += 1
    return {"frames": count, "frames_with": dict(seen.most_common()), "limits_hit": sorted(limits)}


def _view(feed: Feed) -> View | None:
    where = feed.placement
    return View(where.size, where.scale, where.offset) if where else None


def _named(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)


def _save_arrays(archive: zipfile.ZipFile, arrays: Json) -> None:
    """As numpy.savez, which cannot take an array named `file`."""
    for name, value in arrays.items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, value)
