"""For each head, a network of one convolution whose seeded weights find some tens of objects in any picture."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from support.scenes import CELLS, SIZE
from trtbuild.board.tasks.boxes.proposals import cells_of
from trtbuild.board.tasks.registry import FOLDERS
from trtbuild.graph.ops import Ops, new_graph
from trtbuild.tasks.catalog import FAMILIES

# Those that `keys_for` writes a model of
HEADS = [name for name, x in FAMILIES.items() if FOLDERS[x.task] in ("boxes", "semantic", "classifier", "user")]

CLASSES = 3
STRIDES = (8, 16, 32)
CAMERA = {"format": "nv12", "width": 640, "height": 360}
_FEATURES = 24
_CENTRES = np.concatenate([(cells_of(SIZE[0] // s, SIZE[1] // s) + 0.5) * s for s in STRIDES]).T[None]


class Net:
    def __init__(self, white=1.0):
        self.graph, self.random = new_graph("tiny"), np.random.default_rng(0)
        self.graph.inputs = [gs.Variable("images", np.dtype("f4"), ["N", 3, *SIZE[::-1]])]
        self.ops = Ops(self.graph)
        pixels = self.ops("Sub", self.ops("Mul", self.graph.inputs[0], 1 / white), 0.5)
        finest = self.ops("Conv", pixels, self.random.normal(0, 0.25, (_FEATURES, 3, 4, 4)), strides=[4, 4])
        self.features = {s: self._pooled(finest, s) for s in (4, *STRIDES)}
        self.cells = self.ops("Concat", *(self.ops.reshape(self.features[s], _FEATURES, -1) for s in STRIDES), axis=2)
        self.used = 0

    def _pooled(self, x, stride):
        """Each place has a bias of its own, or neighbours would tie wherever the picture is flat."""
        side = [stride // 4] * 2
        x = self.ops("AveragePool", x, kernel_shape=side, strides=side) if stride > 4 else x
        return self.ops("Add", x, self.random.normal(size=(1, _FEATURES, SIZE[1] // stride, SIZE[0] // stride)))

    def _next(self, x, count):
        self.used = count + (self.used if self.used + count <= _FEATURES else 0)
        return self.ops.slice(x, 1, self.used - count, self.used)

    def maps(self, count, stride):
        return self._next(self.features[stride], count)

    def columns(self, count, gain=1.0, bias=0.0, sigmoid=False, cells=CELLS):
        """(N, count, cells)"""
        x = self._next(self.cells, count)
        x = self.ops("Add", self.ops("Mul", self.ops.slice(x, 2, 0, cells) if cells < CELLS else x, gain), bias)
        return self.ops("Sigmoid", x) if sigmoid else x

    def boxes(self):
        return self.columns(2, 3, _CENTRES), self.columns(2, 3, 40)

    def scores(self):
        return self.columns(CLASSES, 1.5, -4.2, sigmoid=True)

    def join(self, *parts):
        return self.ops("Concat", *parts, axis=1)

    def rows(self, *parts):
        return self.ops("Transpose", self.join(*parts), perm=[0, 2, 1])


def _yolov8(net, *extras):
    return {"output0": net.join(*net.boxes(), net.scores(), *extras)}


def _pose(net):
    places = np.concatenate([_CENTRES, np.full((1, 1, CELLS), 0.5)], 1)
    return _yolov8(net, net.columns(15, np.tile([3, 3, 0.05], 5).reshape(1, 15, 1), np.tile(places, (1, 5, 1))))


def _end_to_end(net):
    centre, size = net.boxes()
    labels = net.ops("Add", net.columns(1, 0), np.arange(CELLS).reshape(1, 1, -1) % CLASSES)
    rows = net.rows(centre, net.ops("Add", centre, size), net.columns(1, 1.5, -3, sigmoid=True), labels)
    return {"output0": net.ops.slice(rows, 1, 0, 300)}


def _queries(net, classes, bias):
    boxes = net.rows(net.columns(4, 0.5, np.reshape([0, 0, -1, -1], (1, 4, 1)), sigmoid=True, cells=100))
    return {"logits": net.rows(net.columns(classes, 1.5, bias, cells=100)), "pred_boxes": boxes}


def _corners(net, unit=1.0):
    centre, size = net.boxes()
    half = net.ops("Mul", size, 0.5)
    return net.ops("Div", net.rows(net.ops("Sub", centre, half), net.ops("Add", centre, half)), unit)


def _ssd(net):
    logits = net.rows(net.columns(CLASSES, 1.5, np.reshape([4.5, 0, 0], (1, -1, 1))))
    return {"scores": net.ops("Softmax", logits, axis=2), "boxes": _corners(net, np.tile(SIZE, 2))}


def _deepstream(net):
    labels = net.ops("Add", net.columns(1, 0), np.arange(CELLS).reshape(1, 1, -1) % CLASSES)
    return {"output": net.ops("Concat", _corners(net), net.rows(net.columns(1, 1.5, -3.5, True), labels), axis=2)}


def _maps_of_each_grid(net):
    scores = {f"scores{s}": net.ops("Sub", net.ops("Mul", net.maps(CLASSES, s), 1.5), 4.2) for s in STRIDES}
    return scores | {f"sides{s}": net.maps(16, s) for s in STRIDES}


STATED = {
    "name": "boxes",
    "boxes": {"output": [f"sides{s}" for s in STRIDES], "form": "distances", "bins": 4, "cell_offset": 0.5},
    "scores": {"output": [f"scores{s}" for s in STRIDES], "activation": "sigmoid"},
}
OUTPUTS = {
    "boxes": _maps_of_each_grid,
    "ssd": _ssd,
    "yolo-nas": lambda net: {"bboxes": _corners(net), "class_scores": net.rows(net.scores())},
    "deepstream-yolo": _deepstream,
    "yolov6": lambda net: {"outputs": net.rows(*net.boxes(), net.columns(1, 0, 1), net.scores())},
    "yolov5": lambda net: {
        "output0": net.ops(
            "Concat", *(net.rows(*net.boxes(), net.columns(1, 1, 0, True), net.scores()) for _ in "abc"), axis=1
        )
    },
    "yolox": lambda net: {"output": net.rows(net.columns(4, 0.2, 1), net.columns(1, 1, 2, True), net.scores())},
    "yolov8": _yolov8,
    "yolov8-seg": lambda net: {**_yolov8(net, net.columns(8)), "output1": net.maps(8, 4)},
    "yolov8-pose": _pose,
    "yolov8-obb": lambda net: _yolov8(net, net.columns(1, 0.5, 0.8)),
    "yolo-end-to-end": _end_to_end,
    "detr": lambda net: _queries(net, CLASSES + 1, np.reshape([0] * CLASSES + [4], (1, -1, 1))),
    "rt-detr": lambda net: _queries(net, CLASSES, -3),
    "semantic": lambda net: {"things": net.maps(CLASSES, 8), "road": net.maps(2, 4)},
    "classifier": lambda net: {"logits": net.ops.reduce("ReduceMax", net.columns(CLASSES, cells=2), [2])},
}


def write_model(head, path="model.onnx", outputs=None, **metadata):
    net = Net(255 if head == "yolox" else 1)
    for name, tensor in (outputs or OUTPUTS[head])(net).items():
        net.ops.output(tensor, name, "f4", []).shape = None
    model = onnx.shape_inference.infer_shapes(gs.export_onnx(net.graph.cleanup().toposort()))
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)


USERS_TASK = """
import json

import numpy as np

import trtbuild


class Scores(trtbuild.Task):
    limit = 0.005

    def decode(self, outputs):
        (scores,) = outputs.values()
        return scores.ravel()

    def loss(self, reference, result):
        return np.abs(reference - result).max() / np.abs(reference).max()

    def read_labels(self, path):
        return json.loads(path.read_text())

    def draw(self, pen, result, at):
        pen.ellipse([at(0, 20), at(50 + 20 * np.tanh(result[0]), 100)], fill="red")
"""


def keys_for(head):
    """Writes the model, and gives the rest of a recipe that decodes it behind a camera."""
    if head == "user":
        Path("scores.py").write_text(USERS_TASK)
        return {**keys_for("classifier"), "head": {"use": "scores.py:Scores"}}
    if head == "darknet":
        convolution = "[convolutional]\nfilters=8\nsize=16\nstride=16\nactivation=linear\n"
        layers = f"[net]\nwidth=160\nheight=128\nchannels=3\n{convolution}[yolo]\nanchors=24,24\nclasses=3\nnum=1\n"
        Path("net.cfg").write_text(layers)
        weights = np.random.default_rng(1).normal(0, 0.05, 8 + 8 * 3 * 16 * 16).astype("f4")
        Path("net.weights").write_bytes(np.int32([0, 2, 0, 0, 0]).tobytes() + weights.tobytes())
        source = {"kind": "darknet", "cfg": "net.cfg", "weights": "net.weights"}
    else:
        write_model(head)
        source = {"kind": "onnx", "model": "model.onnx"}
    decoding = {"semantic": {"segment": {}}, "classifier": {}}.get(head, {"detect": {}})
    head = STATED if head == "boxes" else head
    return json.loads(json.dumps({"source": source, "head": head, "labels": list("abc"), "camera": CAMERA, **decoding}))
