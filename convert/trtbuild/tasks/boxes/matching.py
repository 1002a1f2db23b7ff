"""Matches one picture's detections with its labels. pycocotools does it, with its rules for crowds and ties."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval, Params

from ...board.base.json_types import Json

_BITS = 1 << np.arange(10)
ALL_SIZES = ""
# COCO's ranges of area, in the picture's pixels
AREAS = {
    ALL_SIZES: (0, float("inf")),
    "small objects": (0, 32**2),
    "medium objects": (32**2, 96**2),
    "large objects": (96**2, float("inf")),
}


class Matches(NamedTuple):
    """Of one class, in one range of `AREAS`."""

    size: str
    category: int
    labelled: int  # how many labels count
    found: list[tuple[float, int, int]]  # each detection's score, and its bits of `average_precision.FOUND`


def size_of(area: float) -> str:
    return next(name for name, (_, most) in AREAS.items() if name != ALL_SIZES and area <= most)


def match(
    truths: list[Json], found: list[Json], kind: str, size: Sequence[int], most: int, sigmas: Any = None
) -> Iterator[Matches]:
    """Both lists hold COCO's annotations, and `kind` is its `iouType`. The best `most` of a class are kept."""
    with contextlib.redirect_stdout(io.StringIO()):  # it reports every step
        scorer = COCOeval(_index([_flagged(each, kind) for each in truths], size), _index(found, size), kind)
        scorer.params.catIds = sorted({each["category_id"] for each in truths})
        scorer.params.areaRng = list(AREAS.values())
        scorer.params.maxDets = [most]
        scorer.params.kpt_oks_sigmas = sigmas
        scorer.evaluate()
    names = {area: name for name, area in AREAS.items()}
    for result in scorer.evalImgs:
        matched, ignored = ((_BITS @ (result[key] > 0)).tolist() for key in ("dtMatches", "dtIgnore"))
        rows = list(zip(result["dtScores"], matched, ignored, strict=True))
        yield Matches(names[result["aRng"]], int(result["category_id"]), int((result["gtIgnore"] == 0).sum()), rows)


def _flagged(truth: Json, kind: str) -> Json:
    """pycocotools overwrites `ignore`, but does ignore a label with no keypoints, or with an area out of range."""
    if not truth.get("ignore"):
        return truth
    return {**truth, "num_keypoints": 0} if kind == "keypoints" else {**truth, "area": -1.0}


def _index(annotations: list[Json], size: Sequence[int]) -> Any:
    index = COCO()
    numbered = [{"area": 1.0, **each, "id": number, "image_id": 0} for number, each in enumerate(annotations, 1)]
    picture = {"id": 0, "width": size[0], "height": size[1]}
    index.dataset = {"images": [picture], "annotations": numbered, "categories": []}
    index.createIndex()
    return index


def encoded(mask: Any) -> Any:
    return run_lengths.encode(np.asfortranarray(mask, np.uint8))


def usual_sigmas(count: int) -> Any:
    """COCO's for its 17 points of a person. For others, Ultralytics' rule."""
    of_a_person = Params("keypoints").kpt_oks_sigmas
    return of_a_person if count == len(of_a_person) else np.full(count, 1 / count)
