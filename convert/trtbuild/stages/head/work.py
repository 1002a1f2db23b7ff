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

_MOST_SUGGESTIONS = 4


def run(inputs: HeadInputs, folder: Path) -> HeadResult:
    model = inputs.model
    try:
        raw = read_raw(model.path, model.inputs, model.outputs, inputs.picture, inputs.sizes)
        raw = replace(raw, options=inputs.options, labels=inputs.labels, is_trained=inputs.is_trained)
        if inputs.may_cut and (cut := families.cut_for(inputs.name, raw)):
            return HeadResult(None, module_of(inputs.name or cut.family).pictures({"outputs": cut.outputs}), None, cut)
        head = _fit(inputs, raw)
    except Error:
        if inputs.asked_by:
            raise
        return HeadResult(None, {}, None)  # only the source named it, and the recipe does without
    if model.quantized:
        host_task({"head": head}).require_usable(raw)
    if inputs.options.get("check_sense") is False or not inputs.is_trained:
        head["check_sense"] = False
    elif problem := families.nonsense(raw, head):
        message = f"as {inputs.name}, the outputs make no sense: {problem}{_advice(raw, inputs.name)}"
        if inputs.asked_by:
            raise Mistake((inputs.asked_by,), message)
        warn(f"the head that the model names is left out; {message}")
        return HeadResult(None, {}, None)
    fixed = head.pop("fixed_inputs", None)
    outline = _fix_inputs(inputs, fixed, folder) if fixed else None
    return HeadResult(head, module_of(head["name"]).pictures(head), outline)


def _fit(inputs: HeadInputs, raw: RawModel) -> Json:
    name = inputs.name
    where = (inputs.asked_by or "head",)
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
        raise Mistake(where, message + (_advice(raw, name) if inputs.asked_by else ""))
    task = host_task({"head": head})
    if (count := inputs.options.get("classes")) and head["classes"] and count not in task.label_counts():
        raise Mistake(where, f"as {name}, the model has {head['classes']} classes, not {count}: {_shown(inputs, raw)}")
    return head


def _shown(inputs: HeadInputs, raw: RawModel) -> str:
    firsts = [(tensor["shape"] or [-1])[0] for tensor in inputs.model.outputs]
    shapes = [["N" if first < 0 else first, *x.shape] for first, x in zip(firsts, raw.outputs, strict=True)]
    return ", ".join(f"'{x.name}' ({', '.join(map(str, shape))})" for x, shape in zip(raw.outputs, shapes, strict=True))


def _advice(raw: RawModel, tried: str | None) -> str:
    return (
        _hint(raw, tried) or "; choose another head or state its layout (docs/tasks/), or cut the model with `outputs`"
    )


def _hint(raw: RawModel, tried: str | None) -> str:
    """A head is named only if it fits this model, and where its task can tell, makes sense of its answer."""
    for name in [tried] if tried else FAMILIES:
        if advice := task_of_family(name).why_not(name, raw):
            return f"; {advice}"
    raw = replace(raw, options={})
    guessed = families.guess(raw)
    readings = families.sensible_readings(raw)
    if readings and readings[0].head["name"] == guessed and not readings[0].options:
        readings = readings[:1]
    if readings:
        heads = " or ".join(f"`head: {reading.written}`" for reading in readings[:_MOST_SUGGESTIONS])
        return f"; that looks like {heads}" + "; `build-engine init --samples` tells them apart" * bool(readings[1:])
    if guessed is None or guessed == tried:
        return ""
    try:
        head = families.fit(guessed, raw)
    except Misfit as question:
        return f"; that looks like `head: {guessed}`, but {question}"
    return "" if not head or families.nonsense(raw, head) else f"; that looks like `head: {guessed}`"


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
