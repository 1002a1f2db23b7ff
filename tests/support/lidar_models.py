"""Tiny pillar networks in the forms that NVIDIA and Autoware export, and clouds in which they find a few objects."""

from pathlib import Path

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from trtbuild.graph.ops import Ops, new_graph

RANGE = [0, -9.6, -3, 25.6, 9.6, 1]
LIDAR = {"range": RANGE, "cell": [0.4, 0.4], "max_points": 4000}
GRID = (64, 48)
PILLARS = 600
POINTS = 8
LABELS = ["Car", "Pedestrian", "Cyclist"]
KITTI_ANCHORS = [[3.9, 1.6, 1.56, -1.78], [0.8, 0.6, 1.73, -0.6], [1.76, 0.6, 1.73, -0.6]]
CENTRE_CODES = {"reg": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2}
_CHANNELS = 8


def cloud_of(seed, objects=6):
    """Ground, and poles of several heights that stand apart. Intensities of a pole are alike."""
    random = np.random.default_rng(seed)
    ground = random.uniform([0, -9.6, -1.8, 0], [25.6, 9.6, -1.7, 1], (300, 4))
    places = np.array([(x, y) for x in (3, 9.5, 16, 22.5) for y in (-6.5, 0, 6.5)])[random.permutation(12)[:objects]]
    poles = [
        random.uniform([x - 0.3, y - 0.3, -1.7, tone], [x + 0.3, y + 0.3, top, tone + 0.05], (60, 4))
        for (x, y), top, tone in zip(
            places + random.uniform(-0.7, 0.7, places.shape),
            random.uniform(0.2, 0.9, objects),
            random.uniform(0, 0.95, objects),
            strict=True,
        )
    ]
    return random.permutation(np.concatenate([ground, *poles])).astype(np.float32)


def write_cloud(number, folder="data/velodyne"):
    path = Path(folder, f"{number:06}.bin")
    path.parent.mkdir(parents=True, exist_ok=True)
    cloud_of(number).tofile(path)
    return path


def _encoder(ops, pillars, features):
    """Channel 0 is how high a pillar's highest point is, which is all that the scores follow."""
    weights = np.random.default_rng(1).normal(0, 0.5, (features, _CHANNELS))
    weights[:2] *= 0.05
    weights[:, 0] = np.arange(features) == 2
    count = pillars.shape[0] if isinstance(pillars.shape[0], int) else -1
    flat = ops("MatMul", ops("Reshape", pillars, ops.integers(max(count * POINTS, -1), features)), weights)
    return ops("Reshape", ops("Relu", flat), ops.integers(count, POINTS, _CHANNELS))


def _maps(ops, canvas, scores, codes):
    """`scores` and `codes` have each output's channels by its name."""
    random = np.random.default_rng(2)
    found = {}
    for name, channels in (scores | codes).items():
        weights = random.normal(0, 0.08, (channels, _CHANNELS, 2, 2))
        bias = random.normal(0, 0.3, channels)
        if name in scores:
            weights[:, 0] = random.uniform(1, 7, (channels, 2, 2))
            weights[:, 1:] *= 3
            bias = np.full(channels, -6)
        found[name] = ops("Conv", canvas, weights, bias, strides=[2, 2])
    return found


def _save(graph, path):
    onnx.save(gs.export_onnx(graph.cleanup().toposort()), path)
    return path


def one_file(path="pointpillar.onnx", classes=3, anchors=6, pillars=PILLARS, scatter="PPScatterPlugin"):
    """With the faults of NVIDIA's script: `keepdims` is a list, and the plugin has no domain."""
    graph = new_graph("pointpillar")
    graph.opset = 11
    ops = Ops(graph)
    shapes = {"voxels": (pillars, POINTS, 10), "voxel_idxs": (pillars, 4), "voxel_num": (1,)}
    graph.inputs = [gs.Variable(name, np.int32 if "_" in name else np.float32, shape) for name, shape in shapes.items()]
    encoded = ops("ReduceMax", _encoder(ops, graph.inputs[0], 10), axes=[1], keepdims=[0])
    canvas = ops(scatter, encoded, *graph.inputs[1:], dense_shape=list(GRID[::-1]))
    channels = {"cls_preds": anchors * classes, "box_preds": anchors * 7, "dir_cls_preds": anchors * 2}
    scores = {"cls_preds": channels["cls_preds"]}
    for name, tensor in _maps(ops, canvas, scores, {k: n for k, n in channels.items() if k not in scores}).items():
        shape = [1, GRID[1] // 2, GRID[0] // 2, channels[name]]
        ops.output(ops("Transpose", tensor, perm=[0, 2, 3, 1]), name, np.float32, shape)
    return {"kind": "onnx", "model": _save(graph, path)}


def two_files(head_classes=(3,), features=9, codes=CENTRE_CODES):
    """With several task heads, the outputs have NVIDIA's names and order."""
    encoder = new_graph("encoder")
    ops = Ops(encoder)
    encoder.inputs = [gs.Variable("input_features", np.float32, ["num_voxels", POINTS, features])]
    encoded = ops.reduce("ReduceMax", _encoder(ops, encoder.inputs[0], features), [1], keep=True)
    ops.output(encoded, "pillar_features", np.float32, ["num_voxels", 1, _CHANNELS])

    backbone = new_graph("backbone")
    backbone.opset = 11
    ops = Ops(backbone)
    backbone.inputs = [gs.Variable("spatial_features", np.float32, ["batch_size", _CHANNELS, "H", "W"])]
    scores = {"heatmap": head_classes[0]}
    names = [*scores, *codes]
    if len(head_classes) > 1:
        scores = {f"hm_{number}": classes for number, classes in enumerate(head_classes)}
        names = [f"{name}_{number}" for number in range(len(scores)) for name in (*codes, "hm")]
        codes = {f"{name}_{number}": size for number in range(len(scores)) for name, size in codes.items()}
    maps = _maps(ops, backbone.inputs[0], scores, codes)
    for name in names:
        ops.output(maps[name], name, np.float32, ["batch_size", (scores | codes)[name], "Y", "X"])
    return {
        "kind": "onnx",
        "model": _save(backbone, "pts_backbone_neck_head.onnx"),
        "encoder": _save(encoder, "pts_voxel_encoder.onnx"),
    }


def keys_for(family, **changes):
    if family == "pointpillars":
        keys = {"source": one_file(), "head": {"name": family, "anchor_boxes": KITTI_ANCHORS}, "lidar": LIDAR}
    else:
        lidar = {**LIDAR, "pillars": PILLARS, "columns": ["x", "y", "z", "time_lag"]}
        keys = {"source": two_files(), "head": {"name": family, "sizes": "wlh", "yaw_from": "y"}, "lidar": lidar}
    return {**keys, "labels": LABELS, **changes, "lidar": keys["lidar"] | changes.get("lidar", {})}
