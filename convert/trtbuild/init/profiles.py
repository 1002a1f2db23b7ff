"""A first recipe's `profiles`. What the model leaves open is guessed, and the recipe says so."""

from collections.abc import Collection
from typing import Any

from ..board.base.errors import UsageError
from ..board.base.picture_inputs import is_picture
from ..board.base.text import did_you_mean
from ..graph import files
from ..recipe.flow import flow
from ..recipe.profiles import show_shape
from ..stages.export.step import Export
from .draft import Draft

_PICTURE = 224
_SEQUENCE = 128
_KEEP_CHANNELS = ("Add", "Cast", "Div", "Identity", "Mul", "Pad", "Resize", "Sub", "Transpose")


def input_shapes(draft: Draft, export: Export, size: int | None = None) -> dict[str, list[int]]:
    """`size` takes the place of the usual guess at a picture's sides and at a sequence's length."""
    names = [tensor["name"] for tensor in export.model.inputs]
    for name in draft.shapes.keys() - names:
        message = f"the model has no input '{name}'{did_you_mean(name, names)}"
        raise UsageError(message, [("inputs", ", ".join(names))], "correct --input")
    return {x["name"]: _sizes(export, x, draft.shapes.get(x["name"]), size) for x in export.model.inputs}


def profile_lines(
    draft: Draft, export: Export, shapes: dict[str, list[int]], constants: Collection[str], state: Collection[str]
) -> list[str]:
    inputs = [x for x in export.model.inputs if x["name"] not in constants]
    lines = []
    batched = [x["name"] for x in inputs if x["shape"] is None or x["shape"][:1] == [-1]]
    batched = [name for name in batched if name not in state]
    if doubtful := [name for name in batched if len(shapes[name]) < 4 or 3 not in (shapes[name][-3], shapes[name][-1])]:
        lines += [
            f"# A guess: the first size of {', '.join(map(repr, doubtful))} is taken for the batch.",
            "# If it counts pillars, points or a state's layers, give its one size: `inputs: {NAME: {shape: [...]}}`.",
        ]
    for name in (x["name"] for x in inputs if x["shape"] == [] and not x["dtype"].startswith("float")):
        lines += [
            f"# A guess: {name!r} may be any whole number, and the checks seed one.",
            "# If it is a setting, such as a sample rate, make it a constant: `inputs: {NAME: {value: 16000}}`.",
        ]
    if any(x["shape"] is None or -1 in x["shape"][1:] for x in inputs):
        lines += ["profiles:", "  default:", "    shapes: # a range is {min: [...], opt: [...], max: [...]}"]
        for x in inputs:
            given = _numbers(draft.shapes.get(x["name"])) or x["shape"]
            is_guessed = (-1, -1) in list(zip(x["shape"] or given, given, strict=True))[1:]
            note = f" # a guess for {show_shape(x['shape'])}" * is_guessed
            lines.append(f"      {flow(x['name'])}: {flow(shapes[x['name']])}{note}")
    elif batched:
        lines += ["profiles:", f"  default: {{batch: {shapes[batched[0]][0]}}} # or [min, opt, max], as in [1, 4, 8]"]
    return lines


def _numbers(given: list[int | str] | None) -> list[int]:
    sizes = (str(size).split("=")[-1] for size in given or [])
    return [int(size) if size.isdecimal() else -1 for size in sizes]


def _sizes(export: Export, tensor: dict[str, Any], given: list[int | str] | None, other: int | None) -> list[int]:
    name = tensor["name"]
    own = tensor["shape"]
    if own is None and given is None:
        raise UsageError(f"the model does not say what shape '{name}' has", fix=f"add --input {name}=SIZE,SIZE")
    own = [-1] * len(given or []) if own is None else own
    wanted = _numbers(given) or [-1] * len(own)
    if len(wanted) != len(own) or any(-1 not in (a, b) and a != b for a, b in zip(own, wanted, strict=True)):
        raise UsageError(f"--input does not fit '{name}', which is {show_shape(own)}", fix="correct --input")
    guess = [1] + [other or _SEQUENCE] * len(own)
    if len(own) == 4:
        size = [other] * 2 if other else (export.source_metadata.head or {}).get("trained_size", [_PICTURE] * 2)
        is_last = own[3] in (1, 3, 4)
        channels = 3
        if not is_picture(own) and -1 in (own[1], own[3]):
            is_last, channels = _channels(export, name) or (is_last, channels)
        guess = [1, *size, channels] if is_last else [1, channels, *size]
    elif len(own) == 3 and own[0] > 0 and own[2] > 0 and tensor is not export.model.inputs[0]:
        guess[1] = 1  # a recurrent state: layers, batch, width
    return [next(size for size in sizes if size > 0) for sizes in zip(own, wanted, guess, strict=False)]


def _channels(export: Export, name: str) -> tuple[bool, int] | None:
    """Whether they come last, and how many the first convolution takes."""
    waiting = [(files.load(export.model.path).tensors()[name], False)]
    for tensor, is_last in waiting:
        for node in tensor.outputs:
            if node.op == "Conv" and node.inputs[1].shape:
                return is_last, node.inputs[1].shape[1] * node.attrs.get("group", 1)
            if node.op in _KEEP_CHANNELS:
                waiting.append((node.outputs[0], is_last != (node.op == "Transpose")))
    return None
