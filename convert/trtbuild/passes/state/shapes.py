"""Finds the shape that each state keeps, by running the model for its first frames."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.errors import Error
from ...board.differences.tensors import relative_error
from ...graph import files
from ...graph.constants import Array
from ...graph.session import CannotRun, Session
from ...recipe.mistake import Mistake
from ...recipe.state import Part, State
from ..values import fitted

Shapes = Mapping[str, list[int]]

_ROUNDING = 1e-4  # of an output's range


@dataclass(frozen=True)
class Settled:
    inputs: dict[str, list[int]]  # of each input that is state, or has some in it
    sources: dict[str, list[int]]  # of each tensor that feeds one
    dtypes: dict[str, Any]  # of those


def settle(graph: gs.Graph, states: Mapping[str, State], points: Sequence[Shapes], stated: Shapes) -> Settled:
    """`points` has sizes for all inputs that the caller feeds. `stated` has a state's first shape, if one is given."""
    sources = list(dict.fromkeys(state.source for state in states.values()))
    declared = {x.name: [n if isinstance(n, int) and n > 0 else -1 for n in x.shape or ()] for x in graph.inputs}
    with tempfile.TemporaryDirectory(prefix="build-engine-") as folder:
        files.save(graph, Path(folder, "model.onnx"))
        session = Session(files.load(Path(folder, "model.onnx")), sources, keeps=False)

        def run(shapes: Shapes) -> dict[str, Array]:
            return session.run({x.name: _first_frame(x, shapes[x.name], states.get(x.name)) for x in graph.inputs})

        whole = [name for name, state in states.items() if not state.into]
        for name in whole:
            queue = states[name].queue
            if queue and name not in stated and declared[name][axis_of(queue.axis, declared[name], name)] < 0:
                raise Mistake(("state", name), f"its length is dynamic; set it with `inputs.{name}.shape`")
        batch = next((shape[0] for shape in points[0].values() if shape), 1)
        for size in dict.fromkeys((batch, 1)):
            first = {name: stated.get(name) or [size if n < 0 else n for n in declared[name]] for name in whole}
            try:
                answer = run({**points[0], **first})
                break
            except Error as error:
                if size == 1 or isinstance(error, CannotRun):
                    raise _with_advice(error, [name for name in whole if -1 in declared[name]]) from None
        later = {name: _later_shape(states[name], declared[name], first[name], answer) for name in whole}
        for number, point in enumerate(points):
            again = run({**point, **later})
            for name, state in states.items():
                _require_same_shape(name, answer[state.source], again[state.source], is_first_point=not number)
            if not number and later != first:
                _require_same_start(answer, again, [name for name in whole if later[name] != first[name]])
    shapes = {name: later[name] if name in later else points[0][name] for name in states}
    return Settled(shapes, {n: list(answer[n].shape) for n in sources}, {n: answer[n].dtype for n in sources})


def axis_of(axis: int, shape: Sequence[int], name: str) -> int:
    if not -len(shape) <= axis < len(shape):
        raise Mistake(("state", name), f"there is no axis {axis} in the shape {list(shape)}")
    return axis % len(shape)


def shape_of(part: Part | None, shape: Sequence[int], name: str) -> list[int]:
    """Of that part of a tensor, or of the whole."""
    if part is None:
        return list(shape)
    axis = axis_of(part.axis, shape, name)
    if part.stop > shape[axis]:
        raise Mistake(("state", name), f"{part.start} to {part.stop} is beyond axis {axis} of the shape {list(shape)}")
    return [part.stop - part.start if index == axis else size for index, size in enumerate(shape)]


def require_same_order(given: Sequence[int], wanted: Sequence[int], name: str) -> None:
    """A flat tensor may be reshaped. Between two others of one size, it could as well need transposing."""
    long_given, long_wanted = ([size for size in shape if size != 1] for shape in (given, wanted))
    is_flat = min(len(long_given), len(long_wanted)) <= 1
    if math.prod(given) != math.prod(wanted) or not (is_flat or long_given == long_wanted):
        fix = "check the pair, or use `take`, `into` or `queue`; see docs/state.md"
        raise Mistake(("state", name), f"it has the shape {list(wanted)}, and would be fed {list(given)}; {fix}")


def _first_frame(tensor: gs.Variable, shape: list[int], state: State | None) -> Array:
    if state and not state.into:
        return np.array(fitted(state.first, shape, tensor.dtype, ("state", tensor.name, "first")))
    values = np.random.default_rng(0).random(shape) if np.dtype(tensor.dtype).kind == "f" else np.ones(shape)
    return np.asarray(values, tensor.dtype)


def _with_advice(error: Error, dynamic: list[str]) -> Error:
    if dynamic and "`inputs." not in (error.fix or ""):
        error.fix = f"give the state its sizes with `inputs.{dynamic[0]}.shape`"
    return error


def _later_shape(state: State, declared: list[int], first: list[int], answer: Mapping[str, Array]) -> list[int]:
    given = list(answer[state.source].shape)
    fits = len(given) == len(declared) and all(a in (-1, b) for a, b in zip(declared, given, strict=True))
    return given if fits and not (state.take or state.queue) else first


def _require_same_shape(name: str, first: Array, again: Array, *, is_first_point: bool) -> None:
    if first.shape == again.shape:
        return
    shapes = f"{list(first.shape)} and then {list(again.shape)}"
    if is_first_point:
        message = f"it keeps growing, {shapes}; export the model with a state of fixed size, or make it a `queue`"
    else:
        message = f"its shape follows the profile's, {shapes}; give one size, and open a stream for each sequence"
    raise Mistake(("state", name), message)


def _require_same_start(small: Mapping[str, Array], full: Mapping[str, Array], changed: list[str]) -> None:
    """The engine starts from the first value at its full size, where the model starts from a smaller one."""
    for output in (name for name in small if relative_error(small[name], full[name]) > _ROUNDING):
        message = f"its shape changes after the first frame, and starting at the later shape changes '{output}'"
        raise Mistake(("state", changed[0]), f"{message}; export the model with a state of fixed size")
