"""Seeded raw outputs with crowds of overlapping objects, and both of our ways to decode them."""

import numpy as np
import onnx_graphsurgeon as gs

from support.graphs import run_graph
from trtbuild.board.base.placement import placement_of
from trtbuild.board.tasks.registry import open_task
from trtbuild.graph.ops import Ops, new_graph
from trtbuild.tasks import families
from trtbuild.tasks.boxes import graph as decoding
from trtbuild.tasks.boxes.options import Detect
from trtbuild.tasks.raw import Output, RawModel
from trtbuild.tasks.semantic.graph import add_class_masks

SIZE = (160, 128)
CELLS = 420  # at the strides 8, 16 and 32
CLASSES = 5
BATCH = 2


def crowd(random, count, objects=30):
    """(BATCH, count, 4) centres and sizes in pixels. Each box is a near miss of one of a few objects."""
    centres, sizes = random.uniform(0, SIZE, (BATCH, objects, 2)), random.uniform(12, 70, (BATCH, objects, 2))
    chosen = random.integers(objects, size=count)
    centres, sizes = centres[:, chosen], sizes[:, chosen]
    jitter = random.normal(0, 0.1, (2, BATCH, count, 2))
    return np.concatenate([centres + sizes * jitter[0], sizes * np.exp(jitter[1])], 2).astype("f4")


def chances(random, *shape):
    """No two alike, and about one in seven above 0.25."""
    count = int(np.prod(shape))
    return np.stack([(random.permutation(count) + 0.5) / count for _ in range(BATCH)]).reshape(BATCH, *shape) ** 9


def corners(boxes):
    return np.concatenate([boxes[..., :2] - boxes[..., 2:4] / 2, boxes[..., :2] + boxes[..., 2:4] / 2], -1)


def raw_of(outputs, size=SIZE, **more):
    return RawModel([Output(name, x.shape[1:], x.dtype.kind == "f") for name, x in outputs.items()], size, **more)


def both_ways(name, outputs, detect=None, camera=None, resize="letterbox", opset=13, **more):
    """The results from the graph, those from NumPy, and the manifest's `model` for a head alone."""
    outputs = {key: x.astype("f4") if x.dtype == "f8" else x for key, x in outputs.items()}
    head = families.fit(name, raw_of(outputs, **more))
    model = {"head": head, "image": {"resize": resize}, "camera": camera}
    head["placement"] = placement_of(model)
    graph = new_graph("raw")
    graph.opset = opset
    for key, x in outputs.items():
        graph.inputs.append(gs.Variable(f"fed_{key}", x.dtype, ["N", *x.shape[1:]]))
        Ops(graph).output(graph.inputs[-1], key, x.dtype, graph.inputs[-1].shape)
    if head["task"] == "semantic":
        add_class_masks(graph, head, "int32")
    else:
        decoding.add_detection(graph, head, Detect(**detect or {}))
        if camera:
            decoding.results_to_frame(graph, head["placement"])
    in_graph = run_graph(graph.cleanup().toposort(), **{f"fed_{key}": x for key, x in outputs.items()})
    return in_graph, open_task(model).results(outputs, detect), model


def assert_finds(results, row, least=10, **expected):
    """The used rows of these outputs are as expected, and the others are empty."""
    count = results["num_detections"][row, 0]
    assert count == len(expected["scores"]) >= least
    for name, values in expected.items():
        np.testing.assert_allclose(
            results[name][row, :count], values, rtol=1e-4, atol=1e-6 if name == "scores" else 0.01
        )
        assert (results[name][row, count:] == -(name == "classes")).all()
