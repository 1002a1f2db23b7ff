"""How far rounding has moved a model's answers, as one smooth number that the search ranks layers by.

The task check counts what crosses a threshold, and one layer on a few samples moves too little for that. This grows
with the square of the noise, so the layers' shares add up.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs

from ..board.results.layouts import LAYOUTS
from ..graph.constants import Array

Outputs = Mapping[str, Array]

_FAINTEST = 0.02  # a score that no one looks below
_BOX_WEIGHT = 2.0
_TINY = 1e-12


class Distortion:
    def __init__(self, graph: gs.Graph, head: Mapping[str, Any] | None) -> None:
        self._head = head if head and head["task"] not in ("classify", "semantic") else None
        self._axes: dict[str, int | None] = {}  # of the classes, for each tensor that is compared as a whole
        forms = dict(zip(head["outputs"], head.get("forms", ()), strict=False)) if head else {}
        for y in graph.outputs:
            if head and y.name not in head["outputs"]:
                continue
            if (choice := _argmax_behind(y)) is not None:
                self._axes[choice.inputs[0].name] = choice.attrs.get("axis", 0)
            elif not self._head:
                self._axes[y.name] = (-1 if forms.get(y.name, {}).get("channels_last") else 1) if head else None
        self.tensors = list(dict.fromkeys([*(y.name for y in graph.outputs), *self._axes]))

    def __call__(self, expected: Sequence[Outputs], actual: Sequence[Outputs]) -> float:
        errors = sizes = np.zeros(())
        with np.errstate(all="ignore"):
            for wanted, found in zip(expected, actual, strict=True):
                parts = [_of_tensor(wanted[name], found[name], axis) for name, axis in self._axes.items()]
                if self._head:
                    parts.append(_of_objects(wanted, found, self._head))
                error, size = (np.concatenate(each) for each in zip(*parts, strict=True))
                if error.shape != errors.shape and errors.ndim:  # the number of classes depends on the input
                    error, size = (np.full(errors.shape, each.mean()) for each in (error, size))
                errors, sizes = errors + error, sizes + size
            return float(np.nan_to_num(np.mean(errors / (sizes + _TINY)), nan=1.0, posinf=1.0))


def _argmax_behind(y: gs.Tensor) -> gs.Node | None:
    while y.inputs and y.inputs[0].op in ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze", "Transpose"):
        y = y.inputs[0].inputs[0]
    return y.inputs[0] if y.inputs and y.inputs[0].op == "ArgMax" else None


def _of_tensor(expected: Array, actual: Array, axis: int | None) -> tuple[Array, Array]:
    """Sums of squared errors, and what each is to be divided by."""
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


def _of_objects(expected: Outputs, actual: Outputs, head: Mapping[str, Any]) -> tuple[Array, Array]:
    """Of every proposal's scores, and of its box as far as it is believed."""
    error = size = 0.0
    for row in range(len(expected[head["outputs"][0]])):
        wanted, found = (
            LAYOUTS[head["layout"]]([np.asarray(outputs[name][row], np.float32) for name in head["outputs"]], head)
            for outputs in (expected, actual)
        )
        scores, others = (each.scores.reshape(len(each.boxes), -1) for each in (wanted, found))
        best = scores.max(1)
        if head["nms"]:
            twins = rows = np.flatnonzero(np.maximum(best, others.max(1)) > min(_FAINTEST, best.max() / 2))
        else:  # such a model sorts its proposals, so they change places
            rows = np.flatnonzero(best > min(_FAINTEST, best.max() / 2))
            twins = np.abs(wanted.boxes[rows, None] - found.boxes).sum(2).argmin(1)
        boxes, weights = wanted.boxes[rows], best[rows] ** 2
        sides = np.abs(boxes[:, 2:] - boxes[:, :2] * wanted.are_corners)
        moved = np.minimum(np.square((found.boxes[twins] - boxes) / (np.tile(sides, 2) + _TINY)).sum(1), 1)
        if wanted.extras is not None and wanted.extras[rows].size:
            extras = wanted.extras[rows]
            moved += np.square(found.extras[twins] - extras).mean(1) / (extras.var() + _TINY)
        error += np.square(scores[rows] - others[twins]).sum() + _BOX_WEIGHT * float(weights @ moved)
        size += weights.sum()
    return np.array([error]), np.array([size])
