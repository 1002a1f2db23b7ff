"""Runs a model on what `init` has guessed, so that a wrong guess shows now and not inside TensorRT."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..board.base.errors import Error, UsageError
from ..board.base.limits import excess
from ..graph import files
from ..graph.constants import Array
from ..graph.likely_state import likely_state
from ..graph.session import CannotRun, Session
from ..graph.settings import setting_inputs
from ..recipe.flow import flow
from ..stages.export.step import Export
from .draft import Draft
from .profiles import input_shapes

Shapes = dict[str, list[int]]

_OTHER_SIZES = (256, 512, 320, 640, 384, 1024, 64, 32, 1)
_SAMPLE_RATE = re.compile("sr|sampl(e|ing)_?rate", re.IGNORECASE)


@dataclass(frozen=True)
class Guesses:
    shapes: Shapes
    state: dict[str, str]
    values: dict[str, float]  # of the inputs that are settings

    def lines(self) -> list[str]:
        lines = []
        if self.values:
            values = {name: {"value": value} for name, value in self.values.items()}
            lines.append(f"inputs: {flow(values)} # a guess: each decides the model's sizes or branches; set your own")
        if self.state:
            lines.append(f"state: {flow(self.state)} # a guess: each input is fed by that output; `{{}}` if none is")
        return lines


def tried_guesses(draft: Draft, export: Export) -> Guesses:
    model = export.model
    graph = files.load(model.path)
    dtypes = {x["name"]: np.dtype(x["dtype"]) for x in model.inputs}
    rates = [x["name"] for x in model.inputs if _SAMPLE_RATE.fullmatch(x["name"]) and x["shape"] in ([], [1])]
    ratios = [x["name"] for x in model.inputs if x["shape"] in ([], [1]) and dtypes[x["name"]].kind == "f"]
    settings = setting_inputs(graph)
    values: dict[str, float] = {name: 16000 if name in rates else 1 for name in settings if name in rates + ratios}
    state = likely_state([x for x in model.inputs if x["name"] not in values], model.outputs)
    usual = input_shapes(draft, export)
    is_guessed = usual != input_shapes(draft, export, _OTHER_SIZES[0])
    if not (is_guessed or state or values):
        return Guesses(usual, {}, {})
    try:
        session = Session(graph, keeps=False)
    except CannotRun:  # the build says so, and how to go on
        return Guesses(usual, state, values)

    def run(shapes: Shapes) -> dict[str, Array]:
        return session.run({name: np.full(shape, values.get(name, 1), dtypes[name]) for name, shape in shapes.items()})

    errors = []
    for shapes in _candidates(draft, export, state):
        try:
            return Guesses(shapes, _fed_back(run, shapes, state), values)
        except Error as error:
            errors.append(error)
    if not (is_guessed and errors) or set(settings) - set(values):  # then the sizes need not be at fault
        return Guesses(usual, state, values)
    name = next(name for name in usual if usual[name] != input_shapes(draft, export, _OTHER_SIZES[0])[name])
    fix = f"give the sizes that it was trained on, as in --input {name}={','.join(map(str, usual[name]))}"
    raise UsageError("the model runs at none of the sizes that were guessed", errors[0].details, fix)


def _candidates(draft: Draft, export: Export, state: dict[str, str]) -> Iterator[Shapes]:
    """A state often starts as a single value, which the model expands."""
    tried: list[Shapes] = []
    for size in (None, *_OTHER_SIZES):
        shapes = input_shapes(draft, export, size)
        open_ones = [x for x in export.model.inputs if x["name"] in state and x["name"] not in draft.shapes]
        for each in (shapes | {x["name"]: [abs(n) for n in x["shape"]] for x in open_ones}, shapes):
            if each not in tried and not any(excess(name, 4 * int(np.prod(x)), 16) for name, x in each.items()):
                tried.append(each)
                yield each


def _fed_back(run: Callable[[Shapes], dict[str, Array]], shapes: Shapes, state: dict[str, str]) -> dict[str, str]:
    """The pairs, if the model also takes its second frame."""
    first = run(shapes)
    try:
        if state:
            run(shapes | {name: list(first[output].shape) for name, output in state.items()})
    except Error:
        return {}
    return state
