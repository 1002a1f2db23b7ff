"""A first recipe's `head`, and what goes with it."""

from dataclasses import replace

from ..board.base.errors import Error
from ..stages.export.step import Export
from ..stages.head.step import picture_input
from ..tasks import families
from ..tasks.base import Proposal
from ..tasks.catalog import FAMILIES
from ..tasks.raw import RawModel
from ..tasks.reading import read_raw
from ..tasks.registry import host_task, module_of, task_of_family
from .draft import flow

_ANY_PICTURES = "# image: {resize: crop, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]} # as in training"


def head_lines(export: Export, shapes: dict[str, list[int]]) -> list[str]:
    model = export.model
    facts = export.source_metadata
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
    task = host_task({"head": head})
    written = flow({"name": head["name"], **options} if options else head["name"])
    lines = [f"head: {written} # {guess or 'as the model says of itself'}"]
    own = {**({"resize": facts.resize} if facts.resize else {}), **(facts.image or {})}
    if any(tensor["dtype"] == "uint8" for tensor in model.inputs):
        own = {"scale": 1.0, **own}
    stated = {} if guess else (facts.head or {}).get("image", {})
    if image := {**module_of(head["name"]).pictures(head), **own, **stated}:
        whose = "a guess too: the family's usual settings" if guess else "how the model sees pictures"
        lines.append(f"image: {flow(image)} # {whose}")
    elif not task.has_own_pictures:
        lines += unknown
    if task.section and (decoding := task.first_decoding()):
        settings, comment = decoding
        lines.append(f"{task.section.key}: {flow(settings)} # {comment}")
    return lines + labels


def _recognise(export: Export, raw: RawModel) -> Proposal | None:
    stated = export.source_metadata.head or {}
    raw = replace(raw, labels=len(export.source_metadata.labels or []) or None)
    if stated and (found := task_of_family(stated["name"]).propose(stated["name"], replace(raw, options=stated), "")):
        return found
    name = families.guess(raw)
    return task_of_family(name).propose(name, raw, "a guess from the outputs' names and shapes") if name else None
