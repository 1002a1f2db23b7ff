"""Reads a model as the families see it. It is run once if its file leaves a size open."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.errors import UsageError
from ..board.base.json_types import Json
from ..board.base.limits import excess
from ..graph import files, types
from ..graph.outline import Signature
from ..graph.session import Session
from .raw import Output, RawModel

_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")


def read_raw(
    path: Path, inputs: Signature, outputs: Signature, picture: str | None, sizes: Mapping[str, list[int]]
) -> RawModel:
    """`sizes` has a shape for each input whose own leaves more than the batch open."""
    shapes = {x["name"]: sizes.get(x["name"]) or [abs(size) for size in x["shape"] or []] for x in inputs}
    found = {x["name"]: x["shape"] for x in outputs}

    def plain_feed() -> Json:
        for x in inputs:
            shape = shapes[x["name"]]
            size = math.prod(shape) * np.dtype(x["dtype"]).itemsize
            if problem := excess(f"the input '{x['name']}' at {shape}", size):
                raise UsageError(problem, fix="export the model with a smaller input, or set `inputs.NAME.shape`")
        return {x["name"]: np.ones(shapes[x["name"]], x["dtype"]) for x in inputs}

    @functools.cache
    def answer() -> Json:
        feed = plain_feed()
        return Session(files.load(path)).run(feed)

    if any(shape is None or -1 in shape[1:] for shape in found.values()):
        found = {name: np.shape(value) for name, value in answer().items()}
    size = None
    channels_last = False
    if picture:
        channels_last = shapes[picture][-3] not in (1, 3) and shapes[picture][-1] < shapes[picture][-3]
        height, width = shapes[picture][-3:-1] if channels_last else shapes[picture][-2:]
        size = width, height
    return RawModel(
        [Output(x["name"], tuple(found[x["name"]][1:]), x["dtype"].startswith("float")) for x in outputs],
        size,
        channels_last,
        other_inputs=[x["name"] for x in inputs if x["name"] != picture],
        batch=next((shape[0] for shape in shapes.values() if shape), 1),
        picture=picture,
        graph=lambda: files.load(path),
        plain_feed=plain_feed,
        answer=answer,
        last_operators=functools.cache(lambda name: _last_operators(path, name)),
    )


def cut_raw(raw: RawModel, names: Sequence[str]) -> RawModel:
    """The model with these tensors as its outputs. It is run, as an inner tensor's shape is often unknown."""

    def graph() -> gs.Graph:
        whole = raw.graph()
        types.infer(whole)
        tensors = whole.tensors()
        whole.outputs = [tensors[name] for name in names]
        return whole.cleanup()

    answer = Session(graph()).run(raw.plain_feed())
    outputs = [Output(name, answer[name].shape[1:], answer[name].dtype.kind == "f") for name in names]
    return replace(raw, outputs=outputs, graph=graph, answer=lambda: answer)


def _last_operators(path: Path, name: str) -> set[str]:
    found = set()
    seen = {name}
    waiting = [files.load(path).tensors()[name]]
    while waiting:
        for node in waiting.pop().inputs:
            found.add(node.op)
            if node.op not in (*_WEIGHTED, "Shape"):
                waiting += [x for x in node.inputs if x.name not in seen]
                seen.update(x.name for x in node.inputs)
    return found
