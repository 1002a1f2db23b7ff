"""Labels in nuScenes' result format: the boxes of each cloud, by the cloud's name, in the cloud's own frame."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, FiniteFloat, ValidationError

from ...board.base.errors import UsageError
from ...board.base.text import read_text
from ...datasets.dataset import Dataset, Item
from ...datasets.find import files_in, only_one
from .cloud_files import clouds_named

_LARGEST = 2 << 30  # bytes
_GLOBAL = 250  # metres; no lidar sees as far, and nuScenes' maps begin further out
_FIX = 'write {"results": {NAME: [{"translation", "size", "rotation", "detection_name"}, ...]}}'


class _Box(BaseModel):
    translation: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    size: tuple[FiniteFloat, FiniteFloat, FiniteFloat]  # width, length, height
    rotation: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # a quaternion: w, x, y, z
    detection_name: str
    velocity: tuple[float | None, float | None] | None = None
    num_pts: int = -1


class _File(BaseModel):
    results: dict[str, list[_Box]]


class Label(NamedTuple):
    kind: int  # the data's number for its class
    box: list[float]
    velocity: list[float]  # NaN where it is not known


def find(place: Path) -> Dataset | None:
    files = [path for path in (files_in(place) if place.is_dir() else [place]) if path.suffix.lower() == ".json"]
    if not files:
        return None
    path = only_one(files, ("val", "labels", "results"))
    boxes = _read(path)
    names = sorted({box.detection_name for each in boxes.values() for box in each})
    distances = [math.hypot(*box.translation[:2]) for each in boxes.values() for box in each]
    if sum(distance > _GLOBAL for distance in distances) > len(distances) / 2:
        fix = "move each box into its cloud's frame, with the sample's ego pose and the lidar's calibration"
        raise UsageError(f"the boxes in {path} are in a map's frame: most are over {_GLOBAL} m away", fix=fix)
    items = [
        Item(cloud, [_label(box, names) for box in boxes[name] if box.num_pts != 0])
        for name, cloud in sorted(clouds_named(path.parent, boxes).items())
    ]
    return Dataset(place, items, dict(enumerate(names)), annotations=path, has_own_numbers=False)


def _read(path: Path) -> dict[str, list[_Box]]:
    try:
        return _File.model_validate(json.loads(read_text(str(path), "a file of labels", _LARGEST))).results
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise UsageError(f"{path} is not in nuScenes' result format", [("cause", cause)], _FIX)


def _label(box: _Box, names: list[str]) -> Label:
    w, x, y, z = box.rotation
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    width, length, height = box.size
    velocity = [math.nan if part is None else part for part in box.velocity or (None, None)]
    return Label(names.index(box.detection_name), [*box.translation, length, width, height, yaw], velocity)
