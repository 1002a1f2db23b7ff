"""What `init` and a build can tell of a detector beyond its shapes."""

from dataclasses import replace

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...board.tasks.boxes.proposals import read_proposals
from ...board.tasks.boxes.stored import layout_of
from ..base import Proposal
from ..families import fit_or_none
from ..raw import RawModel
from .families import yolov5
from .options import FAMILIES

_LARGEST_FRACTION = 3  # a box may be larger than its picture


def gives_fractions(raw: RawModel, head: Json) -> bool:
    """Whether boxes that the head takes for pixels stay near 1, as those of a `normalized` export do."""
    is_open = "normalized" in FAMILIES[head["name"]].options and "normalized" not in raw.options
    if not is_open or len(head["outputs"]) > 2:
        return False
    try:
        answer = [raw.answer()[name][0] for name in head["outputs"]]
    except Error:  # the checks say why it does not run
        return False
    return bool(0 < read_proposals(answer, layout_of(head)).boxes.max() < _LARGEST_FRACTION)


def propose(family: str, raw: RawModel, guess: str) -> Proposal | None:
    options: Json = {}
    if family == "yolov5" and len(raw.outputs) == len(yolov5.raw_grids(raw)) == 3:
        options = {"anchors": yolov5.ANCHORS["YOLOv7"]}
        guess = "a guess, with YOLOv7's anchors; YOLOv5 and YOLOv7-tiny have others, so copy your model's own"
    head = fit_or_none(family, replace(raw, options={**raw.options, **options}))
    if not head:
        return None
    if not gives_fractions(raw, head):
        return Proposal(head, options, guess)
    if guess and family == "yolo-end-to-end" and not raw.channels_last:
        return propose("rt-detr", raw, guess)  # Ultralytics' export of it has the same shape
    return Proposal(head, {**options, "normalized": True}, guess or "`normalized` is a guess from the boxes' values")
