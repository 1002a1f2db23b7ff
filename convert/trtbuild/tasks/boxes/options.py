"""A detector's families, and its keys of the recipe."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from ...recipe.fields import Model, one_or_list
from ..family import Family, Section
from .layout_keys import Background, Size, StatedLayout

MAX_CANDIDATES = 3839  # TensorRT's TopK stops at 3840, and one more than the limit is sorted
SECTION = Section("detect", "needs a head that finds boxes", "`detect` gives its results", "a YOLO model, a DETR")


def _ultralytics(task: str, suffix: str, expects: str, *options: str) -> Family:
    aliases = (f"yolo11{suffix}", f"yolo26{suffix}")
    options = ("normalized", "output", *options)
    return Family("families.yolov8", task, f"{expects}, where A counts the grids' cells", options, aliases)


# `init` tries them in this order. N is the batch and C the classes.
FAMILIES = {
    "darknet": Family(
        "families.darknet", "detect", "the [yolo] or [region] layers of a Darknet source, all with C classes"
    ),
    "yolox": Family("families.yolox", "detect", "(N, A, 5+C), where A counts the grids' cells", ("output",)),
    "yolov6": Family("families.yolov6", "detect", "(N, A, 5+C), where A counts the grids' cells", ("output",)),
    "yolov5": Family(
        "families.yolov5",
        "detect",
        "(N, 3A, 5+C), where A counts the grids' cells; or (N, 3, h, w, 5+C) for each grid; "
        "or num_dets, det_boxes, det_scores and det_classes",
        ("anchors", "normalized", "output"),
        ("yolov7",),
    ),
    "yolov8-seg": _ultralytics("segment", "-seg", "prototypes (N, M, h, w), and (N, 4+C+M, A) or (N, K, 6+M)"),
    "yolov8-pose": _ultralytics("pose", "-pose", "(N, 4+C+3P, A) or (N, K, 6+3P) for P keypoints", "keypoints"),
    "yolov8": _ultralytics("detect", "", "(N, 4+C, A) or (N, K, 6)"),
    "yolov8-obb": _ultralytics("obb", "-obb", "(N, 4+C+1, A) or (N, K, 7)"),
    "yolo-end-to-end": Family(
        "families.end_to_end", "detect", "(N, K, 6): corners, score and class", ("normalized", "output"), ("yolov10",)
    ),
    "detr": Family("families.detr", "detect", "logits (N, Q, C+1) and boxes (N, Q, 4)"),
    "rt-detr": Family(
        "families.rt_detr",
        "detect",
        "logits (N, Q, C) and boxes (N, Q, 4); or (N, Q, 6) or (N, Q, 4+C); or labels, boxes and scores",
        ("background",),
        ("d-fine", "rf-detr"),
    ),
    "ssd": Family("families.ssd", "detect", "scores (N, A, 1+C) and corners (N, A, 4)", ("normalized",)),
    "yolo-nas": Family(
        "families.yolo_nas", "detect", "corners (N, A, 4), and scores (N, A, C) or (N, C, A)", ("normalized",)
    ),
    "deepstream-yolo": Family(
        "families.deepstream_yolo",
        "detect",
        "(N, A, 6): corners, score and class; or boxes, scores and classes",
        ("output",),
    ),
    "boxes": Family(
        "families.any_layout",
        "detect",
        "the layout that `head` states",
        tuple(StatedLayout.model_fields),
        is_general=True,
    ),
}


class HeadOptions(StatedLayout):
    anchors: list[list[Size]] | None = Field(
        None, description="For yolov5's raw grids: widths and heights in turn, one list a grid, the finest first."
    )
    normalized: bool | None = Field(None, description="Coordinates run from 0 to 1, as in TensorFlow Lite exports.")
    output: str | None = Field(None, description="The output to read, where two fit.")
    background: Background | None = Field(None, description="For rt-detr: the logit that stands for no class.")

    @model_validator(mode="before")
    @classmethod
    def _states_its_layout(cls, data: Any) -> Any:
        is_stated = isinstance(data, dict) and str(data.get("name")).strip().lower() == "boxes"
        if is_stated and None in (data.get("boxes"), data.get("scores")):
            example = "{name: boxes, boxes: {output: NAME, form: corners}, scores: {output: NAME}}"
            raise ValueError(f"needs `boxes` and `scores`, as in `head: {example}`")
        return data


class Detect(Model):
    """Puts the decoding of boxes in the engine, with NMS where the head needs it."""

    score: float = Field(0.25, ge=0, lt=1, description="A detection's score must be above this.")
    iou: float = Field(0.45, ge=0, le=1, description="A box that overlaps a better one of its class more is dropped.")
    max_detections: int = Field(100, ge=1, le=MAX_CANDIDATES)
    candidates: int | None = Field(
        None, ge=1, le=MAX_CANDIDATES, description="Pairs of box and class that enter NMS; 512 or max_detections."
    )
    rounds: int = Field(16, ge=1, le=MAX_CANDIDATES, description="The longest chain of suppressions that NMS settles.")
    classes: Annotated[list[int | str], Field(min_length=1), one_or_list(int | str)] | None = Field(
        None, description="The only classes to report, by label or by number from 0."
    )
    across_classes: bool = Field(False, description="A box counts once, and also suppresses boxes of other classes.")
    plugin: bool = Field(False, description="Use our library's plugin, which `plugins` must then list.")

    @property
    def candidate_limit(self) -> int:
        return self.candidates or max(512, self.max_detections)

    @model_validator(mode="after")
    def _has_enough_candidates(self) -> "Detect":
        if self.candidate_limit < self.max_detections:
            raise ValueError(f"candidates ({self.candidates}) must be at least max_detections ({self.max_detections})")
        return self
