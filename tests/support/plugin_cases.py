"""Models made of our plugins, with inputs for them. The same cases run on a GPU and on its stand-in."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx_graphsurgeon as gs

from trtbuild import plugin_ops
from trtbuild.board.clouds.pillars import Voxelizer
from trtbuild.plugin_ops.voxelize import add_voxelize

BATCHES = (1, 3, 4)
ANCHORS = [(-16, -16, 16, 16), (-24, -12, 24, 12), (-12, -24, 12, 24)]


def graph_of(**shapes):
    inputs = [gs.Variable(name, np.float32, ["batch", *shape]) for name, shape in shapes.items()]
    return gs.Graph(inputs=inputs, opset=13)


def export(graph, outputs):
    graph.outputs = list(outputs)
    model = gs.export_onnx(graph)
    model.ir_version = 8
    return model


def head(name, anchors, classes, scale_x_y=1.0, new_coords=False, softmax=False):
    return SimpleNamespace(**locals())


def yolo(*, classes=5, grids=((6, 8), (12, 16)), busy=0.05, style=None, values=None, **settings):
    """`busy` is the share of boxes that hold an object."""
    style = style or {}
    heads = [
        head(f"head{i}", [(30 + 9 * i, 41), (62, 45 + 7 * i), (20, 24)][: 3 - i % 2], classes, **style)
        for i in range(len(grids))
    ]
    shapes = {h.name: (len(h.anchors) * (5 + classes), *grid) for h, grid in zip(heads, grids, strict=True)}
    graph = graph_of(**shapes)
    settings = {"score": 0.25, "iou": 0.45, "max_detections": 100, **settings}
    model = export(graph, plugin_ops.add_yolo_detect(graph, heads, width=256, height=192, **settings))

    def inputs(random, batch):
        feeds = {}
        for name, (channels, *grid) in shapes.items():
            raw = random.normal(0, 0.7, (batch, channels // (5 + classes), 5 + classes, *grid))
            # From a few values, so that two scores are either equal or further apart than any rounding of exp().
            raw[:, :, 5:] = random.choice([-6, -4.1, -2.3, -0.4, 0.9, 2.2, 3.7], raw[:, :, 5:].shape)
            present = random.random(raw[:, :, 4].shape) < busy
            raw[:, :, 4] = np.where(present, random.choice([-0.7, 0.3, 1.1, 1.9, 4.3], present.shape), -7)
            if style.get("softmax"):
                raw[:, :, 5:] += random.normal(0, 1, raw[:, :, 5:].shape)
            if style.get("new_coords"):
                raw = 1 / (1 + np.exp(-raw))
            feeds[name] = (values(raw, random) if values else raw).reshape(batch, channels, *grid).astype(np.float32)
        return feeds

    return model, inputs


def _with_non_finite(raw, random):
    """Not in the coordinates that are used as they are, since a NaN box has no defined overlap."""
    odd = random.random(raw.shape) < 0.03
    odd[:, :, :2] = False
    return np.where(odd, random.choice([np.nan, np.inf, -np.inf], raw.shape), raw)


def camera(pixel_format, **settings):
    graph = graph_of(frame=())
    settings = {"frame_width": 200, "frame_height": 114, "width": 64, "height": 48, **settings}
    model = export(graph, [plugin_ops.add_camera(graph, graph.inputs[0], pixel_format=pixel_format, **settings)])
    rows, words = graph.inputs[0].shape[1:]
    return model, lambda random, batch: {
        "frame": random.integers(0, 256, (batch, rows, 4 * words), np.uint8).view(np.int32)
    }


def proposal(*, grid=(12, 16), **settings):
    graph = graph_of(objectness=(3, *grid), deltas=(12, *grid))
    size = {"height": 8 * grid[0], "width": 8 * grid[1]}
    model = export(graph, plugin_ops.add_proposal(graph, *graph.inputs, anchors=ANCHORS, stride=8, **size, **settings))

    def inputs(random, batch):
        scores = random.normal(0, 2, (batch, 3, *grid)).round(2)
        scores[random.random(scores.shape) < 0.01] = np.nan
        deltas = random.normal(0, 0.4, (batch, 12, *grid))
        deltas[random.random(deltas.shape) < 0.01] = 200
        return {"objectness": scores.astype(np.float32), "deltas": deltas.astype(np.float32)}

    return model, inputs


def crops(**settings):
    graph = graph_of(features=(6, 9, 13), regions=(11, 4))
    model = export(graph, [plugin_ops.add_crop_and_resize(graph, *graph.inputs, width=104, height=72, **settings)])

    def inputs(random, batch):
        regions = random.uniform(-10, 110, (batch, 11, 4)).astype(np.float32)
        regions[:, 0], regions[:, 1], regions[:, 2] = (0, 0, 104, 72), 0, np.nan
        return {"features": random.normal(0, 1, (batch, 6, 9, 13)).astype(np.float32), "regions": regions}

    return model, inputs


def voxelize(*, capacity=3000, counts=(2500, 3000, 700, 1), spread=4.0, **settings):
    """The padding holds points too, which must be left out. A tenth of the points lie on the edges of cells."""
    usual = Voxelizer((0, -3.2, -3, 8, 3.2, 1), (0.16, 0.16), (50, 40), 4, 3, points=32, pillars=1500)
    settings = usual._replace(**settings)
    graph = graph_of(points=(capacity, settings.columns))
    graph.inputs.append(gs.Variable("num_points", np.int32, ["batch", 1]))
    model = export(graph, add_voxelize(graph, *graph.inputs, settings))

    def inputs(random, batch):
        points = random.normal(0, 1, (batch, capacity, settings.columns))
        points[..., :2] = points[..., :2] * spread * random.random((batch, capacity, 1)) ** 3 + (4, 0)
        points[:, ::10, :2] = (points[:, ::10, :2] / 0.16).round() * 0.16
        points[:, 5, :2] = np.nextafter(np.float32(settings.range[3:5]), np.float32(0))
        odd = random.random(points.shape) < 0.005
        points[odd] = random.choice([np.nan, np.inf, -np.inf, 1e30], odd.sum())
        return {"points": points.astype(np.float32), "num_points": np.int32(counts[:batch])[:, None]}

    return model, inputs


def faster_rcnn():
    """A camera's frame through a backbone, proposals and crops to a classifier, with seeded weights."""
    random, graph = np.random.default_rng(7), graph_of(frame=())

    def layer(op, inputs, name, shape=None, **attributes):
        return graph.layer(op=op, inputs=inputs, outputs=[gs.Variable(name, np.float32, shape)], attrs=attributes)[0]

    def weights(*shape):
        return random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)

    size = {"width": 64, "height": 48}
    images = plugin_ops.add_camera(
        graph, graph.inputs[0], pixel_format="nv12", frame_width=128, frame_height=96, **size
    )
    features = layer("Conv", [images, weights(8, 3, 8, 8)], "features", ["batch", 8, 6, 8], strides=[8, 8])
    scores, deltas = (layer("Conv", [features, weights(n, 8, 1, 1)], f"rpn{n}") for n in (3, 12))
    count, boxes, _ = plugin_ops.add_proposal(
        graph, scores, deltas, anchors=ANCHORS, stride=8, max_proposals=12, **size
    )
    pooled = plugin_ops.add_crop_and_resize(graph, features, boxes, crop_width=3, crop_height=3, **size)
    flat = layer("Reshape", [pooled, np.array([0, 12, 72])], "flat")
    logits = layer("MatMul", [flat, weights(5, 72).T.copy()], "logits", ["batch", 12, 5])
    return export(graph, [count, boxes, logits]), camera("nv12", frame_width=128, frame_height=96)[1]


CASES = {
    "yolo": yolo,
    "yolo-nothing": partial(yolo, busy=0),
    "yolo-more-pairs-than-candidates": partial(yolo, classes=20, busy=0.2),
    "yolo-more-boxes-than-candidates": partial(yolo, busy=1, candidates=37, max_detections=50),
    "yolo-all-scores-equal": partial(yolo, values=lambda raw, _: raw * 0, score=0.2),
    "yolo-long-nms": partial(yolo, busy=1, candidates=4096, max_detections=700, iou=0.2),
    "yolo-one-class": partial(yolo, classes=1, grids=((1, 1), (5, 3), (9, 9)), busy=0.5, candidates=1),
    "yolo-v4-scale": partial(yolo, style={"scale_x_y": 1.2}),
    "yolo-new-coords": partial(yolo, style={"scale_x_y": 2.0, "new_coords": True}),
    "yolo-region": partial(yolo, style={"softmax": True}, grids=((7, 7),), busy=0.2),
    "yolo-score-zero": partial(yolo, score=0, busy=0.3, grids=((4, 4),)),
    "yolo-high-score": partial(yolo, score=0.955, busy=0.6, classes=45),
    "yolo-non-finite": partial(yolo, values=_with_non_finite, busy=0.1),
    "camera-nv12-pitched": partial(camera, "nv12", pitch=256),
    "camera-nv12-bt709-full": partial(camera, "nv12", standard="bt709", full_range=True, bgr=True),
    "camera-rgba-pitched-upright": partial(camera, "rgba", frame_width=57, frame_height=131, pitch=256),
    "camera-bgr-enlarged": partial(camera, "bgr", frame_width=20, frame_height=11, fill=(1, 2, 3), offset=(-1, 0, 1)),
    "camera-yuyv-cropped": partial(camera, "yuyv", window=(-10, 0, 84, 48)),
    "proposal": partial(proposal, max_proposals=600),
    "proposal-many-anchors": partial(proposal, grid=(38, 63), min_size=16, iou=0.3),
    "crops": crops,
    "crops-single-row": partial(crops, crop_height=1, crop_width=4),
    "voxelize": voxelize,
    "voxelize-limits": partial(voxelize, counts=(9000, 0, -5, 256), pillars=101, points=20, centre_offsets=2),
    "voxelize-crowded": partial(voxelize, spread=0.1, columns=5, points=100, pillars=9),
    "faster-rcnn": faster_rcnn,
}


def feeds_of(name, batch):
    return CASES[name]()[1](np.random.default_rng(batch), batch)


def assert_same_outputs(actual, expected):
    assert [(each.dtype, each.shape) for each in actual] == [(each.dtype, each.shape) for each in expected]
    for ours, theirs in zip(actual, expected, strict=True):
        if theirs.dtype.kind == "i":
            np.testing.assert_array_equal(ours, theirs)
        else:
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4)
