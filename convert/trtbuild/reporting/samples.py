"""Sample pictures with the source's detections, from the references, and the engine's, from the GPU checks."""

import base64
import io
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from .. import pictures
from ..board.base.picture_inputs import picture_inputs
from ..board.job.gpu_checks import REFERENCES
from ..board.job.gpu_checks.references import References
from ..board.results.detections import Detection, detections
from ..pictures import frames
from .jobs import Judgement
from .records import Detected, Json

_SAMPLES, _DRAWN = 3, 100
_THUMBNAIL = (640, 640)


@dataclass(frozen=True)
class Answer:
    count: int
    drawn: Sequence[Detection]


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
    labels: Sequence[str] = ()
    absent: str = ""  # why there are no samples, or else why the engine's answer to one is missing

    def caption(self, found: Detection) -> str:
        label = self.labels[found.category] if 0 <= found.category < len(self.labels) else f"class {found.category}"
        return f"{label} {found.score:.2f}"


def gallery_of(job: Judgement, known: dict[str, list[Sample]]) -> Gallery | None:
    """None for what is no detector. `known` saves decoding the same references for every target."""
    model = (job.content or {}).get("model") or {}
    if not (job.bundle and job.content and model.get("detect")):
        return None
    if REFERENCES not in job.content["files"]:
        return Gallery(absent="The bundle has no references.")
    if not job.has_whole(REFERENCES):
        return Gallery(absent="The bundle's references are missing or damaged.")
    key = str([job.content["files"][REFERENCES]["sha256"], model.get("image"), model.get("camera")])
    try:
        if key not in known:
            known[key] = _read_samples(os.path.join(job.bundle, REFERENCES), model)
        engine = _engine_answers(job.content)
    except (OSError, ValueError, LookupError, zipfile.BadZipFile) as error:
        return Gallery(absent=f"The samples cannot be drawn: {error}")
    ran = any(check["id"] == "gpu-run" and check["status"] == "pass" for check in job.content["checks"])
    absent = "The build kept no detections of this engine." if ran else "This engine was not run on a GPU when built."
    return Gallery(known[key], engine, model.get("labels") or (), absent)


def _read_samples(path: str, model: Json) -> list[Sample]:
    samples = []
    for case in References.read(path).groups[0][:_SAMPLES]:
        picture = _picture(_first_view(case.feed, model), model)
        found = [one for one in detections(case.expected) if np.isfinite([one.score, *one.box]).all()]
        samples.append(Sample(case.name, picture.size, _data_url(picture), Answer(len(found), found[:_DRAWN])))
    return samples


def _engine_answers(content: Json) -> dict[int, Answer]:
    kept = [
        sample
        for check in content["checks"]
        if check["id"] == "gpu-detections"
        for sample in check.get("samples") or ()
    ]
    return {
        sample.index: Answer(sample.count, [Detection(row[0], row[1], row[2:]) for row in sample.best])
        for sample in map(Detected.model_validate, kept)
    }


def _first_view(feed: Json, model: Json) -> Any:
    """Of a rig's pictures, as a batch of one."""
    inputs = [{"name": name, "dtype": x.dtype.name, "shape": list(x.shape)} for name, x in feed.items()]
    views = feed[next(iter(picture_inputs(inputs, [], model) or feed))]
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


def _data_url(picture: Image.Image) -> str:
    small, data = picture.copy(), io.BytesIO()
    small.thumbnail(_THUMBNAIL)
    small.save(data, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()
