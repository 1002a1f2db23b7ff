"""The keys with which a recipe states where a detector's boxes and scores lie."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from ...recipe.fields import AnyCase, Count, Model, one_or_list, short_for

Size = Annotated[float, Field(gt=0)]
Column = Annotated[int, Field(ge=0)]
Background = Annotated[Literal["first", "last"], AnyCase]

_DECODED = ("corners", "centres", "top-left")
_ANCHORED = ("priors", "yolov3", "yolov5")
_SPELLINGS = {"xyxy": "corners", "cxcywh": "centres", "centers": "centres", "centre": "centres", "center": "centres"}


def _form(value: Any) -> Any:
    return _SPELLINGS.get(value.lower(), value.lower()) if isinstance(value, str) else value


class Place(Model):
    output: Annotated[list[str], Field(min_length=1), one_or_list(str)] | None = Field(
        None, description="One output, or one for each grid. Default: that of `boxes`, or the model's only one."
    )
    columns: Annotated[list[Column], Field(min_length=1, max_length=2), one_or_list(Column)] | None = Field(
        None, description="One column, from 0, or [the first, the one after the last]. Default: the next free ones."
    )

    @property
    def span(self) -> tuple[int, int] | None:
        if not self.columns:
            return None
        return self.columns[0], self.columns[1] if self.columns[1:] else self.columns[0] + 1

    @model_validator(mode="after")
    def _has_columns(self) -> "Place":
        if self.span and self.span[0] >= self.span[1]:
            raise ValueError(f"`columns: {self.columns}` is empty; the second number is the one after the last column")
        return self


class BoxPlace(Place):
    form: Annotated[
        Literal[
            "corners", "centres", "top-left", "cells", "distances", "pixel-distances", "priors", "yolov3", "yolov5"
        ],
        BeforeValidator(_form),
    ] = Field(description="What a box's four numbers mean. The first three are decoded boxes.")
    normalized: bool = Field(False, description="Decoded boxes run from 0 to 1, not over the input's pixels.")
    y_first: bool = Field(False, description="y comes before x, as in TensorFlow's detectors.")
    transposed: bool | None = Field(None, description="The output has a column for each box. Default: by its shape.")
    strides: list[Count] | None = Field(None, min_length=1, description="Of the grids. Default: by the shapes.")
    anchors: list[Annotated[list[Size], Field(min_length=2)]] | None = Field(
        None, min_length=1, description="In pixels: widths and heights in turn, one list for each grid."
    )
    cell_offset: float | None = Field(None, description="Where in its cell a box is measured from: 0 is the corner.")
    bins: Count = Field(1, description="For distances that are distributions: the numbers for each side.")
    variances: tuple[Size, Size] | None = Field(None, description="For priors: of the centre and of the size.")

    @model_validator(mode="after")
    def _suits_its_form(self) -> "BoxPlace":
        is_coded = self.form not in _DECODED
        applies = {
            "normalized": not is_coded,
            "strides": is_coded,
            "cell_offset": is_coded,
            "anchors": self.form in _ANCHORED,
            "bins": "distances" in self.form,
            "variances": self.form == "priors",
        }
        for key, does in applies.items():
            if not does and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` does not apply to the form {self.form}; remove it")
        if self.form in _ANCHORED and not self.anchors:
            raise ValueError(f"the form {self.form} needs `anchors`; copy them from the model's configuration")
        if "distances" in self.form and self.cell_offset is None:
            raise ValueError(
                "distances need `cell_offset`: 0.5 if they are from a cell's middle, as in YOLOv8, FCOS and NanoDet, "
                "or 0 if from its corner, as in NanoDet-Plus, RTMDet and SCRFD"
            )
        if any(len(sizes) % 2 for sizes in self.anchors or ()):
            raise ValueError("each list of `anchors` needs a width and a height for each anchor")
        outputs = self.output if len(self.output or ()) > 1 else None
        if len({len(each) for each in (outputs, self.strides, self.anchors) if each}) > 1:
            raise ValueError("`output`, `strides` and `anchors` must each have one entry for each grid")
        return self


class ScorePlace(Place):
    activation: Annotated[Literal["sigmoid", "softmax"], AnyCase] | None = Field(
        None, description="What turns these logits into probabilities. Default: they are probabilities."
    )


class ClassScorePlace(ScorePlace):
    background: Background | None = Field(None, description="The column that stands for no object.")


class ObjectnessPlace(ScorePlace):
    geometric_mean: bool = Field(False, description="The score is the root of the product, as in YuNet and FCOS.")


class MaskPlace(Place):
    prototypes: str = Field(description="The output (N, M, h, w) that each box's M weights mix.")


class StatedLayout(Model):
    boxes: BoxPlace | None = None
    objectness: Annotated[ObjectnessPlace | None, short_for("output", str | ObjectnessPlace | None)] = None
    scores: Annotated[ClassScorePlace | None, short_for("output", str | ClassScorePlace | None)] = None
    class_ids: Annotated[Place | None, short_for("output", str | Place | None)] = Field(
        None, description="Each box's class as a number. `scores` then has one column."
    )
    points: Annotated[Place | None, short_for("output", str | Place | None)] = Field(
        None, description="Each box's keypoints."
    )
    masks: MaskPlace | None = Field(None, description="Each box's weights for the prototypes of instance masks.")
    angle: Annotated[Place | None, short_for("output", str | Place | None)] = Field(
        None, description="Of a rotated box, in radians from x towards y."
    )
    keypoints: tuple[Count, Annotated[int, Field(ge=2, le=3)]] | None = Field(
        None, description="How many, and the 2 or 3 numbers of each."
    )
    count: str | None = Field(None, description="The output that says how many rows hold a box.")
    nms: bool | None = Field(None, description="false for a model that gives each object only once.")
    each_class: bool | None = Field(None, description="A box counts for each class above the threshold, not its best.")

    @property
    def places(self) -> dict[str, Place]:
        """In the order in which they take the columns of an output that they share."""
        return {key: value for key, value in self if isinstance(value, Place)}

    @model_validator(mode="after")
    def _fits_together(self) -> "StatedLayout":
        if not (self.boxes and self.scores):
            return self
        if sum(map(bool, (self.points, self.masks, self.angle))) > 1:
            raise ValueError("takes only one of `points`, `masks` and `angle`")
        if bool(self.points) != bool(self.keypoints):
            raise ValueError("`points` and `keypoints` go together, as in `points: {}, keypoints: [17, 3]`")
        if self.angle and (self.boxes.form in ("corners", "top-left") or "distances" in self.boxes.form):
            raise ValueError("a box with an `angle` needs a centre and a size; use `form: centres`")
        if self.class_ids and (self.scores.background or self.scores.activation == "softmax"):
            raise ValueError("with `class_ids` a box has one score, so it has no `background` and no softmax")
        if self.objectness and self.objectness.activation == "softmax":
            raise ValueError("an objectness is one number, so its `activation` is sigmoid")
        if self.boxes.y_first and (self.points or self.angle):
            raise ValueError("`y_first` is for boxes alone, not with `points` or `angle`")
        return self
