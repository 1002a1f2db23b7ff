"""Replaces a model's features with the unit vector in their direction."""

import math

import numpy as np
import onnx_graphsurgeon as gs

from ...board.base.json_types import Json
from ...board.tasks.embedding.task import EMBEDDING, SHORTEST
from ...graph.ops import Ops
from ..graph import batch_of, put_results, take_outputs


def add_unit_vectors(graph: gs.Graph, head: Json) -> None:
    ops = Ops(graph, "embed")
    batch = batch_of(graph, head)
    size = math.prod(head["shapes"][0])
    with put_results(ops, head):
        (features,) = take_outputs(ops, head, [EMBEDDING])
        rows = ops.reshape(features, size)
        length = ops("Sqrt", ops.reduce("ReduceSum", ops("Mul", rows, rows), [1], keep=True))
        ops.output(ops("Div", rows, ops("Max", length, SHORTEST)), EMBEDDING, np.float32, [batch, size])
