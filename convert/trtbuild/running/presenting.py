"""Turns outputs into what `run` prints and writes."""

import collections
import contextlib
import json
import os
import zipfile
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np

from ..board.base.child import Json
from ..board.base.errors import UsageError
from ..board.base.media import CLASSES_DRAWN, OBJECTS_DRAWN, SAVED_OUTPUTS, SAVED_RESULTS
from ..board.base.workspace import run_folder
from ..board.results.detections import task_of
from ..board.results.findings import NOTHING, Findings, View, best_classes, findings_of, label_of
from ..pictures import video
from ..pictures.drawing import areas_of, draw
from .feeds import Feed


def present(content: Json, feed: Feed, outputs: Json, stem: Path) -> Json:
    """Draws what can be drawn. The outputs are saved too, unless they are detections that the result lists."""
    model, result = content["model"], {}
    findings = _findings(model, feed, outputs)
    if findings is not None and feed.picture:
        drawn = _named(stem, _kind(model) + ".jpg")
        draw(feed.picture(), findings, model).save(drawn, quality=92)
        result = {**_describe(findings, model), "drawn": str(drawn), "written": str(drawn)}
        if model.get("detect"):
            return result
    elif feed.placement and (first := next(iter(outputs.values()))).ndim == 2 and first.dtype.kind == "f":
        result = {"top": _ranked(best_classes(first[0]), model)}
    with zipfile.ZipFile(_named(stem, SAVED_OUTPUTS), "w") as archive:
        _save_arrays(archive, outputs)
    shapes = {name: list(value.shape) for name, value in outputs.items()}
    return {**result, "outputs": shapes, "written": str(_named(stem, SAVED_OUTPUTS))}


def present_video(content: Json, frames: Iterable[tuple[Feed, Json]], source: Path, stem: Path) -> Json:
    """The files take their places once they are whole."""
    model = content["model"]
    with run_folder(stem.parent) as partial:
        if task_of(model):
            names = {"written": stem.name + _kind(model) + ".mp4", "results": stem.name + SAVED_RESULTS}
            paths = (partial / name for name in names.values())
            result = _draw_frames(model, frames, video.rate(source), *paths)
        else:
            names, result = {"written": stem.name + SAVED_OUTPUTS}, {"frames": 0}
            with zipfile.ZipFile(partial / names["written"], "w") as archive:
                for number, (_, outputs) in enumerate(frames):
                    _save_arrays(archive, {f"{number}/{name}": value for name, value in outputs.items()})
                    result = {"frames": number + 1, "outputs": {n: list(x.shape) for n, x in outputs.items()}}
        if not result["frames"]:
            raise UsageError(f"no frame of the video {source} can be decoded", fix="give a whole video")
        for key, name in names.items():
            os.replace(partial / name, stem.with_name(name))
            result[key] = str(stem.with_name(name))
    return {**result, "drawn": result["written"]} if task_of(model) else result


def _draw_frames(model: Json, frames: Iterable[tuple[Feed, Json]], rate: Fraction, drawn: Path, lines: Path) -> Json:
    count, limits, seen = 0, set[str](), collections.Counter[str]()
    with contextlib.ExitStack() as stack:
        add, file = stack.enter_context(video.writing(drawn, rate)), stack.enter_context(lines.open("w"))
        for feed, outputs in frames:
            findings = _findings(model, feed, outputs)
            assert findings is not None and feed.picture
            add(draw(feed.picture(), findings, model))
            told = _describe(findings, model)
            file.write(json.dumps({"frame": count, **told}) + "\n")
            seen.update({one["label"] for one in told.get("detections", told.get("top", [])[:1])})
            count, limits = count + 1, limits | set(findings.limits)
    return {"frames": count, "frames_with": dict(seen.most_common()), "limits_hit": sorted(limits)}


def _findings(model: Json, feed: Feed, outputs: Json) -> Findings | None:
    where = feed.placement
    return findings_of(outputs, model, View(where.size, where.scale, where.offset)) if where else None


def _describe(findings: Findings, model: Json) -> Json:
    if task_of(model) == "classify":
        return {"top": _ranked(findings.top, model)}
    if findings.classes:
        areas = areas_of(findings, model)
        return {"areas": [{"output": x.output, "class": x.category, "label": x.label, "share": x.share} for x in areas]}
    objects = [
        {"class": found.category, "label": label_of(model, found.category)}
        | {key: value for key, value in found._asdict().items() if key != "category" and value is not None}
        for found in findings.objects
    ]
    if findings.owners is not None:  # what a smaller mask covers counts for that one
        counts = np.bincount(findings.owners.ravel() - NOTHING, minlength=len(objects) + 1)[1:].tolist()
        objects = [{**found, "mask_pixels": count} for found, count in zip(objects, counts, strict=True)]
    return {"detections": objects, "limits_hit": list(findings.limits)}


def _ranked(best: Iterable[tuple[int, float]], model: Json) -> list[Json]:
    return [{"class": category, "label": label_of(model, category), "score": score} for category, score in best]


def _kind(model: Json) -> str:
    return CLASSES_DRAWN if task_of(model) in ("classify", "semantic") else OBJECTS_DRAWN


def _named(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)


def _save_arrays(archive: zipfile.ZipFile, arrays: Json) -> None:
    """As numpy.savez, which cannot take an array named `file`."""
    for name, value in arrays.items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, value)
