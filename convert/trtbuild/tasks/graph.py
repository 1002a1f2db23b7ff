"""What every task's decoding in the graph shares."""

import contextlib
from collections.abc import Collection, Iterator

import numpy as np
import onnx_graphsurgeon as gs

from ..board.base.json_types import Json
from ..board.tasks.base import RAW_SUFFIX
from ..graph.ops import Ops


def batch_of(graph: gs.Graph, head: Json) -> int | str:
    """The input's, unless the head's outputs fix another, as those of a rig that folds its pictures into the batch."""
    first = next(tensor for tensor in graph.outputs if tensor.name == head["outputs"][0])
    own = (first.shape or ["?"])[0]
    picture = graph.inputs[0].shape
    batch: int | str = own if (isinstance(own, int) and own > 0) or len(picture) != 4 else picture[0]
    return batch


def take_outputs(ops: Ops, head: Json, needed: Collection[str]) -> list[gs.Variable]:
    """The head's outputs in FP32. Any tensor whose name is `needed` for a result gives that name up."""
    tensors = ops.graph.tensors()
    for name in tensors.keys() & needed:
        tensors[name].name = name + RAW_SUFFIX
    raw = [tensors[name] for name in head["outputs"]]
    return [tensor if tensor.dtype == np.float32 else ops.cast(tensor, np.float32) for tensor in raw]


@contextlib.contextmanager
def put_results(ops: Ops, head: Json) -> Iterator[None]:
    """The outputs that are added within take the place of the head's, ahead of the model's others."""
    graph = ops.graph
    count = len(graph.outputs)
    others = [tensor for tensor in graph.outputs if tensor.name not in head["outputs"]]
    yield
    graph.outputs = [*graph.outputs[count:], *others]
    graph.cleanup()


def best_of(ops: Ops, x: gs.Variable, axis: int) -> tuple[gs.Variable, gs.Variable]:
    """The place of the highest value, in FP32, and that value. The axis stays."""
    place = ops.cast(ops("ArgMax", x, axis=axis, keepdims=1), np.float32)
    return place, ops.reduce("ReduceMax", x, [axis], keep=True)
