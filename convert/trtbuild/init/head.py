"""A first recipe's `head`, and what goes with it."""

from dataclasses import replace

from ..board.base.errors import Error
from ..heads import families, yolov5
from ..heads.raw import Misfit, Raw
from ..heads.reading import read_raw
from ..pipeline.export import Export
from ..pipeline.head import picture_input
from ..recipe.heads import FAMILIES, WITH_BOXES
from ..store.cache import Json
from .draft import flow

_ANY_PICTURES = "# image: {resize: crop, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]} # as in training"


def head_lines(export: Export, shapes: dict[str, list[int]]) -> list[str]:
    model, facts = export.model, export.facts
    picture = picture_input(model)
    labels = [] if facts.labels else ["# labels: labels.txt # class names, one a line"]
    unknown = [_ANY_PICTURES] * bool(picture and not facts.image)
    try:
        is_worth_a_look = picture or facts.head
        raw = read_raw(model.path, model.inputs, model.outputs, picture, shapes) if is_worth_a_look else None
        found = _recognise(export, raw) if raw else None
    except Error:  # it does not run on the sizes that were guessed
        found = None
    if not found:
        return [f"# head: NAME # what the outputs mean: {', '.join(FAMILIES)}"] * bool(picture) + labels + unknown
    head, options, guess = found
    written = flow({"name": head["name"], **options} if options else head["name"])
    lines = [f"head: {written} # {guess or 'as the model says of itself'}"]
    own = {**({"resize": facts.resize} if facts.resize else {}), **(facts.image or {})}
    if any(tensor["dtype"] == "uint8" for tensor in model.inputs):
        own = {"scale": 1.0, **own}
    stated = {} if guess else (facts.head or {}).get("image", {})
    if image := {**families.module_of(head["name"]).pictures(head), **own, **stated}:
        whose = "a guess too: the family's usual settings" if guess else "how the model sees pictures"
        lines.append(f"image: {flow(image)} # {whose}")
    elif head["name"] != "darknet":
        lines += unknown
    if head["task"] in WITH_BOXES:
        settings = {"score": 0.5 if head["layout"] == "queries" else 0.25, **({"iou": 0.45} if head["nms"] else {})}
        lines.append(f"detect: {flow({**settings, 'max_detections': 100})} # without it, the raw outputs above")
    elif head["task"] == "semantic":
        lines.append("segment: {} # each pixel's class; without it, the raw outputs above")
    return lines + labels


def _recognise(export: Export, raw: Raw) -> tuple[Json, Json, str] | None:
    """The head, the options that it needs, and what of that is a guess."""
    stated = export.facts.head or {}
    raw = replace(raw, labels=len(export.facts.labels or []) or None)
    found = _fitted(stated["name"], replace(raw, said=stated), "") if stated else None
    if not found and (name := families.guess(raw)):
        found = _fitted(name, raw, "a guess from the outputs' names and shapes")
    if not (found and families.gives_fractions(replace(raw, said=stated), found[0])):
        return found
    head, options, guess = found
    if guess and head["name"] == "yolo-end-to-end" and not raw.channels_last:
        return _fitted("rt-detr", raw, guess)  # Ultralytics' export of it has the same shape
    return head, {**options, "normalized": True}, guess or "`normalized` is a guess from the boxes' values"


def _fitted(name: str, raw: Raw, guess: str) -> tuple[Json, Json, str] | None:
    options: Json = {}
    if name == "yolov5" and len(raw.outputs) == len(yolov5.raw_grids(raw)) == 3:
        options = {"anchors": yolov5.ANCHORS["YOLOv7"]}
        guess = "a guess, with YOLOv7's anchors; YOLOv5 and YOLOv7-tiny have others, so copy your model's own"
    try:
        head = families.fit(name, replace(raw, said={**raw.said, **options}))
    except Misfit:
        return None
    return (head, options, guess) if head else None
