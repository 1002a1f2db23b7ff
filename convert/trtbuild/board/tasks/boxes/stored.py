"""Reads the layout of a manifest's head. The first release wrote one of six names there, with keys beside it."""

from typing import Callable, Dict

from .layouts import Coding, Columns, Head, Layout, Level, Source, from_record, grid_of, yolo_level


def layout_of(head: Head) -> Layout:
    if not isinstance(head["layout"], str):
        return from_record(head["layout"])
    return _NAMED[head["layout"]](head)._replace(
        normalized=head["normalized"],
        nms=head["nms"],
        each_class=head["each_class"],
        most=head.get("most"),
        point_width=head["keypoints"][1] if head.get("keypoints") else None,
        prototypes=1 if head["task"] == "segment" else None,
    )


def _anchored(head: Head) -> Layout:
    layers = enumerate(zip(head["shapes"], head["levels"]))
    return Layout(tuple(yolo_level(output, shape, head["input"], layer) for output, (shape, layer) in layers))


def _objectness(head: Head) -> Layout:
    source = Source(0, *head["shapes"][0])
    grids = tuple(grid_of(head["input"], stride) for stride in head.get("strides") or ())
    coding = Coding("offsets", grids) if grids else None
    level = Level(Columns(source, 0, 4), Columns(source, 5, source.width), Columns(source, 4, 5), coding=coding)
    return Layout((level,))


def _scores(head: Head) -> Layout:
    rows, width = head["shapes"][0][:: -1 if head["by_column"] else 1]
    source = Source(0, rows, width, head["by_column"])
    end = 4 + head["classes"]
    extras = Columns(source, end, width) if end < width else None
    level = Level(Columns(source, 0, 4), Columns(source, 4, end), extras=extras)
    return Layout((level,), "corners" if head["corners"] else "centres")


def _picked(head: Head) -> Layout:
    source = Source(0, *head["shapes"][0])
    extras = Columns(source, 6, source.width) if source.width > 6 else None
    level = Level(Columns(source, 0, 4), Columns(source, 4, 5), class_ids=Columns(source, 5, 6), extras=extras)
    return Layout((level,), "corners" if head["corners"] else "centres")


def _lists(head: Head) -> Layout:
    rows = head["shapes"][0][0]
    boxes, scores, class_ids = (
        Columns(Source(output, rows, width), 0, width) for output, width in enumerate((4, 1, 1))
    )
    return Layout((Level(boxes, scores, class_ids=class_ids),), "corners", used_rows=3 if head["shapes"][3:] else None)


def _queries(head: Head) -> Layout:
    rows, width = head["shapes"][0]
    scores = Columns(Source(0, rows, width), 0, width, "softmax" if head["softmax"] else "sigmoid")
    level = Level(Columns(Source(1, rows, 4), 0, 4), scores)
    return Layout((level,), background="last" if head["classes"] < width else None)


_NAMED: Dict[str, Callable[[Head], Layout]] = {
    "anchored": _anchored,
    "objectness": _objectness,
    "scores": _scores,
    "picked": _picked,
    "lists": _lists,
    "queries": _queries,
}
