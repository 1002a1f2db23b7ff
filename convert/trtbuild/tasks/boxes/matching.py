"""Matches one picture's detections with its labels. pycocotools does it, with its rules for crowds and ties."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval, Params

from ...board.base.json_types import Json

_BITS = 1 << np.arange(10)


def match(
    truths: list[Json], found: list[Json], kind: str, size: Sequence[int], most: int, sigmas: Any = None
) -> Iterator[tuple[int, int, list[tuple[float, int, int]]]]:
    """For each class: how many labels count, and each detection's score and bits of `measure.FOUND`.

    Both lists hold COCO's annotations, and `kind` is its `iouType`. The best `most` of a class are kept.
    """
    with contextlib.redirect_stdout(io.StringIO()):  # it reports every step
        scorer = COCOeval(_index([_flagged(each, kind) for each in truths], size), _index(found, size), kind)
        scorer.params.catIds = sorted({each["category_id"] for each in truths})
        scorer.params.areaRng = [[0, float("inf")]]
        scorer.params.maxDets = [most]
        scorer.params.kpt_oks_sigmas = sigmas
        scorer.evaluate()
    for result in scorer.evalImgs:
        matched, ignored = ((_BITS @ (result[key] > 0)).tolist() for key in ("dtMatches", "dtIgnore"))
        rows = list(zip(result["dtScores"], matched, ignored, strict=True))
        yield int(result["category_id"]), int((result["gtIgnore"] == 0).sum()), rows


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
