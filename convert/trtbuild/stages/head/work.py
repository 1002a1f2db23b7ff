"""The work of the stage `head`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...board.base.errors import Error
from ...board.base.json_types import Json
from ...graph import files, types
from ...graph.ops import Ops
from ...graph.outline import Outline
from ...recipe.mistake import Mistake
from ...sources.exported import MODEL
from ...store.journal import warn
from ...tasks import families
from ...tasks.catalog import FAMILIES, SECTIONS
from ...tasks.raw import Misfit, RawModel
from ...tasks.reading import read_raw
from ...tasks.registry import host_task, module_of, task_of_family
from . import HeadInputs, HeadResult


def run(inputs: HeadInputs, folder: Path) -> HeadResult:
    try:
        head = _fit(inputs)
    except Error:
        if inputs.asked_by:
            raise
        return HeadResult(None, {}, None)  # only the source named it, and the recipe does without
    fixed = head.pop("fixed_inputs", None)
    outline = _fix_inputs(inputs, fixed, folder) if fixed else None
    return HeadResult(head, module_of(head["name"]).pictures(head), outline)


def _fit(inputs: HeadInputs) -> Json:
    model = inputs.model
    name = inputs.name
    where = (inputs.asked_by or "head",)
    raw = read_raw(model.path, model.inputs, model.outputs, inputs.picture, inputs.sizes)
    raw = replace(raw, options=inputs.options, labels=inputs.labels)
    if name is None:
        wanted = SECTIONS[where[0]].models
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
    task = host_task({"head": head})
    if (count := inputs.options.get("classes")) and head["classes"] and count not in task.label_counts():
        raise Mistake(where, f"as {name}, the model has {head['classes']} classes, not {count}: {_shown(inputs, raw)}")
    for doubt in task.doubts(raw) if inputs.asked_by else ():
        warn(doubt)
    return head


def _shown(inputs: HeadInputs, raw: RawModel) -> str:
    firsts = [(tensor["shape"] or [-1])[0] for tensor in inputs.model.outputs]
    shapes = [["N" if first < 0 else first, *x.shape] for first, x in zip(firsts, raw.outputs, strict=True)]
    return ", ".join(f"'{x.name}' ({', '.join(map(str, shape))})" for x, shape in zip(raw.outputs, shapes, strict=True))


def _hint(raw: RawModel, tried: str | None) -> str:
    if tried and (advice := task_of_family(tried).why_not(tried, raw)):
        return f"; {advice}"
    guessed = families.guess(replace(raw, options={}))
    return f"; that looks like `head: {guessed}`" if guessed and guessed != tried else ""


def _fix_inputs(inputs: HeadInputs, rows: Mapping[str, Sequence[int]], folder: Path) -> Outline:
    """Inputs by which the model scales its results get one row for every sample, which leaves them in its pixels."""
    graph = files.load(inputs.model.path)
    ops = Ops(graph, "head")
    tensors = graph.tensors()
    batch = ops.slice(ops("Shape", tensors[inputs.picture]), 0, 0, 1)
    for name, row in rows.items():
        values = ops("Expand", ops.constant([row], np.int32), ops("Concat", batch, ops.integers(len(row)), axis=0))
        ops.cast(values, tensors[name].dtype).inputs[0].outputs = [tensors[name]]
    graph.inputs = [tensor for tensor in graph.inputs if tensor.name not in rows]
    files.save(graph.cleanup().toposort(), folder / MODEL)
    return types.describe(folder / MODEL)
