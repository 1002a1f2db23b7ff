"""Sample pictures with the source's results beside the engine's, or beside those on which a check failed."""

import base64
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import pictures
from ..board.base.errors import Error
from ..board.base.picture_inputs import picture_inputs
from ..board.formats import samples_file
from ..board.job.gpu_checks.references import Case, References
from ..board.results.detections import task_of
from ..board.results.findings import Findings, Found, findings_of, label_of, unpacked
from ..pictures import drawing, frames
from .jobs import Judgement
from .records import Json, Shown

_SAMPLES, _DRAWN = 3, 100
_THUMBNAIL = (640, 640)
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Answer:
    count: int | None  # None where the model finds no objects
    drawn: Sequence[Found]
    layer: str  # masks, skeletons and rotated boxes as a data: URL, if there are any
    legend: Sequence[tuple[str, drawing.Colour]]


@dataclass(frozen=True)
class Sample:
    name: str
    size: tuple[int, int]  # in the pixels that the boxes are in
    picture: str  # a data: URL
    source: Answer


@dataclass
class Gallery:
    samples: Sequence[Sample] = ()
    engine: dict[int, Answer] = field(default_factory=dict)  # by index in `samples`
    model: Json = field(default_factory=dict)
    absent: str = ""  # why there are no samples, or else why the engine's answer to one is missing
    heading: str = "Sample results"
    other: str = "Engine, on the GPU"

    def caption(self, found: Found) -> str:
        return f"{label_of(self.model, found.category)} {found.score:.2f}"


def gallery_of(job: Judgement, known: dict[str, list[Sample]]) -> Gallery | None:
    """None where there is nothing to draw. `known` saves decoding the same references for every target."""
    try:
        return _of_failure(job.problem, known) if job.problem else _of_bundle(job, known)
    except _UNREADABLE as error:
        return Gallery(absent=f"The samples cannot be drawn: {error}")


def _of_bundle(job: Judgement, known: dict[str, list[Sample]]) -> Gallery | None:
    model = (job.content or {}).get("model") or {}
    if not (job.bundle and job.content and task_of(model)):
        return None
    try:
        path = samples_file.find(job.bundle, job.content)
    except Error:
        return Gallery(absent="The bundle's references are missing or damaged.")
    if path is None:
        return Gallery(absent="The bundle has no references.")
    key = str([samples_file.binding(job.content), model])
    if key not in known:
        cases = References.read(path).groups[0][:_SAMPLES]
        known[key] = [_sample(case.name, case, model) for case in cases if _views(case.feed, model)]
    if not (samples := known[key]):
        return None
    kept = (Shown.model_validate(one) for check in job.content["checks"] for one in check.get("samples") or ())
    engine = {x.index: _answer(_recorded(x), samples[x.index].size, model) for x in kept if x.index < len(samples)}
    ran = any(check["id"] == "gpu-run" and check["status"] == "pass" for check in job.content["checks"])
    absent = "The build kept no results of this engine." if ran else "This engine was not run on a GPU when built."
    return Gallery(samples, engine, model, absent)


def _of_failure(problem: Error, known: dict[str, list[Sample]]) -> Gallery | None:
    if not (saved := dict(problem.details).get("saved")):
        return None
    from ..checks import failure  # which imports ONNX

    if not Path(saved, failure.DESCRIPTION).is_file():
        return Gallery(absent=f"The sample that failed is not on this machine: it was saved in {saved}.")
    told = json.loads(Path(saved, failure.DESCRIPTION).read_text(encoding="utf-8"))
    if told["problem"] not in "\n".join([problem.message, *(text for _, text in problem.details)]):
        return Gallery(absent="A later build has replaced the sample that failed.")
    model, (expected, actual) = told["model"], References.read(str(Path(saved, failure.RESULTS))).groups[0]
    if not (task_of(model) and _views(expected.feed, model)):
        return None
    (sample,) = known[saved] = [_sample(told["sample"], expected, model)]
    converted = _answer(findings_of(actual.expected, model), sample.size, model)
    return Gallery([sample], {0: converted}, model, "", "The sample that differs most", "Converted, on the CPU")


def _sample(name: str, case: Case, model: Json) -> Sample:
    picture = _picture(_first_view(case.feed, model), model)
    small = picture.resize(_small(picture.size), Image.Resampling.BICUBIC)
    source = _answer(findings_of(case.expected, model), picture.size, model)
    return Sample(name, picture.size, _data_url(small, "jpeg", quality=80), source)


def _answer(findings: Findings | None, size: tuple[int, int], model: Json) -> Answer:
    assert findings is not None
    findings, small = findings._replace(objects=findings.objects[:_DRAWN]), _small(size)
    layer = drawing.shapes(small, findings, model, small[0] / size[0])
    count = None if task_of(model) in ("classify", "semantic") else findings.total
    url = _data_url(layer, "png") if layer.getbbox() else ""
    return Answer(count, findings.objects, url, drawing.legend(findings, model))


def _recorded(kept: Shown) -> Findings:
    nothing = [None] * len(kept.best)
    rows = zip(kept.best, kept.keypoints or nothing, kept.rotated_boxes or nothing, strict=True)
    objects = [Found(row[0], row[1], row[2:], points, turned) for row, points, turned in rows]
    classes = {name: unpacked(mask.shape, mask.data) for name, mask in kept.classes.items()}
    owners = kept.owners and unpacked(kept.owners.shape, kept.owners.data)
    return Findings(kept.count, objects, owners, classes, kept.top)


def _views(feed: Json, model: Json) -> list[str]:
    inputs = [{"name": name, "dtype": x.dtype.name, "shape": list(x.shape)} for name, x in feed.items()]
    return picture_inputs(inputs, [], model)


def _first_view(feed: Json, model: Json) -> Any:
    """Of a rig's pictures, as a batch of one."""
    views = feed[_views(feed, model)[0]]
    camera = model.get("camera")
    if camera:
        return np.ascontiguousarray(views).view(np.uint8).reshape(-1, *camera["shape"])
    return views.reshape(-1, *views.shape[-3:])


def _picture(batch: Any, model: Json) -> Image.Image:
    """The reverse of `pictures.to_input`, less the resizing: what the network saw."""
    if model.get("camera"):
        return frames.decode(batch[0], model["camera"])
    axis, settings = pictures.channel_axis(batch.shape), model["image"]
    if axis is None:
        raise ValueError("the input is not a picture")
    values = (batch[0].transpose(1, 2, 0) if axis == 1 else batch[0]).astype(np.float32)
    if batch.dtype.kind == "f":
        mean, std = (np.array(settings[key][: values.shape[2]]) for key in ("mean", "std"))
        values = (values * std + mean) / settings["scale"]
    values = values[..., ::-1] if settings["channels"] == "bgr" else values
    pixels = np.nan_to_num(values).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy())


def _small(size: tuple[int, int]) -> tuple[int, int]:
    factor = min(1, *(most / side for most, side in zip(_THUMBNAIL, size, strict=True)))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def _data_url(picture: Image.Image, kind: str, **options: int) -> str:
    data = io.BytesIO()
    picture.save(data, kind, **options)
    return f"data:image/{kind};base64," + base64.b64encode(data.getvalue()).decode()
