"""How far rounding has moved a model's answers, as one smooth number that the search ranks layers by.

The task check counts what crosses a threshold, and one layer on a few samples moves too little for that. This grows
with the square of the noise, so the layers' shares add up.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import onnx_graphsurgeon as gs

from ..graph.constants import Array

Outputs = Mapping[str, Array]
Errors = tuple[Array, Array]  # sums of squared errors, and what each is to be divided by

_TINY = 1e-12


class Distortion:
    """Each of `outputs` is compared as a whole, by class if `class_axes` has it, or all are by `of_results`."""

    def __init__(
        self,
        graph: gs.Graph,
        outputs: Collection[str],
        class_axes: Mapping[str, int] | None = None,
        of_results: Callable[[Outputs, Outputs], Errors] | None = None,
    ) -> None:
        self._of_results = of_results
        self._axes: dict[str, int | None] = {}  # of the classes, for each tensor that is compared as a whole
        for y in (y for y in graph.outputs if y.name in outputs):
            if (choice := _argmax_behind(y)) is not None:
                self._axes[choice.inputs[0].name] = choice.attrs.get("axis", 0)
            elif not of_results:
                self._axes[y.name] = (class_axes or {}).get(y.name)
        self.tensors = list(dict.fromkeys([*(y.name for y in graph.outputs), *self._axes]))

    def __call__(self, expected: Sequence[Outputs], actual: Sequence[Outputs]) -> float:
        errors = sizes = np.zeros(())
        with np.errstate(all="ignore"):
            for wanted, found in zip(expected, actual, strict=True):
                parts = [_of_tensor(wanted[name], found[name], axis) for name, axis in self._axes.items()]
                if self._of_results:
                    parts.append(self._of_results(wanted, found))
                error, size = (np.concatenate(each) for each in zip(*parts, strict=True))
                if error.shape != errors.shape and errors.ndim:  # the number of classes depends on the input
                    error, size = (np.full(errors.shape, each.mean()) for each in (error, size))
                errors = errors + error
                sizes = sizes + size
            return float(np.nan_to_num(np.mean(errors / (sizes + _TINY)), nan=1.0, posinf=1.0))


def _argmax_behind(y: gs.Tensor) -> gs.Node | None:
    while y.inputs and y.inputs[0].op in ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze", "Transpose"):
        y = y.inputs[0].inputs[0]
    return y.inputs[0] if y.inputs and y.inputs[0].op == "ArgMax" else None


def _of_tensor(expected: Array, actual: Array, axis: int | None) -> Errors:
    if expected.shape != actual.shape or expected.dtype.kind != "f" or not expected.size:
        return np.array(
            [1.0 if expected.shape != actual.shape else np.sum(expected != actual) / max(expected.size, 1)]
        ), np.ones(1)
    if axis is None or expected.ndim < 2:
        size = expected.var() if expected.size > 8 else np.square(expected).mean()
        return np.array([np.square(expected - actual).mean()]), np.array([size])
    are_shares = expected.min() >= 0 and expected.max() <= 1
    wanted, found = (_shares(x, axis, are_shares) for x in (expected, actual))
    if expected.ndim == 2:
        return np.array([np.square(wanted**0.5 - found**0.5).sum()]), np.array([wanted.sum()])
    # By class, so that a lane counts as much as the road. One that is hardly there cannot take over.
    return np.square(wanted - found).sum(1), wanted.sum(1) + wanted.shape[1] / 1000


def _shares(x: Array, axis: int, are_shares: bool) -> Array:
    """(classes, places)"""
    x = np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1).astype(np.float32, copy=False)
    if are_shares:
        return np.asarray(x.clip(0, 1))
    if len(x) == 1:
        return np.asarray(1 / (1 + np.exp(-x)))
    powers = np.exp(x - x.max(0))
    return np.asarray(powers / powers.sum(0))
