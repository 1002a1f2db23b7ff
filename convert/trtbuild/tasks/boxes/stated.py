"""From a layout as a recipe states it to the head of one model. The families state theirs in the same words."""

from typing import Any

from ...board.base.json_types import Json
from ...board.base.text import did_you_mean
from ...board.tasks.boxes.layouts import Coding, Columns, Layout, Level, Source, to_record
from ..raw import Misfit, Output, RawModel, described
from .grids import grids_for, map_grid, strides_of
from .layout_keys import BoxPlace, Place, ScorePlace, StatedLayout

# By `boxes.form`: the coding, where a cell's origin lies in it, and the gain of the centre
_CODINGS = {
    "cells": ("offsets", 0.0, 1.0),
    "priors": ("offsets", 0.5, 0.1),
    "yolov3": ("darknet", 0.0, 1.0),
    "yolov5": ("squares", -0.5, 2.0),
    "distances": ("distances", 0.5, 1.0),
    "pixel-distances": ("distances", 0.5, 1.0),
}
_VARIANCES = (0.1, 0.2)
_TASKS = {"points": "pose", "masks": "segment", "angle": "obb"}


def head_of(layout: Layout, outputs: list[Output], classes: int | None, **more: Any) -> Json:
    """A model that gives each box's class with no NMS to follow has sorted its rows, and a rounding may swap two."""
    sorts_rows = bool(layout.levels[0].class_ids and not layout.nms)
    return described(outputs, layout.classes or classes, layout=to_record(layout), **{"sorts_rows": sorts_rows, **more})


def preset(raw: RawModel, *, most: int | None = None, **keys: Any) -> Json:
    """The head that a recipe would get with these keys."""
    return fit_stated(raw, StatedLayout.model_validate(keys), most)


def fit_stated(raw: RawModel, stated: StatedLayout, most: int | None = None) -> Json:
    assert stated.boxes and stated.scores
    places = stated.places
    box_outputs = _named(raw, "boxes", stated.boxes.output or _only_output(raw))
    by_part = {part: _named(raw, part, x.output) if x.output else box_outputs for part, x in places.items()}
    for part, own in by_part.items():
        if len(own) != len(box_outputs):
            raise Misfit(f"`{part}` names {len(own)} outputs, and `boxes` {len(box_outputs)}; name one for each grid")
    prototypes = _named(raw, "masks.prototypes", [stated.masks.prototypes]) if stated.masks else []
    if prototypes and len(prototypes[0].shape) != 3:
        raise Misfit(f"`masks.prototypes` must be (N, M, h, w), and is {_shown(prototypes[0])}")
    counter = _named(raw, "count", [stated.count]) if stated.count else []
    if counter and set(counter[0].shape) - {1}:
        raise Misfit(f"`count` must be one number for each sample, and is {_shown(counter[0])}")
    outputs = list(dict.fromkeys([*(x for own in by_part.values() for x in own), *prototypes, *counter]))
    widths = _usual_widths(stated, prototypes)
    levels = tuple(
        _level(raw, stated, {part: own[number] for part, own in by_part.items()}, outputs, widths, number)
        for number in range(len(box_outputs))
    )
    if len({(level.scores.width, level.extras and level.extras.width) for level in levels}) > 1:
        raise Misfit("the grids differ in their numbers of columns; name outputs that belong together")
    background = stated.scores.background
    if background and levels[0].scores.width < 2:
        raise Misfit("`scores` has one column, which cannot be the background too; remove `background`")
    form = stated.boxes.form
    layout = Layout(
        levels,
        form=("corners" if "distances" in form else "centres") if form in _CODINGS else form,
        normalized=stated.boxes.normalized,
        y_first=stated.boxes.y_first,
        geometric_mean=bool(stated.objectness and stated.objectness.geometric_mean),
        background=background,
        numbers_background=background == "first" and raw.classes != levels[0].scores.width - 1,
        used_rows=outputs.index(counter[0]) if counter else None,
        point_width=stated.keypoints[1] if stated.keypoints else None,
        prototypes=outputs.index(prototypes[0]) if prototypes else None,
        nms=None if stated.nms is False else "rotated" if stated.angle else "greedy",
        each_class=bool(stated.each_class),
        most=most,
    )
    more: Json = {}
    for part in places.keys() & _TASKS.keys():
        more["task"] = _TASKS[part]
    if fixed := _fixed_inputs(raw):
        more["fixed_inputs"] = fixed
    if stated.keypoints:
        more["keypoints"] = list(stated.keypoints)
    return head_of(layout, outputs, raw.classes, **more)


def _fixed_inputs(raw: RawModel) -> dict[str, list[int]]:
    """Inputs by which an export scales its boxes, each with the values that leave them in the input's pixels."""
    width, height = raw.size or (0, 0)
    known = {"orig_target_sizes": [width, height], "im_shape": [height, width], "scale_factor": [1, 1]}
    return {name: row for name, row in known.items() if name in raw.other_inputs}


def _only_output(raw: RawModel) -> list[str]:
    if raw.outputs[1:]:
        raise Misfit(f"`boxes` needs its `output`, one of {', '.join(map(_shown, raw.outputs))}")
    return [raw.outputs[0].name]


def _named(raw: RawModel, part: str, names: list[str]) -> list[Output]:
    known = {output.name: output for output in raw.outputs}
    for name in names:
        if name not in known:
            raise Misfit(
                f"`{part}` names '{name}', which is no output{did_you_mean(name, known)}; the model gives "
                f"{', '.join(map(_shown, raw.outputs))}. To read an inner tensor, list it in `outputs`"
            )
    return [known[name] for name in names]


def _shown(output: Output) -> str:
    return f"'{output.name}' ({', '.join(map(str, ['N', *output.shape]))})"


def _usual_widths(stated: StatedLayout, prototypes: list[Output]) -> dict[str, int]:
    """Of the parts whose width does not depend on the classes."""
    assert stated.boxes
    widths = {"boxes": 4 * stated.boxes.bins, "objectness": 1, "class_ids": 1, "angle": 1}
    if stated.class_ids:
        widths["scores"] = 1
    if stated.keypoints:
        widths["points"] = stated.keypoints[0] * stated.keypoints[1]
    if prototypes:
        widths["masks"] = prototypes[0].shape[0]
    return widths


def _level(
    raw: RawModel,
    stated: StatedLayout,
    outputs: dict[str, Output],
    every: list[Output],
    widths: dict[str, int],
    number: int,
) -> Level:
    """`outputs` has the one that holds each part of this level."""
    boxes = stated.boxes
    assert boxes
    is_only_level = len(boxes.output or ()) < 2
    if not is_only_level:
        boxes = _of_one_grid(boxes, number)
    anchors = len(boxes.anchors[0]) // 2 if boxes.anchors else 1
    readings = {x: _readings(raw, x, every.index(x), anchors) for x in outputs.values()}
    rows = _row_count(raw, stated, outputs, readings, widths)
    parts: dict[str, Columns] = {}
    for output, sources in readings.items():
        source = next(each for each in sources if each.rows == rows)
        own = {part: place for part, place in stated.places.items() if outputs[part] == output}
        parts |= _columns(output, source, own, widths)
    coding = None
    if boxes.form in _CODINGS:
        coding = _coding(raw, boxes, outputs["boxes"], parts["boxes"].source, is_only_level)
    extras = next((parts[part] for part in _TASKS if part in parts), None)
    return Level(parts["boxes"], parts["scores"], parts.get("objectness"), parts.get("class_ids"), extras, coding)


def _of_one_grid(boxes: BoxPlace, number: int) -> BoxPlace:
    lists = {"strides": boxes.strides, "anchors": boxes.anchors}
    return boxes.model_copy(update={key: [values[number]] for key, values in lists.items() if values})


def _readings(raw: RawModel, output: Output, index: int, anchors: int) -> list[Source]:
    """Each way to see the output as a table, the one by rows first."""
    shape = output.shape
    if len(shape) == 4 and map_grid(raw, shape[1:3]):
        return [Source(index, shape[0] * shape[1] * shape[2], shape[3])]
    found = []
    if len(shape) == 3 and map_grid(raw, shape[1:]) and shape[0] % anchors == 0:
        found.append(Source(index, anchors * shape[1] * shape[2], shape[0] // anchors, True, anchors))
    if len(shape) == 3 and map_grid(raw, shape[:2]) and shape[2] % anchors == 0:
        found.append(Source(index, anchors * shape[0] * shape[1], shape[2] // anchors))
    sizes = list(shape) if len(shape) == 2 else [size for size in shape if size != 1]
    if not found and shape and len(sizes) <= 2:
        first, second = [*sizes, 1, 1][:2]
        found = [Source(index, first, second), Source(index, second, first, by_column=True)]
    if not found:
        raise Misfit(f"{_shown(output)} is neither a table of boxes nor maps over the picture; name another output")
    return found


def _row_count(
    raw: RawModel,
    stated: StatedLayout,
    outputs: dict[str, Output],
    readings: dict[Output, list[Source]],
    widths: dict[str, int],
) -> int:
    """The size that all the outputs share. Of two, that which leaves a box its width, counts cells, or is larger."""
    assert stated.boxes
    shared = set.intersection(*({source.rows for source in sources} for sources in readings.values()))
    transposed = stated.boxes.transposed
    sources = [x for x in readings[outputs["boxes"]] if x.rows in shared and transposed in (None, x.by_column)]
    if not sources:
        shown = " and ".join(map(_shown, readings))
        raise Misfit(f"there is no one number of boxes in {shown}; name outputs that belong together")
    return max(
        sources, key=lambda x: (x.width == widths["boxes"], x.width > 3, bool(strides_of(raw, x.rows)), x.rows)
    ).rows


def _columns(output: Output, source: Source, places: dict[str, Place], widths: dict[str, int]) -> dict[str, Columns]:
    """Parts that state no columns take those that are left, in order. The scores take all that the others spare."""
    spans = {part: place.span for part, place in places.items() if place.span}
    taken = [column for start, end in spans.values() for column in range(start, min(end, source.width + 1))]
    if len(set(taken)) < len(taken):
        raise Misfit(f"two parts have the same columns of '{output.name}'; `columns: [4, 6]` means columns 4 and 5")
    free = sorted(set(range(source.width)) - set(taken))
    unplaced = [part for part in places if part not in spans]
    spare = len(free) - sum(widths.get(part, 0) for part in unplaced)
    for part in unplaced:
        width = widths.get(part, spare)
        own = free[:width]
        free = free[width:]
        if not 0 < width == len(own) == own[-1] - own[0] + 1:
            raise Misfit(f"{_shown(output)} has {source.width} numbers for each box, which leaves no room for `{part}`")
        spans[part] = own[0], own[-1] + 1
    if unplaced and free and len(unplaced) == len(places):
        used = source.width - len(free)
        fix = "state `bins`, if the distances are distributions, or else" if "boxes" in places else "state"
        raise Misfit(
            f"{_shown(output)} has {source.width} numbers for each box, and the layout uses {used}; "
            f"{fix} the `columns` of {', '.join(f'`{part}`' for part in places)}"
        )
    for part, (start, end) in spans.items():
        if end > source.width:
            raise Misfit(f"`{part}.columns` ends at {end}, and {_shown(output)} has {source.width} for each box")
        if end - start != widths.get(part, end - start):
            raise Misfit(f"`{part}` needs {widths[part]} columns, and [{start}, {end}] are {end - start}")
    return {part: Columns(source, *spans[part], _activation(place)) for part, place in places.items()}


def _activation(place: Place) -> str | None:
    if isinstance(place, BoxPlace):
        return "sigmoid" if place.form == "yolov5" else None
    return place.activation if isinstance(place, ScorePlace) else None


def _coding(raw: RawModel, boxes: BoxPlace, output: Output, source: Source, is_only_level: bool) -> Coding:
    kind, offset, gain = _CODINGS[boxes.form]
    size_gain = 1.0
    if boxes.form == "priors":
        gain, size_gain = boxes.variances or _VARIANCES
    is_maps = len([size for size in output.shape if size > 1]) > 2
    grids = grids_for(raw, source.rows, boxes.strides, boxes.anchors, is_one=is_maps or not is_only_level)
    if not grids:
        size = "x".join(map(str, raw.size or ()))
        raise Misfit(
            f"no grids over a picture of {size} have the {source.rows} boxes of '{output.name}'; "
            f"correct `boxes.strides`{' or `boxes.anchors`' * bool(boxes.anchors)}"
        )
    if boxes.form == "pixel-distances":
        grids = [grid._replace(anchors=((1, 1),) * len(grid.anchors)) for grid in grids]
    is_yolo_table = kind in ("darknet", "squares") and not is_maps
    anchors_first = source.stacked > 1 or len(output.shape) == 4 or is_yolo_table
    offset = offset if boxes.cell_offset is None else boxes.cell_offset
    return Coding(kind, tuple(grids), offset, gain, size_gain, anchors_first)
