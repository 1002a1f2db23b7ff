"""Fits the head to the model's outputs, or says what they would have to be."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..board.base.errors import Error
from ..graph import files, types
from ..graph.ops import Ops
from ..graph.outline import Outline
from ..heads import families
from ..heads.raw import Misfit, Raw
from ..heads.reading import read_raw
from ..recipe.heads import FAMILIES, label_counts
from ..recipe.mistake import Mistake
from ..sources.exported import MODEL
from ..store.cache import Json
from ..store.journal import warn
from .records import HeadInputs, HeadResult


def run(inputs: HeadInputs, folder: Path) -> HeadResult:
    try:
        head = _fit(inputs)
    except Error:
        if inputs.asked_by:
            raise
        return HeadResult(None, {}, None)  # only the source named it, and the recipe does without
    size_input = head.pop("size_input", None)
    outline = _fix_size(inputs, size_input, head["input"], folder) if size_input else None
    return HeadResult(head, families.module_of(head["name"]).pictures(head), outline)


def _fit(inputs: HeadInputs) -> Json:
    model, name, where = inputs.model, inputs.name, (inputs.asked_by or "head",)
    raw = read_raw(model.path, model.inputs, model.outputs, inputs.picture, inputs.sizes)
    raw = replace(raw, said=inputs.said, labels=inputs.labels)
    if name is None:
        wanted = "a YOLO model, a DETR" if inputs.asked_by == "detect" else "a semantic model"
        message = f"needs {wanted} or another whose `head` is known, and this gives {_shown(inputs, raw)}"
        raise Mistake(where, message + (_hint(raw, None) or f"; write `head`, one of {', '.join(FAMILIES)}"))
    try:
        head = families.fit(name, raw)
    except Misfit as misfit:
        raise Mistake(where, str(misfit)) from None
    if head is None:
        size = " from a picture of {}x{}".format(*raw.size) if raw.size else ""
        message = f"{name} expects {FAMILIES[name].expects}. This model gives {_shown(inputs, raw)}{size}"
        raise Mistake(where, message + (_hint(raw, name) or "; choose another head, or cut the model with `outputs`"))
    if (said := inputs.said.get("classes")) and head["classes"] and said not in label_counts(head):
        raise Mistake(where, f"as {name}, the model has {head['classes']} classes, not {said}: {_shown(inputs, raw)}")
    if inputs.asked_by and families.gives_fractions(raw, head):
        warn(f"the model's boxes seem to run from 0 to 1; if they do, write `head: {{name: {name}, normalized: true}}`")
    return head


def _shown(inputs: HeadInputs, raw: Raw) -> str:
    firsts = [(tensor["shape"] or [-1])[0] for tensor in inputs.model.outputs]
    shapes = [["N" if first < 0 else first, *x.shape] for first, x in zip(firsts, raw.outputs, strict=True)]
    return ", ".join(f"'{x.name}' ({', '.join(map(str, shape))})" for x, shape in zip(raw.outputs, shapes, strict=True))


def _hint(raw: Raw, tried: str | None) -> str:
    if [output.shape for output in raw.outputs] == [(7,)] and tried == "yolov5":
        return "; these are rows after an NMS, of no fixed number, so export YOLOv7 with --grid and without --end2end"
    guessed = families.guess(replace(raw, said={}))
    return f"; that looks like `head: {guessed}`" if guessed and guessed != tried else ""


def _fix_size(inputs: HeadInputs, name: str, size: list[int], folder: Path) -> Outline:
    """The input by which the model multiplies its boxes becomes the picture's size, so that they are in its pixels."""
    graph = files.load(inputs.model.path)
    ops, tensors = Ops(graph, "head"), graph.tensors()
    batch = ops.slice(ops("Shape", tensors[inputs.picture]), 0, 0, 1)
    sizes = ops("Expand", ops.constant([size], np.int32), ops("Concat", batch, ops.integers(2), axis=0))
    ops.cast(sizes, tensors[name].dtype).inputs[0].outputs = [tensors[name]]
    graph.inputs = [tensor for tensor in graph.inputs if tensor.name != name]
    files.save(graph.cleanup().toposort(), folder / MODEL)
    return types.describe(folder / MODEL)
