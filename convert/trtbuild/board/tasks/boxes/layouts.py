"""Where a detector's boxes and scores lie in its outputs, and how they are coded. A manifest's `head.layout`."""

from typing import Any, Dict, Mapping, NamedTuple, Optional, Sequence, Tuple

Head = Mapping[str, Any]
Pair = Tuple[float, float]  # x and y, or a width and a height


class Source(NamedTuple):
    """One of the head's outputs, seen as a table with a row for each box."""

    output: int  # its place in the head's `outputs`; a name may change on the way to an engine
    rows: int
    width: int
    by_column: bool = False  # it lies as (width, rows), or as maps (width, h, w)
    stacked: int = 1  # anchors, in maps (anchors * width, h, w)


class Columns(NamedTuple):
    source: Source
    start: int
    end: int
    activation: Optional[str] = None  # "sigmoid" or "softmax", which the decoding applies

    @property
    def width(self) -> int:
        return self.end - self.start


class Grid(NamedTuple):
    columns: int
    rows: int
    stride: Pair
    anchors: Tuple[Pair, ...]  # in pixels; a model without anchors has its stride here


class Coding(NamedTuple):
    """How four numbers t give a box, for a cell whose origin is (cell + offset) * stride.

    "offsets":   centre = origin + t * gain * anchor             size = exp(t * size_gain) * anchor
    "darknet":   centre = origin + sigmoid(t) * gain * stride    size = exp(t) * anchor
    "squares":   centre = origin + t * gain * stride             size = (2 * t) ** 2 * anchor
    "distances": corners = origin -+ t * anchor. With more than four numbers, each t is the mean of a softmax over bins.
    """

    kind: str
    grids: Tuple[Grid, ...]
    offset: float = 0.0
    gain: float = 1.0
    size_gain: float = 1.0
    anchors_first: bool = False  # a grid's rows go by anchor and then by cell, not by cell and then by anchor


class Level(NamedTuple):
    """Boxes that lie together. A model with outputs for each grid has a level for each."""

    boxes: Columns
    scores: Columns  # one for each class, or one beside `class_ids`
    objectness: Optional[Columns] = None  # multiplies the scores
    class_ids: Optional[Columns] = None
    extras: Optional[Columns] = None  # mask weights, keypoints or the angle
    coding: Optional[Coding] = None  # None if the model has decoded its boxes


class Layout(NamedTuple):
    levels: Tuple[Level, ...]
    form: str = "centres"  # of the decoded boxes; or "corners", or "top-left" with a size
    normalized: bool = False  # they run from 0 to 1, not over the input's pixels
    y_first: bool = False
    geometric_mean: bool = False  # a score is the root of its product with the objectness
    background: Optional[str] = None  # "first" or "last": a score that is no class
    numbers_background: bool = False  # it keeps its number, so that the first class is 1
    used_rows: Optional[int] = None  # the output that counts the rows which hold a box
    point_width: Optional[int] = None  # how many numbers each keypoint has
    prototypes: Optional[int] = None  # the output with those of instance masks
    nms: Optional[str] = "greedy"  # or "rotated"
    each_class: bool = False  # a box is a candidate for each of its classes, not only for its best
    most: Optional[int] = None  # detections, where there is no NMS

    @property
    def rows(self) -> int:
        return sum(level.boxes.source.rows for level in self.levels)

    @property
    def classes(self) -> Optional[int]:
        """None where the model gives each box's class as a number."""
        level = self.levels[0]
        if level.class_ids:
            return None
        return level.scores.width - bool(self.background and not self.numbers_background)


def to_record(value: Any) -> Any:
    """A layout as JSON."""
    if hasattr(value, "_asdict"):
        return {key: to_record(each) for key, each in value._asdict().items()}
    return [to_record(each) for each in value] if isinstance(value, tuple) else value


def from_record(record: Mapping[str, Any]) -> Layout:
    fields: Dict[str, Any] = {**record, "levels": tuple(map(_level, record["levels"]))}
    return Layout(**fields)


def _level(record: Mapping[str, Any]) -> Level:
    parts: Dict[str, Any] = {
        key: Columns(Source(**each["source"]), each["start"], each["end"], each["activation"])
        for key, each in record.items()
        if each and key != "coding"
    }
    coding = record["coding"]
    if coding:
        grids = tuple(
            Grid(each["columns"], each["rows"], tuple(each["stride"]), tuple(map(tuple, each["anchors"])))
            for each in coding["grids"]
        )
        parts["coding"] = Coding(**{**coding, "grids": grids})
    return Level(**parts)


def grid_of(size: Sequence[int], stride: int, anchors: Sequence[Pair] = ()) -> Grid:
    """`size` is the input's width and height."""
    return Grid(-(-size[0] // stride), -(-size[1] // stride), (stride, stride), tuple(anchors) or ((stride, stride),))


def yolo_level(output: int, shape: Sequence[int], size: Sequence[int], layer: Mapping[str, Any]) -> Level:
    """Of a Darknet [yolo] or [region] layer with these settings, which lies as maps or as (anchors, h, w, 5 + C)."""
    anchors = tuple((width, height) for width, height in layer["anchors"])
    rows, columns = shape[1:3]
    width = 5 + layer["classes"]
    is_maps = len(shape) == 3
    source = Source(output, len(anchors) * rows * columns, width, is_maps, len(anchors) if is_maps else 1)
    grid = Grid(columns, rows, (size[0] / columns, size[1] / rows), anchors)
    spread = layer["scale_x_y"]
    kind = "squares" if layer["new_coords"] else "darknet"
    coding = Coding(kind, (grid,), (1 - spread) / 2, spread, anchors_first=True)
    squash = "sigmoid" if layer.get("logits") or not layer["new_coords"] else None
    return Level(
        boxes=Columns(source, 0, 4, squash if layer["new_coords"] else None),
        scores=Columns(source, 5, width, "softmax" if layer.get("softmax") and not layer["new_coords"] else squash),
        objectness=Columns(source, 4, 5, squash),
        coding=coding,
    )
