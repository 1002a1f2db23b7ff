"""The words of a first recipe."""

import sys
from typing import Any

import yaml

from ..board.base.errors import UsageError
from ..board.base.text import did_you_mean
from ..pipeline.export import Export
from ..recipe.profiles import show_shape
from .draft import Draft

_PICTURE, _SEQUENCE = 224, 128


def _flow(value: Any) -> str:
    """On one line, quoted where YAML needs that."""
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=sys.maxsize, allow_unicode=True)
    return text.strip()[1:-1]


def opening(draft: Draft) -> str:
    source = [f"  {key}: {_flow(value)}" for key, value in draft.source.items()]
    return "\n".join(
        ["schema: 1", f"name: {_flow(draft.name)}", "source: # paths are relative to this file", *source, ""]
    )


def rest(draft: Draft, export: Export) -> str:
    model, facts = export.model, export.facts
    lines = [
        f"# {side} {tensor['name']!r}: {tensor['dtype']} {show_shape(tensor['shape'])}"
        for side, tensors in (("takes", model.inputs), ("gives", model.outputs))
        for tensor in tensors
    ]
    if export.facts.untrained:
        lines.append("# The weights are seeded, not trained, so `verify` fails the bundle until you give real ones.")
    if facts.head:
        lines.append("detect: {score: 0.25, iou: 0.45, max_detections: 100} # without it, the raw outputs above")
    if not export.facts.labels:
        lines.append("# labels: labels.txt # class names, one a line")
    if not (facts.image or facts.head) and any(len(tensor["shape"] or []) == 4 for tensor in model.inputs):
        lines.append(
            "# image: {resize: crop, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]} # as in training"
        )
    lines += [
        "precision: fp32 # fp16 is usually faster, and is checked against fp32",
        *_profiles(draft, model.inputs),
        "targets: # `build-engine targets` lists them",
        "  - rtx",
        "# checks: {samples: samples/} # real inputs prove more than the seeded ones",
    ]
    return "\n".join([*lines, ""])


def _profiles(draft: Draft, inputs: list[dict[str, Any]]) -> list[str]:
    names = [tensor["name"] for tensor in inputs]
    for name in draft.shapes.keys() - names:
        message = f"the model has no input '{name}'{did_you_mean(name, names)}"
        raise UsageError(message, [("inputs", ", ".join(names))], "correct --input")
    shapes = {tensor["name"]: _sizes(tensor, draft.shapes.get(tensor["name"])) for tensor in inputs}
    if any(tensor["shape"] is None or -1 in tensor["shape"][1:] for tensor in inputs):
        note = "" if draft.shapes else "guessed sizes; "
        rows = [f"      {_flow(name)}: {_flow(shape)}" for name, shape in shapes.items()]
        return [
            "profiles:",
            "  default:",
            f"    shapes: # {note}a range is {{min: [...], opt: [...], max: [...]}}",
            *rows,
        ]
    batches = [shapes[tensor["name"]][0] for tensor in inputs if tensor["shape"][:1] == [-1]]
    if batches:
        return ["profiles:", f"  default: {{batch: {batches[0]}}} # or [min, opt, max], as in [1, 4, 8]"]
    return []


def _sizes(tensor: dict[str, Any], given: list[int | str] | None) -> list[int]:
    name, own = tensor["name"], tensor["shape"]
    if own is None and given is None:
        raise UsageError(f"the model does not say what shape '{name}' has", fix=f"add --input {name}=SIZE,SIZE")
    own = [-1] * len(given or []) if own is None else own
    numbers = [str(size).split("=")[-1] for size in given or []]
    wanted = [int(number) if number.isdecimal() else -1 for number in numbers] or [-1] * len(own)
    if len(wanted) != len(own) or any(-1 not in (a, b) and a != b for a, b in zip(own, wanted, strict=True)):
        raise UsageError(f"--input does not fit '{name}', which is {show_shape(own)}", fix="correct --input")
    guess = [1] + [_SEQUENCE] * len(own)
    if len(own) == 4:
        guess = [1, _PICTURE if own[3] in (1, 3, 4) else 3, _PICTURE, _PICTURE]
    return [next(size for size in sizes if size > 0) for sizes in zip(own, wanted, guess, strict=False)]
