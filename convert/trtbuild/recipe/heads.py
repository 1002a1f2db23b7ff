"""The recipe's `head` and `segment`, and the table of heads."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from ..board.base.text import did_you_mean
from .fields import AnyCase, Count, Model


class Family(NamedTuple):
    module: str  # in `heads/`
    task: str
    expects: str  # for messages
    options: tuple[str, ...] = ()  # the keys of `Head` that apply
    aliases: tuple[str, ...] = ()


def _ultralytics(task: str, suffix: str, expects: str, *options: str) -> Family:
    aliases = (f"yolo11{suffix}", f"yolo26{suffix}")
    return Family("yolov8", task, f"{expects}, where A counts the grids' cells", ("normalized", *options), aliases)


# `init` tries them in this order. N is the batch and C the classes.
FAMILIES = {
    "darknet": Family("darknet", "detect", "the [yolo] or [region] layers of a Darknet source, all with C classes"),
    "yolox": Family("yolox", "detect", "(N, A, 5+C), where A counts the grids' cells"),
    "yolov5": Family(
        "yolov5",
        "detect",
        "(N, 3A, 5+C), where A counts the grids' cells; or (N, 3, h, w, 5+C) for each grid; "
        "or num_dets, det_boxes, det_scores and det_classes",
        ("anchors", "normalized"),
        ("yolov7",),
    ),
    "yolov8-seg": _ultralytics("segment", "-seg", "prototypes (N, M, h, w), and (N, 4+C+M, A) or (N, K, 6+M)"),
    "yolov8-pose": _ultralytics("pose", "-pose", "(N, 4+C+3P, A) or (N, K, 6+3P) for P keypoints", "keypoints"),
    "yolov8": _ultralytics("detect", "", "(N, 4+C, A) or (N, K, 6)"),
    "yolov8-obb": _ultralytics("obb", "-obb", "(N, 4+C+1, A) or (N, K, 7)"),
    "yolo-end-to-end": Family(
        "end_to_end", "detect", "(N, K, 6): corners, score and class", ("normalized",), ("yolov10",)
    ),
    "detr": Family("detr", "detect", "logits (N, Q, C+1) and boxes (N, Q, 4)"),
    "rt-detr": Family(
        "rt_detr",
        "detect",
        "logits (N, Q, C) and boxes (N, Q, 4); or (N, Q, 6) or (N, Q, 4+C); or labels, boxes and scores",
        aliases=("d-fine", "rf-detr"),
    ),
    "semantic": Family(
        "semantic", "semantic", "scores (N, C, h, w), or whole numbers (N, h, w) or (N, 1, h, w)", ("threshold",)
    ),
    "classifier": Family("classifier", "classify", "scores (N, C), for two classes or more"),
}
WITH_BOXES = ("detect", "segment", "pose", "obb")  # the tasks that `detect` decodes

_NAMES = {alias: name for name, family in FAMILIES.items() for alias in (name, *family.aliases)}
Size = Annotated[float, Field(gt=0)]


class Head(Model):
    """What the model's outputs mean."""

    name: Annotated[str, AnyCase] = Field(json_schema_extra={"enum": [*_NAMES]})
    classes: Count | None = Field(None, description="How many, where neither the shapes nor `labels` tell.")
    anchors: list[list[Size]] | None = Field(
        None, description="For yolov5's raw grids: widths and heights in turn, one list a grid, the finest first."
    )
    keypoints: tuple[Count, Annotated[int, Field(ge=2, le=3)]] | None = Field(
        None, description="For yolov8-pose: how many, and the 2 or 3 numbers of each."
    )
    normalized: bool | None = Field(None, description="Coordinates run from 0 to 1, as in TensorFlow Lite exports.")
    threshold: float | None = Field(None, description="For semantic with one channel: a pixel above this is class 1.")

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in _NAMES:
            raise ValueError(f"'{name}' is not allowed{did_you_mean(name, _NAMES)} (allowed: {', '.join(FAMILIES)})")
        return _NAMES[name]

    @model_validator(mode="after")
    def _has_only_its_own_options(self) -> "Head":
        for key in self.options.keys() - {"classes", *FAMILIES[self.name].options}:
            raise ValueError(f"`{key}` does not apply to {self.name}; remove it")
        return self

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in self if key != "name" and value is not None}

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {key: value for key, value in dump(self).items() if value is not None} if self.options else self.name


class Segment(Model):
    """Puts the step from a semantic head's scores to its class masks in the engine."""

    dtype: Annotated[Literal["uint8", "int32"], AnyCase] | None = Field(
        None, description="Of the masks. Default: uint8 with `camera`, else int32."
    )


def disagreement(written: str, stated: dict[str, Any] | None) -> str | None:
    """Why a recipe's head cannot be that of a model whose source states another."""
    if not stated or stated.get("may_differ"):
        return None
    ours, its = FAMILIES[written], FAMILIES[name := stated["name"]]
    if written == name or (ours.task == its.task and {ours.module, its.module} == {"yolov8", "end_to_end"}):
        return None
    return f"{written} expects {ours.expects}. By its source, this model gives {its.expects}; write `head: {name}`"


def label_counts(head: dict[str, Any]) -> set[int]:
    """Those that suit a fitted head: of any output of a semantic one, whose background may have no label."""
    forms = head.get("forms", [])
    counts = {head["classes"], *(form["classes"] for form in forms)}
    return counts | {1} if forms and 2 in counts else counts
