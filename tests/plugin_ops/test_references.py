"""The NumPy references against independent answers: worked examples, OpenCV, and the graph of plain operators."""

import cv2
import numpy as np
import onnx_graphsurgeon as gs
import onnxruntime
import pytest

from support.plugin_cases import ANCHORS, assert_same_outputs, export, graph_of, head
from trtbuild import UsageError, plugin_ops
from trtbuild.plugin_ops.yolo_layer import YoloLayer
from trtbuild.tasks import families
from trtbuild.tasks.boxes.graph import add_detection
from trtbuild.tasks.boxes.options import Detect
from trtbuild.tasks.raw import Output, RawModel

SIZE = {"width": 64, "height": 32}


def run(graph, outputs, **feeds):
    return plugin_ops.ReferenceSession(export(graph, outputs)).run(None, feeds)


def test_yolo_keeps_each_class_of_a_box_and_suppresses_only_within_a_class():
    graph = graph_of(x=(7, 1, 2))
    heads = [head("x", [(96, 16)], 2, new_coords=True)]
    outputs = plugin_ops.add_yolo_detect(graph, heads, **SIZE, score=0.25, iou=0.45, max_detections=4)
    cells = [[0.5, 0.5, 0.5, 0.5, 1.0, 0.9, 0.3], [0.5, 0.5, 0.5, 0.5, 0.5, 0.8, 1.0]]  # their IoU is 0.5
    count, boxes, scores, classes, limits = run(graph, outputs, x=np.float32(cells).T.reshape(1, 7, 1, 2))
    assert (count.tolist(), classes.tolist(), limits.tolist()) == ([[2]], [[0, 1, -1, -1]], [[0]])
    assert boxes.tolist() == [[[-32, 8, 64, 24], [0, 8, 96, 24], [0] * 4, [0] * 4]]
    np.testing.assert_allclose(scores, [[0.9, 0.5, 0, 0]])


@pytest.mark.parametrize("style", [{}, {"scale_x_y": 1.1}, {"scale_x_y": 2.0, "new_coords": True}, {"softmax": True}])
@pytest.mark.parametrize("candidates", [40, 512])
def test_yolo_equals_the_graph_of_plain_operators(style, candidates):
    shapes = {"a": (16, 2, 4), "b": (16, 4, 8)}
    heads = [YoloLayer(name, [(20.0, 12.0 + i), (9.0, 17.0)], 3, **style) for i, name in enumerate(shapes)]
    random = np.random.default_rng(0)
    draw = random.random if style.get("new_coords") else random.standard_normal
    feeds = {name: draw((3, *shape)).astype(np.float32) for name, shape in shapes.items()}
    settings = {"score": 0.25, "iou": 0.45, "max_detections": 40, "candidates": candidates}

    plain = graph_of(**shapes)
    plain.outputs = list(plain.inputs)
    raw = RawModel(
        [Output(*each) for each in shapes.items()], (*SIZE.values(),), options={"levels": list(map(vars, heads))}
    )
    add_detection(plain, families.fit("darknet", raw), Detect(**settings))
    expected = onnxruntime.InferenceSession(export(plain, plain.outputs).SerializeToString()).run(None, feeds)

    graph = graph_of(**shapes)
    assert_same_outputs(run(graph, plugin_ops.add_yolo_detect(graph, heads, **SIZE, **settings), **feeds), expected)
    assert expected[0].min() > 5
    assert expected[4].max() == (candidates == 40)


@pytest.mark.parametrize(
    ("pixel_format", "rows", "channels", "conversion"),
    [
        ("nv12", 162, 1, cv2.COLOR_YUV2RGB_NV12),
        ("yuyv", 108, 2, cv2.COLOR_YUV2RGB_YUYV),
        ("rgba", 108, 4, cv2.COLOR_RGBA2RGB),
        ("bgra", 108, 4, cv2.COLOR_BGRA2RGB),
        ("bgr", 108, 3, cv2.COLOR_BGR2RGB),
    ],
)
def test_the_camera_is_within_one_and_a_half_levels_of_opencv(pixel_format, rows, channels, conversion):
    pitched = np.random.default_rng(0).integers(16, 236, (rows, 1024), np.uint8)
    frame = pitched[:, : 192 * channels].reshape(rows, 192, channels)
    expected = np.full((80, 80, 3), 127.5)
    expected[17:62] = cv2.resize(cv2.cvtColor(frame, conversion), (80, 45))
    graph = graph_of(frame=())
    sizes = {"frame_width": 192, "frame_height": 108, "width": 80, "height": 80, "pitch": 1024}
    images = plugin_ops.add_camera(graph, graph.inputs[0], pixel_format=pixel_format, **sizes)
    (actual,) = run(graph, [images], frame=pitched.view(np.int32)[None])
    np.testing.assert_allclose(actual[0].transpose(1, 2, 0) * 255, expected, atol=1.5)


@pytest.mark.parametrize(
    ("standard", "full_range", "red"),
    [("bt601", False, (81, 90, 240)), ("bt709", False, (63, 102, 240)), ("bt601", True, (76, 85, 255))],
)
def test_each_colour_standard_gives_its_own_red(standard, full_range, red):
    graph = graph_of(frame=())
    sizes = {"frame_width": 2, "frame_height": 1, "width": 2, "height": 1}
    images = plugin_ops.add_camera(
        graph, graph.inputs[0], pixel_format="yuyv", standard=standard, full_range=full_range, **sizes
    )
    y, u, v = red
    (actual,) = run(graph, [images], frame=np.uint8([[[y, u, y, v]]]).view(np.int32))
    np.testing.assert_allclose(actual[0, :, 0, 0] * 255, [255, 0, 0], atol=1.1)


def test_proposals_are_moved_clipped_and_filtered():
    graph = graph_of(objectness=(1, 1, 4), deltas=(4, 1, 4))
    outputs = plugin_ops.add_proposal(graph, *graph.inputs, anchors=ANCHORS[:1], stride=16, **SIZE, max_proposals=3)
    # Clipped; shifted down and halved in width; shifted onto that one; shrunk to nothing.
    deltas = [[0, 0, 0, 0], [0, 0.5, np.log(0.5), 0], [-0.5, 0.5, np.log(0.5), 0], [0, 0, -9, 0]]
    feeds = {"objectness": np.float32([[[[-1, 2, 1, 3]]]]), "deltas": np.float32(deltas).T.reshape(1, 4, 1, 4)}
    count, boxes, scores = run(graph, outputs, **feeds)
    assert (count.tolist(), scores.tolist()) == ([[2]], [[2, -1, 0]])
    np.testing.assert_allclose(boxes, [[[8, 0, 24, 32], [0, 0, 16, 16], [0, 0, 0, 0]]], atol=1e-5)


def test_crops_of_a_ramp_are_the_positions_sampled():
    graph = graph_of(features=(2, 5, 9), regions=(2, 4))
    crops = plugin_ops.add_crop_and_resize(graph, *graph.inputs, **SIZE, crop_width=3, crop_height=2)
    ramps = np.stack(np.meshgrid(np.arange(9), np.arange(5)))[None].astype(np.float32)
    (actual,) = run(graph, [crops], features=ramps, regions=np.float32([[[8, 4, 20, 32], [48, -8, 96, 8]]]))
    assert actual.shape == (1, 2, 2, 2, 3)
    np.testing.assert_allclose(actual[0, :, 0, 0], [[1, 1.75, 2.5], [6, 8, 8]])
    np.testing.assert_allclose(actual[0, :, 1, :, 0], [[0.5, 4], [0, 1]])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"pixel_format": "nv21"}, "did you mean 'nv12'"),
        ({"frame_height": 33}, "cannot be 64 by 33"),
        ({"pitch": 60}, "pitch is 60"),
        ({"pitch": 66}, "set the pitch to 68"),
        ({"standard": "bt2020"}, "not a colour standard"),
        ({"name": "frame"}, "already has a tensor named 'frame'"),
    ],
)
def test_a_camera_that_the_plugin_cannot_take_is_refused(change, complaint):
    graph = graph_of(frame=())
    settings = {"pixel_format": "nv12", "frame_width": 64, "frame_height": 32, **SIZE, **change}
    with pytest.raises(UsageError, match=complaint):
        plugin_ops.add_camera(graph, graph.inputs[0], **settings)


def test_heads_with_different_classes_are_refused():
    heads = [head("a", [(1, 1)], 2), head("b", [(1, 1)], 3)]
    with pytest.raises(UsageError, match="different numbers of classes"):
        plugin_ops.add_yolo_detect(gs.Graph(), heads, **SIZE, score=0.2, iou=0.5, max_detections=9)
